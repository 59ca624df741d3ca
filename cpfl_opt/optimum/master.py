"""Column generation for the set-partitioning LP of a small game."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cpfl_opt.games.grid import mask_of
from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.highs import LinearProgram, SolverFailed, sparse
from cpfl_opt.optimum.columns import Columns, Listing, Prices

_COST_SCALE = 2.0**16
_PENALTY = 64.0
"""In units of the scale: the cost of leaving an agent out, and the most that any column may cost."""
_TOLERANCE = 1e-12
_MOST_ROUNDS = 2000


@dataclass(frozen=True)
class Round:
    prices: Prices
    """Feasible: no coalition has a negative reduced cost."""
    used: Ints
    """The columns of the LP's solution, most used first."""
    leaves_agents_out: bool = False


def feasible(prices: Prices, least_cost: float, fixed_count: bool) -> Prices:
    """Raise prices until the least reduced cost is 0, even once each is read as its shortest decimal."""

    def raised(price: Floats) -> Floats:
        needed = price - min(least_cost, 0.0)  # exact where it is 0
        return np.where(needed == 0, 0.0, np.nextafter(np.nextafter(needed, np.inf), np.inf))

    if fixed_count:
        return Prices(prices.agents, float(raised(np.array(prices.coalition))))
    return Prices(raised(prices.agents))


class Master:
    """One row for each class of twins, and one for the number of coalitions if that is fixed.

    A column far below the scale of the solution is clipped. That only raises its worth, so prices stay
    valid, and the scale follows the solution until no clipped or artificial column is used.
    """

    def __init__(self, classes: Sequence[Members], coalitions: int | None) -> None:
        self._classes = np.array([mask_of(members) for members in classes])
        self._class_of = np.empty(sum(map(len, classes)), dtype=np.int64)
        for row, members in enumerate(classes):
            self._class_of[list(members)] = row
        self._fixed_count = coalitions is not None
        demands = np.array([*map(len, classes), *([coalitions] if coalitions else [])], dtype=np.float64)
        self._program = LinearProgram(demands, demands)
        self._program.set_options(simplex_strategy=4)  # primal: new columns leave the basis feasible
        self._artificial = len(demands)
        self._program.add_columns(np.zeros(len(demands)), sparse(np.eye(len(demands))))
        self._masks = np.zeros(len(demands), dtype=np.int64)
        self._worths = np.full(len(demands), -np.inf)
        self._scale = 0.0

    def rounds(self, columns: Columns, seeds: Listing, limit: Limit) -> Iterator[Round]:
        """Ever better prices, until no column is missing from the LP."""
        self._rescale(float(np.median(np.abs(seeds.worths))) or float(np.abs(seeds.worths).max()) or 1.0)
        self._add(seeds.masks, seeds.worths)
        batch = 8 * len(self._class_of)
        for _ in range(_MOST_ROUNDS):
            solution = self._program.solve(limit)
            if solution is None:
                raise SolverFailed("HiGHS found no solution to a program that has one")
            duals = solution.duals * (self._scale / _COST_SCALE)
            prices = Prices(duals[self._class_of], float(duals[-1]) if self._fixed_count else 0.0)
            found = columns.promising(prices, batch, limit)
            new = (found.costs < -_TOLERANCE * (self._scale + np.abs(duals).sum())) & ~np.isin(
                found.masks, self._masks
            )
            used = np.argsort(-solution.levels)[: np.count_nonzero(solution.levels > 1e-7)]
            real = used[used >= self._artificial]
            stuck = not new.any() and len(real) < len(used)
            yield Round(feasible(prices, float(found.costs[0]), self._fixed_count), self._masks[real], stuck)

            magnitude = float(np.abs(self._worths[real]).max(initial=0))
            if new.any():
                self._add(found.masks[new], found.worths[new])
            elif stuck or self._worths[real].min() < -_PENALTY * self._scale:
                if self._scale > 1e296:
                    return
                self._rescale(max(magnitude, 1000 * self._scale))
            elif 0 < (magnitude := max(magnitude, self._worths.max())) < self._scale / 1e5:
                self._rescale(magnitude)
            else:
                return

    def _add(self, masks: Ints, worths: Floats) -> None:
        if worths.max() > _PENALTY * self._scale / 4:
            self._rescale(float(worths.max()))
        counts = np.bitwise_count(masks[:, None] & self._classes)
        if self._fixed_count:
            counts = np.column_stack([counts, np.ones(len(masks))])
        self._program.add_columns(self._costs(worths), sparse(counts))
        self._masks, self._worths = np.append(self._masks, masks), np.append(self._worths, worths)

    def _rescale(self, scale: float) -> None:
        self._scale = scale
        self._program.set_costs(np.arange(len(self._worths)), self._costs(self._worths))

    def _costs(self, worths: Floats) -> Floats:
        return np.maximum(worths, -_PENALTY * self._scale) / self._scale * _COST_SCALE
