"""The least-weight-subsequence program in floats.

A row of `sums` holds the moment and the weight of the points before a cut, each as a pair of floats. These
numbers, taken exactly, define the kernel's points. Leaving out the squares that all partitions share, an
interval costs the penalty less moment^2 / weight. Such costs obey the quadrangle inequality: once a later
cut is the better start of a last interval, it stays so. So a queue holds the starts that may yet be best,
each with the first end at which it is. That end is sought in doubling steps from its predecessor's.
"""

from typing import Any

from cpfl_opt.numerics.arrays import ROUNDOFF, Floats
from cpfl_opt.numerics.doubled import Pair, minus, over, plus, times
from cpfl_opt.numerics.kernels import Kernel, inner

LAST, LAST_RESIDUAL, PLACE, PLACE_LOW, MOVED, FARTHEST = range(6)
"""The entries of the state of `add_points`."""

_FLOAT_ERROR = 128 * ROUNDOFF


@Kernel
def add_points(
    block: Any, start: int, gaps: tuple[float, float], state: Floats, sums: Floats, cuts: Any, count: int
) -> int:
    """Extend `count` rows of sums by a block of points, weights and their residuals. Returns the new count.

    Points are laid out from 0. A gap below `gaps[0]` is closed, and one above `gaps[1]` is narrowed to it.
    `cuts` gets the number of given points before each row.
    """
    points, point_residuals, weights, weight_residuals = block
    last, place = (state[LAST], state[LAST_RESIDUAL]), (state[PLACE], state[PLACE_LOW])
    moved, farthest = state[MOVED], state[FARTHEST]
    moment, weight = _moment(sums, count - 1), _weight(sums, count - 1)
    for at in range(len(points)):
        point, own = (points[at], point_residuals[at]), (weights[at], weight_residuals[at])
        gap = minus(point, last)
        if gap[0] > gaps[1]:
            gap = (gaps[1], 0.0)
        elif point[0] != last[0]:
            farthest = max(farthest, abs(point[0]), abs(last[0]))
        if gap[0] > gaps[0] or count == 1:
            place = plus(place, gap)
            count += 1
        elif point[0] != last[0]:
            moved += gaps[0]
        last, moment, weight = point, plus(moment, times(place, own)), plus(weight, own)
        sums[count - 1, 0], sums[count - 1, 1] = moment
        sums[count - 1, 2], sums[count - 1, 3] = weight
        cuts[count - 1] = start + at + 1
    state[LAST], state[LAST_RESIDUAL], state[PLACE], state[PLACE_LOW] = *last, *place
    state[MOVED], state[FARTHEST] = moved, farthest
    return count


@Kernel
def best_starts(
    sums: Floats, penalty: Pair, span: float, tolerance: float, queue: Any, costs: Floats, starts: Any
) -> tuple[int, int]:
    """Fill in the start of the best last interval for each end.

    Returns the longest of those intervals, and how many comparisons were closer than the tolerance.
    """
    size = len(sums) - 1
    front = back = longest = close_calls = 0
    queue[0, 0], queue[0, 1], costs[0, 0], costs[0, 1] = 0, 1, 0.0, 0.0
    for end in range(1, size + 1):
        front += (front < back) & (queue[front + 1, 1] <= end)
        if front > 1024 + back - front:  # keeps the queue within the memory that it has used already
            for at in range(back - front + 1):
                queue[at, 0], queue[at, 1] = queue[front + at, 0], queue[front + at, 1]
                costs[at, 0], costs[at, 1] = costs[front + at, 0], costs[front + at, 1]
            front, back = 0, back - front
        start = starts[end] = queue[front, 0]
        longest = max(longest, end - start)
        cost = plus(_through(sums, start, (costs[front, 0], costs[front, 1]), end), penalty)
        # The new cut loses at the end `low`, and wins at `high`, or nowhere if that is past the last.
        high = end + 1
        while back >= front and end < size:
            rival, rival_cost = queue[back, 0], (costs[back, 0], costs[back, 1])
            duel = _duel(sums, rival, rival_cost, end, cost, span, tolerance)
            first = max(queue[back, 1], end + 1)
            low, high, step = first - 1, size + 1, 1
            while high - low > 1:
                probe = min(low + step, (low + high) >> 1)
                lead = _lead(sums, duel, end, probe)
                if lead == 0:
                    margin = minus(_through(sums, rival, rival_cost, probe), _through(sums, end, cost, probe))
                    lead = 1 if margin[0] > 0 else -1
                    close_calls += abs(margin[0]) <= tolerance
                if lead > 0:
                    high = probe
                else:
                    low, step = probe, 2 * step
            if high > first:
                break
            back -= 1
        if high <= size:
            back += 1
            queue[back, 0], queue[back, 1], costs[back, 0], costs[back, 1] = end, high, cost[0], cost[1]
    return longest, close_calls


@Kernel
def trace_back(starts: Any, cuts: Any, found: Any) -> int:
    """Write the best partition's cuts at the end of `found`, and return where they begin."""
    end = at = len(starts) - 1
    found[at] = cuts[end]
    while end > 0:
        end, at = starts[end], at - 1
        found[at] = cuts[end]
    return at


@inner
def _moment(sums: Floats, cut: int) -> Pair:
    return sums[cut, 0], sums[cut, 1]


@inner
def _weight(sums: Floats, cut: int) -> Pair:
    return sums[cut, 2], sums[cut, 3]


@inner
def _through(sums: Floats, start: int, cost: Pair, end: int) -> Pair:
    """The cost up to `end` with a last interval from `start`, but for its penalty."""
    moment = minus(_moment(sums, end), _moment(sums, start))
    return minus(cost, times(moment, over(moment, minus(_weight(sums, end), _weight(sums, start)))))


@inner
def _between(sums: Floats, start: int, end: int) -> tuple[float, float]:
    """An interval's moment and weight, in plain floats."""
    moment = (sums[end, 0] - sums[start, 0]) + (sums[end, 1] - sums[start, 1])
    return moment, (sums[end, 2] - sums[start, 2]) + (sums[end, 3] - sums[start, 3])


@inner
def _duel(
    sums: Floats, early: int, early_cost: Pair, late: int, late_cost: Pair, span: float, tolerance: float
) -> tuple[float, float, float, float]:
    """What `_lead` needs to know of two starts: moment a and weight u between them, and D from both sides.

    With moment b and weight v after the later start, it is the better by ((av - bu)^2 / (v (u + v)) - D) / u.
    No point exceeds the span X, so (|av| + |bu|)^2 <= 4 (uX)^2 v (u + v), which bounds the rounding.
    """
    moment, weight = _between(sums, early, late)
    bar = ((late_cost[0] - early_cost[0]) + (late_cost[1] - early_cost[1])) * weight + moment * moment
    doubt = _FLOAT_ERROR * ((weight * span) ** 2 + abs(bar)) + 2 * tolerance * weight
    return moment, weight, bar - doubt, bar + doubt


@inner
def _lead(sums: Floats, duel: tuple[float, float, float, float], late: int, end: int) -> int:
    """1 if the later start is better by more than the tolerance, -1 if so much worse, and 0 if unsure."""
    moment, weight = _between(sums, late, end)
    pull, scale = (duel[0] * weight - moment * duel[1]) ** 2, weight * (duel[1] + weight)
    return 1 if pull > duel[3] * scale else -1 if pull < duel[2] * scale else 0
