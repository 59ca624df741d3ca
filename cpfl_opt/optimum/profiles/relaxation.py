"""The linear program over pooled size classes and single coalitions.

A pooled class of size m takes fractions of agents and forms n coalitions that each get an equal part of its
samples. Since the worth is concave, no n real coalitions of those agents do better. A discount on a class
makes the program prefer real coalitions there, while the class still keeps the prices from swinging.
Giants, who would outweigh any coalition of a class, are left out of it and join only real coalitions.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints
from cpfl_opt.numerics.highs import LinearProgram, SolverFailed, sparse
from cpfl_opt.optimum.profiles.model import Model
from cpfl_opt.optimum.profiles.region import Groups, Region

_SCALED = 2.0**12
_FIRST_PENALTY, _LAST_PENALTY = 2.0**8, 2.0**32
"""For missing a row by one, as multiples of the scale."""
_FIRST_POINTS = 17
_PENALISED, _SHARE, _POINT, _COALITION = range(4)
_COLUMN = np.dtype([("kind", int), ("size", int), ("worth", float), ("samples", float), ("open", bool)])


@dataclass(frozen=True)
class Relaxed:
    """A solution. Arrays over sizes start at 0."""

    worth: float
    prices: Floats
    count_prices: Floats
    slopes: Floats
    """By size, the price of a sample in its pooled class."""
    profile: Floats
    """How many coalitions have each size."""
    pooled: Floats
    """How many of those are pooled."""
    pooled_samples: Floats
    extremes: tuple[Floats, Floats]
    """The least and the most samples of an agent in each pooled class."""
    expected_sizes: Floats
    """By agent."""
    coalitions: Bools
    """The real coalitions in use, one a row."""
    levels: Floats
    misses: float
    """By how much rows are missed, at a penalty."""


class Relaxation:
    def __init__(self, model: Model, groups: Groups, scale: float) -> None:
        agents = model.agents
        self._model, self._groups, self._unit = model, groups, scale / _SCALED
        self._penalty = _FIRST_PENALTY * scale
        self._centre, self._spread = float(model.samples.mean()), float(np.ptp(model.samples)) or 1.0
        self._program = LinearProgram(np.ones(agents), np.ones(agents))
        # Primal: the dual simplex stalls on large, nearly equal classes.
        self._program.set_options(simplex_strategy=4)
        self._rows = agents
        self._class_rows: dict[int, int] = {}
        """By size, the row that counts a pooled class's members. The next one adds up their samples.

        Then one for each exclusive group allows the class as many of its members as it has coalitions.
        """
        self._count_rows: dict[int, int] = {}
        self._columns = np.zeros(0, dtype=_COLUMN)
        self._coalitions = np.zeros((0, agents), dtype=np.bool_)
        self._shares = np.zeros(0, dtype=np.int64)
        """The unit of agents that each share column moves."""
        self._known: set[Hashable] = set()
        self._discounts = np.zeros(model.largest + 1)
        self.heaviest = np.full(model.largest + 1, np.inf)
        """By size, the most samples that a member of the pooled class may have."""
        self._add_penalised(np.arange(agents))
        self.add_coalitions(np.eye(agents, dtype=np.bool_)[model.caps > 0])

    @property
    def pooled_sizes(self) -> Ints:
        return np.array(list(self._class_rows), dtype=np.int64)

    def enter(self, region: Region, possible: Bools, discounts: Floats) -> None:
        """Keep to a region, with these sizes and these discounts on a pooled coalition of each."""
        for size in sorted(region.counts.keys() - self._count_rows.keys()):
            self._add_count(size)
        if self._count_rows:
            low, high = np.array([region.count_range(size) for size in self._count_rows], dtype=np.float64).T
            rows = np.array(list(self._count_rows.values()))
            self._program.set_row_bounds(rows, np.where(low > 0, low, -np.inf), high)
        columns = self._columns
        wanted = possible[columns["size"]] | (columns["kind"] <= _SHARE)
        wanted[columns["kind"] == _COALITION] &= region.groups.admits(self._coalitions)
        self._open(wanted)
        changed = np.flatnonzero(
            (columns["kind"] == _POINT) & (discounts != self._discounts)[columns["size"]]
        )
        self._discounts = discounts
        if len(changed):
            self._program.set_costs(changed, self._costs(columns[changed]))

    def leave_out(self, size: int, samples: float) -> None:
        """Keep agents with more samples out of the pooled classes up to a size."""
        self.heaviest[2 : size + 1] = np.minimum(self.heaviest[2 : size + 1], samples)
        self._open(self._columns["open"])

    def _open(self, wanted: Bools) -> None:
        columns = self._columns
        wanted = wanted & (
            (columns["kind"] != _SHARE) | (columns["samples"] <= self.heaviest[columns["size"]])
        )
        if len(changed := np.flatnonzero(wanted != columns["open"])):
            upper = np.where(wanted[changed], np.inf, 0.0)
            self._program.set_column_bounds(changed, np.zeros(len(changed)), upper)
            columns["open"] = wanted

    def solve(self, limit: Limit) -> Relaxed:
        solution = self._program.solve(limit)
        if solution is None:
            raise SolverFailed("HiGHS found no solution to a linear program that has one")
        model, duals, levels = self._model, solution.duals * self._unit, solution.levels
        count_prices, slopes = np.zeros((2, model.largest + 1))
        count_prices[list(self._count_rows)] = duals[list(self._count_rows.values())]
        slopes[self.pooled_sizes] = duals[[row + 1 for row in self._class_rows.values()]] / self._spread
        kinds, sizes = self._columns["kind"], self._columns["size"]
        share, point, real = kinds == _SHARE, kinds == _POINT, kinds == _COALITION
        used = levels[real] > 1e-9
        coalitions, own = self._coalitions[used], levels[real][used]
        in_classes = np.bincount(self._shares, (levels * sizes)[share], model.agents)[self._groups.units]

        lightest, heaviest = np.full(model.largest + 1, np.inf), np.zeros(model.largest + 1)
        shared = self._columns[share & (levels > 1e-6)]
        np.minimum.at(lightest, shared["size"], shared["samples"])
        np.maximum.at(heaviest, shared["size"], shared["samples"])

        def by_size(amounts: Floats) -> Floats:
            return np.bincount(sizes, amounts, model.largest + 1).astype(np.float64)

        return Relaxed(
            solution.objective * self._unit,
            duals[: model.agents],
            count_prices,
            slopes,
            by_size(levels * (point | real)),
            by_size(levels * point),
            by_size(levels * point * self._columns["samples"]),
            (lightest, heaviest),
            in_classes + (own * sizes[real][used]) @ coalitions,
            coalitions,
            own,
            float(levels[kinds == _PENALISED].sum()),
        )

    def raise_penalty(self) -> bool:
        if self._penalty >= _LAST_PENALTY * _SCALED * self._unit:
            return False
        self._penalty *= 16
        penalised = np.flatnonzero(self._columns["kind"] == _PENALISED)
        self._program.set_costs(penalised, self._costs(self._columns[penalised]))
        return True

    def add_class(self, size: int) -> None:
        model, row = self._model, self._rows
        self._class_rows[size] = row
        lower = np.append(np.zeros(2), np.full(len(self._groups.exclusive), -np.inf))
        self._program.add_rows(lower, np.zeros(len(lower)), sparse(np.zeros((len(lower), 0))))
        self._rows += len(lower)
        own = self._groups.averaged(model.samples)
        eligible = self._groups.eligible(model.caps, np.array([size]))[0]
        members = np.flatnonzero(eligible & (own <= self.heaviest[size]))
        units, which, counts = np.unique(self._groups.units[members], return_inverse=True, return_counts=True)
        samples = np.bincount(which, (model.samples[members] - self._centre) / self._spread)
        rivals = [np.bincount(which, np.isin(members, group)) for group in self._groups.exclusive]
        entries = np.array([-counts, -samples, *rivals]).reshape(len(lower), len(units))
        offsets, each = np.nonzero(entries)
        self._shares = np.append(self._shares, units)
        shares = _new_columns(_SHARE, np.full(len(units), size))
        shares["samples"] = own[units]
        self._add(
            shares,
            np.append(which, each),
            np.append(members, row + offsets),
            np.append(np.ones(len(members)), entries[offsets, each]),
        )
        least, most = (ends[size] for ends in model.ranges)
        points = np.linspace(least, most, 2 if model.linear else _FIRST_POINTS)
        self.add_points(np.full(len(points), size), points)

    def add_points(self, sizes: Ints, samples: Floats) -> int:
        """Let pooled classes form coalitions with so many samples. Returns how many points are new."""
        new = self._unknown(list(zip(sizes.tolist(), samples.tolist(), strict=True)))
        if not new:
            return 0
        sizes, samples = sizes[new], samples[new]
        columns = _new_columns(_POINT, sizes)
        columns["worth"], columns["samples"] = self._model.worths(sizes, samples), samples
        rows = np.array([self._class_rows[size] for size in sizes.tolist()])
        places = np.full((len(self._groups.exclusive), len(new)), -1.0)
        entries = np.vstack([sizes, (samples - sizes * self._centre) / self._spread, places])
        offsets, which = np.indices(entries.shape).reshape(2, -1)
        self._add(columns, which, rows[which] + offsets, entries.ravel())
        return len(new)

    def add_coalitions(self, inside: Bools) -> int:
        """Returns how many are new. They are open until the next `enter`."""
        inside = inside[self._unknown([row.tobytes() for row in np.packbits(inside, axis=1)])]
        if len(inside):
            self._coalitions = np.concatenate([self._coalitions, inside])
            columns = _new_columns(_COALITION, inside.sum(axis=1))
            columns["worth"] = self._model.worths(columns["size"], inside @ self._model.samples)
            which, members = np.nonzero(inside)
            self._add(columns, which, members, np.ones(len(which)))
        return len(inside)

    def _unknown(self, keys: Sequence[Hashable]) -> list[int]:
        new = {key: at for at, key in enumerate(keys) if key not in self._known}
        self._known.update(new)
        return list(new.values())

    def _add_count(self, size: int) -> None:
        counted = (self._columns["kind"] >= _POINT) & (self._columns["size"] >= size)
        self._program.add_rows(np.array([-np.inf]), np.array([np.inf]), sparse(counted[None]))
        self._count_rows[size] = self._rows
        self._rows += 1
        self._add_penalised(np.array([self._count_rows[size]]))

    def _add_penalised(self, rows: Ints) -> None:
        columns = _new_columns(_PENALISED, np.zeros(len(rows), dtype=np.int64))
        self._add(columns, np.arange(len(rows)), rows, np.ones(len(rows)))

    def _add(self, columns: np.ndarray, which: Ints, rows: Ints, entries: Floats) -> None:
        """Add columns by their entries, apart from those in the rows that count coalitions."""
        sizes, count_rows = np.array(list(self._count_rows.items()), dtype=np.int64).reshape(-1, 2).T
        counted, at = np.nonzero((columns["kind"] >= _POINT)[:, None] & (columns["size"][:, None] >= sizes))
        which, rows = np.append(which, counted), np.append(rows, count_rows[at])
        order = np.argsort(which, kind="stable")
        starts = np.searchsorted(which[order], np.arange(len(columns)))
        entries = np.append(entries, np.ones(len(at)))
        self._program.add_columns(self._costs(columns), (starts, rows[order], entries[order]))
        self._columns = np.concatenate([self._columns, columns])

    def _costs(self, columns: np.ndarray) -> Floats:
        discounts = self._discounts[columns["size"]] * (columns["kind"] == _POINT)
        costs: Floats = columns["worth"] - discounts - self._penalty * (columns["kind"] == _PENALISED)
        return costs / self._unit


def _new_columns(kind: int, sizes: Ints) -> np.ndarray:
    columns = np.zeros(len(sizes), dtype=_COLUMN)
    columns["kind"], columns["size"], columns["open"] = kind, sizes, True
    return columns
