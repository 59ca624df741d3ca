"""Local search in a hedonic game, for cheap coalitions and for good partitions. It proves nothing.

A coalition is held as its mass, and the weighted means of its blocks' features: see `search_stack`.
"""

from typing import NamedTuple

import numpy as np

from cpfl_opt.games.hedonic.search_stack import Blocks
from cpfl_opt.numerics.arrays import Bools, Floats, Ints
from cpfl_opt.numerics.kernels import Kernel, inner

_MOST_PASSES = 60
_DESCENT_PASSES = 6
"""A coalition that is still moving then is the seed of the next round."""
_MOST_STEPS = 1 << 29
"""A kernel cannot be interrupted, so it settles a large partition over several calls."""


class Clusters(NamedTuple):
    labels: Ints
    sizes: Ints
    masses: Floats
    means: Floats
    changed: Ints
    """The last pass in which each cluster changed."""


@inner
def _distance(features: Floats, block: int, means: Floats, row: int) -> float:
    total = 0.0
    for axis in range(features.shape[1] - 1):
        offset = features[block, axis] - means[row, axis]
        total += offset * offset
    return total


@inner
def _marginal(features: Floats, block: int, weight: float, means: Floats, row: int, mass: float) -> float:
    """What a block adds to a coalition of others, beyond its base."""
    last = features.shape[1] - 1
    pull = mass * _distance(features, block, means, row) - features[block, last] + means[row, last]
    return float(weight / (mass + weight) * pull)


@inner
def _shift(features: Floats, block: int, weight: float, means: Floats, row: int, mass: float) -> float:
    """Add a block, or with a negative weight remove it. Returns the new mass."""
    mass = max(mass + weight, 1e-15 * abs(weight))
    for axis in range(features.shape[1]):
        means[row, axis] += weight / mass * (features[block, axis] - means[row, axis])
    return mass


@inner
def _flip(blocks: Blocks, block: int, held: Ints, rivals: Ints, mean: Floats, mass: float) -> float:
    sign = 1 - 2 * held[block]
    held[block] += sign
    for link in range(blocks.conflict_starts[block], blocks.conflict_starts[block + 1]):
        rivals[blocks.conflicts[link]] += sign
    return _shift(blocks.features, block, sign * blocks.weights[block], mean, 0, mass)


@Kernel
def descend_coalitions(blocks: Blocks, starts: Ints, members: Ints, found: Bools) -> None:
    """From each seed, flip blocks while that lowers the reduced cost. A lone seed first gathers its ball.

    `found` gets two rows a seed: the coalition after the first pass, and at the end.
    """
    weights, features, bases, last = (
        blocks.weights,
        blocks.features,
        blocks.bases,
        blocks.features.shape[1] - 1,
    )
    held, rivals = np.zeros(len(weights), dtype=np.int64), np.zeros(len(weights), dtype=np.int64)
    for seed in range(len(starts) - 1):
        held[:], rivals[:] = 0, 0
        mean, mass, size = np.zeros((1, features.shape[1])), 0.0, starts[seed + 1] - starts[seed]
        for at in range(starts[seed], starts[seed + 1]):
            mass = _flip(blocks, members[at], held, rivals, mean, mass)
        first, alone = members[starts[seed]], size == 1
        for sweep in range(_DESCENT_PASSES):
            moved = gathers = alone and sweep == 0
            for block in range(len(weights)):
                distance, weight = 0.0, weights[block]
                for axis in range(last):
                    offset = features[block, axis] - (features[first, axis] if gathers else mean[0, axis])
                    distance += offset * offset
                # The sign of the marginal cost, without its division.
                pull = weight * (mass * distance - features[block, last] + mean[0, last])
                if gathers:
                    gains = not held[block] and bases[block] + weight * distance < 0
                elif held[block]:
                    gains = size > 1 and bases[block] * (mass - weight) + pull > 0
                else:
                    gains = bases[block] * (mass + weight) + pull < 0
                if gains and rivals[block] == 0:
                    size += 1 - 2 * held[block]
                    mass, moved = _flip(blocks, block, held, rivals, mean, mass), True
            if sweep == 0 or not moved or sweep == _DESCENT_PASSES - 1:
                for block in range(len(weights)):
                    found[2 * seed, block] |= sweep == 0 and held[block] > 0
                    found[2 * seed + 1, block] = held[block]
            if not moved:
                break


@inner
def _tally(blocks: Blocks, clusters: Clusters, slots: int) -> float:
    """Compute the clusters from their labels. Returns the cost, less the bases."""
    labels, sizes, masses, means, _ = clusters
    weights, features = blocks.weights, blocks.features
    for at in range(slots):
        sizes[at], masses[at] = 0, 0.0
        for axis in range(features.shape[1]):
            means[at, axis] = 0.0
    for block in range(len(labels)):
        sizes[labels[block]] += 1
        masses[labels[block]] += weights[block]
    for block in range(len(labels)):
        share = weights[block] / masses[labels[block]]
        for axis in range(features.shape[1]):
            means[labels[block], axis] += share * features[block, axis]
    cost = 0.0
    for block in range(len(labels)):
        for axis in range(features.shape[1] - 1):
            cost += weights[block] * (features[block, axis] - means[labels[block], axis]) ** 2
    for at in range(slots):
        cost += (blocks.constant - means[at, -1]) * (sizes[at] > 0)
    return cost


@inner
def _clashes(blocks: Blocks, labels: Ints, block: int, cluster: int) -> int:
    count = 0
    for link in range(blocks.conflict_starts[block], blocks.conflict_starts[block + 1]):
        count += labels[blocks.conflicts[link]] == cluster
    return count


