"""The least-weight-subsequence program in floats.

A row of `sums` holds the moment and the weight of the points before a cut, each as a pair of floats. These
numbers, taken exactly, define the kernel's points. Leaving out the squares that all partitions share, an
interval costs the penalty less moment^2 / weight. Such costs obey the quadrangle inequality: once a later
cut is the better start of a last interval, it stays so. So a queue holds the starts that may yet be best,
each with the first end at which it is. A secant finds that end, or else doubling steps do.
The program runs from both ends of the line to the middle, which takes two cores.
"""

from typing import Any

import numpy as np

from cpfl_opt.numerics.arrays import ROUNDOFF, UNDERFLOW, Floats, Ints
from cpfl_opt.numerics.doubled import Pair, minus, over, plus, times
from cpfl_opt.numerics.kernels import Kernel, inner

LAST, LAST_RESIDUAL, PLACE, PLACE_LOW, MOVED, FARTHEST = range(6)
"""The entries of the state of `add_points`."""

Half = tuple[Any, Floats, Any]
"""The queue of starts and their first ends, the costs up to those starts, and each end's best start."""
Duel = tuple[float, float, float, float]

_MOMENT, _WEIGHT = 0, 2
_FLOAT_ERROR = 128 * ROUNDOFF
_SHORT = 24
"""In shorter intervals the centroid moves too unevenly for a secant."""


@Kernel
def add_points(
    block: Any, start: int, gaps: tuple[float, float], state: Floats, sums: Floats, cuts: Any, count: int
) -> int:
    """Extend `count` rows of sums by a block of points, weights and their residuals. Returns the new count.

    Points are laid out from 0. A gap below `gaps[0]` is closed, and one above `gaps[1]` is narrowed to it.
    `cuts` gets the number of given points before each row. No weights mean weights of 1.
    """
    points, point_residuals, weights, weight_residuals = block
    last, place = (state[LAST], state[LAST_RESIDUAL]), (state[PLACE], state[PLACE_LOW])
    moved, farthest = state[MOVED], state[FARTHEST]
    moment, weight = _pair(sums, count - 1, _MOMENT), _pair(sums, count - 1, _WEIGHT)
    for at in range(len(points)):
        point = points[at], point_residuals[at]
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
        if len(weights):
            own = weights[at], weight_residuals[at]
            moment, weight = plus(moment, times(place, own)), plus(weight, own)
        else:
            moment, weight = plus(moment, place), (weight[0] + 1, 0.0)
        last = point
        sums[count - 1, 0], sums[count - 1, 1] = moment
        sums[count - 1, 2], sums[count - 1, 3] = weight
        cuts[count - 1] = start + at + 1
    state[LAST], state[LAST_RESIDUAL], state[PLACE], state[PLACE_LOW] = *last, *place
    state[MOVED], state[FARTHEST] = moved, farthest
    return count


@Kernel
def best_starts(
    all_sums: Floats, penalty: Pair, span: float, tolerance: float, half: Half
) -> tuple[int, int, int, int]:
    """Fill in the start of the best last interval for each end of one half.

    A negated penalty reads the sums backwards, which negates every weight and so every cost. Returns the
    queue's front and back, the longest interval, and how many comparisons were closer than the tolerance.
    """
    queue, costs, starts = half
    sums = all_sums[:: 1 if penalty[0] > 0 else -1]
    front = back = longest = close_calls = 0
    queue[0, 0], queue[0, 1], costs[0, 0], costs[0, 1] = 0, 1, 0.0, 0.0
    expected, expected_cost = -1, (0.0, 0.0)
    for end in range(1, len(starts)):
        front += (front < back) & (queue[front + 1, 1] <= end)
        if front > 1024 + back - front:
            front, back = 0, _move_down(queue, costs, front, back)
        start = starts[end] = queue[front, 0]
        longest = max(longest, end - start)
        cost = expected_cost
        if start != expected:
            cost = plus(_through(sums, start, _pair(costs, front, 0), end), penalty)
        # The next cost is a long chain of operations. Begun now, it overlaps with the search below.
        ahead = front + ((front < back) & (queue[front + 1, 1] <= end + 1))
        expected = queue[ahead, 0]
        expected_cost = plus(_through(sums, expected, _pair(costs, ahead, 0), end + 1), penalty)
        takeover = end + 1
        while back >= front:
            rival, rival_cost, first = queue[back, 0], _pair(costs, back, 0), max(queue[back, 1], end + 1)
            duel = _duel(sums, rival, rival_cost, end, cost, span, tolerance)
            takeover = _foreseen_takeover(sums, duel, end, first)
            if takeover == 0:
                takeover, close = _takeover(sums, duel, (rival, end), (rival_cost, cost), first, tolerance)
                close_calls += close
            if takeover > first:
                break
            back -= 1
        if takeover < len(sums):
            back += 1
            queue[back, 0], queue[back, 1], costs[back, 0], costs[back, 1] = end, takeover, cost[0], cost[1]
    return front, back, longest, close_calls


