"""Exact covers of a small game's agents by listed coalitions: floats find them, exact sums decide."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, islice, product

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.grid import mask_of, members_of, membership
from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints, slack
from cpfl_opt.numerics.reals import Exact
from cpfl_opt.optimum.cover_kernel import COUNT_UNIT, NEVER, UNFINISHED, Layout, least_cost, rehash, remainder

_RESOLUTION = 1 << 52
_MOST_INDEXED = 24
_MOST_MEMO_ROWS = 1 << 27


class TooManyNearTies(Exception):
    """Floats cannot tell more covers apart than exact arithmetic was allowed to."""


class Covers:
    """The covers whose reduced costs may add up to at most a budget. A cover is a list of masks."""

    def __init__(
        self,
        masks: Ints,
        costs: Floats,
        budget: float,
        classes: Sequence[Members],
        coalitions: int | None,
        limit: Limit,
    ) -> None:
        """`costs` are lower bounds on the reduced costs, and at least 0."""
        self._classes, self._budget, self._limit = classes, budget, limit
        agents = sum(map(len, classes))
        self._root = (1 << agents) - 1 + (coalitions or 0) * COUNT_UNIT
        masks, costs = masks[costs <= budget], costs[costs <= budget]
        self._span = min(budget, agents * float(costs.max(initial=0))) or 1.0
        # Rounded down, so that no cover within the budget is lost.
        units = (costs / self._span * (_RESOLUTION * (1 - slack(0)))).astype(np.int64)
        self._layout = _lay_out(masks, units, classes, COUNT_UNIT if coalitions else 0)
        self._memo = np.zeros((1 << 12, 2), dtype=np.int64)
        self._free_rows = len(self._memo) // 2
        self._steps = 1 << 12

    def cheapest(self) -> tuple[list[int], Fraction] | None:
        """The cover that looks best in floats, and a cost that no cover is below."""
        state, cost, cover = self._root, self._least(self._root, _RESOLUTION), []
        if cost > _RESOLUTION:
            return None
        least = Fraction(self._span) * cost / _RESOLUTION
        while state:
            mask, state, cost = next(self._moves(state, cost))
            cover.append(mask)
        return cover, least

    def reaching(
        self,
        budget: float,
        target: Exact,
        strict: bool,
        worth: Callable[[int], Exact],
        most_moves: float = np.inf,
    ) -> Iterator[list[int]]:
        """Every cover within a budget that is worth more than the target or, unless `strict`, as much."""
        hopeless: dict[int, Exact] = {}
        moves_made = 0

        def complete(state: int, allowance: int, need: Exact) -> Iterator[list[int]]:
            nonlocal moves_made
            if state == 0:
                if need < 0 or (not strict and need == 0):
                    yield []
                return
            if state in hopeless and need >= hopeless[state]:
                return
            self._limit.check()
            found = False
            for mask, rest, left in self._moves(state, allowance):
                moves_made += 1
                if moves_made > most_moves:
                    raise TooManyNearTies
                for tail in complete(rest, left, need - worth(mask)):
                    found = True
                    yield [mask, *tail]
            if not found:
                hopeless[state] = need

        allowed = int(min(budget / self._span * (1 + slack(0)), 1) * _RESOLUTION)
        return (
            complete(self._root, allowed, target) if self._least(self._root, allowed) <= allowed else iter(())
        )

    def serves(self, budget: float) -> bool:
        """Whether these covers, and so their memo, are wide and fine enough for another budget."""
        return self._span / 2**8 <= budget <= self._budget

    def partitions(self, cover: list[int], most: int) -> Iterator[list[Members]]:
        """Up to so many of the partitions that a cover stands for, one for each way to deal out the twins."""
        classes = [mask_of(members) for members in self._classes]

        def deal(left: int, at: int) -> Iterator[list[Members]]:
            if at == len(cover):
                yield []
                return
            # The pivot's class gives its first remaining agent, so that no partition comes twice.
            pivot = next(p for p in self._layout.pivots.tolist() if p & cover[at])
            hands = []
            for twins in (twins for twins in classes if twins & cover[at]):
                pool, count, fixed = (
                    members_of(left & twins),
                    (cover[at] & twins).bit_count(),
                    bool(twins & pivot),
                )
                hands.append(islice(_hands(pool, count, fixed), most))
            for picked in product(*hands):
                for rest in deal(left ^ sum(picked), at + 1):
                    yield [members_of(sum(picked)), *rest]

        return islice(deal(self._root % COUNT_UNIT, 0), most)

    def _moves(self, state: int, allowance: int) -> Iterator[tuple[int, int, int]]:
        """Each column after which the rest can be covered, with that rest and the allowance left."""
        pivots, starts, masks, costs, _, twins, count_unit = self._layout
        group = int(np.argmax(pivots & state != 0))
        part = slice(starts[group], starts[group + 1])
        fitting = part.start + np.flatnonzero((masks[part] & ~state == 0) & (costs[part] <= allowance))
        for mask, cost in zip(masks[fitting].tolist(), costs[fitting].tolist(), strict=True):
            rest, left = int(remainder(state, mask, twins, count_unit)), allowance - cost
            if rest == 0 or (rest > 0 and self._least(rest, left) <= left):
                yield mask, rest, left

    def _least(self, state: int, allowance: int) -> int:
        spent = 0
        while True:
            self._limit.check()
            room = np.array([self._steps, self._free_rows])
            cost = int(
                least_cost.sized(spent + 16, self._limit)(state, allowance, self._layout, self._memo, room)
            )
            spent, self._free_rows = self._steps - int(room[0]), int(room[1])
            if self._free_rows == 0:
                self._grow_memo()
            if cost != UNFINISHED:
                return cost
            if room[0] <= 0:
                # Resuming walks down the stack again, so a call must be long enough to get past that.
                self._steps = min(2 * self._steps, max(1 << 25, 8 * len(self._layout.masks)))

    def _grow_memo(self) -> None:
        if len(self._memo) >= _MOST_MEMO_ROWS:
            raise Stopped("the exact cover outgrew its memory limit")
        larger = np.zeros((4 * len(self._memo), 2), dtype=np.int64)
        rehash.sized(len(self._memo), self._limit)(self._memo, larger)
        self._free_rows = (len(larger) - len(self._memo)) // 2
        self._memo = larger


def _hands(pool: Members, count: int, with_first: bool) -> Iterator[int]:
    """Masks of so many agents from a pool."""
    fixed = pool[:with_first]
    picks = combinations(pool[with_first:], count - with_first)
    return (mask_of(fixed + pick) for pick in picks)


def _lay_out(masks: Ints, costs: Ints, classes: Sequence[Members], count_unit: int) -> Layout:
    agents = sum(map(len, classes))
    leaders = np.array([members[0] for members in classes])
    holds = membership(masks, agents)[:, leaders]
    order = np.argsort(holds.sum(axis=0), kind="stable")  # the agent with the fewest options goes first
    groups = holds[:, order].argmax(axis=1)
    ranked = np.lexsort((costs, groups))
    twins = [
        [mask_of(c), *(mask_of(c[:count]) for count in range(agents + 1))] for c in classes if len(c) > 1
    ]
    by_mask = np.zeros(0, dtype=np.int64)
    if agents <= _MOST_INDEXED and len(masks) > 1 << agents >> 8:
        by_mask = np.full(1 << agents, NEVER)
        by_mask[masks] = costs
    return Layout(
        1 << leaders[order],
        np.searchsorted(groups[ranked], np.arange(len(classes) + 1)),
        masks[ranked],
        costs[ranked],
        by_mask,
        np.array(twins, dtype=np.int64).reshape(-1, agents + 2),
        count_unit,
    )
