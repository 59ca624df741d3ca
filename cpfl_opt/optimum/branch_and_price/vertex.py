"""Set partitioning over known columns, solved by HiGHS. Nothing here is trusted."""

from typing import Any

import numpy as np
from scipy import sparse

from cpfl_opt.games.pricing import Coalitions, packed
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.highs import LinearProgram, SolverFailed

_COST_SCALE = 2.0**16
_PENALTIES = (1e2, 1e6)
"""For missing a row's demand by one. The prices move by at most this much."""
_MANY_ROWS = 1000
"""From here on, the interior-point method is the faster, and a run is long enough to be interrupted."""


def vertex(columns: Any, worths: Floats, demands: Floats, limit: Limit) -> tuple[Floats, Floats]:
    """The prices and the columns' levels. `columns` is a sparse matrix with a row for each."""
    program, rows = LinearProgram(demands, demands), np.arange(len(demands))
    if len(rows) > _MANY_ROWS:
        program.set_options(solver="ipm")
        program.heed(limit)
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


def best_cover(coalitions: Coalitions, worths: Floats, count: int | None, limit: Limit) -> Ints | None:
    """The labels of the best partition into these coalitions that turns up within the limit."""
    ones = np.ones(coalitions.shape[1])
    program = LinearProgram(np.append(ones, count or 1), np.append(ones, count or len(ones)))
    matrix = sparse.hstack([coalitions, np.ones((len(worths), 1))], format="csr")
    program.add_columns(
        np.maximum(worths, -1e6) * _COST_SCALE, (matrix.indptr[:-1], matrix.indices, matrix.data)
    )
    levels = program.best_whole(limit)
    return None if levels is None else packed(coalitions[levels > 0])
