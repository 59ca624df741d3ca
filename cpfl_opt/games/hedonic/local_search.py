"""Good partitions of a hedonic game."""

import heapq
import math
from collections.abc import Iterator

import numpy as np

from cpfl_opt.games.hedonic.descent_kernels import improve_partition
from cpfl_opt.games.hedonic.patches import centroids_of, nearest, part, patches
from cpfl_opt.games.hedonic.points import Points
from cpfl_opt.games.hedonic.search_stack import Blocks, as_features
from cpfl_opt.games.pricing import Coalitions, Prices, Rules, labelled, sizes_of
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.threads import on_all_cores

_TRIALS_A_CLUSTER = 60
"""The search ends when so many have gained nothing."""
_PATIENT_UP_TO = 3000
"""Blocks. Beyond, the trials for each cluster fall in proportion."""
_STEPS_A_CALL = 2e7
_REGION_CLUSTERS, _REGION_BLOCKS = 20, 60
"""A region has so many clusters, or if they are small, so many blocks."""


class LocalSearch:
    """Labels are the agents' outside this class, and the blocks' inside it."""

    def __init__(self, points: Points, rules: Rules, count: int | None) -> None:
        self._points, self._groups, self._count = points, rules.blocks, count or 0
        self._blocks = points.blocks(rules, Prices(np.ones(rules.agents) * points.errors(rules.blocks).sum()))
        masses, centroids, _, owns = points.summary(rules.blocks)
        self._blocks = self._blocks._replace(features=as_features(centroids, owns))
        spread = float(masses @ (centroids**2).sum(axis=1))
        self._penalty = 4 * (spread + points.noise + float(owns.sum())) or 1.0
        self._random = np.random.default_rng(0)
        self.possible = self._groups.nnz == rules.agents and self._count <= len(masses)

    def partitions(self, start: Ints | None, effort: float, limit: Limit) -> Iterator[Ints]:
        """Open, close and move clusters at random, until that has gained next to nothing for a while."""
        firsts = self._groups.indices[self._groups.indptr[:-1]]
        labels = self._bisected(limit) if start is None else _renumbered(start[firsts])
        yield self._of_agents(labels)
        patience = effort * _TRIALS_A_CLUSTER * min(1, _PATIENT_UP_TO / len(labels))
        least, mark, failures, pace = np.inf, np.inf, 0, min(500 / len(labels), effort)
        while failures < patience * (labels.max() + 1) + 1:
            labels, cost, trials = self._sweep(labels, pace, limit)
            pace = min(1.5 * pace, 4, patience / 2)  # at first, new regions gain more than trials do
            failures += trials + 1
            if cost < mark - 3e-8 * len(labels) * abs(cost):
                mark, failures = cost, 0
            if cost < least - 1e-9 * abs(cost):
                least = cost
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
        labels[labels < 0] = nearest(centroids, self._blocks.features[labels < 0, :-1], 1)[:, 0]
        for label in range(len(taken), self._count):
            labels[self._random.choice(np.flatnonzero(np.bincount(labels)[labels] > 1))] = label
        for _ in range(3):
            labels = self._sweep(labels, 0, limit)[0]
        return self._of_agents(labels)

    def _sweep(self, labels: Ints, trials_a_cluster: float, limit: Limit) -> tuple[Ints, float, int]:
        """Improve each region by itself. Returns the labels, their cost, and the trials made."""
        jobs = []
        for region in self._regions(labels):
            local = _renumbered(labels[region])
            most = _STEPS_A_CALL / (30 * len(region) * self._blocks.features.shape[1])
            draws = self._random.random((math.ceil(min(most, trials_a_cluster * (local.max() + 1))), 3))
            jobs.append((region, local, draws))
        costs = on_all_cores(lambda job: self._improve(part(self._blocks, job[0]), *job[1:], limit), jobs)
        improved, used = np.empty_like(labels), 0
        for region, local, _ in jobs:
            improved[region], used = local + used, used + int(local.max()) + 1
        return _renumbered(improved), sum(costs), sum(len(draws) for *_, draws in jobs)

    def _regions(self, labels: Ints) -> list[Ints]:
        """The blocks of neighbouring clusters, cut anew each time. A trial's cost grows with its region."""
        clusters = labelled(labels)
        sizes, centroids = sizes_of(clusters), centroids_of(self._blocks, clusters)
        # With a fixed count, two distant halves make a region, so that one can give a cluster to the other.
        pieces = 1 + (bool(self._count) and self._random.random() < 0.5)
        found = patches(
            centroids, pieces * np.minimum(1 / _REGION_CLUSTERS, sizes / _REGION_BLOCKS), self._random
        )
        found = [found[at] for at in self._random.permutation(len(found))]
        joined = (np.concatenate(found[at : at + pieces]) for at in range(0, len(found), pieces))
        return [np.sort(clusters[some].indices) for some in joined]

    def _improve(self, blocks: Blocks, labels: Ints, draws: Floats, limit: Limit) -> float:
        limit.check()
        steps = (30 * len(draws) + 3 * int(labels.max())) * blocks.features.size
        improve = improve_partition.sized(10 * steps, limit)
        return improve(blocks, labels, self._count > 0, self._penalty, draws)

    def _bisected(self, limit: Limit) -> Ints:
        """Keep cutting the cluster that gains most by it."""
        labels = np.zeros(len(self._blocks.weights), dtype=np.int64)
        loss, *halves = self._cut(np.arange(len(labels)))
        waiting = [(loss, 0, halves)]
        for label in range(1, self._count or len(labels)):
            limit.check()
            loss, kept, halves = heapq.heappop(waiting)
            if not self._count and -loss <= self._points.noise / 2:
                break
            labels[halves[1]] = label
            for name, half in zip((kept, label), halves, strict=True):
                loss, *parts = self._cut(half)
                heapq.heappush(waiting, (loss, name, parts))
        return labels

    def _cut(self, cluster: Ints) -> tuple[float, Ints, Ints]:
        """Minus the gain of a cut across the line to the farthest block, and the two sides."""
        if len(cluster) == 1:
            return np.inf, cluster, cluster[:0]
        weights, features = self._blocks.weights[cluster], self._blocks.features[cluster]
        offsets = features[:, :-1] - weights @ features[:, :-1] / weights.sum()
        along = offsets @ offsets[np.einsum("i,ij,ij->i", weights, offsets, offsets).argmax()]
        least = len(cluster) // 8 + 1
        at = min(max(int((along < 0).sum()), least), len(cluster) - least)
        sides = np.split(np.argsort(along), [at])
        left, right = (weights[side].sum() for side in sides)
        first, second = (weights[side] @ features[side] / weights[side].sum() for side in sides)
        scatter = left / (left + right) * right * ((first - second)[:-1] ** 2).sum()
        own = (right * first[-1] + left * second[-1]) / (left + right)
        return -float(scatter + own / 2), cluster[sides[0]], cluster[sides[1]]

    def _of_agents(self, labels: Ints) -> Ints:
        return np.asarray(self._groups.T @ labels, dtype=np.int64)


def _renumbered(labels: Ints) -> Ints:
    return np.asarray(np.unique(labels, return_inverse=True)[1], dtype=np.int64)