@Kernel
def join(sums: Floats, left: Half, right: Half, tolerance: float, found: Ints) -> tuple[int, int, int]:
    """Find the best interval across the middle, whose ends are in the halves' queues, and trace outwards.

    Returns the slice of `found` that holds the rows of the best cuts, and the number of close calls.
    """
    last, at, close_calls = len(sums) - 1, 0, 0
    least, start, end = (0.0, 0.0), -1, -1
    for entry in range(len(right[0]) - 1, -1, -1):
        row = last - right[0][entry, 0]
        while at + 1 < len(left[0]) and left[0][at + 1, 1] <= row:
            at += 1
        cost = minus(_through(sums, left[0][at, 0], _pair(left[1], at, 0), row), _pair(right[1], entry, 0))
        saving = minus(least, cost)[0]
        close_calls += start >= 0 and abs(saving) <= tolerance
        if start < 0 or saving > 0:
            least, start, end = cost, left[0][at, 0], row
    low, high = start, start + 1
    found[low], found[high] = start, end
    while found[low] > 0:
        found[low - 1] = left[2][found[low]]
        low -= 1
    while found[high] < last:
        found[high + 1] = last - right[2][last - found[high]]
        high += 1
    return low, high + 1, close_calls


@inner
def _foreseen_takeover(sums: Floats, duel: Duel, late: int, first: int) -> int:
    """The first end from `first` on at which the later start wins, if a secant finds it. Otherwise 0."""
    lead = _leads(sums, duel, late, first)[0]
    if lead > 0:
        return first
    if first - late < _SHORT or first == len(sums) - 1:
        return 0
    rise = _leads(sums, duel, late, first + 1)[0] - lead
    guess = first + int(min(-lead / max(rise, UNDERFLOW), len(sums) - 2 - first))
    found = (_leads(sums, duel, late, guess)[1] < 0) & (_leads(sums, duel, late, guess + 1)[0] > 0)
    return guess + 1 if found else 0


@inner
def _takeover(
    sums: Floats, duel: Duel, starts: tuple[int, int], costs: tuple[Pair, Pair], first: int, tolerance: float
) -> tuple[int, int]:
    """The same by search, or one past the last end. Also counts the close calls."""
    loses, wins, step, close_calls = first - 1, len(sums), 1, 0
    while wins - loses > 1:
        end = min(loses + step, (loses + wins) >> 1)
        lead, most = _leads(sums, duel, starts[1], end)
        if lead <= 0 <= most:
            lead = minus(_through(sums, starts[0], costs[0], end), _through(sums, starts[1], costs[1], end))[
                0
            ]
            lead, close_calls = lead * np.sign(duel[1]), close_calls + (abs(lead) <= tolerance)
        if lead > 0:
            wins = end
        else:
            loses, step = end, 2 * step
    return wins, close_calls


@inner
def _move_down(queue: Any, costs: Floats, front: int, back: int) -> int:
    """Keeps the queue within the memory that it has touched already."""
    for at in range(back - front + 1):
        queue[at, 0], queue[at, 1] = queue[front + at, 0], queue[front + at, 1]
        costs[at, 0], costs[at, 1] = _pair(costs, front + at, 0)
    return back - front


@inner
def _pair(table: Floats, row: int, column: int) -> Pair:
    at = np.uint64(row)  # spares the test for a negative index
    return table[at, column], table[at, column + 1]


@inner
def _through(sums: Floats, start: int, cost: Pair, end: int) -> Pair:
    """The cost up to `end` with a last interval from `start`, but for its penalty."""
    moment = minus(_pair(sums, end, _MOMENT), _pair(sums, start, _MOMENT))
    return minus(
        cost, times(moment, over(moment, minus(_pair(sums, end, _WEIGHT), _pair(sums, start, _WEIGHT))))
    )


@inner
def _between(sums: Floats, start: int, end: int) -> tuple[float, float]:
    """An interval's moment and weight, in plain floats."""
    moment = _difference(_pair(sums, end, _MOMENT), _pair(sums, start, _MOMENT))
    return moment, _difference(_pair(sums, end, _WEIGHT), _pair(sums, start, _WEIGHT))


@inner
def _difference(first: Pair, second: Pair) -> Any:
    return (first[0] - second[0]) + (first[1] - second[1])


@inner
def _duel(
    sums: Floats, early: int, early_cost: Pair, late: int, late_cost: Pair, span: float, tolerance: float
) -> Duel:
    """What `_leads` needs to know of two starts: moment a and weight u between them, and D from both sides.

    With moment b and weight v after the later start, it is the better by ((av - bu)^2 / (v (u + v)) - D) / u.
    No point exceeds the span X, so (|av| + |bu|)^2 <= 4 (uX)^2 v (u + v), which bounds the rounding.
    """
    moment, weight = _between(sums, early, late)
    bar = _difference(late_cost, early_cost) * weight + moment * moment
    doubt = _FLOAT_ERROR * ((weight * span) ** 2 + abs(bar)) + 2 * tolerance * abs(weight)
    return moment, weight, bar - doubt, bar + doubt


@inner
def _leads(sums: Floats, duel: Duel, late: int, end: int) -> tuple[float, float]:
    """The first is positive only if the later start clearly wins, the second negative only if it loses."""
    moment, weight = _between(sums, late, end)
    pull, scale = (duel[0] * weight - moment * duel[1]) ** 2, weight * (duel[1] + weight)
    return pull - duel[3] * scale, pull - duel[2] * scale
