"""The public plots of one partition."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.plots import canvas
from cpfl_opt.plots.bars import BarPicture
from cpfl_opt.plots.canvas import BAD, GOOD, INK, Axes, Figure
from cpfl_opt.plots.density import DensityPicture, draw_errors
from cpfl_opt.plots.gains import Gains, gains_of
from cpfl_opt.plots.points import PointPicture
from cpfl_opt.plots.words import outcome_of

MOST_GAIN_BARS = 32
_MOST_STEPS = 1000


@dataclass(frozen=True, eq=False)
class Arrangement:
    """A finite game and its partition, with what several plots and tables need of them."""

    game: Game
    partition: Partition

    @cached_property
    def gains(self) -> Gains:
        return gains_of(self.game, self.partition)

    @cached_property
    def picture(self) -> PointPicture | BarPicture:
        if isinstance(self.game, Located):
            return PointPicture(self.game, self.partition)
        return BarPicture(self.game, self.partition, self.gains)


def plot_coalitions(result: Any, partition: Any = None, *, ax: "Axes | None" = None) -> Figure:
    """The coalitions of a result of `solve`, `check` or `run`, or of a game and a partition.

    With `ax`, they are drawn on those axes.
    """
    subject = _subject(result, partition)
    picture = DensityPicture(subject) if isinstance(subject, Regions) else subject.picture
    return canvas.figure_of(picture.draw(ax))


def plot_gains(result: Any, partition: Any = None, *, ax: "Axes | None" = None) -> Figure:
    """Each agent's gain over staying alone, for what `plot_coalitions` takes.

    For a density, each agent's error beside that in the grand coalition.
    """
    subject = _subject(result, partition)
    return canvas.figure_of(
        draw_errors(subject, ax) if isinstance(subject, Regions) else draw_gains(subject, ax)
    )


def draw_gains(arrangement: Arrangement, given: "Axes | None" = None) -> Axes:
    game, amounts = arrangement.game, arrangement.gains.amounts
    title = f"gain over staying alone ({'fall' if game.sense < 0 else 'rise'} in {outcome_of(game)})"
    order = np.argsort(-amounts, kind="stable")
    if game.size <= MOST_GAIN_BARS:
        axes = canvas.axes_for(given, canvas.height_of_rows(game.size))
        canvas.name_rows(axes, game.names.of(order))
        shown = amounts[order]
        bars = axes.barh(range(game.size), np.nan_to_num(shown), 0.7, color=np.where(shown < 0, BAD, GOOD))
        notes = ["cannot stay alone" if np.isnan(amount) else f"{amount:.3g}" for amount in shown]
        axes.bar_label(bars, notes, padding=3, fontsize=8, color=INK)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.margins(x=0.12)
        axes.set_xlabel(title)
        return axes
    axes, ranked = canvas.axes_for(given, 3.4), amounts[order[: np.count_nonzero(~np.isnan(amounts))]]
    edges = np.unique(np.linspace(0, len(ranked), _MOST_STEPS + 1).astype(int))
    if len(ranked):  # each step shows its extreme, so that no loser is smoothed away
        axes.stairs(np.maximum(ranked[edges[:-1]], 0), edges, fill=True, color=GOOD, alpha=0.55)
        axes.stairs(np.minimum(ranked[edges[1:] - 1], 0), edges, fill=True, color=BAD, alpha=0.7)
        axes.plot(
            np.repeat(edges, 2)[1:-1], ranked[np.c_[edges[:-1], edges[1:] - 1].ravel()], color=INK, lw=1
        )
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set(xlabel="agents, from the largest gain to the smallest", ylabel=title.replace(" (", "\n("))
    axes.margins(x=0.01)
    return axes


def _subject(result: Any, partition: Any) -> Arrangement | Regions:
    game = result if isinstance(result, Game | Density) else getattr(result, "game", None)
    if not isinstance(game, Game | Density):
        raise InputError(f"expected a result of solve, check or run, or a game, not {quoted(result)}")
    if partition is None and isinstance(result, Regions):
        return result
    if partition is None:
        partition = getattr(result, "partition" if isinstance(game, Game) else "regions", None)
    if partition is None or callable(partition):
        raise InputError("there is no partition to draw: give one, or a result that holds one")
    if isinstance(game, Game):
        return Arrangement(game, game.partition(partition))
    return Regions.read(game, partition)
