"""The public plots that set several partitions' values side by side."""

from typing import Any

from cpfl_opt.api.comparison import Comparison
from cpfl_opt.api.pricing import Price
from cpfl_opt.errors import InputError, quoted
from cpfl_opt.plots import canvas
from cpfl_opt.plots.canvas import GOOD, INK, PALETTE, Axes, Figure
from cpfl_opt.plots.words import measure_of, percent

_MOST_TICKS = 2000


def plot_price(price: Price, *, ax: "Axes | None" = None) -> Figure:
    """The values of the optimum and of the best and worst stable partition, and of all that are listed."""
    _require(price, Price, "price")
    parts = {"optimum": price.optimum, "best stable": price.best, "worst stable": price.worst}
    game, listed = price.game, (price.partitions or [])[:_MOST_TICKS]
    names = [name + " (so far)" * (part.status == "feasible") for name, part in parts.items()]
    if listed:
        names.append("all stable" if len(listed) == price.count else f"{len(listed):,} of the stable")
    axes = canvas.axes_for(ax, canvas.height_of_rows(len(names), 0.36))
    canvas.name_rows(axes, names)
    for row, (part, colour) in enumerate(zip(parts.values(), (INK, GOOD, PALETTE[1]), strict=True)):
        if part.value is None:
            _note(axes, row, "none exists" if part.status == "infeasible" else "none was found")
            continue
        start = part.value if price.optimum.value is None else price.optimum.value
        axes.plot([start, part.value], [row, row], "-o", markevery=[1], color=colour, markersize=8)
        axes.annotate(f"{part.value:.6g}", (part.value, row), (0, 7), textcoords="offset points", ha="center")
    values = [float(game.sense * game.partition_worth(partition)) for partition in listed]
    axes.plot(values, [3] * len(values), "|", color=GOOD, markersize=14, alpha=0.6)
    axes.margins(x=0.1)
    axes.set_xlabel(f"{measure_of(game)} ({'lower' if game.sense < 0 else 'higher'} is better)")
    return canvas.figure_of(axes)


def plot_comparison(comparison: Comparison, *, ax: "Axes | None" = None) -> Figure:
    """Each algorithm's gap to the optimum or, where that is not proven, to its bound."""
    _require(comparison, Comparison, "compare")
    rows = sorted([comparison.best, *comparison.values()], key=lambda row: (row.gap is None, row.gap))
    axes = canvas.axes_for(ax, canvas.height_of_rows(len(rows), 0.3))
    canvas.name_rows(axes, [row.run.algorithm for row in rows])
    bars = axes.barh(range(len(rows)), [100 * (row.gap or 0) for row in rows], 0.7, color=GOOD)
    notes = [
        ("no result" if row.value is None else "no gap is known" if row.gap is None else percent(row.gap))
        + " (stopped early)" * bool(row.run.stopped)
        for row in rows
    ]
    axes.bar_label(bars, notes, padding=3, fontsize=9, color=INK)
    axes.margins(x=0.15)
    target = "optimum" if comparison.optimum.status == "optimal" else "bound on the optimum"
    axes.set(xlabel=f"gap to the {target} (%)", xlim=(0, None))
    return canvas.figure_of(axes)


def _note(axes: Axes, row: int, text: str) -> None:
    axes.text(0.01, row, text, transform=axes.get_yaxis_transform(), va="center", color=INK, style="italic")


def _require(result: Any, kind: type, command: str) -> None:
    if not isinstance(result, kind):
        raise InputError(f"expected a result of {command}, not {quoted(result)}")
