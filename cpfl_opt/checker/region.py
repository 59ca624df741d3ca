"""The Branch rule: the partitions that one part of a refutation speaks for."""

from dataclasses import dataclass, field, replace
from typing import Any

from cpfl_opt.checker.reading import Members, integer, positions, record
from cpfl_opt.checker.work import require


@dataclass(frozen=True)
class Region:
    agents: int
    apart: tuple[Members, ...] = ()
    together: tuple[Members, ...] = ()
    barred: tuple[Members, ...] = ()
    """Coalitions that no partition here has."""
    forced: tuple[Members, ...] = ()
    """Coalitions that every partition here has."""
    counts: dict[int, tuple[int, int]] = field(default_factory=dict)
    """For a size m, the least and the most coalitions with m members or more."""

    def count_range(self, size: int) -> tuple[int, int]:
        return self.counts.get(size, (int(size == 1), self.agents // size))

    @property
    def named(self) -> set[int]:
        """The agents that a branch has singled out."""
        return {at for group in (*self.apart, *self.together, *self.barred, *self.forced) for at in group}

    def admits(self, members: Members) -> bool:
        inside = set(members)
        return (
            not any(inside.issuperset(pair) for pair in self.apart)
            and all(len(inside.intersection(pair)) != 1 for pair in self.together)
            and members not in self.barred
            and all(members == forced or inside.isdisjoint(forced) for forced in self.forced)
        )

    def split(self, step: Any) -> tuple["Region", "Region"]:
        """Where a sum of columns is at most k, and where it is at least k + 1. The sum is a whole number."""
        if "pair" in step:
            pair = positions(record(step, "the step", ["rule", "pair"])["pair"], "the pair", self.agents)
            require(len(pair) == 2, "a pair has two agents")
            return replace(self, apart=(*self.apart, pair)), replace(self, together=(*self.together, pair))
        if "coalition" in step:
            record(step, "the step", ["rule", "coalition"])
            members = positions(step["coalition"], "the coalition", self.agents)
            return replace(self, barred=(*self.barred, members)), replace(
                self, forced=(*self.forced, members)
            )
        record(step, "the step", ["rule", "size", "at_most"])
        size = integer(step["size"], "the size", 1, self.agents)
        low, high = self.count_range(size)
        cut = integer(step["at_most"], "at_most", low, high - 1)
        below, above = ({**self.counts, size: ends} for ends in ((low, cut), (cut + 1, high)))
        return replace(self, counts=below), replace(self, counts=above)
