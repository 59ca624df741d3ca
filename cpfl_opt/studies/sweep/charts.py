"""A sweep's summary: one figure for each family and quantity."""

import math
import os
import re
import statistics
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.files.writing import replacing
from cpfl_opt.plots import canvas
from cpfl_opt.plots.canvas import PALETTE, PLAIN, Axes, Figure
from cpfl_opt.studies.sweep.result import Sweep, open_sweep
from cpfl_opt.studies.sweep.rows import Row

MOST_PANELS = 12
_MARKERS = "osD^vP<X>"


@dataclass(frozen=True)
class Quantity:
    key: str
    title: str
    task: str
    """The column that tells the curves apart."""
    figure: Callable[[Row], float | None]
    counted: Callable[[Row], int]
    """How many of an entry's rows the figure rests on."""


@dataclass(frozen=True)
class Chart:
    family: str
    quantity: Quantity
    across: str | None
    """The parameter on the horizontal axis."""
    panels: dict[tuple[str, ...], list[Row]]
    """The summary's entries, by a line of text for each of the other parameters."""

    @property
    def name(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", f"{self.family} {self.quantity.key}".lower())

    @property
    def caption(self) -> str:
        entries = [entry for panel in self.panels.values() for entry in panel]
        text = f"Family {self.family}: {self.quantity.title}{f', by {self.across}' * bool(self.across)}."
        if left := sum(entry["rows"] - self.quantity.counted(entry) for entry in entries):
            text += f" Left out for want of a figure: {left:,} of {sum(e['rows'] for e in entries):,} rows."
            text += " A hollow mark leaves some out."
        return text + f" Only {MOST_PANELS} of {len(self.panels):,} panels are drawn." * (
            len(self.panels) > MOST_PANELS
        )

    def draw(self) -> Figure:
        shown = list(self.panels.items())[:MOST_PANELS]
        columns = 2 if len(shown) == 4 else min(3, len(shown))
        rows = math.ceil(len(shown) / columns)
        tasks = list(dict.fromkeys(entry[self.quantity.task] for _, panel in shown for entry in panel))
        figure = canvas.new_figure(1 + 2.3 * rows + 0.25 * (len(tasks) // 4))
        tops = [max(abs(self.quantity.figure(entry) or 0) for entry in panel) for _, panel in shown]
        comparable = max(tops) <= 10 * statistics.median(tops)  # else one panel would flatten the others
        grid = figure.subplots(rows, columns, sharey=comparable, squeeze=False)
        for axes, (title, entries) in zip(grid.flat, shown, strict=False):
            self._panel(canvas.tidied(axes), entries, tasks)
            lines = (canvas.label(line, 100 // columns) for line in title)
            axes.set_title("\n".join(lines), fontsize=9, **PLAIN)
        for axes in grid.flat[len(shown) :]:
            axes.remove()
        for axes in grid[:, 0]:
            axes.set_ylabel(textwrap.fill(self.quantity.title, 28))
        handles = grid[0, 0].lines[: len(tasks)]
        legend = figure.legend(
            handles, ["-"] * len(tasks), loc="outside upper center", ncols=4, frameon=False
        )
        for text, task in zip(legend.get_texts(), tasks, strict=True):
            text.set(text=canvas.label(task, 24), **PLAIN)
        return figure

    def _panel(self, axes: Axes, entries: list[Row], tasks: list[str]) -> None:
        values = list(dict.fromkeys(entry.get(self.across or "") for entry in entries))
        numeric = all(type(value) in (int, float) for value in values)
        hollow = []
        for at, task in enumerate(tasks):
            own = [entry for entry in entries if entry[self.quantity.task] == task]
            stated = [entry.get(self.across or "") for entry in own]
            shift = 0.5 * ((at + 0.5) / len(tasks) - 0.5)
            x = np.array(stated if numeric else [values.index(value) + shift for value in stated], float)
            y = np.array([self.quantity.figure(entry) for entry in own], float)
            style: dict[str, Any] = {
                "color": PALETTE[at % len(PALETTE)],
                "marker": _MARKERS[at % len(_MARKERS)],
                "markersize": 8.5 - 4.5 * (at + 1) / len(tasks),  # so that equal curves all show
            }
            axes.plot(np.sort(x), y[np.argsort(x)], linestyle="-" * numeric, **style)
            partial = np.array([self.quantity.counted(entry) < entry["rows"] for entry in own], bool)
            hollow.append((x[partial], y[partial], style))
        for x, y, style in hollow:
            axes.plot(x, y, linestyle="", markerfacecolor="white", **style)
        axes.set_xlabel(self.across or "", **PLAIN)
        axes.grid(axis="y", color=canvas.FAINT, linewidth=0.5)
        _mark_values(axes, values if self.across else [""], numeric)


def plot_sweep(sweep: Any) -> dict[str, Figure]:
    """The figures of a result of `sweep`, or of its folder, by names such as "line-gap"."""
    return {chart.name: chart.draw() for chart in charts_of(_read(sweep))}


def write_sweep_plots(sweep: Any) -> None:
    """Save the figures of `plot_sweep` in the sweep's folder, as plots/NAME.svg."""
    read = _read(sweep)
    with canvas.house_style():
        for chart in charts_of(read):
            (read.folder / "plots").mkdir(exist_ok=True)
            figure = chart.draw()
            figure.supxlabel(chart.caption, fontsize=8, wrap=True, **PLAIN)
            with replacing(read.folder / "plots" / f"{chart.name}.svg") as draft:
                figure.savefig(draft, metadata={"Date": None})


def charts_of(sweep: Sweep) -> Iterator[Chart]:
    for family in dict.fromkeys(entry["family"] for entry in sweep.summary):
        entries = [entry for entry in sweep.summary if entry["family"] == family]
        values = {key: {entry[key] for entry in entries} for key in sweep.plan.parameters}
        varied = [key for key in values if len(values[key]) > 1]
        across = max(
            varied,
            key=lambda key: (not any(isinstance(v, str) for v in values[key]), len(values[key])),
            default=None,
        )
        for quantity in _quantities(sweep.plan.concepts):
            own = [entry for entry in entries if entry[quantity.task] is not None]
            panels: dict[tuple[str, ...], list[Row]] = {}
            for entry in own:
                title = tuple(f"{key} = {_stated(entry[key])}" for key in varied if key != across)
                panels.setdefault(title, []).append(entry)
            if any(quantity.figure(entry) is not None for entry in own):
                yield Chart(family, quantity, across, panels)


def _quantities(concepts: list[str]) -> Iterator[Quantity]:
    def mean(key: str, scale: float = 1) -> Callable[[Row], float | None]:
        return lambda entry: None if entry.get(f"mean_{key}") is None else scale * entry[f"mean_{key}"]

    def failures(concept: str) -> Quantity:
        checked = itemgetter(f"checked_{concept}")
        return Quantity(
            f"fails {concept}",
            f"results that fail {concept} (%)",
            "algorithm",
            lambda entry: 100 * entry[f"fails_{concept}"] / checked(entry) if checked(entry) else None,
            checked,
        )

    yield Quantity("gap", "mean gap to the optimum (%)", "algorithm", mean("gap", 100), itemgetter("ok"))
    yield Quantity("value", "mean value", "algorithm", mean("value"), itemgetter("ok"))
    yield from map(failures, concepts)
    for price in ("stability", "anarchy"):
        yield Quantity(
            price, f"mean price of {price}", "concept", mean(f"price_of_{price}"), itemgetter("defined")
        )


def _mark_values(axes: Axes, values: list[Any], numeric: bool) -> None:
    if not numeric:
        names = [canvas.label(_stated(value), 14) for value in values]
        axes.set_xticks(range(len(values)), names, rotation=30 * (len(values) > 3), **PLAIN)
        axes.set_xlim(-0.5, len(values) - 0.5)
    elif 0 < 50 * min(values) <= max(values):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    elif all(isinstance(value, int) for value in values):
        axes.locator_params(axis="x", integer=True)


def _stated(value: Any) -> str:
    return "default" if value is None else str(value)


def _read(sweep: Any) -> Sweep:
    if isinstance(sweep, str | os.PathLike):
        return open_sweep(sweep)
    if not isinstance(sweep, Sweep):
        raise InputError(f"expected a result of sweep, or its folder, not {quoted(sweep)}")
    return sweep
