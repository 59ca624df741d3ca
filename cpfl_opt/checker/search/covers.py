"""Every exact cover that keeps to the rules and to a budget, by narrowing the range of each agent's rank.

Tables here have one row an agent and one column a coalition. Ranks are unsigned, and a non-member has the
greatest, which reads as -1 once signed: so a least and a greatest rank each take one pass.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cpfl_opt.checker.reading import Bools, Ints
from cpfl_opt.checker.search.rules import OUTSIDE, Rules
from cpfl_opt.checker.work import Work

BUDGET = 1 << 56
"""Costs are whole numbers of at most this."""
_SHARES = (1 << 15) - 1
"""Charges are whole numbers of so many parts of the room."""


@dataclass
class _Node:
    """Arrays are replaced, never written to, since nodes share them."""

    chosen: tuple[int, ...]
    options: Ints
    ranks: Any
    needs: Any
    spare: Ints
    """Each option's cost, less what is charged to its members already."""
    room: int
    """The budget, less all that is charged."""
    threats: Any
    low: Any
    high: Any
    free: Bools
    tested: int = 0

    def keep(self, kept: Bools) -> None:
        if not kept.all():
            at = np.flatnonzero(kept)
            self.options, self.spare = self.options[at], self.spare[at]
            self.ranks, self.needs = self.ranks.take(at, axis=1), self.needs.take(at, axis=1)


