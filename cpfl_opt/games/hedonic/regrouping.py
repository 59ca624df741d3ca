"""Unions and splits of weighted points, in floats that err only towards letting one through."""

from collections.abc import Iterable, Iterator

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints, slack

MOST_COALITIONS = 5_000
MOST_CLIQUES = 1 << 22
"""Of one size, among the coalitions that may share a union."""
_CELLS = 1 << 19


class HedonicScreen:
    """Follows a partition, in which a coalition goes by its first member.

    A member's error is its bias, plus V, plus its *noise* (S + V Q/N - 2 V n_k) / N.
    A gain in the Pareto order is also one by value.
    """

    def __init__(self, game: Located, coalitions: Iterable[Members], pareto: bool, limit: Limit) -> None:
        self._pareto, self._limit = pareto, limit
        self._means, self._samples = game.exact_means.floats, game.exact_samples.floats
        self._sampling, self._prior = float(game.sampling_variance), float(game.prior_variance)
        self._share = slack(8 * sum(self._means.shape) + 32)
        self._pad = self._share * float(np.linalg.norm(np.abs(self._means).max(axis=0))) + UNDERFLOW**0.5
        """Exceeds the error of a distance between agents or centroids."""
        self._members: dict[int, Ints] = {}
        self._centroids = np.array(self._means)
        self._masses, self._squares, self._old_noises = np.zeros((3, len(self._means)))
        self._biases, self._noises = np.zeros((2, len(self._means)))
        """By agent and from above, as is each coalition's mean noise."""
        for members in coalitions:
            self.form(members)

    def form(self, members: Members) -> None:
        home, inside = members[0], np.array(members)
        for other in self._members.keys() & members:
            del self._members[other]
        samples = self._samples[inside]
        self._members[home], self._masses[home], self._squares[home] = (
            inside,
            samples.sum(),
            samples @ samples,
        )
        self._centroids[home] = samples / self._masses[home] @ self._means[inside]
        if self._pareto:
            self._biases[inside] = (_lengths(self._means[inside] - self._centroids[home]) + self._pad) ** 2
            self._noises[inside] = self._noise(self._masses[home], self._squares[home], samples, 1)
            self._old_noises[home] = samples @ self._noises[inside] / self._masses[home]

    def may_pair(self, home: int, others: Ints) -> Bools:
        kept = self._pair_may_pay(home, others)
        if self._pareto:
            kept[kept] = self._agree_on_average(np.column_stack(np.broadcast_arrays(home, others[kept])))
        return kept

    def may_agree(self, homes: list[int]) -> bool:
        """Whether no member may lose by the union of these coalitions."""
        inside = np.concatenate([self._members[home] for home in homes])
        samples = self._samples[inside]
        biases = self._least_squares(self._means[inside] - samples / samples.sum() @ self._means[inside])
        after = biases + self._noise(samples.sum(), samples @ samples, samples, -1)
        return bool((after <= self._biases[inside] * (1 + self._share) + self._noises[inside]).all())

    def unions(self) -> Iterator[list[int]]:
        """Given that no pair gains: all larger choices of coalitions whose union may, fewest first.

        Raises `Stopped` if there are too many to look at.
        """
        # By value, a union of N samples gains the sum of its pairs' gains, each times (N_i + N_j) / N.
        homes = np.array(sorted(self._members))
        if not self._pareto or not any(self._pair_may_pay(h, homes[:at]).any() for at, h in enumerate(homes)):
            return
        if len(homes) > MOST_COALITIONS:
            raise Stopped(f"unions are searched only among {MOST_COALITIONS:,} coalitions")
        later = np.triu(self._compatible(homes), 1)
        cliques = np.argwhere(later).astype(np.int32)
        while len(cliques):
            larger, count = [], 0
            step = max(1, _CELLS // (len(homes) * cliques.shape[1] * self._means.shape[1]))
            for some in np.split(cliques, range(step, len(cliques), step)):
                self._limit.check()
                rows, added = np.nonzero(later[some].all(axis=1))
                larger.append(np.column_stack([some[rows], added.astype(np.int32)]))
                if (count := count + len(rows)) > MOST_CLIQUES:
                    raise Stopped("there are too many unions to try")
                chosen = homes[larger[-1]]
                yield from filter(self.may_agree, chosen[self._agree_on_average(chosen)].tolist())
            cliques = np.concatenate(larger)

    def may_split(self, members: Members) -> bool:
        inside = np.array(members)
        return self._split_may_pay(inside) and (not self._pareto or self._parts_may_agree(inside))

    def _noise(self, masses: Floats, squares: Floats, own: Floats, side: int) -> Floats:
        """From above (1) or below (-1), for a member with `own` samples."""
        added, removed = self._sampling + self._prior * squares / masses, 2 * self._prior * own
        noises: Floats = (
            added - removed + side * self._share * (added + removed)
        ) / masses + side * UNDERFLOW
        return noises

    def _least_squares(self, offsets: Floats) -> Floats:
        squares: Floats = np.maximum(_lengths(offsets) - self._pad, 0) ** 2 * (1 - self._share)
        return squares

    def _pair_may_pay(self, home: int, others: Ints) -> Bools:
        """Uniting two saves at most S, and adds N N' / (N + N') times their centroids' squared distance."""
        self._limit.check()
        weights = 1 / (1 / self._masses[others] + 1 / self._masses[home])
        added = weights * self._least_squares(self._centroids[others] - self._centroids[home])
        pays: Bools = added <= self._sampling * (1 + self._share) + UNDERFLOW
        return pays

    def _agree_on_average(self, unions: Ints) -> Bools:
        """For each row of coalitions: a shift of the centroid adds its square to each one's mean bias."""
        masses, squares, centroids = self._masses[unions], self._squares[unions], self._centroids[unions]
        total = masses.sum(axis=1, keepdims=True)
        shifts = centroids - np.einsum("ij,ijk->ik", masses / total, centroids)[:, None]
        noises = self._noise(total, squares.sum(axis=1, keepdims=True), squares / masses, -1)
        return np.asarray((self._least_squares(shifts) + noises <= self._old_noises[unions]).all(axis=1))

    def _compatible(self, homes: Ints) -> Bools:
        """Which two coalitions may accept one and the same centroid, in a union of any size.

        Each accepts only points in a ball about every member, and in one about its own centroid.
        """
        centroids, reaches = self._centroids[homes], np.empty((len(homes), len(homes)))
        for row, home in enumerate(homes.tolist()):
            self._limit.check()
            inside, mass = self._members[home], self._masses[home]
            samples = self._samples[inside]
            least = np.minimum(self._noise(mass, 0 * mass, samples, -1), 0)
            spare = np.maximum(self._noises[inside] - least, 0)
            radii = np.sqrt(self._biases[inside] + spare)
            ways = centroids - centroids[row]
            distances = _lengths(ways)
            # How far beyond the middle of each way it can go, times the length of that way.
            along = ways @ (self._means[inside] - centroids[row]).T + np.outer(distances, radii + self._pad)
            farthest = np.minimum(along.min(axis=1), distances * np.sqrt(samples @ spare / mass))
            reaches[row] = (
                farthest + distances * (2 * self._pad + self._share * radii.max()) - distances**2 / 2
            )
        compatible: Bools = reaches + reaches.T >= 0
        return compatible

    def _split_may_pay(self, inside: Ints) -> bool:
        """Each further part costs S, and saves at most the scatter along an axis and V times some n_k."""
        samples = self._samples[inside]
        offsets = np.sqrt(samples)[:, None] * (self._means[inside] - self._centroids[inside[0]])
        widest = np.linalg.norm(offsets, 2) + self._share * np.linalg.norm(offsets)
        scatter = (widest + self._pad * np.sqrt(samples.sum())) ** 2
        second, first = np.sort(samples)[-2:]
        saving = scatter + self._prior * (
            first + second - samples @ samples / samples.sum() * (1 - self._share)
        )
        return bool(saving * (1 + self._share) + UNDERFLOW >= self._sampling)

    def _parts_may_agree(self, inside: Ints) -> bool:
        """Even without bias, each member needs a part of some mass. The neediest must leave enough over."""
        samples, errors = self._samples[inside], self._biases[inside] + self._noises[inside]
        least = np.maximum(self._noise(np.ones(1), np.zeros(1), samples, -1), 0)
        needs = np.maximum(samples, least / np.maximum(errors * (1 + self._share), UNDERFLOW**0.5))
        return bool(needs.max() + needs.min() <= samples.sum() * (1 + self._share))


def _lengths(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths
