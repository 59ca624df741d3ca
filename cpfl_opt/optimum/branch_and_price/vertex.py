"""A set-partitioning LP whose columns are all known, solved by HiGHS. Nothing here is trusted."""

from typing import Any

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.highs import LinearProgram, SolverFailed

_COST_SCALE = 2.0**16
_PENALTIES = (1e2, 1e6)
"""For missing a row's demand by one. The prices move by at most this much."""
_MANY_ROWS = 1000
"""From here on, the interior-point method is the faster."""


def vertex(columns: Any, worths: Floats, demands: Floats, limit: Limit) -> tuple[Floats, Floats]:
    """The prices and the columns' levels. `columns` is a sparse matrix with a row for each."""
    program, rows = LinearProgram(demands, demands), np.arange(len(demands))
    program.set_options(solver="ipm" if len(rows) > _MANY_ROWS else "simplex")
    program.add_columns(
        np.maximum(worths, -1e9) * _COST_SCALE, (columns.indptr[:-1], columns.indices, columns.data)
    )
    for sign in (1.0, -1.0):
        program.add_columns(np.zeros(len(rows)), (rows, rows, np.full(len(rows), sign)))
    artificial = len(worths) + np.arange(2 * len(rows))
    for penalty in _PENALTIES:
        program.set_costs(artificial, np.full(len(artificial), -penalty * _COST_SCALE))
        solution = program.solve(limit)
        if solution is not None and solution.levels[artificial].sum() < 1e-6:
            break
    if solution is None:
        raise SolverFailed("the linear program is too badly scaled")
    return solution.duals / _COST_SCALE, solution.levels[: len(worths)]
