"""The Exhaust rule: every exact cover whose reduced costs stay within a budget.

A state is the set of agents that remain, with the number of coalitions still to form above its bits if that
is fixed. Each step covers the first remaining agent of a fixed order. Of a class of twins, the first so many
remain. Costs are whole numbers rounded down, so no cover within the budget is missed.
"""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate
from math import comb, prod
from typing import Any

import numpy as np

from cpfl_opt.checker.reading import Members
from cpfl_opt.checker.reals import Real
from cpfl_opt.checker.work import Work

BUDGET = 1 << 56
_MOST_STATES = 1 << 26


class Cover:
    def __init__(
        self, agents: int, costs: dict[Members, int], twins: list[Members], coalitions: int | None, work: Work
    ) -> None:
        self._agents, self._work = agents, work
        work.hold((len(costs) + 3 * agents) * agents, "bits of coalitions", 1 << 33)
        self._dtype = np.int32 if agents <= 25 else np.int64 if agents <= 56 else object
        self._most_states = _MOST_STATES // (1 if agents <= 56 else 4 + agents // 128)
        self._unit = 1 << agents if coalitions else 0
        self._root = (1 << agents) - 1 + (coalitions or 0) * self._unit
        self._twins = [(_mask(c), self._array([0, *accumulate(1 << at for at in c)])) for c in twins]
        followers = {at for members in twins for at in members[1:]}
        options = np.bincount([at for members in work.each(costs) for at in members], minlength=agents)
        order = [at for at in np.argsort(options, kind="stable").tolist() if at not in followers]
        rank = {at: place for place, at in enumerate(order)}
        groups: dict[int, list[Members]] = {at: [] for at in order}
        for members in work.each(sorted(costs, key=costs.__getitem__)):
            groups[order[min(rank[at] for at in members if at in rank)]].append(members)
        self._groups = [
            (
                1 << at,
                group,
                self._array([_mask(m) for m in work.each(group)]),
                np.array([costs[m] for m in group], dtype=np.int64),
            )
            for at, group in groups.items()
        ]

    def best(self, worths: dict[Members, Real]) -> tuple["Real | None", int]:
        """The greatest exact worth of a cover within the budget, and how many partitions have it."""
        layers = self._reach()
        if 0 not in layers:
            return None, 0
        # Backwards: the states from which the end is within the budget, and the least cost of getting there.
        ahead: dict[int, int] = {0: 0}
        best: dict[int, tuple[Real, int]] = {0: (Fraction(0), 1)}
        for remaining in sorted(layers)[1:]:
            live = self._array(sorted(ahead))
            costs_ahead = np.array([ahead[state] for state in live.tolist()], dtype=np.int64)
            for pivot, group, states, picks, rests, costs, spent in self._moves(*layers[remaining]):
                found = np.minimum(np.searchsorted(live, rests), len(live) - 1)
                for move in self._work.each(
                    np.flatnonzero((live[found] == rests) & (spent + costs_ahead[found] <= BUDGET))
                ):
                    state, rest, members = int(states[move]), int(rests[move]), group[picks[move]]
                    ahead[state] = min(ahead.get(state, BUDGET), int(costs[move]) + ahead[rest])
                    worth, ways = (
                        worths[members] + best[rest][0],
                        best[rest][1] * self._ways(state, members, pivot),
                    )
                    if state not in best or worth > best[state][0]:
                        best[state] = worth, ways
                    elif worth == best[state][0]:
                        best[state] = worth, ways + best[state][1]
        return best[self._root]

    def _reach(self) -> dict[int, tuple[Any, Any]]:
        """By the number of agents left: the states within the budget, and the least cost of reaching each."""
        arrivals = defaultdict(
            list, {self._agents: [(self._array([self._root]), np.zeros(1, dtype=np.int64))]}
        )
        layers: dict[int, tuple[Any, Any]] = {}
        while arrivals:
            remaining = max(arrivals)
            layers[remaining] = _cheapest_of_each(arrivals.pop(remaining))
            for *_, rests, _, spent in self._moves(*layers[remaining]):
                sizes = self._count(rests & (1 << self._agents) - 1)
                for size in np.unique(sizes).tolist():
                    parts = arrivals[size]
                    parts.append((rests[sizes == size], spent[sizes == size]))
                    if sum(len(states) for states, _ in parts) > 2 * len(parts[0][0]) + (1 << 20):
                        parts[:] = [_cheapest_of_each(parts)]
                held = [*layers.values(), *(parts[0] for parts in arrivals.values())]
                self._work.hold(
                    sum(len(states) for states, _ in held), "states of a cover", self._most_states
                )
        return layers

    def _moves(self, states: Any, spent: Any) -> Iterator[tuple[Any, ...]]:
        """In batches: the pivot, its columns, and each move's state, column, rest, cost and total."""
        order = np.argsort(spent, kind="stable")
        states, spent = states[order], spent[order]
        for pivot, group, masks, costs in self._groups:
            here = states & pivot != 0
            own, own_spent, states, spent = states[here], spent[here], states[~here], spent[~here]
            start = 0
            while start < len(own) and (
                width := int(np.searchsorted(costs, BUDGET - own_spent[start], "right"))
            ):
                self._work.tick()
                batch = slice(start, start + max(1, (1 << 19) // (width * (1 + self._agents // 256))))
                rows, picks = np.divmod(np.flatnonzero(~own[batch, None] & masks[:width] == 0), width)
                total = own_spent[batch][rows] + costs[picks]
                before = own[batch][rows]
                rests = self._rests(before, masks[picks])
                kept = (total <= BUDGET) & self._countable(rests)
                yield pivot, group, before[kept], picks[kept], rests[kept], costs[picks[kept]], total[kept]
                start = batch.stop
            if len(states) == 0:
                return

    def _rests(self, states: Any, masks: Any) -> Any:
        rests = states ^ masks
        for twins, prefixes in self._twins:
            self._work.tick()
            rests = rests & ~twins | prefixes[self._count(rests & twins)]
        return rests - self._unit

    def _countable(self, rests: Any) -> Any:
        """With a fixed number of coalitions, it and the agents must run out together."""
        return (rests < self._unit) == (rests % self._unit == 0) if self._unit else True

    def _ways(self, state: int, members: Members, pivot: int) -> int:
        """The coalitions that a column stands for: any remaining twins, but the pivot itself among them."""
        mask = _mask(members)
        return prod(
            comb((state & twins).bit_count() - fixed, (mask & twins).bit_count() - fixed)
            for twins, _ in self._twins
            for fixed in [bool(twins & pivot)]
        )

    def _array(self, masks: list[int]) -> Any:
        return np.array(masks, dtype=self._dtype)

    def _count(self, masks: Any) -> Any:
        return np.bitwise_count(masks).astype(np.int64)


def _mask(members: Members) -> int:
    return sum(1 << at for at in members)


def _cheapest_of_each(parts: list[tuple[Any, Any]]) -> tuple[Any, Any]:
    states, spent = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if (span := int(states.max()) + 1) <= 4 * len(states):  # a table is then quicker than sorting
        cheapest = np.full(span, BUDGET + 1)
        np.minimum.at(cheapest, states.astype(np.intp), spent)
        reached = np.flatnonzero(cheapest <= BUDGET)
        return reached.astype(states.dtype), cheapest[reached]
    order = np.argsort(states)
    firsts = np.flatnonzero(np.append(True, states[order][1:] != states[order][:-1]))
    return states[order][firsts], np.minimum.reduceat(spent[order], firsts)
