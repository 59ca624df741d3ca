"""The cheapest exact cover, by depth-first search with a memo on the agents that remain.

A state is the mask of those agents, plus `COUNT_UNIT` for each coalition still to form if their number is
fixed. Of each class of twins the first so many remain, so a column fits if it is a subset. Columns are
grouped by the first pivot that they hold, cheapest first, and costs are integers of at least 0.
"""

from typing import NamedTuple

import numpy as np

from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.numerics.kernels import Kernel, inner

COUNT_UNIT = 1 << 40
NEVER = 1 << 60
UNFINISHED = -1
_DEPTH = 42


class Layout(NamedTuple):
    pivots: Ints
    starts: Ints
    masks: Ints
    costs: Ints
    by_mask: Ints
    """The costs again, NEVER where there is no column, for trying a small state's subsets. May be empty."""
    twins: Ints
    """For each class of two or more: its mask, then the masks of its first 0, 1, 2, ... agents."""
    count_unit: int


@inner
def _ones(mask: int) -> int:
    count = 0
    while mask:
        mask &= mask - 1
        count += 1
    return count


@inner
def remainder(state: int, mask: int, twins: Ints, count_unit: int) -> int:
    """The state after a column that fits, or -1 if the count of coalitions can no longer be met."""
    rest = state ^ mask
    for row in range(len(twins)):
        if mask & twins[row, 0]:
            rest = rest & ~twins[row, 0] | twins[row, 1 + _ones(rest & twins[row, 0])]
    if count_unit:
        rest -= count_unit
        coalitions, agents = rest // count_unit, _ones(rest % count_unit)
        if coalitions > agents or (coalitions == 0 and agents > 0):
            return -1
    return rest


@inner
def _slot(memo: Ints, state: int) -> int:
    """Open addressing. A row holds a state, and twice a lower bound on its cost, plus 1 if that is met."""
    mixed = (state ^ state >> 29) & 0x7FFFFFFF
    slot = (mixed * 0x9E3779B1 >> 20) & (len(memo) - 1)
    while memo[slot, 0] != state and memo[slot, 0] != 0:
        slot = (slot + 1) & (len(memo) - 1)
    return slot


@Kernel
def least_cost(root: int, allowance: int, layout: Layout, memo: Ints, room: Ints) -> int:
    """The least cost of covering `root` if it is within the allowance, or else a lower bound above that.

    `room` holds the steps and the memo rows that may be used. When either runs out the answer is
    UNFINISHED, and another call resumes, as the memo keeps all that was finished.
    """
    pivots, starts, masks, costs, by_mask, twins, count_unit = layout
    stack = np.empty((_DEPTH, 6), dtype=np.int64)
    depth, state, best, fresh = 0, root, NEVER, True
    cursor = end = pivot = 0
    while room[0] > 0 and room[1] > 0:
        if fresh:
            group = 0
            while not state & pivots[group]:
                group += 1
            cursor, end, pivot, fresh = starts[group], starts[group + 1], 0, False
            others = state % COUNT_UNIT ^ pivots[group]
            if len(by_mask) and 4 << _ones(others) < end - cursor:
                cursor, end, pivot = others, -1, pivots[group]  # the cursor runs over subsets instead
        child, cost, ceiling, others = 0, 0, min(allowance, best - 1), state % COUNT_UNIT ^ pivot
        steps = 8
        while cursor != end:
            mask = cursor | pivot if pivot else masks[cursor]
            cost = by_mask[mask] if pivot else costs[cursor]
            if cost > ceiling:
                best = min(best, cost)
                if not pivot:
                    break
            elif not mask & ~state:
                rest = remainder(state, mask, twins, count_unit)
                known = 1 if rest == 0 else 2 * NEVER if rest < 0 else memo[_slot(memo, rest), 1]
                if not known & 1 and cost + (known >> 1) <= ceiling:
                    child = rest
                    break
                best = min(best, cost + (known >> 1))
                ceiling = min(allowance, best - 1)
            cursor = cursor + 1 if not pivot else (cursor - 1) & others if cursor else -1
            steps += 1
        room[0] -= steps
        if child:
            frame = stack[depth]
            frame[0], frame[1], frame[2], frame[3], frame[4], frame[5] = (
                state,
                allowance,
                best,
                cursor,
                end,
                pivot,
            )
            depth += 1
            state, allowance, best, fresh = child, ceiling - cost, NEVER, True
            continue
        slot = _slot(memo, state)
        room[1] -= memo[slot, 0] == 0
        memo[slot, 0], memo[slot, 1] = state, 2 * best + (best <= allowance)
        if depth == 0:
            return best
        depth -= 1
        frame = stack[depth]
        state, allowance, best, cursor, end, pivot = (
            frame[0],
            frame[1],
            frame[2],
            frame[3],
            frame[4],
            frame[5],
        )
    return UNFINISHED


@Kernel
def rehash(memo: Ints, larger: Ints) -> None:
    for row in range(len(memo)):
        if memo[row, 0]:
            slot = _slot(larger, memo[row, 0])
            larger[slot, 0], larger[slot, 1] = memo[row, 0], memo[row, 1]
