"""Column generation without linear algebra, in time and memory that grow with the columns' members.

At a temperature t, a column has the level exp(-reduced cost / t), and a price rises while its agent is
covered more than once. Where that comes to rest, the prices are feasible and within about t a coalition of
the best. Cooling reaches the optimum of a whole LP, and comes close otherwise. Nothing here is trusted.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.pricing import Estimate, Pricer, sizes_of
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.optimum.branch_and_price.branch import Bound, Branch
from cpfl_opt.optimum.branch_and_price.generation import Aim
from cpfl_opt.optimum.branch_and_price.master import Columns, Master
from cpfl_opt.optimum.branch_and_price.proofs import Attempts

_HOTTEST, _FIRST_PROOF, _COLDEST = 0.015, 0.001, 1e-9
"""As shares of a coalition's widths."""
_COOLING, _SLOW_COOLING = 0.72, 0.95
_STEPS, _MOMENTUM = 50, 0.9
_COOLING_SHARE = 0.45
"""Of the time that is left."""
_LENIENCE = 0.05
"""Cooling ends once the temperature accounts for less than this share of the gap."""
_FINE_UP_TO, _COARSENING = 4000, 2.5e-8
_MOST_HEATINGS = 5
_MOST_ROUNDS = 60


class Annealing(Master):
    """For the root, and from the columns of a partition, which stay."""

    def __init__(self, pricer: Pricer, branch: Branch, estimate: Estimate, partition: Columns) -> None:
        super().__init__(pricer, branch, estimate, partition)
        self._count = len(partition.worths)
        self._scales = self.widths + self.unit / 4
        self._span = float(self._scales.sum()) / self._count
        self._temperature, self._missed = _HOTTEST * self._span, self._span / 4
        self._speeds = np.zeros(len(self._duals))

    def rounds(self, aim: Aim, attempts: Attempts, limit: Limit) -> Iterator[Bound | None]:
        """None whenever the levels are worth rounding, and each bound as it is proven."""
        for heating in range(_MOST_HEATINGS):
            share = limit.within(_COOLING_SHARE * limit.remaining)
            with suppress(Stopped):  # so that the proof gets its turn
                self._cool((_COLDEST if heating else _FIRST_PROOF) * self._span, aim, share)
            self._lift()
            limit.check()
            if not share.reached:
                yield None
            self.excess = self._temperature * self._count
            spare = (aim.enough - self.branch.total(self.prices)) / 4 / self._count
            missed, tolerance = 0.0, spare if spare > 0 else self._negligible(aim)
            if share.reached:  # prices that have not come to rest miss about as much again
                tolerance = max(tolerance, self._temperature, self._missed)
            for proof in attempts.proofs(self, tolerance, limit):
                yield proof.bound
                missed = -self.add(proof.found, 0.0)
            is_cold = heating > 0 or self._temperature < tolerance
            if attempts.failed or (is_cold and missed < max(self._temperature, 2 * tolerance)):
                return
            self._temperature = min(max(self._temperature, missed / 2), _HOTTEST * self._span)

    def _cool(self, coldest: float, aim: Aim, limit: Limit) -> None:
        for _ in range(_MOST_ROUNDS):
            temperature = self._temperature
            self._missed = missed = -self.add(self.promising(limit), self._window)
            self._settle(temperature, limit)
            total = self.branch.total(self.prices)
            is_negligible = temperature < self._negligible(aim)
            suffices = aim.reached <= total < (aim.reached + aim.enough) / 2
            if missed < 4 * temperature and (temperature < coldest or is_negligible or suffices):
                return
            self._temperature *= _COOLING if missed < 4 * temperature else _SLOW_COOLING

    def _negligible(self, aim: Aim) -> float:
        """For one coalition. A proof's work grows with the agents over this, so large games ask less."""
        coarse = _COARSENING * max(len(self.widths) - _FINE_UP_TO, 0) * self._span
        return max(_LENIENCE * (self.branch.total(self.prices) - aim.reached) / self._count, coarse)

    @property
    def _window(self) -> float:
        """Columns with a higher reduced cost are idle."""
        return 10 * self._temperature + self._span / 1000

    def _settle(self, temperature: float, limit: Limit) -> None:
        """Gradient steps that move a column's cost by about a temperature. A price that overshoots stops."""
        kept = self._costs() < self._window
        kept[: self._count] = True
        self.columns = self.columns[np.flatnonzero(kept)]
        matrix, worths, demands = self._matrix(), self.columns.worths, self._demands
        scales = np.append(self._scales, [self._span / 2] * len(self._ends))
        transposed, weights = matrix.T, self.columns.levels + 0.01
        reaches = (
            2 * temperature * scales * (transposed @ weights) / (transposed @ (weights * (matrix @ scales)))
        )
        for _ in range(_STEPS):
            limit.check()
            levels = np.exp(np.clip((worths - matrix @ self._duals) / temperature, -60, 30))
            covers = transposed @ levels
            pushes = reaches * (covers - demands) / (covers + demands)
            self._speeds = _MOMENTUM * self._speeds * (pushes * self._speeds > 0) + pushes
            self._duals = self._duals + self._speeds
        self.columns = Columns(self.columns.coalitions, worths, np.minimum(levels, 1))

    def _lift(self) -> None:
        """Raise the prices of each known column that is too cheap. A bound would raise those of all."""
        costs = self._costs()
        cheap, lifts = self.columns.coalitions[costs < 0], np.zeros(len(self.widths))
        np.maximum.at(lifts, cheap.indices, np.repeat(-costs[costs < 0] / sizes_of(cheap), sizes_of(cheap)))
        self._duals[: len(lifts)] += lifts

    def _costs(self) -> Floats:
        return self.prices.paid(self.columns.coalitions) - self.columns.worths
