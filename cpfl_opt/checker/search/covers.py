"""Every exact cover that keeps to the rules and to a budget, by narrowing the range of each agent's rank."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cpfl_opt.checker.reading import Floats, Ints
from cpfl_opt.checker.search.rules import OUTSIDE, Rules
from cpfl_opt.checker.work import Work

BUDGET = 1 << 40
"""Costs are whole numbers of at most this, so floats hold their sums exactly."""


@dataclass
class _Node:
    """Arrays are replaced, never written to, since nodes share them."""

    chosen: tuple[int, ...]
    options: Ints
    spare: Floats
    """Each option's cost, less what is charged to its members already."""
    room: float
    """The budget, less all that is charged."""
    threats: Any
    low: Any
    high: Any
    free: Any
    tested: int = 0


def covers(
    rules: Rules,
    options: Ints,
    costs: Floats,
    budget: float,
    work: Work,
    twins: Container[int] = (),
    count: int | None = None,
    hopeless: Callable[[tuple[int, ...]], bool] | None = None,
) -> Iterator[tuple[int, ...]]:
    """With `twins`, at least one of any covers that differ only by swapping twins."""
    agents = rules.ranks.shape[1]
    low, high = np.zeros(agents, dtype=np.int32), np.full(agents, OUTSIDE - 1, dtype=np.int32)
    waiting = [_Node((), options, costs, budget, rules.threats, low, high, np.ones(agents, dtype=np.bool_))]
    while waiting:
        work.hold(len(waiting), "open branches", 1 << 16)
        node = waiting.pop()
        counts = _narrow(rules, node, work)
        if counts is None or (count and not node.free.any() <= count - len(node.chosen) <= node.free.sum()):
            continue
        if not node.free.any():
            yield node.chosen
            continue
        if hopeless is not None and len(node.chosen) > node.tested:
            node.tested = len(node.chosen)
            if hopeless(node.chosen):
                continue
        pivot = int(np.where(node.free, counts, OUTSIDE).argmin())
        ranks = rules.ranks[node.options, pivot]
        own = np.flatnonzero(ranks < OUTSIDE)
        if pivot in twins or node.low[pivot] == node.high[pivot]:
            # Either this option is used or, up to swapping free twins, none like it is.
            option = int(node.options[own[node.spare[own].argmin()]])
            others = rules.orbits[node.options] != rules.orbits[option] if twins else node.options != option
            waiting.append(replace(node, options=node.options[others], spare=node.spare[others]))
            waiting.append(node)
            _choose(rules, node, option)
        else:
            cut = max(np.partition(ranks[own], len(own) // 4)[len(own) // 4], node.low[pivot] + 1)
            is_pivot = np.arange(agents) == pivot
            waiting.append(replace(node, low=np.where(is_pivot, cut, node.low)))
            waiting.append(replace(node, high=np.where(is_pivot, cut - 1, node.high)))


def _choose(rules: Rules, node: _Node, option: int) -> None:
    members = rules.ranks[option] < OUTSIDE
    node.room -= node.spare[node.options == option][0]
    node.chosen, node.free = (*node.chosen, option), node.free & ~members
    node.low, node.high = (
        np.maximum(node.low, rules.needs[option]),
        np.minimum(node.high, rules.ranks[option]),
    )
    apart = rules.ranks[node.options[:, None], np.flatnonzero(members)].min(axis=1) == OUTSIDE
    node.options, node.spare = node.options[apart], node.spare[apart]


def _narrow(rules: Rules, node: _Node, work: Work) -> Any:
    """Drop what the node rules out. Returns how many options each agent has, or None at a dead end."""
    while True:
        work.tick()
        if not _face_threats(rules, node) or node.room < 0 or (node.low > node.high).any():
            return None
        ranks, needs = rules.ranks[node.options], rules.needs[node.options]
        kept = ~((ranks < node.low) | (needs > node.high)).any(axis=1) & (node.spare <= node.room)
        node.options, node.spare, ranks = node.options[kept], node.spare[kept], ranks[kept]
        inside = ranks < OUTSIDE
        counts = np.count_nonzero(inside, axis=0)
        if (node.free & (counts == 0)).any():
            return None
        if not node.free.any():
            return counts
        highest = np.where(node.free, np.where(inside, ranks, -1).max(axis=0), node.high)
        again = (highest < node.high).any()
        node.low, node.high = np.where(node.free, ranks.min(axis=0), node.low), highest
        if node.room < np.inf:
            # Whichever option an agent takes, it can be charged the least of its equal shares.
            shares = node.spare // np.count_nonzero(inside, axis=1)
            charges = np.where(node.free, np.where(inside, shares[:, None], np.inf).min(axis=0), 0)
            again |= charges.sum() > node.room / 10
            node.spare, node.room = node.spare - inside @ charges, node.room - charges.sum()
        for option in set(node.options[inside[:, counts == 1].argmax(axis=0)].tolist()):
            if option not in node.options:  # it overlaps another that is needed too
                return None
            _choose(rules, node, option)
            again = True
        if not again:
            return counts


def _face_threats(rules: Rules, node: _Node) -> bool:
    """Raise the ranks that threats force, and drop the harmless ones. False if one is sure to block."""
    margin = int(rules.strict)
    threats = (
        node.threats[(node.threats > node.low - margin).all(axis=1)] if len(node.threats) else node.threats
    )
    node.threats = threats
    if len(threats) == 0:
        return True
    savers = threats <= node.high - margin
    counts = np.count_nonzero(savers, axis=1)
    urgent, savers, counts = threats[counts <= 1], savers[counts <= 1], counts[counts <= 1]
    members = urgent < OUTSIDE
    may_tie = rules.strict & (~members | (urgent <= node.high)).all(axis=1)
    if ((counts == 0) & ~may_tie).any():
        return False
    forced = np.where(savers | (members & (counts == 0)[:, None]), urgent + (margin * ~may_tie)[:, None], 0)
    node.low = np.maximum(node.low, forced.max(axis=0, initial=0)).astype(np.int32)
    return True
