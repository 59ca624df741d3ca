"""The tree of branches, which is also the proof of the bound."""

from dataclasses import dataclass, field
from fractions import Fraction

from cpfl_opt.numerics.reals import Exact
from cpfl_opt.optimum.branch_and_price.branch import Bound, Branch, Split
from cpfl_opt.optimum.problem import Step


@dataclass(eq=False)
class Node:
    branch: Branch
    bound: Bound
    """The best prices known here, which may be an ancestor's."""
    ceiling: "Exact | None"
    """No partition of the branch beats both this and the best partition. None if it has no partition."""
    rule: str = "bound"
    split: Split | None = None
    children: "list[Node]" = field(default_factory=list)

    def divide(self, split: Split) -> None:
        self.children = [Node(branch, self.bound, self.ceiling) for branch in (split.below, split.above)]
        self.split = split

    def steps(self, claim: "Exact | None", with_ties: bool) -> list[Step]:
        """In pre-order, stopping wherever a node's own prices prove the claim."""
        steps, waiting = [], [self]
        while waiting:
            node = waiting.pop()
            total: Fraction = node.bound.total
            suffices = claim is not None and (total < claim if with_ties else total <= claim)
            if node.split is None or suffices:
                steps.append(node.bound.step(node.rule))
            else:
                steps.append(node.split.step)
                waiting += reversed(node.children)
        return steps
