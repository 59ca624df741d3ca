"""Single moves in a large hedonic game. Only `near` works in floats."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.reading import ROUNDOFF, UNDERFLOW, Bools, Floats, Ints


class HedonicMoves:
    """A coalition is a row of whole numbers, the sum of its members' rows (n, n^2, n x)."""

    def __init__(self, game: Hedonic, labels: Ints) -> None:
        self._game, self._labels = game, labels
        self._n, n_unit, self._x, x_unit = game.whole
        unit = game.prior.denominator * game.noise.denominator
        game.work.reserve((unit * x_unit**2 * n_unit).bit_length(), game.size)
        self._weights = unit, int(game.prior * unit) * x_unit**2, int(game.noise * unit) * x_unit**2 * n_unit
        self._margin = 4 * (game.dimension + 16) * ROUNDOFF
        self._rows = np.column_stack([self._n, self._n**2, self._n[:, None] * self._x])
        self._sizes = np.bincount(labels)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._homes = np.add.reduceat(self._rows[np.argsort(labels)], self._starts)
        self._over, self._under = self._errors(np.arange(game.size), self._homes[labels])
        errors = (self._over / (self._under * (unit * x_unit**2))).astype(np.float64)
        self.floors: Floats = -errors * (1 + self._margin) - UNDERFLOW
        count = self._homes[:, :1]
        exact = [n_unit / count, self._homes[:, 1:2] / count**2, self._homes[:, 2:] / (count * x_unit)]
        self.features: Floats = np.hstack(exact).astype(np.float64)
        """1/N, Q/N^2 and the centroid."""
        self.places = np.column_stack(
            [np.sqrt(float(game.noise) * self.features[:, 0]), self.features[:, 2:]]
        )

    def data(self) -> Iterable[Hashable]:
        return map(tuple, self._rows.tolist())

    def going_alone(self, movers: Ints) -> Ints:
        return movers.compress(self._worsening(movers, self._rows[movers]) < 0)

    def released(self, movers: Ints) -> Iterator[Ints]:
        homes = self._labels[movers]
        left = self._homes[homes] - self._rows[movers]
        return (movers[moves] for moves in self._unopposed(movers, homes, left))

    def joining(self, movers: Ints, targets: Ints, consent: bool) -> Iterator[tuple[Ints, Ints]]:
        joined = self._homes[targets] + self._rows[movers]
        gains = self._worsening(movers, joined) < 0
        movers, targets = movers[gains], targets[gains]
        for moves in self._unopposed(movers, targets, joined[gains]) if consent else [np.arange(len(movers))]:
            yield movers[moves], targets[moves]

    def near(self, movers: Ints, low: Floats, high: Floats, consent: bool) -> Bools:
        """False only if the mover joins no coalition with features in its box.

        Let G = |c - x|^2 + V (1 + Q/N^2) and u = 1/N. The mover's error e falls exactly if
        G < (1 + n u) (e + (e n - S) u), and the receivers' total error rises exactly if G > S u + S/n.
        """
        game, up, down = self._game, 1 + self._margin, 1 - self._margin
        x, n = game.means.floats.reshape(game.size, -1)[movers], game.samples.floats[movers]
        outside = np.abs(np.clip(x, low[:, 2:], high[:, 2:]) - x) - self._margin * np.abs(x)
        least = (np.maximum(outside, 0) ** 2).sum(axis=1) + float(game.prior) * (1 + low[:, 1])
        error = -self.floors[movers]
        slope = error * n * up - float(game.noise) * down
        with np.errstate(over="ignore"):
            most = (1 + n * high[:, 0]) * (error + slope * np.where(slope > 0, high[:, 0], low[:, 0]))
        if consent:
            most = np.minimum(most, float(game.noise) * (high[:, 0] + 1 / n))
        return np.asarray(~(least * down > most + UNDERFLOW))

    def _errors(self, agents: Ints, coalitions: Any) -> tuple[Any, Any]:
        """Numerators and denominators of the errors, but for a constant factor."""
        count, own = coalitions[:, 0], self._n[agents]
        bias = ((coalitions[:, 2:] - count[:, None] * self._x[agents]) ** 2).sum(axis=1)
        spread = coalitions[:, 1] - own**2 + (count - own) ** 2
        return self._weights[0] * bias + self._weights[1] * spread + self._weights[2] * count, count**2

    def _worsening(self, agents: Ints, coalitions: Any) -> Any:
        self._game.work.tick()
        over, under = self._errors(agents, coalitions)
        return over * self._under[agents] - self._over[agents] * under

    def _unopposed(self, movers: Ints, homes: Ints, changed: Any) -> Iterator[Ints]:
        """The numbers of the moves in which no other member of the home is worse off once it has changed."""
        pending = [(np.arange(len(movers)), 0)]
        while pending:
            moves, asked = pending.pop()
            unasked = self._sizes[homes[moves]] - asked
            if (unasked <= 0).any():
                yield moves[unasked <= 0]
            moves, counts = moves[unasked > 0], np.minimum(unasked[unasked > 0], asked + 1)
            if len(moves) > 1 and counts.sum() * changed.shape[1] > 1 << 17:
                pending += [(half, asked) for half in np.array_split(moves, 2)]
            elif len(moves):
                move = moves.repeat(counts)
                turn = asked + np.arange(len(move)) - (np.cumsum(counts) - counts).repeat(counts)
                others = self._members[self._starts[homes[move]] + turn]
                opposed = (self._worsening(others, changed[move]) > 0) & (others != movers[move])
                pending.append((np.setdiff1d(moves, move[opposed]), 2 * asked + 1))

    @cached_property
    def _members(self) -> Ints:
        """All agents, home by home. Any order within one is sound, and extremes are likeliest to object."""
        means, samples = self._game.means.floats.reshape(self._game.size, -1), self._game.samples.floats
        far = np.abs(means - self.features[self._labels, 2:]).sum(axis=1)
        turns = [np.argsort(np.lexsort((key, self._labels))) for key in (-far, samples, -samples)]
        return np.lexsort((np.min(turns, axis=0), self._labels))