def covers(
    rules: Rules,
    options: Ints,
    costs: Ints,
    work: Work,
    twins: Container[int] = (),
    count: int | None = None,
    hopeless: Callable[[tuple[int, ...]], bool] | None = None,
    cliques: Sequence[Bools] = (),
) -> Iterator[tuple[int, ...]]:
    """Those within `BUDGET`. With `twins`, at least one of any covers that differ only by swapping twins.

    A clique marks options of which a stable partition has at most one. It takes part as one more agent, with
    rank 1 in those, and rank 0 in an option of its own, numbered below 0, whose cost follows the others'.
    """
    agents = rules.ranks.shape[1]
    work.hold(agents + len(cliques), "agents and cliques", (1 << 16) - 1)  # members are counted in 16 bits
    waiting = [_root(rules, options, costs, cliques)]
    while waiting:
        work.hold(len(waiting), "open branches", 1 << 16)
        node = waiting.pop()
        counts, left = _narrow(node, rules.strict, work), int(node.free[:agents].sum())
        if counts is None or (count and not min(left, 1) <= count - len(node.chosen) <= left):
            continue
        if not node.free.any():
            yield node.chosen
            continue
        if hopeless is not None and len(node.chosen) > node.tested:
            node.tested = len(node.chosen)
            if hopeless(node.chosen):
                continue
        # Swapping twins does not keep a clique, so a branch on one would spoil their symmetry.
        pivot = _pivot(node, counts, agents, on_cliques=bool(cliques) and not twins)
        ranks = _signed(node.ranks[pivot])
        own = np.flatnonzero(ranks >= 0)
        if pivot in twins or node.low[pivot] == node.high[pivot]:
            # Either this option is used or, up to swapping free twins, none like it is.
            at, others = int(own[node.spare[own].argmin()]), replace(node)
            kinds = (
                np.where(node.options < 0, -1, rules.orbits[node.options.clip(0)]) if twins else node.options
            )
            others.keep(kinds != kinds[at])
            _choose(node, at)
            waiting += [others, node]
        else:
            cut = max(np.partition(ranks[own], len(own) // 2)[len(own) // 2], node.low[pivot] + 1)
            low, high = node.low.copy(), node.high.copy()
            low[pivot], high[pivot] = cut, cut - 1
            waiting += [replace(node, low=low), replace(node, high=high)]


def _root(rules: Rules, options: Ints, costs: Ints, cliques: Sequence[Bools]) -> _Node:
    signed = np.int16 if rules.ranks.max(initial=0, where=rules.ranks < OUTSIDE) < (1 << 15) - 2 else np.int32

    def table(ranks: Any) -> Any:
        return np.where(ranks < OUTSIDE, ranks, -1).T.astype(signed, order="C")

    agents, extra = rules.ranks.shape[1], len(cliques)
    ranks = np.full((agents + extra, len(options) + extra), -1, dtype=signed)
    ranks[:agents, : len(options)] = table(rules.ranks[options])
    for at, clique in enumerate(cliques):
        ranks[agents + at, np.flatnonzero(clique)], ranks[agents + at, len(options) + at] = 1, 0
    needs = np.pad(table(rules.needs[options]), ((0, 0), (0, extra)))
    return _Node(
        chosen=(),
        options=np.append(options, np.arange(-extra, 0)),
        ranks=_unsigned(ranks),
        needs=needs if rules.has_moves else needs[:0],
        spare=costs,
        room=BUDGET,
        threats=_unsigned(table(rules.threats)),
        low=np.zeros(len(ranks), dtype=signed),
        high=np.full(len(ranks), np.iinfo(signed).max - 1, dtype=signed),
        free=np.ones(len(ranks), dtype=np.bool_),
    )


def _pivot(node: _Node, counts: Any, agents: int, on_cliques: bool) -> int:
    """The agent with the fewest options, or a clique with few for what it costs to leave it idle."""
    scores = np.where(node.free, counts, np.inf)
    if not on_cliques:
        return int(scores[:agents].argmin())
    idle = np.flatnonzero(node.options < 0)
    cliques, weighed = node.ranks[:, idle].argmin(axis=0), np.full(len(scores), np.inf)
    weighed[:agents] = scores[:agents]
    weighed[cliques] = scores[cliques] * (node.room + 1.0) / (6.0 * node.spare[idle] + 1)
    return int(weighed.argmin())


def _choose(node: _Node, at: int) -> None:
    ranks = _signed(node.ranks[:, at])
    members, needs = ranks >= 0, node.needs[:, at]
    node.room -= int(node.spare[at])
    if node.options[at] >= 0:
        node.chosen = (*node.chosen, int(node.options[at]))
    node.free = node.free & ~members
    node.low, node.high = (
        np.maximum(node.low, ranks),
        np.where(members, np.minimum(node.high, ranks), node.high),
    )
    node.low[: len(needs)] = np.maximum(node.low[: len(needs)], needs)
    node.keep(_signed(node.ranks[members]).max(axis=0) < 0)


def _narrow(node: _Node, strict: bool, work: Work) -> Any:
    """Drop what the node rules out. Returns how many options each agent has, or None at a dead end."""
    while node.room >= 0 and (node.low <= node.high).all():
        work.tick()
        if not node.free.any():
            return node.free if _face_threats(node, strict) and (node.low <= node.high).all() else None
        unfit = (node.ranks < _unsigned(node.low)[:, None]) | (_signed(node.ranks) > node.high[:, None])
        unfit[: len(node.needs)] |= node.needs > node.high[: len(node.needs), None]
        node.keep(~unfit.any(axis=0) & (node.spare <= node.room))
        highest = np.where(node.free, _signed(node.ranks).max(axis=1, initial=-1), node.high)
        if highest.min() < 0:
            return None
        again = (highest < node.high).any() and len(node.needs) > 0
        node.low, node.high = np.where(node.free, _signed(node.ranks.min(axis=1)), node.low), highest
        inside = _signed(node.ranks) >= 0
        again |= _charge(node, inside)
        counts = inside.sum(axis=1, dtype=np.uint32)
        needed = node.options[np.unique(inside[counts == 1].argmax(axis=1))].tolist()
        for option in needed:
            if len(at := np.flatnonzero(node.options == option)) == 0:  # it overlaps another needed one
                return None
            _choose(node, int(at[0]))
        low = node.low
        if not _face_threats(node, strict):
            return None
        if not (again or needed) and node.low is low:
            return counts
    return None


def _charge(node: _Node, inside: Bools) -> bool:
    """Whichever option an agent takes, it can be charged the least of its equal shares. Was that much?"""
    unit = node.room // _SHARES + 1
    shares = (node.spare // unit).astype(np.uint16) // inside.sum(axis=0, dtype=np.uint16)
    outside = inside - np.uint16(1)  # all ones, or 0 for a member
    charges = np.where(node.free, (outside | shares).min(axis=1), np.uint16(0))
    charged = int(charges.sum()) * unit
    node.spare = (
        node.spare - (~outside & charges[:, None]).sum(axis=0, dtype=np.uint16).astype(np.int64) * unit
    )
    node.room -= charged
    return charged > node.room // 9


def _face_threats(node: _Node, strict: bool) -> bool:
    """Raise the ranks that threats force, and drop the harmless ones. False if one is sure to block."""
    if node.threats.shape[1] == 0:
        return True
    agents, margin = len(node.threats), int(strict)
    low, high = node.low[:agents, None], node.high[:agents, None]
    harmful = (node.threats >= _unsigned(low + (1 - margin))).all(axis=0)
    savers = node.threats < _unsigned(high + (1 - margin))
    counts = savers.sum(axis=0, dtype=np.uint16)
    at = np.flatnonzero(harmful & (counts <= 1))
    urgent, savers, counts = _signed(node.threats[:, at]), savers[:, at], counts[at]
    if np.count_nonzero(harmful) < 0.7 * len(harmful):
        node.threats = node.threats.take(np.flatnonzero(harmful), axis=1)
    if len(at) == 0:
        return True
    may_tie = strict & (urgent <= high).all(axis=0)
    if ((counts == 0) & ~may_tie).any():
        return False
    forced = np.where(savers | ((urgent >= 0) & (counts == 0)), urgent + (strict & ~may_tie), 0).max(axis=1)
    if (forced > low[:, 0]).any():
        node.low = np.append(np.maximum(low[:, 0], forced), node.low[agents:])
    return True


def _signed(ranks: Any) -> Any:
    return ranks.view(np.int16 if ranks.itemsize == 2 else np.int32)


def _unsigned(ranks: Any) -> Any:
    return ranks.view(np.uint16 if ranks.itemsize == 2 else np.uint32)
