"""The cheapest intervals in exact arithmetic: the program of `queue_kernel`, on Python's integers."""

from bisect import bisect_left
from collections import deque
from fractions import Fraction
from functools import partial
from itertools import accumulate
from operator import mul

import numpy as np

from cpfl_opt.games.hedonic.line import Line
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Ints

_GUARD_BITS = 64


def cheapest(line: Line, penalty: Fraction, limit: Limit) -> Ints:
    """Cuts of the least scatter plus a positive penalty for each interval."""
    points, point_unit, weights, weight_unit = line.integers
    moments, masses = [0, *accumulate(map(mul, points, weights))], [0, *accumulate(weights)]
    cuts = line.distinct.tolist()
    paths = _Paths(
        [moments[cut] for cut in cuts], [masses[cut] for cut in cuts], penalty * weight_unit * point_unit**2
    )
    size = len(cuts) - 1
    queue = deque([(0, 1)])
    for end in range(1, size + 1):
        if end % 256 == 0:
            limit.check()
        if len(queue) > 1 and queue[1][1] <= end:
            queue.popleft()
        paths.extend(queue[0][0], end)
        takeover = end + 1
        while queue and end < size:
            rival, first = queue[-1][0], max(queue[-1][1], end + 1)
            takeover = paths.first_win(rival, end, first)
            if takeover > first:
                break
            queue.pop()
        if takeover <= size:
            queue.append((end, takeover))
    found = [size]
    while found[-1]:
        found.append(paths.starts[found[-1]])
    return line.distinct[found[::-1]].astype(np.int64)


class _Paths:
    """The best way to each cut. Costs are rounded down to fixed point, and redone exactly for close calls."""

    def __init__(self, moments: list[int], masses: list[int], penalty: Fraction) -> None:
        self.moments, self.masses, self.penalty = moments, masses, penalty
        self.starts, self.costs, self.exact = [0], [0], {0: Fraction(0)}
        self.fixed_penalty = (penalty.numerator << _GUARD_BITS) // penalty.denominator

    def extend(self, start: int, end: int) -> None:
        self.starts.append(start)
        self.costs.append(self._through(start, end) + self.fixed_penalty)

    def first_win(self, early: int, late: int, low: int) -> int:
        """The first end from `low` on at which the later start is strictly better, or one past the last."""
        wins, step, ends = partial(self._wins, early, late), 1, range(len(self.masses))
        while low + step <= len(ends) and not wins(low + step - 1):
            low, step = low + step, 2 * step
        return bisect_left(ends, True, low, min(low + step - 1, len(ends)), key=wins)

    def _wins(self, early: int, late: int, end: int) -> bool:
        lead = self._through(early, end) - self._through(late, end)
        if abs(lead) > 2 * end:  # each interval loses less than 2 to rounding
            return lead > 0
        return self._exactly(early) + self._saved(late, end) > self._exactly(late) + self._saved(early, end)

    def _through(self, start: int, end: int) -> int:
        moment = self.moments[end] - self.moments[start]
        return self.costs[start] + (-moment * moment << _GUARD_BITS) // (
            self.masses[end] - self.masses[start]
        )

    def _saved(self, start: int, end: int) -> Fraction:
        return Fraction((self.moments[end] - self.moments[start]) ** 2, self.masses[end] - self.masses[start])

    def _exactly(self, cut: int) -> Fraction:
        path = [cut]
        while path[-1] not in self.exact:
            path.append(self.starts[path[-1]])
        for end in reversed(path[:-1]):
            self.exact[end] = self.exact[self.starts[end]] + self.penalty - self._saved(self.starts[end], end)
        return self.exact[cut]
