"""Which coalitions of a hedonic game lie near enough to gain by uniting."""

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.names import Members
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Ints, slack


class Partners:
    """Coalitions go by their first members.

    Uniting two saves at most S, and adds N N' / (N + N') times the squared distance of their centroids.
    A gain in the Pareto order is also one by value.
    """

    def __init__(self, game: Located, coalitions: list[Members]) -> None:
        self._means, self._samples = game.exact_means.floats, game.exact_samples.floats
        self._centroids, self._masses = np.array(self._means), np.array(self._samples)
        share = slack(4 * sum(self._means.shape))
        self._error = share * np.abs(self._means).max(axis=0)
        self._saving = float(game.sampling_variance) * (1 + share) + UNDERFLOW
        for members in coalitions:
            self.form(members)

    def form(self, members: Members) -> None:
        samples = self._samples[list(members)]
        self._masses[members[0]] = samples.sum()
        self._centroids[members[0]] = samples / samples.sum() @ self._means[list(members)]

    def may_gain(self, home: int, others: Ints) -> Bools:
        """False only where the union surely loses."""
        apart = np.maximum(np.abs(self._centroids[others] - self._centroids[home]) - self._error, 0)
        weights = 1 / (1 / self._masses[others] + 1 / self._masses[home])
        return np.asarray(weights * (apart**2).sum(axis=1) <= self._saving)
