"""Searching an arena for the best stable partition, under budgets that grow until one is found."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial

import numpy as np

from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints, slack
from cpfl_opt.numerics.reals import Exact, total
from cpfl_opt.optimum.problem import MOST_TIES, Finding, Step
from cpfl_opt.stability.search.arena import Arena
from cpfl_opt.stability.search.kernel import UNBOUNDED
from cpfl_opt.stability.search.tariff import Tariff

_SATURATED = 10**6
"""Once a round is this long and hardly longer than the last, the budget has stopped pruning."""


class Rounds:
    def __init__(
        self,
        finding: Finding,
        arena: Arena,
        tariff: Tariff,
        worths: Floats,
        is_stable: Callable[[Partition], bool] | None,
        step: Callable[[], Step],
        limit: Limit,
    ) -> None:
        """`worths` are ceilings for the options. `is_stable` decides what the arena's rules leave open."""
        self._finding, self._arena, self._tariff, self._limit = finding, arena, tariff, limit
        self._costs = tariff.costs(arena.rows[arena.options], worths)
        self._is_stable, self._step = is_stable or (lambda partition: True), step
        self._direction, self._grain = finding.problem.direction, arena.game.step()
        self._widest = arena.game.size * float(self._costs.max(initial=0)) * (1 + slack(0))
        self._resolution = (1 << 60) // arena.game.size

    def budget(self, ties: bool = False) -> float:
        """What a cover's reduced costs may add up to, if it is to beat or tie with the best partition."""
        return self._finding.budget(self._tariff.ceiling, Fraction(0) if ties else self._grain)

    def search(self, cutoff: float = np.inf, most_work: float = np.inf) -> bool:
        """Try the covers up to a cutoff, and record what that proves. False if the work ran out first."""
        finding, end = self._finding, self._arena.work_done + most_work
        unsearched = True
        while unsearched:
            span, unsearched = min(cutoff, self.budget(), self._widest), False
            for cover in self._covers(lambda: min(cutoff, self.budget()), every=False):
                if cover is None and self._arena.work_done > end:
                    return False
                if cover is not None and self._offer(cover) and 0 < self.budget() < span / 2**30:
                    unsearched = True  # the costs are too coarse for so small a budget: start again
                    break
        if self.budget() <= cutoff:
            finding.close(lambda: [self._step()])
        else:
            finding.tighten(self._tariff.ceiling - Fraction(cutoff), lambda: [self._step()])
        return True

    def deepen(self) -> None:
        """A poor incumbent prunes little, so approach from the bound, with more work each round."""
        stride = min(self.budget(), float(np.median(self._costs)) or self._widest) / 32
        cutoff, last_work = 0.0, 1
        while not self._finding.settled or (self._finding.problem.ties and cutoff < self.budget()):
            cutoff = cutoff + stride if stride > 0 and cutoff + stride < self._widest else np.inf
            before = self._arena.work_done
            self.search(cutoff)
            work = self._arena.work_done - before + 1
            if work < 1.2 * last_work and work > _SATURATED:
                stride = np.inf
            stride *= 2 if work < 2 * last_work else 0.5 if work > 5 * last_work else 1
            last_work = work

    def list_ties(self) -> None:
        finding = self._finding
        finding.ties = []
        for cover in self._covers(lambda: self.budget(ties=True), every=True):
            if cover is not None and self._worth(cover) == finding.worth:
                partition = self._arena.partition(cover)
                finding.ties += [partition] * self._is_stable(partition)
                if len(finding.ties) > MOST_TIES:
                    return
        finding.all_ties = True
        finding.close(lambda: [self._step()])

    def _covers(self, budget: Callable[[], float], every: bool) -> Iterator[Ints | None]:
        if budget() < 0:
            return
        span = min(budget(), self._widest) or 1.0
        # Costs round down and budgets up, so that no cover within the budget is lost.
        units = (np.minimum(self._costs, 1.5 * span) / span * (self._resolution * (1 - slack(0)))).astype(
            np.int64
        )
        allowed = partial(self._in_units, budget, span)
        for cover in self._arena.covers(units, allowed, self._direction > 0, every):
            yield cover
            if cover is None:
                self._limit.report(self._finding.describe("searching stable partitions"))

    def _in_units(self, current: Callable[[], float], span: float) -> int:
        if (budget := current()) < 0:
            return -1
        return UNBOUNDED if budget > span else int(budget / span * (self._resolution * (1 + slack(0))))

    def _worth(self, cover: Ints) -> Exact:
        return total(map(self._arena.worth, cover.tolist())) * self._direction

    def _offer(self, cover: Ints) -> bool:
        worth = self._worth(cover)
        if self._finding.worth is not None and worth <= self._finding.worth:
            return False
        partition = self._arena.partition(cover)
        return self._is_stable(partition) and self._finding.offer(partition, worth)
