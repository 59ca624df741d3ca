"""The Intervals rule: the least social error on a line, found again in exact arithmetic.

With equal samples n, or no prior variance V, a partition of K agents into M coalitions has the error
V n K + (S - V n) M + its weighted scatter. Moving every agent to the nearest centroid lowers the scatter and
leaves at most M intervals, and cutting those further lowers it again. So for any penalty p, the scatter is
at least -p M + the least, over partitions into intervals, of the scatter plus p for each.
"""

from bisect import bisect_left
from collections import deque
from fractions import Fraction
from functools import partial
from itertools import accumulate
from typing import Any

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.reading import rational, record
from cpfl_opt.checker.region import Region
from cpfl_opt.checker.work import Invalid, Work, require

_GUARD_BITS = 64


def ceiling(game: Game, region: Region, step: Any) -> Fraction:
    """No partition of the region is worth more."""
    penalty = rational(record(step, "it", ["rule", "penalty"])["penalty"], "the penalty")
    if not isinstance(game, Hedonic) or game.dimension != 1:
        raise Invalid("intervals need a hedonic game in one dimension")
    require(not (game.apart or game.together or region.named), "intervals need all coalitions to be allowed")
    samples, sample_unit, means, mean_unit = game.whole
    require(not game.prior or len(set(samples)) == 1, "intervals need equal samples or no prior variance")
    least = penalty * game.size  # with no positive penalty, all stay alone
    if penalty > 0:
        unit = sample_unit * mean_unit**2
        agents = sorted(zip(means[:, 0], samples, strict=True))
        least = (sum(n * x * x for x, n in agents) + _Paths(agents, penalty * unit, game.work).least()) / unit
    own = game.prior * game.samples[0]
    rest = min((game.noise - own - penalty) * count for count in region.count_range(1))
    return -(own * game.size + least + rest)


class _Paths:
    """The cheapest intervals up to each cut, where one costs the penalty less moment^2 / weight."""

    def __init__(self, agents: list[tuple[int, int]], penalty: Fraction, work: Work) -> None:
        self._moments = [0, *accumulate(n * x for x, n in agents)]
        self._weights = [0, *accumulate(n for _, n in agents)]
        self._penalty, self._work = penalty, work
        self._starts = [0]
        self._floors = [0]
        """Costs in fixed point, each too low by less than 2 for each of its intervals."""
        self._exact = {0: Fraction(0)}
        self._bits = 0

    def least(self) -> Fraction:
        """By the quadrangle inequality, a later start that beats an earlier one does so at all later ends."""
        size = len(self._weights) - 1
        penalty = (self._penalty.numerator << _GUARD_BITS) // self._penalty.denominator
        self._work.hold(size * penalty.bit_length(), "bits of costs", 1 << 34)
        queue = deque([(0, 1)])  # starts, each with the first end at which it is the best
        for end in self._work.each(range(1, size + 1)):
            if len(queue) > 1 and queue[1][1] <= end:
                queue.popleft()
            self._starts.append(queue[0][0])
            self._floors.append(self._floor(queue[0][0], end) + penalty)
            takeover = end + 1
            while queue and end < size:
                rival, first = queue[-1][0], max(queue[-1][1], end + 1)
                if not self._wins(rival, end, first):
                    takeover = self._first_win(rival, end, first + 1)
                    break
                takeover = first
                queue.pop()
            if takeover <= size:
                queue.append((end, takeover))
        return self._cost(size)

    def _first_win(self, early: int, late: int, low: int) -> int:
        """The first end from `low` on at which the later start wins, or one past the last."""
        wins, step, ends = partial(self._wins, early, late), 1, range(len(self._weights))
        while low + step <= len(ends) and not wins(low + step - 1):
            low, step = low + step, 2 * step
        return bisect_left(ends, True, low, min(low + step - 1, len(ends)), key=wins)

    def _wins(self, early: int, late: int, end: int) -> bool:
        """The savings are compared over their common denominator, as a division takes longer."""
        moments, weights = self._moments, self._weights
        first, first_weight = moments[end] - moments[early], weights[end] - weights[early]
        second, second_weight = moments[end] - moments[late], weights[end] - weights[late]
        under = first_weight * second_weight
        lead = (second * second * first_weight - first * first * second_weight) << _GUARD_BITS
        lead += (self._floors[early] - self._floors[late]) * under
        if abs(lead) > 2 * end * under:
            return lead > 0
        return self._cost(early) + self._saving(late, end) > self._cost(late) + self._saving(early, end)

    def _floor(self, start: int, end: int) -> int:
        moment, weight = self._moments[end] - self._moments[start], self._weights[end] - self._weights[start]
        return self._floors[start] + (-moment * moment << _GUARD_BITS) // weight

    def _saving(self, start: int, end: int) -> Fraction:
        moment, weight = self._moments[end] - self._moments[start], self._weights[end] - self._weights[start]
        return Fraction(moment * moment, weight)

    def _cost(self, cut: int) -> Fraction:
        self._work.tick()
        path = [cut]
        while path[-1] not in self._exact:
            path.append(self._starts[path[-1]])
        for end in reversed(path[:-1]):
            start = self._starts[end]
            self._exact[end] = self._exact[start] + self._penalty - self._saving(start, end)
            self._bits += self._exact[end].numerator.bit_length()
            self._work.hold(self._bits, "bits of costs", 1 << 34)
        return self._exact[cut]
