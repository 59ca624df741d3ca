"""The best partition so far, and the bound that would settle the search."""

import time
from contextlib import suppress
from fractions import Fraction

import numpy as np
from scipy.sparse.csgraph import connected_components

from cpfl_opt.errors import Stopped
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.pricing import Pricer, labelled, packed, stacked
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.numerics.reals import Exact, enclose, magnitude
from cpfl_opt.optimum.branch_and_price.generation import Aim
from cpfl_opt.optimum.branch_and_price.master import Columns, Master
from cpfl_opt.optimum.branch_and_price.ties import nearby_ties
from cpfl_opt.optimum.branch_and_price.vertex import best_cover
from cpfl_opt.optimum.problem import MOST_TIES, Finding

_LOCAL_SHARE = 0.25
"""Of the time that is left, so that a bound gets its turn."""
_MOST_COMBINED = 5000
_COMBINING_SECONDS = 1.0
_SHORT_EFFORT = 0.05


class Incumbent:
    def __init__(self, finding: Finding, pricer: Pricer) -> None:
        self.finding, self._pricer, self._problem = finding, pricer, finding.problem
        self._shared = pricer.shared * (self._problem.coalitions or 0)
        self._rounded: set[bytes] = set()
        self._ties: set[Partition] = set()
        self._tied_at: Exact | None = None
        self._cutoff: tuple[Exact | None, Exact | None] = None, None
        self._walked: Partition | None = None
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
        if self._cutoff[0] is not worth:  # comparing logarithms is slow
            shared = self._problem.game.shared_worth(self._problem.coalitions or 0)
            self._cutoff = (
                worth,
                max(worth, enclose(worth + magnitude(worth - shared) * (gap / (1 + gap)))[0]),
            )
        return self._cutoff[1]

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
        share, waiting, due = limit.within(_LOCAL_SHARE * limit.remaining), None, 0.0
        with suppress(Stopped):
            for waiting in self._pricer.partitions(None if start is None else start.labels, effort, share):
                if (now := time.monotonic()) > due:  # an exact value may cost more than finding the labels
                    self.offer(waiting)
                    due = now + 10 * (time.monotonic() - now)
                    limit.report(self.finding.describe("searching locally"))
        if waiting is not None:
            self.offer(waiting)
        limit.check()

    def combine(self, master: Master, limit: Limit) -> None:
        """Let HiGHS pick a partition from the cheapest columns, for a moment."""
        columns, prices, aim = master.columns, master.prices, Aim()
        self.steer(aim)
        costs = prices.paid(columns.coalitions) - columns.worths
        useful = np.count_nonzero(costs < master.branch.total(prices) - aim.reached)
        if useful == 0 or len(prices.agents) > _MOST_COMBINED:
            return
        columns = columns[np.argsort(costs)[: min(useful, _MOST_COMBINED)]]
        gains = (columns.worths - columns.coalitions @ prices.agents) / master.unit
        labels = best_cover(
            columns.coalitions, gains, self._problem.coalitions, limit.within(_COMBINING_SECONDS)
        )
        if labels is not None and self.offer(labels):
            self.search_locally(_SHORT_EFFORT, limit)

    def round(self, columns: Columns, limit: Limit) -> None:
        """Try partitions near the LP's solution."""
        used = columns.used(0.05).coalitions
        labels = packed(used)
        if used.shape[0] == 0 or labels.tobytes() in self._rounded:
            return
        self._rounded.add(labels.tobytes())
        improved, completed = self.offer(labels), self._pricer.completed(used, limit)
        if (completed is not None and self.offer(self._crossed(completed))) or improved:
            self.search_locally(_SHORT_EFFORT, limit)

    def _crossed(self, labels: Ints) -> Ints:
        """Wherever these labels and the best partition divide the same agents, the better of the two."""
        if self.finding.partition is None or self._problem.coalitions:
            return labels
        new, old = labelled(labels), labelled(self.finding.partition.labels)
        both = stacked([new, old], len(labels))
        parts = connected_components(both @ both.T)[1]
        gains = np.bincount(parts[: new.shape[0]], self._pricer.worths(new))
        gains -= np.bincount(parts[new.shape[0] :], self._pricer.worths(old))
        is_new = np.arange(len(parts)) < new.shape[0]
        return packed(both[(gains[parts] > 0) == is_new])

    def collect_nearby_ties(self, limit: Limit) -> None:
        """Where ties are too many to exhaust, moves of single agents often fill the list."""
        if (best := self.finding.partition) is not None and best is not self._walked:
            self._walked = best
            for tie in nearby_ties(self._problem, self._pricer, best, limit):
                self.ties.add(tie)
                if not self.collecting:
                    return

    def offer(self, labels: Ints) -> bool:
        """Floats spare most partitions their exact evaluation."""
        if self.finding.worth is not None:
            best = float(self.finding.worth - self._shared)
            if self._pricer.worths(labelled(labels)).sum() <= best + 1e-13 * abs(best):
                return False
        return self.finding.offer_if_admissible(Partition(self._problem.game.names, labels))
