"""Closing a branch by trying every cover whose reduced costs fit in the gap that its prices leave."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

from cpfl_opt.games.grid import mask_of
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.pricing import as_members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.reals import Exact, enclose, float_above
from cpfl_opt.optimum.branch_and_price.branch import Bound
from cpfl_opt.optimum.branch_and_price.incumbent import Incumbent

_RESOLUTION = 1 << 60
_MOST_STATES = 1 << 22


class Column(NamedTuple):
    cost: int
    """The reduced cost in parts of the budget, rounded down."""
    mask: int
    tally: int
    """A digit for the size 1 and each larger size that has a price: 1 if the coalition is that large."""
    members: Members
    worth: Exact


@dataclass(slots=True)
class Cover:
    """Disjoint columns: the last one, and the cover before it."""

    cost: int
    mask: int
    tally: int
    pivot: int
    last: "tuple[Column, Cover] | None"
    known_worth: "Exact | None" = None

    def prefixes(self) -> "list[Cover]":
        found = [self]
        while (last := found[-1].last) is not None:
            found.append(last[1])
        return found

    def columns(self) -> list[Column]:
        return [cover.last[0] for cover in self.prefixes() if cover.last is not None]

    def worth(self) -> Exact:
        """Summed only when floats cannot decide, and then kept, as tied covers share most of it."""
        unknown, cover = [], self
        while cover.known_worth is None and cover.last is not None:
            unknown.append((cover, cover.last[0]))
            cover = cover.last[1]
        worth = Fraction(0) if cover.known_worth is None else cover.known_worth
        for cover, column in reversed(unknown):
            cover.known_worth = worth = worth + column.worth
        return worth


class Exhaustion:
    """Like the checker's, this search does not keep to a branch's counts."""

    def __init__(self, incumbent: Incumbent, bound: Bound, bar: "Exact | None", limit: Limit) -> None:
        """It looks for partitions that beat the bar, or tie with it while the incumbent collects those."""
        self._incumbent, self._bound, self._bar, self._limit = incumbent, bound, bar, limit
        self._problem = incumbent.finding.problem
        self._agents = self._problem.game.size
        self._budget = self._room()

    def run(self, most_columns: int, most_moves: float) -> bool:
        """True if nothing in the branch beats both the bar and the incumbent."""
        if self._budget is not None and self._budget < 0:
            return True
        bound = self._bound
        reach = float("inf") if self._budget is None else float_above(min(self._budget, Fraction(10**305)))
        listed = bound.pricer.within(bound.prices, bound.branch.rules, reach, most_columns, self._limit)
        if listed.shape[0] > most_columns:
            return False
        return self._search(self._grouped(self._columns(as_members(listed))), most_moves)

    def _room(self) -> Fraction | None:
        bars = [bar for bar in (self._bar, self._incumbent.finding.worth) if bar is not None]
        if not bars:
            return None
        bar, step = enclose(max(bars))[0], self._incumbent.step * (not self._incumbent.collecting)
        return self._bound.total - ((bar // step + 1) * step if step else bar)

    def _parts(self, amount: Fraction | None) -> int:
        return int(amount * _RESOLUTION // self._budget) if amount and self._budget else 0

    def _columns(self, listed: list[Members]) -> list[Column]:
        game, prices, counts = self._problem.game, self._bound.agent_prices, self._bound.count_prices
        sizes, columns = sorted({1, *counts}) if counts or self._problem.coalitions else [], []
        for members in listed:
            self._limit.check()
            if game.forms(members):
                worth, reached = game.worth(members), [size for size in sizes if size <= len(members)]
                paid = sum(chain((prices[at] for at in members), (counts.get(size, 0) for size in reached)))
                cost = max(Fraction(0), enclose(paid - worth)[0])
                if self._budget is None or cost <= self._budget:
                    tally = sum((self._agents + 1) ** digit for digit in range(len(reached)))
                    columns.append(Column(self._parts(cost), mask_of(members), tally, members, worth))
        return sorted(columns, key=lambda column: column.cost)

    def _grouped(self, columns: list[Column]) -> list[tuple[int, list[Column]]]:
        """Each agent's bit, those with few options first, and the columns that hold no earlier agent."""
        options = Counter(at for column in columns for at in column.members)
        groups: dict[int, list[Column]] = {
            at: [] for at in sorted(range(self._agents), key=options.__getitem__)
        }
        for column in columns:
            groups[min(column.members, key=options.__getitem__)].append(column)
        return [(1 << at, group) for at, group in groups.items()]

    def _search(self, groups: list[tuple[int, list[Column]]], most_moves: float) -> bool:
        everyone, allowance, count = (1 << self._agents) - 1, _RESOLUTION, self._problem.coalitions
        stack, moves = [Cover(0, 0, 0, 0, None)], 0
        best: dict[tuple[int, int], Cover] = {}
        fruitful: set[tuple[int, int]] = set()
        while stack:
            self._limit.check()
            if moves > most_moves or len(best) > _MOST_STATES:
                return False
            cover = stack.pop()
            state, formed = (cover.mask, cover.tally), cover.tally % (self._agents + 1)
            if cover.cost > allowance or (count and (formed == count) != (cover.mask == everyone)):
                continue
            if state in best and self._dominated(cover, best[state], state in fruitful):
                continue
            best[state] = cover
            if cover.mask == everyone:
                if self._offer(cover):
                    fruitful.update((prefix.mask, prefix.tally) for prefix in cover.prefixes())
                if self._problem.ties and self._incumbent.closes(self._bound.total):
                    return True
                allowance = self._parts(self._room())
                continue
            pivot = next(at for at in range(cover.pivot, len(groups)) if not groups[at][0] & cover.mask)
            fitting = [
                c for c in groups[pivot][1] if not c.mask & cover.mask and cover.cost + c.cost <= allowance
            ]
            moves += 1 + len(fitting) + len(groups[pivot][1]) // 16
            stack += [
                Cover(cover.cost + c.cost, cover.mask | c.mask, cover.tally + c.tally, pivot, (c, cover))
                for c in reversed(fitting)
            ]
        return True

    def _dominated(self, cover: Cover, earlier: Cover, led_to_ties: bool) -> bool:
        """Both cover the same agents at the same prices. Rounding takes less than a part from each column."""
        if abs(cover.cost - earlier.cost) > 2 * self._agents:
            return cover.cost > earlier.cost
        gain = cover.worth() - earlier.worth()
        return gain < 0 if led_to_ties and self._incumbent.collecting else gain <= 0

    def _offer(self, cover: Cover) -> bool:
        """True if the cover is as good as the best partition."""
        finding, worth = self._incumbent.finding, cover.worth()
        if finding.worth is not None and worth < finding.worth:
            return False
        partition = Partition.from_members(self._problem.game.names, (c.members for c in cover.columns()))
        finding.offer(partition, worth)
        if self._incumbent.collecting:
            self._incumbent.ties.add(partition)
        return True
