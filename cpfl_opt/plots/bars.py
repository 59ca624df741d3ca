"""Coalitions of agents who have no place: as bars of pooled samples, or of payoffs."""

from fractions import Fraction

import numpy as np

from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.plots import canvas
from cpfl_opt.plots.canvas import INK, PALETTE, PLAIN, Axes
from cpfl_opt.plots.gains import Gains
from cpfl_opt.plots.words import counted

MOST_BARS = 30
_MOST_PIECES = 40
_LETTERS_ACROSS = 64


class BarPicture:
    def __init__(self, game: Game, partition: Partition, gains: Gains) -> None:
        self._game, self._partition, self._gains = game, partition, gains
        self._pooled = isinstance(game, Pooled)
        self._amounts = game.exact_samples.floats if isinstance(game, Pooled) else gains.outcomes
        self.shades: Ints = np.arange(len(partition)) % len(PALETTE)

    @property
    def caption(self) -> str:
        if len(self._partition) > MOST_BARS:
            total = "the samples that it pools" if self._pooled else "the sum of its members' payoffs"
            return f"Each dot is a coalition, placed by its size and {total}. Equal ones coincide."
        if self._pooled:
            return (
                "Each bar is a coalition, made of its members' samples. More samples raise its satisfaction; "
                "more members raise its cost."
            )
        return (
            "Each bar is a coalition, made of its members' payoffs, with negative ones to the left. "
            "The diamond marks their sum if each stayed alone."
        )

    def draw(self, given: "Axes | None" = None) -> Axes:
        coalitions, title = self._partition.coalitions, "pooled samples" if self._pooled else "payoffs"
        if len(coalitions) > MOST_BARS:
            return self._by_size(canvas.axes_for(given, 4), title)
        axes = canvas.axes_for(given, canvas.height_of_rows(len(coalitions), 0.42 - 0.005 * len(coalitions)))
        canvas.name_rows(axes, [f"{at + 1} ({counted(len(c), 'member')})" for at, c in enumerate(coalitions)])
        axes.set(xlabel=title, ylabel="coalition")
        labels, amounts = self._partition.labels, self._amounts
        alone = np.bincount(labels, self._gains.alone) * (not self._pooled)
        ends = [np.bincount(labels, part(amounts, 0)) for part in (np.minimum, np.maximum)]
        span = float(np.ptp(np.nan_to_num([*ends, alone]))) or 1.0
        for row, members in enumerate(coalitions):
            self._bar(axes, row, members, span)
        if isinstance(self._game, Pooled):
            self._note_balances(axes, self._game)
        else:
            axes.plot(alone, np.arange(len(alone)) + 0.36, "D", color=INK, markersize=5, clip_on=False)
            axes.axvline(0, color=INK, linewidth=0.8)
        return axes

    def _bar(self, axes: Axes, row: int, members: Members, span: float) -> None:
        ranked = sorted(members, key=lambda at: -abs(self._amounts[at]))
        pieces = [(self._game.names[at], self._amounts[at]) for at in ranked[:_MOST_PIECES]]
        rest = self._amounts[ranked[_MOST_PIECES:]]
        pieces += [
            (f"{len(part):,} more", part.sum()) for part in (rest[rest > 0], rest[rest < 0]) if len(part)
        ]
        reached, starts = {True: 0.0, False: 0.0}, []
        for name, amount in pieces:
            starts.append(start := reached[amount > 0])
            reached[amount > 0] += amount
            room = int(_LETTERS_ACROSS * abs(amount) / span)
            if room >= min(6, canvas.breadth(name)):
                text, middle = canvas.label(name, room), start + amount / 2
                axes.text(middle, row, text, ha="center", va="center", color="white", fontsize=8, **PLAIN)
        widths = [amount for _, amount in pieces]
        axes.barh(
            row, widths, 0.72, starts, color=PALETTE[self.shades[row]], edgecolor="white", linewidth=0.8
        )

    def _note_balances(self, axes: Axes, game: Pooled) -> None:
        for row, members in enumerate(self._partition.coalitions):
            gain = game.gain(sum(map(game.exact_samples.__getitem__, members), Fraction(0)))
            text = f"satisfaction {float(gain):.4g}, cost {float(game.cost(len(members))):.4g}"
            axes.text(
                1.01, row, text, transform=axes.get_yaxis_transform(), va="center", fontsize=8, color=INK
            )

    def _by_size(self, axes: Axes, title: str) -> Axes:
        labels = self._partition.labels
        sizes, totals = np.bincount(labels), np.bincount(labels, self._amounts)
        axes.plot(
            sizes, totals, "o", color=PALETTE[0], alpha=0.5, markeredgewidth=0, rasterized=len(sizes) > 1500
        )
        axes.set(xlabel="members", ylabel=title)
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        return axes
