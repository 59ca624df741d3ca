"""Searching an arena for the best stable partition, under budgets that grow until one is found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints, slack
from cpfl_opt.numerics.reals import Exact, float_above, total
from cpfl_opt.optimum.problem import MOST_TIES, Finding, Step
from cpfl_opt.stability.search.cliques import Clashes
from cpfl_opt.stability.search.kernel import UNBOUNDED
from cpfl_opt.stability.search.neighbourhoods import Neighbourhoods
from cpfl_opt.stability.search.relaxation import Relaxation
from cpfl_opt.stability.search.tariff import Tariff
from cpfl_opt.stability.search.walk import Walk

_SATURATED = 10**6
"""Once a round is this long and hardly longer than the last, the budget has stopped pruning."""
_PLAIN_WORK = 10**7
"""A search that takes longer repays better partitions and cliques."""
_NEARLY_DONE = 0.75
"""Once this share of the budget is ruled out, the rest takes less than finding cliques."""
_FEW_AGENTS = 24
"""Up to here the tree is shallow, and cliques mostly slow it down."""
_NEIGHBOURHOOD_WORK = 10**6
_MOST_CUT_CELLS = 1 << 23


@dataclass
class Rounds:
    finding: Finding
    walk: Walk
    tariff: Tariff
    worths: Floats
    """Ceilings for the options."""
    is_stable: Callable[[Partition], bool] | None
    """Decides what the arena's rules leave open."""
    step: Callable[[], Step]
    limit: Limit
    floor: Fraction | None = None
    """The options serve only for partitions that are worth at least this."""

    def finish(self) -> None:
        """Settle the finding, or raise its bound to the floor."""
        arena, rounds = self.walk.arena, self
        if self.finding.problem.direction < 0 and len(arena.threats):
            self.search()  # threats prune here, and prices hardly do
            return self.list_ties()
        if self._deepen(_PLAIN_WORK):
            return self.list_ties()
        self._polish()
        if len(arena.rules.demands.agents) and not len(arena.threats):  # threats prune better without cliques
            nearly = self._proven > _NEARLY_DONE * min(self._budget(), self._horizon)
            if (nearly or arena.game.size <= _FEW_AGENTS) and self._deepen(30 * _PLAIN_WORK):
                return self.list_ties()
            rounds = self._with_cliques()
            rounds._polish()
        rounds._deepen()
        return rounds.list_ties()

    def search(self, cutoff: float = np.inf, most_work: float = np.inf) -> bool:
        """Try the covers up to a cutoff, and record what that proves. False if the work ran out first."""
        cutoff, walk = min(cutoff, self._horizon), self.walk
        start, polished, unsearched = walk.work_done, 0, True
        while unsearched:
            span, unsearched = min(cutoff, self._budget(), self._widest), False
            for cover in self._covers(lambda: min(cutoff, self._budget())):
                if cover is not None:
                    if self._offer(cover) and 0 < self._budget() < span / 2**30:
                        unsearched = True  # the costs are too coarse for so small a budget: start again
                        break
                elif walk.work_done - start > most_work:
                    return False
                elif walk.work_done - start > _PLAIN_WORK + 30 * _NEIGHBOURHOOD_WORK * polished:
                    polished += 1
                    self._search_neighbourhood()
        if self._budget() <= cutoff and self._reaches_floor(self._grain):
            self.finding.close(self._proof)
        else:
            bound = self.tariff.ceiling - Fraction(cutoff)
            self.finding.tighten(bound if self.floor is None else max(bound, self.floor), self._proof)
        return True

    def list_ties(self) -> None:
        """If they are wanted, and the options serve."""
        finding = self.finding
        if not finding.problem.ties or finding.worth is None or not self._reaches_floor(Fraction(0)):
            return
        finding.ties = []
        for cover in self._covers(lambda: self._budget(ties=True), every=True):
            if cover is not None and self._worth(cover) == finding.worth:
                partition = self.walk.arena.partition(cover)
                finding.ties += [partition] * (self.is_stable is None or self.is_stable(partition))
                if len(finding.ties) > MOST_TIES:
                    return
        finding.all_ties = True
        finding.close(self._proof)

    def _deepen(self, most_work: float = np.inf) -> bool:
        """Approach from the bound, with more work each round. False if the work ran out first."""
        finding, end = self.finding, self.walk.work_done + most_work
        cutoff, last_work = self._proven, 1
        stride = min(self._budget(), self._horizon, float(np.median(self._costs)) or self._widest) / 32
        stride = max(stride, cutoff / 2)
        while True:
            last = stride <= 0 or cutoff + 2 * stride >= min(self._budget(), self._horizon, self._widest)
            cutoff, before = np.inf if last else cutoff + stride, self.walk.work_done
            if not self.search(cutoff, end - before):
                return False
            if last or (finding.settled and not finding.problem.ties):
                return True
            work = self.walk.work_done - before + 1
            if work < 1.2 * last_work and work > _SATURATED:
                stride = np.inf
            stride *= 2 if work < 4 * last_work else 0.6 if work > 12 * last_work and last_work > 1 else 1
            last_work = work

    def _polish(self) -> None:
        """Search neighbourhoods of the best partition until as many fail in a row as there are agents."""
        failures = 0
        while failures < self.walk.arena.game.size and not self.finding.settled:
            failures = 0 if self._search_neighbourhood() else failures + 1

    def _search_neighbourhood(self) -> bool:
        if self.finding.partition is None:
            return False
        start, improved = self.walk.work_done, False
        for cover in self._covers(self._budget, among=self._neighbourhoods.draw(self.finding.partition)):
            improved |= cover is not None and self._offer(cover)
            if self.walk.work_done - start > _NEIGHBOURHOOD_WORK:
                break
        self._neighbourhoods.adapt((self.walk.work_done - start) / _NEIGHBOURHOOD_WORK)
        return improved

    def _with_cliques(self) -> "Rounds":
        """The same search, priced by an LP that knows which options clash."""
        arena, count = self.walk.arena, self.finding.problem.coalitions
        gap = min(self._budget(ties=True), self._horizon)
        kept = np.flatnonzero(self._costs <= gap)
        if not 0 < len(kept) * arena.game.size <= _MOST_CUT_CELLS:
            return self
        options, worths = self.walk.options[kept], self.worths[kept]
        relaxation = Relaxation(arena.rows[options], worths, self.tariff, count, self.limit)
        relaxation.cut(Clashes(arena, options, self.limit), gap)
        tariff = relaxation.tariff()
        if tariff.ceiling >= self.tariff.ceiling:
            return self
        return replace(
            self,
            walk=Walk(arena, options, self.limit, [clique.options for clique, _ in tariff.tolls]),
            tariff=tariff if self.floor is None else replace(tariff, ceiling=max(tariff.ceiling, self.floor)),
            worths=worths,
            step=lambda: {**self.step(), "reprice": [tariff.stated()]},
        )

    def _covers(
        self, budget: Callable[[], float], every: bool = False, among: Bools | None = None
    ) -> Iterator[Ints | None]:
        if budget() < 0:
            return
        span, resolution = min(budget(), self._widest) or 1.0, (1 << 60) // self.walk.width
        # Costs round down and budgets up, so that no cover within the budget is lost.
        units = (np.minimum(self._costs, 1.5 * span) / span * (resolution * (1 - slack(0)))).astype(np.int64)

        def allowed() -> int:
            if (now := budget()) < 0:
                return -1
            return UNBOUNDED if now > span else int(now / span * (resolution * (1 + slack(0))))

        for cover in self.walk.covers(units, allowed, self.finding.problem.direction > 0, every, among):
            yield cover
            if cover is None:
                self.limit.report(self.finding.describe("searching stable partitions"))

    def _budget(self, ties: bool = False) -> float:
        """What a cover's reduced costs may add up to, if it is to beat or tie with the best partition."""
        return self.finding.budget(self.tariff.ceiling, Fraction(0) if ties else self._grain)

    def _reaches_floor(self, step: Fraction) -> bool:
        worth = self.finding.worth
        return self.floor is None or (worth is not None and worth + step >= self.floor)

    def _worth(self, cover: Ints) -> Exact:
        return total(map(self.walk.arena.worth, cover.tolist())) * self.finding.problem.direction

    def _offer(self, cover: Ints) -> bool:
        worth = self._worth(cover)
        if self.finding.worth is not None and worth <= self.finding.worth:
            return False
        partition = self.walk.arena.partition(cover)
        return (self.is_stable is None or self.is_stable(partition)) and self.finding.offer(partition, worth)

    def _proof(self) -> list[Step]:
        return [self.step()]

    @property
    def _proven(self) -> float:
        """The cutoff that the bound amounts to."""
        return (
            0.0 if self.finding.bound is None else max(0.0, float(self.tariff.ceiling - self.finding.bound))
        )

    @cached_property
    def _costs(self) -> Floats:
        return self.tariff.costs(self.walk.rows, self.worths)

    @cached_property
    def _widest(self) -> float:
        """No cover costs more."""
        return self.walk.width * float(self._costs.max(initial=0)) * (1 + slack(0))

    @cached_property
    def _horizon(self) -> float:
        return np.inf if self.floor is None else float_above(self.tariff.ceiling - self.floor)

    @cached_property
    def _grain(self) -> Fraction:
        return self.walk.arena.game.step()

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self.walk.rows)
