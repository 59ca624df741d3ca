"""The one place that touches HiGHS. Its answers guide a search, and prove nothing until they are checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints

Sparse = tuple[Ints, Ints, Floats]
"""Vectors in compressed form: where each starts, then all their indices and entries."""


class SolverFailed(Stopped):
    """HiGHS could not finish a linear program."""


@dataclass(frozen=True)
class Solution:
    objective: float
    levels: Floats
    duals: Floats
    """How much the objective rises for a unit more on each row's binding side."""


def sparse(vectors: Any) -> Sparse:
    """Compress the rows of a dense matrix."""
    which, indices = np.nonzero(vectors)
    return (
        np.searchsorted(which, np.arange(len(vectors))),
        indices,
        vectors[which, indices].astype(np.float64),
    )


class LinearProgram:
    """Maximise costs * x subject to lower <= A x <= upper, warm-starting after each change.

    HiGHS's tolerances are absolute, so scale the costs that matter to about 2^16. It holds Ctrl-C while it
    runs, so keep programs small.
    """

    def __init__(self, lower: Floats, upper: Floats) -> None:
        import highspy

        self._statuses = highspy.HighsModelStatus
        self._failure = highspy.HighsStatus.kError
        self._highs = highspy.Highs()
        self.set_options(output_flag=False, presolve="off")
        self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        nothing = np.zeros(0, dtype=np.int64)
        self.add_rows(lower, upper, (np.zeros(len(lower), dtype=np.int64), nothing, np.zeros(0)))

    def set_options(self, **options: bool | int | float | str) -> None:
        for name, setting in options.items():
            self._require(self._highs.setOptionValue(name, setting), f"the option {name}")

    def heed(self, limit: Limit) -> None:
        """Let Ctrl-C end a long run. It costs a call into Python each iteration."""
        for event in (self._highs.cbSimplexInterrupt, self._highs.cbIpmInterrupt):
            event.subscribe(lambda call: call.interrupt(limit.interrupted))

    def add_rows(self, lower: Floats, upper: Floats, rows: Sparse) -> None:
        self._require(self._highs.addRows(len(lower), lower, upper, len(rows[2]), *rows), "new rows")

    def add_columns(
        self, costs: Floats, columns: Sparse, lower: Floats | None = None, upper: Floats | None = None
    ) -> None:
        """By default from 0 to infinity: with an upper bound, the row duals are not feasible on their own."""
        lower = np.zeros(len(costs)) if lower is None else lower
        upper = np.full(len(costs), np.inf) if upper is None else upper
        status = self._highs.addCols(len(costs), _finite(costs), lower, upper, len(columns[2]), *columns)
        self._require(status, "new columns")

    def delete_rows(self, rows: Ints) -> None:
        self._require(self._highs.deleteRows(len(rows), rows), "to delete rows")

    def set_costs(self, columns: Ints, costs: Floats) -> None:
        self._require(self._highs.changeColsCost(len(columns), columns, _finite(costs)), "new costs")

    def set_column_bounds(self, columns: Ints, lower: Floats, upper: Floats) -> None:
        self._require(self._highs.changeColsBounds(len(columns), columns, lower, upper), "new bounds")

    def set_row_bounds(self, rows: Ints, lower: Floats, upper: Floats) -> None:
        for row, low, high in zip(rows, lower, upper, strict=True):
            self._require(self._highs.changeRowBounds(int(row), low, high), "new bounds")

    def solve(self, limit: Limit) -> Solution | None:
        """An optimal solution, or None if HiGHS finds the program infeasible or unbounded."""
        for _ in range(2):
            limit.check()
            self.set_options(time_limit=self._highs.getRunTime() + min(limit.remaining, 1e9))
            self._highs.run()
            status = self._highs.getModelStatus()
            if status == self._statuses.kOptimal:
                found = self._highs.getSolution()
                return Solution(
                    self._highs.getObjectiveValue(), np.array(found.col_value), np.array(found.row_dual)
                )
            if status.name in ("kInfeasible", "kUnbounded", "kUnboundedOrInfeasible"):
                return None
            self._highs.clearSolver()  # a warm start can end in "unknown"
        limit.check()
        raise SolverFailed(f"HiGHS ended with the status {status.name}")

    def best_whole(self, limit: Limit) -> Floats | None:
        """The best whole levels that HiGHS finds within the limit, which must be short."""
        count = self._highs.getNumCol()
        self._require(
            self._highs.changeColsIntegrality(count, np.arange(count), np.ones(count, np.uint8)), "integers"
        )
        self.set_options(presolve="on", mip_rel_gap=1e-7, time_limit=limit.remaining)
        self._highs.run()
        found = self._highs.getSolution()
        return np.rint(found.col_value) if found.value_valid else None

    def _require(self, status: Any, what: str) -> None:
        if status == self._failure:
            raise RuntimeError(f"HiGHS refused {what}")


def _finite(costs: Floats) -> Floats:
    if not np.isfinite(costs).all():  # HiGHS would call the result optimal
        raise SolverFailed("a cost of the linear program overflowed")
    return costs
