"""The best partition so far, and the bound that would settle the search."""

from fractions import Fraction

import numpy as np

from cpfl_opt.games.partition import Partition
from cpfl_opt.games.pricing import Pricer, as_members, labelled
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.numerics.reals import Exact, enclose, magnitude
from cpfl_opt.optimum.branch_and_price.generation import Aim
from cpfl_opt.optimum.branch_and_price.master import Columns
from cpfl_opt.optimum.problem import MOST_TIES, Finding


class Incumbent:
    def __init__(self, finding: Finding, pricer: Pricer) -> None:
        self.finding, self._pricer, self._problem = finding, pricer, finding.problem
        self._shared = pricer.shared * (self._problem.coalitions or 0)
        self._rounded: set[bytes] = set()
        self._ties: set[Partition] = set()
        self._tied_at: Exact | None = None
        self.step = self._problem.game.step()

    @property
    def ties(self) -> set[Partition]:
        """The partitions met so far that are as good as the best."""
        if self._tied_at is not self.finding.worth:
            self._ties, self._tied_at = set(), self.finding.worth
        return self._ties

    @property
    def collecting(self) -> bool:
        """Whether a branch that can at best tie must still be searched."""
        return self._problem.ties and len(self.ties) <= MOST_TIES

    @property
    def cutoff(self) -> "Exact | None":
        """A bound up to this meets the requested gap."""
        worth, gap = self.finding.worth, self._problem.gap
        if worth is None or not gap:
            return worth
        shared = self._problem.game.shared_worth(self._problem.coalitions or 0)
        return max(worth, enclose(worth + magnitude(worth - shared) * (gap / (1 + gap)))[0])

    def stepped(self, bound: Fraction) -> Fraction:
        return bound // self.step * self.step if self.step else bound

    def closes(self, bound: Fraction) -> bool:
        if (cutoff := self.cutoff) is None:
            return False
        return bound < cutoff if self.collecting else self.stepped(bound) <= cutoff

    def steer(self, aim: Aim) -> None:
        if (cutoff := self.cutoff) is not None and self.finding.worth is not None:
            aim.reached = float(self.finding.worth - self._shared)
            stepped = aim.reached + float(self.step) * 0.99 * (not self.collecting)
            aim.enough = max(float(cutoff - self._shared), stepped)

    def search_locally(self, effort: float, limit: Limit) -> None:
        start = self.finding.partition if effort < 1 or self._problem.start is not None else None
        for labels in self._pricer.partitions(None if start is None else start.labels, effort, limit):
            self.offer(labels)
            limit.report(self.finding.describe("searching locally"))

    def round(self, columns: Columns, limit: Limit) -> bool:
        """Try partitions near the LP's solution. True if one of them is the new best."""
        used = columns.used(0.05).coalitions
        labels = np.full(used.shape[1], -1)
        for members in map(list, as_members(used)):
            if (labels[members] < 0).all():
                labels[members] = members[0]
        labels = np.where(labels < 0, np.arange(len(labels)), labels)
        if used.shape[0] == 0 or labels.tobytes() in self._rounded:
            return False
        self._rounded.add(labels.tobytes())
        improved, completed = self.offer(labels), self._pricer.completed(used, limit)
        return (completed is not None and self.offer(completed)) or improved

    def offer(self, labels: Ints) -> bool:
        """Floats spare most partitions their exact evaluation."""
        if self.finding.worth is not None:
            best = float(self.finding.worth - self._shared)
            if self._pricer.worths(labelled(labels)).sum() <= best + 1e-13 * abs(best):
                return False
        return self.finding.offer_if_admissible(Partition(self._problem.game.names, labels))
