"""Good partitions, as labels: a first one, and those near a solution of the linear program."""

from collections.abc import Iterator

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints
from cpfl_opt.optimum.profiles.model import Model
from cpfl_opt.optimum.profiles.region import Groups
from cpfl_opt.optimum.profiles.relaxation import Relaxed
from cpfl_opt.optimum.profiles.swaps import anneal

_MOST_STEPS = 1 << 22
"""In one call, which cannot be interrupted."""
_GOLDEN = (5**0.5 - 1) / 2


def membership(labels: Ints) -> Bools:
    inside: Bools = labels == np.arange(labels.max() + 1)[:, None]
    return inside


def first_labels(model: Model, coalitions: int | None) -> Ints | None:
    """The best of some partitions into even runs, by ascending caps. It ignores `apart` and `together`."""
    ranks = np.argsort(np.argsort(model.samples, kind="stable"))
    mixed = ranks * _GOLDEN % 1  # every run of this order has about its share of the samples
    places = [np.argsort(np.lexsort((key, model.caps))) for key in (ranks, mixed)]
    counts = [coalitions] if coalitions else np.unique(np.geomspace(1, model.agents, 48).round()).tolist()
    runs = (_even_runs(np.sort(model.caps).tolist(), int(count)) for count in counts)
    options = [np.repeat(np.arange(len(sizes)), sizes)[own] for sizes in runs if sizes for own in places]
    return max(options, key=lambda labels: model.coalition_worths(labels).sum(), default=None)


def _even_runs(caps: list[int], count: int) -> list[int] | None:
    sizes, placed = [], 0
    for left in range(count, 0, -1):
        sizes.append(min(caps[placed], -((placed - len(caps)) // left)))
        placed += sizes[-1]
    return sizes if placed == len(caps) else None


def roundings(model: Model, groups: Groups, relaxed: Relaxed) -> Iterator[Ints]:
    """Partitions with the solution's profile, which must be whole: around its whole coalitions, then all."""
    most_used = relaxed.coalitions[np.argsort(-relaxed.levels, kind="stable")]
    for count in sorted({int(np.count_nonzero(relaxed.levels > 0.999)), len(most_used)}):
        if (labels := _completed(model, groups, relaxed, most_used[:count])) is not None:
            yield labels


def _completed(model: Model, groups: Groups, relaxed: Relaxed, coalitions: Bools) -> Ints | None:
    """Take the coalitions as far as they fit, and deal out the other agents."""
    labels = np.full(model.agents, -1)
    counts = np.rint(relaxed.profile).astype(np.int64)
    for members in map(np.flatnonzero, coalitions):
        counts[len(members)] -= 1
        free = labels < 0
        free[members] = False
        if counts[len(members)] >= 0 and labels[members].max() < 0 and _fillable(model.caps[free], counts):
            labels[members] = labels.max() + 1
        else:
            counts[len(members)] += 1
    order = np.lexsort((groups.units, -relaxed.expected_sizes.round(6)))
    # Whoever may join a large coalition may join a small one, so filling the largest first cannot go wrong.
    for size in np.flatnonzero(counts)[::-1].tolist():
        members = order[(labels[order] < 0) & (model.caps[order] >= size)][: size * counts[size]]
        if len(members) < size * counts[size]:
            return None
        labels[members] = labels.max() + 1 + _dealt(model.samples, groups, members, size)
    return labels if labels.min() >= 0 else None


def _fillable(caps: Ints, counts: Ints) -> bool:
    """Whether agents with these caps can fill so many coalitions of each size."""
    spare = np.bincount(caps, minlength=len(counts)) - counts * np.arange(len(counts))
    return bool(np.cumsum(spare[::-1]).min() >= 0)


def _dealt(samples: Floats, groups: Groups, members: Ints, size: int) -> Ints:
    """Large units first and then large agents, each to the poorest coalition that has room."""
    pooled, room = np.zeros(len(members) // size), np.full(len(members) // size, size)
    labels, homes = np.zeros(len(members), dtype=np.int64), dict[int, int]()
    units, unit_sizes = groups.units[members], groups.unit_sizes[members]
    for at in np.lexsort((-samples[members], np.where(unit_sizes > 1, units, 0), -unit_sizes)).tolist():
        home = homes.get(units[at], -1)
        if home < 0 or not room[home]:
            home = int(np.argmin(np.where(room >= min(unit_sizes[at], room.max()), pooled, np.inf)))
        labels[at] = homes[units[at]] = home
        room[home] -= 1
        pooled[home] += samples[members[at]]
    return labels


class Balancer:
    def __init__(self, model: Model, groups: Groups, limit: Limit) -> None:
        self._model, self._limit = model, limit
        self._agents = model.samples, model.caps, np.argsort(model.samples, kind="stable")
        place_of = np.full(model.agents, -1)
        place_of[groups.named] = np.arange(len(groups.named))
        self._groups = place_of, groups.named, groups.relations(groups.named)
        self._seed = 1

    def annealed(self, labels: Ints, hot: float, cold: float, sweeps: int) -> Ints:
        """After so many tries for each agent, while the loss that a swap may bring falls from hot to cold."""
        model, labels = self._model, labels.copy()
        sizes, steps = np.bincount(labels), sweeps * model.agents
        cooling = (cold / hot) ** (1 / steps) if hot else 1.0
        chunk = _MOST_STEPS // (1 + len(self._groups[1]) // 16)
        for done in range(0, steps, chunk):
            self._limit.check()
            self._seed = self._seed * 16807 % 2147483647
            coalitions = sizes, model.weights[sizes], model.pooled(labels)
            schedule = float(hot * cooling**done), float(cooling), min(chunk, steps - done), self._seed
            anneal.sized(2 * schedule[2], self._limit)(
                labels, self._agents, self._groups, coalitions, (model.rate, model.linear), schedule
            )
        return labels
