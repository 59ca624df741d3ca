"""Good partitions of a hedonic game, and the prices that they suggest."""

from collections.abc import Iterator

import numpy as np

from cpfl_opt.games.hedonic.descent_kernels import improve_partition
from cpfl_opt.games.hedonic.points import Points
from cpfl_opt.games.pricing import Coalitions, Estimate, Prices, Rules, labelled
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints

_TRIALS_A_CLUSTER = 60
_STEPS_A_CALL = 2e7


class LocalSearch:
    """Labels are the agents' outside this class, and the blocks' inside it."""

    def __init__(self, points: Points, rules: Rules, count: int | None) -> None:
        self._points, self._groups, self._count = points, rules.blocks, count or 0
        self._blocks = points.blocks(rules, Prices(np.ones(rules.agents) * points.errors(rules.blocks).sum()))
        masses, centroids, _, owns = points.summary(rules.blocks)
        self._blocks = self._blocks._replace(features=np.column_stack([centroids, owns]))
        spread = float(masses @ (centroids**2).sum(axis=1))
        self._penalty = 4 * (spread + points.noise + float(owns.sum())) or 1.0
        self._random = np.random.default_rng(0)
        self.possible = self._groups.nnz == rules.agents and self._count <= len(masses)

    def partitions(self, start: Ints | None, effort: float, limit: Limit) -> Iterator[Ints]:
        """Open, close and move clusters at random, until that has failed for a while."""
        labels = (
            self._seeded(limit) if start is None else start[self._groups.indices[self._groups.indptr[:-1]]]
        )
        yield self._of_agents(labels)
        least, failures = np.inf, 0
        while (
            failures
            < effort * _TRIALS_A_CLUSTER * (clusters := int(labels.max()) + 1) * (clusters < len(labels)) + 1
        ):
            steps = 30 * self._blocks.features.size
            trials = int(min(_STEPS_A_CALL / steps + 1, 10 * effort * clusters, len(labels)))
            cost = self._improve(labels, trials, limit)
            failures += trials + 1
            if cost < least - 1e-9 * abs(cost):
                least, failures = cost, 0
                yield self._of_agents(labels)

    def completed(self, coalitions: Coalitions, limit: Limit) -> Ints:
        """Take the coalitions that are mostly new, in order. Other blocks go to the nearest centroid."""
        held = (coalitions @ self._groups.T).tocsr()
        labels = np.full(len(self._blocks.weights), -1)
        taken: list[int] = []
        for row in range(held.shape[0]):
            blocks = held.indices[held.indptr[row] : held.indptr[row + 1]]
            new = blocks[labels[blocks] < 0]
            if 2 * len(new) > len(blocks) and len(taken) < (self._count or len(labels)):
                labels[new] = len(taken)
                taken.append(row)
        centroids = self._points.summary(coalitions[taken])[1]
        for block in np.flatnonzero(labels < 0):
            labels[block] = ((centroids - self._blocks.features[block, :-1]) ** 2).sum(axis=1).argmin()
        for label in range(len(taken), self._count):
            labels[self._random.choice(np.flatnonzero(np.bincount(labels)[labels] > 1))] = label
        self._improve(labels, 0, limit)
        return self._of_agents(labels)

    def _improve(self, labels: Ints, trials: int, limit: Limit) -> float:
        limit.check()
        steps = (30 * trials + 3 * int(labels.max())) * self._blocks.features.size
        draws = self._random.random((trials, 3))
        return improve_partition.sized(10 * steps, limit)(
            self._blocks, labels, self._count, self._penalty, draws
        )

    def _seeded(self, limit: Limit) -> Ints:
        """As in k-means++: a new centre is drawn in proportion to the error that a block has."""
        weights, points = self._blocks.weights, self._blocks.features[:, :-1]
        labels, errors = np.zeros(len(weights), dtype=np.int64), np.full(len(weights), np.inf)
        unused = np.ones(len(weights), dtype=np.bool_)
        odds = weights
        for label in range(self._count or len(weights)):
            limit.check()
            odds = odds if odds.any() else unused.astype(np.float64)
            centre = self._random.choice(len(odds), p=odds / odds.sum())
            new = weights * ((points - points[centre]) ** 2).sum(axis=1)
            unused[centre], labels[centre] = False, label
            labels[unused & (new < errors)] = label
            odds = errors = np.minimum(errors, new)
            if not self._count and (label + 1) * self._points.noise * max(2, points.shape[1]) > errors.sum():
                break
        return labels

    def _of_agents(self, labels: Ints) -> Ints:
        return np.asarray(self._groups.T @ labels, dtype=np.int64)


def implied_prices(points: Points, labels: Ints, fixed_count: bool, limit: Limit) -> Estimate:
    """Each agent pays between what it adds to its own coalition and what it would add to another."""
    samples, owns = points.samples, points.prior * points.samples
    masses, centroids, scatters, mean_owns = points.summary(labelled(labels))
    stay, leave = np.zeros(len(labels)), np.full(len(labels), np.inf)
    for label, (mass, centroid, own) in enumerate(zip(masses, centroids, mean_owns, strict=True)):
        limit.check()
        pull = samples * (mass * ((points.means - centroid) ** 2).sum(axis=1) - owns + own)
        home = labels == label
        stay[home] = (pull / np.maximum(mass - samples, 1e-15 * mass))[home]
        leave[~home] = np.minimum(leave, pull / (mass + samples))[~home]
    alone = np.bincount(labels)[labels] == 1
    noise = points.noise
    if fixed_count:  # what one more coalition would save is less than what dropping any would cost
        dropping = np.bincount(labels, np.maximum(leave - stay * ~alone, 0)) + mean_owns
        noise = float(min(0.8 * dropping.min(), scatters.max() + owns.max()))
    leave = np.minimum(leave, noise - owns)
    stay = np.minimum(np.where(alone, leave, stay), leave)
    typical = (noise * len(masses) + scatters.sum()) / len(labels)
    room: Floats = np.maximum(leave - stay, 0.05 * typical) + 1e-300
    missing = noise + scatters - mean_owns - np.bincount(labels, stay)
    shares = stay + room / np.bincount(labels, room)[labels] * missing[labels]
    return Estimate(
        Prices(-shares - owns, {1: noise} if fixed_count else {}), np.minimum(room, 4 * typical) + 1e-150
    )