@inner
def _move(blocks: Blocks, clusters: Clusters, block: int, to: int, sweep: int) -> None:
    labels, sizes, masses, means, changed = clusters
    for at, sign in ((labels[block], -1), (to, 1)):
        mass = masses[at] if sizes[at] else 0.0
        masses[at] = _shift(blocks.features, block, sign * blocks.weights[block], means, at, mass)
        sizes[at] += sign
        changed[at] = sweep
    labels[block] = to


@inner
def _best_place(
    blocks: Blocks, clusters: Clusters, block: int, places: Ints, may_open: bool, penalty: float
) -> tuple[int, float]:
    """The cheapest other cluster among the places, and what the block would add to it."""
    labels, sizes, masses, means, _ = clusters
    features, weight = blocks.features, blocks.weights[block]
    best, least = -1, np.inf
    for at in places:
        if at == labels[block] or (sizes[at] == 0 and not may_open):
            continue
        cost = blocks.constant - features[block, -1]
        if sizes[at]:
            cost = _marginal(features, block, weight, means, at, masses[at])
        if cost < least:
            cost += penalty * _clashes(blocks, labels, block, at)
            if cost < least:
                best, least = at, cost
    return best, least


@inner
def _settle(blocks: Blocks, clusters: Clusters, slots: int, free_count: bool, penalty: float) -> None:
    """Move single blocks while that gains, looking only at clusters that have changed."""
    labels, sizes, masses, means, changed = clusters
    features, last = blocks.features, blocks.features.shape[1] - 1
    everywhere, recent = np.arange(slots), np.arange(slots)
    for sweep in range(1, min(_MOST_PASSES, 2 + _MOST_STEPS // (slots * features.size))):
        count = 0
        for at in range(slots):
            recent[count] = at
            count += changed[at] >= sweep - 1
        if count == 0:
            return
        for block in range(len(labels)):
            home, weight, own = labels[block], blocks.weights[block], features[block, last]
            if sizes[home] == 1 and not free_count:
                continue
            # Most blocks stay. This loop finds that out without a call, which would cost more than its sums.
            stay, rival, all_over = 0.0, np.inf, changed[home] >= sweep - 1
            for place in range(-1, slots if all_over else count):
                at = home if place < 0 else place if all_over else recent[place]
                distance, others = 0.0, sizes[at] - (at == home)
                for axis in range(last):
                    distance += (features[block, axis] - means[at, axis]) ** 2
                mass = max(masses[at] + (weight if at != home else -weight), 1e-15 * weight)
                cost = weight / mass * (masses[at] * distance - own + means[at, last])
                cost = cost if others else blocks.constant - own if free_count else np.inf
                stay, rival = (cost, rival) if at == home else (stay, min(rival, cost))
            if len(blocks.conflicts):
                stay += penalty * _clashes(blocks, labels, block, home)
            if rival < stay:
                to, cost = _best_place(blocks, clusters, block, everywhere, free_count, penalty)
                if cost < stay - 1e-12 * abs(stay):
                    _move(blocks, clusters, block, to, sweep)


@inner
def _open(blocks: Blocks, clusters: Clusters, centre: int) -> None:
    """Found a cluster at a block, with the blocks that are nearer to it than to their own centroids."""
    labels, sizes, _, means, _ = clusters
    features, empty = blocks.features, 0
    while sizes[empty]:
        empty += 1
    for step in range(len(labels)):
        block = (centre + step) % len(labels)
        nearer = _distance(features, block, features, centre) < _distance(
            features, block, means, labels[block]
        )
        if sizes[labels[block]] > 1 and (nearer or sizes[empty] == 0):
            _move(blocks, clusters, block, empty, 0)


@inner
def _close(blocks: Blocks, clusters: Clusters, cluster: int, slots: int, penalty: float) -> None:
    everywhere = np.arange(slots)
    for block in range(len(clusters.labels)):
        if clusters.labels[block] == cluster:
            to, _ = _best_place(blocks, clusters, block, everywhere, False, penalty)
            if to >= 0:
                _move(blocks, clusters, block, to, 0)


@Kernel
def improve_partition(blocks: Blocks, best: Ints, fixed: bool, penalty: float, draws: Floats) -> float:
    """Settle the labels. Then, for each row of draws, open or close a cluster or both, and keep any gain.

    `fixed` keeps the number of clusters. Returns the cost, less the bases.
    """
    total = len(best)
    clusters = Clusters(
        best.copy(),
        np.zeros(total + 2, dtype=np.int64),
        np.zeros(total + 2),
        np.zeros((total + 2, blocks.features.shape[1])),
        np.zeros(total + 2, dtype=np.int64),
    )
    labels, least = clusters.labels, np.inf
    for trial in range(-1, len(draws)):
        slots = 0
        for block in range(total):
            labels[block], slots = best[block], max(slots, min(best[block] + 3, total + 2))
        _tally(blocks, clusters, slots)
        if trial >= 0:
            clusters.changed[:slots] = -1
            kind, victim = draws[trial, 0], labels[int(draws[trial, 1] * total)]
            if fixed or kind > 0.2:
                _close(blocks, clusters, victim, slots, penalty)
            if (fixed and clusters.sizes[victim] == 0) or (not fixed and kind < 0.8):
                _open(blocks, clusters, int(draws[trial, 2] * total))
        _settle(blocks, clusters, slots, not fixed, penalty)
        cost = _tally(blocks, clusters, slots)
        for block in range(total if len(blocks.conflicts) else 0):
            cost += penalty * _clashes(blocks, labels, block, labels[block])
        if cost < least:
            least = cost
            for block in range(total):
                best[block] = labels[block]
    return least
