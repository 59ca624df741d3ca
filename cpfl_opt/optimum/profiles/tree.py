"""The tree of branches, and the proof that it makes."""

import math
from dataclasses import dataclass, field

import numpy as np

from cpfl_opt.numerics.arrays import Floats, slack
from cpfl_opt.optimum.problem import Step
from cpfl_opt.optimum.profiles.region import Region


@dataclass(frozen=True)
class Evidence:
    """Prices that are feasible in a region, and so in every part of it."""

    prices: Floats
    count_prices: dict[int, float]
    anchors: Floats
    """By size from 1, the samples at which the best tangent touches."""
    more_anchors: dict[int, Floats]
    """For the sizes that need further tangents."""

    def bound(self, region: Region) -> float:
        counted = (
            max(price * end for end in region.count_range(m)) for m, price in self.count_prices.items()
        )
        terms = [*self.prices.tolist(), *counted]
        return math.fsum(terms) + slack(4) * math.fsum(map(abs, terms))

    def step(self, rule: str, room: float, lift: float) -> Step:
        """A leaf whose prices rise by `lift` each, and by up to `room` in all to save digits."""
        prices, spare = self.prices + lift, room / len(self.prices)
        if spare > 1e-12 * np.abs(prices).max() and spare > 1e-20:
            digits = -math.floor(math.log10(spare / 2))
            prices = np.round(prices + 10.0**-digits, digits)
        counts = {str(size): price for size, price in self.count_prices.items()}
        anchors = [[anchor] for anchor in self.anchors.tolist()]
        for size, more in self.more_anchors.items():
            anchors[size - 1] += more.tolist()
        return {
            "rule": rule,
            "prices": prices.tolist(),
            **({"count_prices": counts} if counts else {}),
            "list": {"method": "sizes", "anchors": anchors},
        }


@dataclass(eq=False)
class Node:
    region: Region
    evidence: Evidence
    branch: Step | None = None
    children: list["Node"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.bound = self.evidence.bound(self.region)

    def tighten(self, evidence: Evidence) -> None:
        if (bound := evidence.bound(self.region)) < self.bound:
            self.bound, self.evidence = bound, evidence

    def split(self, branch: Step, regions: tuple[Region, Region]) -> list["Node"]:
        self.children = [Node(region, self.evidence) for region in regions]
        self.branch = {"rule": "branch", **branch}
        return self.children

    def ceiling(self) -> float:
        """The bound that the whole tree gives."""
        waiting, ceiling = [self], -math.inf
        while waiting:
            node = waiting.pop()
            waiting += node.children
            ceiling = ceiling if node.children else max(ceiling, node.bound)
        return ceiling

    def steps(self, ceiling: float, rule: str = "bound", lift: float = 0.0) -> list[Step]:
        """The tree in pre-order, cut off wherever a node's own prices are within the ceiling."""
        steps, waiting = [], [self]
        while waiting:
            node = waiting.pop()
            if node.branch is None or node.bound <= ceiling:
                steps.append(node.evidence.step(rule, ceiling - node.bound, lift))
            else:
                steps.append(node.branch)
                waiting += reversed(node.children)
        return steps
