"""The cheapest intervals in floats, with a bound on how much cheaper any could be."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cpfl_opt.games.hedonic.line import Line
from cpfl_opt.games.hedonic.line_sums import blocks, repays
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.digits import RESIDUAL_ERROR, shortest_digits
from cpfl_opt.numerics.doubled import PAIR_ROUNDOFF, pair_of
from cpfl_opt.numerics.threads import on_all_cores
from cpfl_opt.optimum.intervals import queue_kernel as kernel

_STEPS_A_POINT = 150
_FEW_FOR_THREADS = 30_000


class Nearly(NamedTuple):
    cuts: Ints
    miss: Fraction
    """By how much their scatter plus penalties may exceed the least."""
    points: int
    """How many distinct points there were."""


def cheapest(line: Line, penalty: Fraction, limit: Limit) -> Nearly | None:
    """None where the numbers are too few to repay the kernels, or too extreme for floats."""
    if not repays(kernel.best_starts, line.size, 20):
        return None
    common = line.weights.common
    price = penalty / (common or 1)
    lightest, mass = (1.0, line.size) if common else (line.weights.floats.min(), line.weights.floats.sum())
    if line.points.typed or (line.weights.typed and not common) or lightest < mass * 2.0**-64:
        return None
    if not 1e-100 < price < 1e100:
        return None
    # Cutting a gap this wide saves twice the penalty, so narrowing wider ones to it changes no optimum.
    widest = 2 * math.sqrt(float(price) / lightest)
    most_span = min(float(np.ptp(line.points.floats)), line.size * widest)
    # Rounding the sums moves a point by less than half of this, so the kernel's points stay in order.
    narrowest = 16 * PAIR_ROUNDOFF * most_span * mass / lightest
    if not 1e-50 < most_span < 1e50 or narrowest > widest / 1024:
        return None
    sums, cuts, state = _lay_out(line, (narrowest, widest), limit)
    span = 1.001 * state[kernel.PLACE]
    # No cost exceeds mass * span^2 + price, and each takes fewer than 16 operations on pairs.
    rounding = 16 * PAIR_ROUNDOFF * (mass * span**2 + float(price))
    # By how much the scatter of any partition differs between the true points and the kernel's.
    shift = state[kernel.MOVED] + 2 * RESIDUAL_ERROR * state[kernel.FARTHEST]
    blur = 8 * mass * (span + shift) * shift + 4 * line.size * rounding
    found, longest, close_calls = _search(sums, cuts, price, span, 4 * blur, limit)
    # A start is ruled out through a chain of comparisons, each wrong by at most twice the rounding. The
    # chain holds only cuts that were queued with or after it: the interval's own, and `longest` before it.
    miss = 2 * blur + 8 * rounding * line.size * (longest + 1)
    if not close_calls and not state[kernel.MOVED]:
        return Nearly(found, Fraction(0), len(sums) - 1)
    return Nearly(found, Fraction(miss) * (common or 1), len(sums) - 1) if miss < price / 2 else None


def _lay_out(line: Line, gaps: tuple[float, float], limit: Limit) -> tuple[Floats, Any, Floats]:
    sums, cuts = np.empty((line.size + 1, 4)), np.empty(line.size + 1, np.int32)
    sums[0], cuts[0], count = 0, 0, 1
    state = np.zeros(6)
    none = np.empty(0)
    for start, agents in blocks(line.order, line.size):
        limit.check()
        points = _with_residuals(line.points.floats[:, 0][agents], limit)
        weights = (none, none) if line.weights.common else _with_residuals(line.weights.floats[agents], limit)
        if start == 0:
            state[kernel.LAST], state[kernel.LAST_RESIDUAL] = points[0][0], points[1][0]
        add = kernel.add_points.sized(_STEPS_A_POINT * len(points[0]), limit)
        count = add((*points, *weights), start, gaps, state, sums, cuts, count)
    return sums[:count], cuts[:count], state


def _with_residuals(floats: Floats, limit: Limit) -> tuple[Floats, Floats]:
    return floats.copy(), shortest_digits(floats, limit).residuals


def _search(
    sums: Floats, cuts: Any, price: Fraction, span: float, tolerance: float, limit: Limit
) -> tuple[Ints, int, int]:
    """The cuts, the longest interval met, and the number of close calls."""
    search = kernel.best_starts.sized(_STEPS_A_POINT * len(sums), limit)

    def from_end(side: int) -> tuple[kernel.Half, int, int]:
        rows = (len(sums) + (side > 0)) // 2
        queue, costs, starts = np.empty((rows, 2), np.int32), np.empty((rows, 2)), np.empty(rows, np.int32)
        front, back, longest, close_calls = search(
            sums, pair_of(side * price), span, tolerance, (queue, costs, starts)
        )
        return (queue[front : back + 1], costs[front : back + 1], starts), longest, close_calls

    halves = on_all_cores(from_end, [1, -1]) if len(sums) > _FEW_FOR_THREADS else map(from_end, [1, -1])
    (left, right), longest, close_calls = zip(*halves, strict=True)
    found = np.empty(len(sums), np.int64)
    join = kernel.join.sized(_STEPS_A_POINT * len(sums), limit)
    low, high, last_calls = join(sums, left, right, tolerance, found)
    return cuts[found[low:high]].astype(np.int64), max(longest), sum(close_calls) + last_calls
