"""The partitions that one branch of the search speaks for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cpfl_opt.games.names import Members
from cpfl_opt.numerics.arrays import Bools, Floats, Ints

APART, TOGETHER = 1, 2
_FEW_NAMED = 16


@dataclass(frozen=True)
class Groups:
    """Who must be apart and who together, by the game's rules or by a branch."""

    agents: int
    apart: tuple[Members, ...]
    together: tuple[Members, ...]
    branched: int = 0
    """How many of the groups in `apart`, the last ones, come from branches."""

    @cached_property
    def exclusive(self) -> list[Members]:
        """Disjoint groups of the game's `apart`, which pooled classes and tangents heed.

        To confirm such a bound a checker tries every draw of the named agents, so they must be few.
        """
        chosen: list[Members] = []
        if len(self.named) <= _FEW_NAMED:
            for group in sorted(self.apart[: len(self.apart) - self.branched], key=len, reverse=True):
                if all(set(group).isdisjoint(other) for other in chosen):
                    chosen.append(group)
        return chosen

    @cached_property
    def named(self) -> Ints:
        return np.array(sorted({at for group in self.apart + self.together for at in group}), dtype=np.int64)

    @cached_property
    def units(self) -> Ints:
        """For each agent, the first of those that it must be with."""
        units = np.arange(self.agents)
        for group in self.together:
            joined = units[list(group)]
            units[np.isin(units, joined)] = joined.min()
        return units

    @cached_property
    def unit_sizes(self) -> Ints:
        return np.bincount(self.units)[self.units]

    def relations(self, agents: Ints) -> Ints:
        """A matrix of the flags APART and TOGETHER."""
        flags = TOGETHER * np.equal.outer(self.units[agents], self.units[agents])
        for group in self.apart:
            inside = np.flatnonzero(np.isin(agents, group))
            flags[np.ix_(inside, inside)] |= APART
        np.fill_diagonal(flags, 0)
        return np.asarray(flags, dtype=np.int64)

    def averaged(self, amounts: Floats) -> Floats:
        """Each unit's amounts spread evenly, which changes no admitted coalition's sum."""
        return np.bincount(self.units, amounts)[self.units] / self.unit_sizes

    def eligible(self, caps: Ints, sizes: Ints) -> Bools:
        """For each size a row: who may be in such a coalition."""
        if self.together:
            caps = caps.copy()
            np.minimum.at(caps, self.units, caps.copy())
        return (caps[self.units] >= sizes[:, None]) & (self.unit_sizes <= sizes[:, None])

    def admits(self, inside: Bools) -> Bools:
        """Which coalitions, given one a row, keep to the groups."""
        kept = np.ones(len(inside), dtype=np.bool_)
        for group in self.apart:
            kept &= inside[:, group].sum(axis=1) <= 1
        for group in self.together:
            kept &= inside[:, group].sum(axis=1) % len(group) == 0
        return kept


@dataclass(frozen=True)
class Region:
    groups: Groups
    counts: dict[int, tuple[int, int]]
    """For a size m, the least and the most coalitions with m members or more."""

    def count_range(self, size: int) -> tuple[int, int]:
        return self.counts.get(size, (int(size == 1), self.groups.agents // size))

    def split_count(self, size: int, at_most: int) -> tuple["Region", "Region"]:
        low, high = self.count_range(size)
        below, above = ({**self.counts, size: ends} for ends in ((low, at_most), (at_most + 1, high)))
        return replace(self, counts=below), replace(self, counts=above)

    def split_pair(self, pair: Members) -> tuple["Region", "Region"]:
        groups = self.groups
        return (
            replace(self, groups=replace(groups, apart=(*groups.apart, pair), branched=groups.branched + 1)),
            replace(self, groups=replace(groups, together=(*groups.together, pair))),
        )

    def possible_sizes(self, largest: int) -> Bools:
        """By size from 0, whether the counts leave room for such a coalition.

        A coalition of m adds one to the counts up to m, and all counts add up to the number of agents.
        """
        least, most = np.array([self.count_range(size) for size in range(1, largest + 1)]).T
        least, most = np.maximum.accumulate(least[::-1])[::-1], np.minimum.accumulate(most)
        needed = np.append(least[1:], 0) + 1
        sizes, higher = np.arange(1, largest + 1), np.searchsorted(-least, -needed, side="right")
        agents = least.sum() + np.maximum(0, sizes - higher)
        return np.append(False, (needed <= most) & (agents <= self.groups.agents))
