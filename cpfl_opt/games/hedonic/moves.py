"""Single moves of many agents at once: floats rule out boxes of coalitions, and integers decide."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints, Objects, slack

Sums = tuple[Objects, Objects, Objects]
"""For some coalitions: N, Q and the sum of n_k x_k, in the units that make the data whole."""

_MOST_AT_ONCE = 1 << 15


class HedonicMoves:
    """The moves from one partition. `labels` count coalitions from 0."""

    def __init__(self, game: Located, labels: Ints) -> None:
        self._labels = labels
        self._samples, self._means = game.exact_samples.floats, game.exact_means.floats
        self._noise, self._prior = float(game.sampling_variance), float(game.prior_variance)
        self._error = slack(self._means.shape[1] + 16)
        self._n, self._n_scale = game.exact_samples.integers()
        self._x, self._x_scale = game.exact_means.integers()
        prior, noise = game.prior_variance * self._x_scale**2, game.sampling_variance * self._x_scale**2
        self._unit = prior.denominator * noise.denominator
        self._whole_prior, self._whole_noise = (
            int(prior * self._unit),
            int(noise * self._unit * self._n_scale),
        )

        self._sizes = np.bincount(labels)
        self._starts = np.cumsum(self._sizes) - self._sizes
        order = np.argsort(labels, kind="stable")
        n, x = self._n[order], self._x[order]
        count, squares, moment = (
            np.add.reduceat(terms, self._starts) for terms in (n, n * n, n[:, None] * x)
        )
        self._sums = count, squares, moment
        self._tops = self._scaled_errors(np.arange(len(labels)), self._of(labels))
        self._bottoms = (count * count)[labels]
        errors = (self._tops / (self._bottoms * (self._unit * self._x_scale**2))).astype(np.float64)
        self.floors: Floats = -(errors * (1 + self._error) + UNDERFLOW)
        """Floats below the agents' utilities."""

    def may_gain_alone(self, movers: Ints) -> Ints:
        n = self._n[movers]
        return movers[self._changes(movers, (n, n * n, n[:, None] * self._x[movers])) < 0]

    def may_be_released(self, movers: Ints, limit: Limit) -> Iterator[Ints]:
        for released, _ in self._accepted(movers, self._labels[movers], -1, limit):
            yield released

    def may_join(
        self, movers: Ints, targets: Ints, consent: bool, limit: Limit
    ) -> Iterator[tuple[Ints, Ints]]:
        gains = self._changes(movers, self._moved(movers, targets, 1)) < 0
        pairs = movers[gains], targets[gains]
        yield from self._accepted(*pairs, 1, limit) if consent else [pairs]

    @cached_property
    def features(self) -> Floats:
        """For each coalition 1/N, Q/N^2 and the centroid, each correctly rounded."""
        count, squares, moment = self._sums
        columns = [
            self._n_scale / count,
            squares / (count * count),
            moment / (count * self._x_scale)[:, None],
        ]
        return np.column_stack(columns).astype(np.float64)

    @property
    def places(self) -> Floats:
        """Coordinates in which coalitions that are near attract much the same agents."""
        return np.column_stack([np.sqrt(self._noise * self.features[:, 0]), self.features[:, 2:]])

    def may_reach(self, movers: Ints, low: Floats, high: Floats, consent: bool) -> Bools:
        """False only if the mover can join no coalition whose features are in its box.

        With G = |c - x|^2 + V (1 + Q/N^2) and t = n/N, a mover with the error e gains only if
        G < (1 + t) (e + t e - S/N), and the receivers' total error stays as low only if G <= S/N + S/n.
        """
        x, n, error = self._means[movers], self._samples[movers], -self.floors[movers]
        apart = np.maximum(low[:, 2:] - x, x - high[:, 2:])
        apart = np.maximum(0, apart - self._error * np.abs(x))  # rounding x and c moved them by less
        least = (np.einsum("ij,ij->i", apart, apart) + self._prior * (1 + low[:, 1])) * (1 - self._error)
        slope = error * n * (1 + self._error) - self._noise * (1 - self._error)
        with np.errstate(over="ignore"):
            room = (1 + n * high[:, 0]) * (error + np.maximum(slope * low[:, 0], slope * high[:, 0]))
        if consent:
            room = np.minimum(room, self._noise * (high[:, 0] + 1 / n))
        reaches: Bools = least <= room + UNDERFLOW
        return reaches

    def _of(self, coalitions: Ints) -> Sums:
        count, squares, moment = self._sums
        return count[coalitions], squares[coalitions], moment[coalitions]

    def _moved(self, movers: Ints, coalitions: Ints, way: int) -> Sums:
        """The sums once each mover has joined (1) or left (-1) its coalition."""
        (count, squares, moment), n = self._of(coalitions), self._n[movers]
        signed = n if way > 0 else -n
        return count + signed, squares + signed * n, moment + signed[:, None] * self._x[movers]

    def _scaled_errors(self, agents: Ints, sums: Sums) -> Objects:
        """Each agent's error times N^2 and a constant."""
        count, squares, moment = sums
        offsets = moment - count[:, None] * self._x[agents]
        scaled: Objects = (offsets * offsets).sum(axis=1) * self._unit + self._whole_noise * count
        if self._whole_prior:
            scaled += self._whole_prior * (squares + count * (count - 2 * self._n[agents]))
        return scaled

    def _changes(self, agents: Ints, sums: Sums) -> Objects:
        """Numbers with the sign of each agent's new error less its present one."""
        new = self._scaled_errors(agents, sums)
        changes: Objects = new * self._bottoms[agents] - self._tops[agents] * (sums[0] * sums[0])
        return changes

    def _accepted(
        self, movers: Ints, coalitions: Ints, way: int, limit: Limit
    ) -> Iterator[tuple[Ints, Ints]]:
        """The moves to which all the coalition's others agree. Most end with the first few who are asked."""
        pending = [(movers, coalitions, 0)]
        while pending:
            limit.check()
            movers, coalitions, asked = pending.pop()
            if (done := self._sizes[coalitions] <= asked).any():
                yield movers[done], coalitions[done]
                movers, coalitions = movers[~done], coalitions[~done]
            asking = np.minimum(self._sizes[coalitions] - asked, asked + 1)
            if len(movers) > 1 and asking.sum() * self._x.shape[1] > _MOST_AT_ONCE:
                half = len(movers) // 2
                pending += [
                    (movers[half:], coalitions[half:], asked),
                    (movers[:half], coalitions[:half], asked),
                ]
            elif len(movers):
                move = np.repeat(np.arange(len(movers)), asking)
                turn = np.arange(len(move)) - (np.cumsum(asking) - asking)[move]
                others = self._touchiest_first[self._starts[coalitions[move]] + asked + turn]
                count, squares, moment = self._moved(movers, coalitions, way)
                changes = self._changes(others, (count[move], squares[move], moment[move]))
                kept = np.bincount(move[(changes > 0) & (others != movers[move])], minlength=len(movers)) == 0
                pending.append((movers[kept], coalitions[kept], 2 * asked + 1))

    @cached_property
    def _touchiest_first(self) -> Ints:
        """Coalition by coalition, the farthest, heaviest and lightest members before the others."""
        distances = np.abs(self._means - self.features[self._labels, 2:]).sum(axis=1)
        keys = (-distances, -self._samples, self._samples)
        return np.argsort(np.min([np.argsort(np.lexsort((key, self._labels))) for key in keys], axis=0))
