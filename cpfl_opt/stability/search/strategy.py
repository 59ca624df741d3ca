"""Choosing how to search: the whole pool of coalitions, or upwards from the optimum."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.game import Game
from cpfl_opt.games.growth import batches
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.reals import float_above
from cpfl_opt.optimum.problem import MOST_TIES, Finding, Step
from cpfl_opt.stability.search.arena import IMPLY_RATIONAL, NATIVE, Arena
from cpfl_opt.stability.search.kernel import UNBOUNDED
from cpfl_opt.stability.search.ladder import Rung, rungs
from cpfl_opt.stability.search.pool import Screen, list_pool
from cpfl_opt.stability.search.referee import Referee
from cpfl_opt.stability.search.relaxation import Relaxation
from cpfl_opt.stability.search.rounds import Rounds
from cpfl_opt.stability.search.tariff import Tariff, equal_shares
from cpfl_opt.stability.search.walk import Walk

MOST_POOL_AGENTS = 1000
MOST_POOL = 1 << 21
_MOST_POOL_CELLS = 1 << 26
_SMALL_POOL = 2000
_POOL_PER_LIST = 4
"""A pool of up to so many times the latest list is the better search."""
_FIRST_DIVE = 100_000
_FEW_AGENTS = 50
"""Up to here, a small pool is listed and searched sooner than the optimum is found and tested."""


class _Relearn(Exception):
    """Enough deviations have turned up to repay building the arena again."""


class StableSearch:
    """Answers about one game and one conjunction of concepts, which share the pool."""

    def __init__(self, game: Game, concepts: tuple[str, ...], coalitions: int | None, limit: Limit) -> None:
        self._game, self._concepts, self._coalitions, self._limit = game, concepts, coalitions, limit
        self._rational = not IMPLY_RATIONAL.isdisjoint(concepts)
        self._others = [concept for concept in concepts if concept not in NATIVE]
        self._referee = Referee(game, concepts, limit)
        self._pool: Arena | None = None
        self._pool_exceeds = 0
        self._earlier: Finding | None = None
        """The last answer, whose partition is known to be stable."""

    def optimise(self, finding: Finding, find_optimum: Callable[[], Finding]) -> None:
        """Fill in the best or worst stable partition. The finding is valid whenever `Stopped` is raised."""
        problem = finding.problem
        if self._earlier is not None and self._earlier.partition is not None:
            finding.offer(self._earlier.partition)
        self._earlier = finding
        if problem.start is not None and self._referee.holds(problem.start):
            finding.offer(problem.start)
        small = self._game.size <= _FEW_AGENTS and self._whole_pool(_SMALL_POOL) is not None
        if problem.direction > 0 and not small:
            optimum = find_optimum()
            self._start_from(optimum, finding)
            if not _finished(finding) and self._whole_pool(_SMALL_POOL) is None:
                self._search_upwards(optimum, finding)
        if _finished(finding):
            return
        if (arena := self._whole_pool(MOST_POOL)) is None:
            if problem.direction < 0:
                self._settle_from_alone(finding)
            raise self._too_large()
        self._search_pool(arena, finding)

    def count(self, most: int, listed: list[Partition], most_listed: int) -> int | None:
        """How many partitions are stable, or None for more than `most`. The first few join `listed`."""
        if (arena := self._whole_pool(MOST_POOL)) is None:
            raise self._too_large()
        is_stable, walk, count = self._undecided(), Walk(arena, arena.options, self._limit), 0
        for cover in walk.covers(np.zeros_like(arena.options), lambda: UNBOUNDED, True, every=True):
            if cover is not None and (is_stable is None or is_stable(arena.partition(cover))):
                count += 1
                if count <= most_listed:
                    listed.append(arena.partition(cover))
                elif is_stable is None:
                    walk.counted = 0
            if count + (walk.counted or 0) > most:
                break
        count += walk.counted or 0
        return count if count <= most else None

    def _start_from(self, optimum: Finding, finding: Finding) -> None:
        """What bounds all partitions bounds the stable ones."""
        if optimum.proof is not None:
            bound = optimum.bound
            if not isinstance(bound, Fraction | None):  # only a partition's own worth may have logarithms
                bound = Fraction(float_above(bound))
            finding.bound, finding.infeasible, finding.proof = bound, optimum.infeasible, optimum.proof
        if optimum.partition is not None:
            self._referee.offer_settled(finding, optimum.partition)
        if optimum.proof is not None and finding.worth == optimum.bound:
            finding.bound = optimum.bound

    def _settle_from_alone(self, finding: Finding) -> None:
        if all(map(self._game.forms, self._game.smallest_groups)):
            self._referee.offer_settled(
                finding, Partition.from_members(self._game.names, self._game.smallest_groups)
            )

    def _whole_pool(self, most: int) -> Arena | None:
        most = min(most, _MOST_POOL_CELLS // self._game.size)
        if self._pool is None and most > self._pool_exceeds and self._game.size <= MOST_POOL_AGENTS:
            self._limit.report("listing coalitions")
            if (rows := list_pool(self._screen, self._rational, most, self._limit)) is None:
                self._pool_exceeds = most
            else:
                self._limit.report(f"ranking {len(rows):,} coalitions")
                self._pool = Arena(self._screen, rows, self._concepts, self._coalitions, self._limit)
                self._pool.may_complete = self._referee.partial_test(self._others)
        return self._pool

    def _search_pool(self, arena: Arena, finding: Finding) -> None:
        direction, walk = finding.problem.direction, Walk(arena, arena.options, self._limit)
        rows, worths = walk.rows, self._worths(walk, direction)

        def rounds_under(tariff: Tariff) -> Rounds:
            step = partial(self._step, tariff, among="pool")
            return Rounds(finding, walk, tariff, worths, self._undecided(), step, self._limit)

        tariff = Tariff.fitted(rows, worths, equal_shares(rows, worths), self._coalitions)
        rounds = rounds_under(tariff)
        if rounds.search(most_work=_FIRST_DIVE + 10 * len(rows)):
            return rounds.list_ties()
        finding.tighten(tariff.ceiling, lambda: [self._step(tariff, among="pool")])
        if finding.partition is None:
            self._settle_from_alone(finding)
        if direction > 0 or not self._rational:  # otherwise the LP says only that all alone is worst
            rounds = rounds_under(Relaxation(rows, worths, tariff, self._coalitions, self._limit).tariff())
        return rounds.finish()

    def _search_upwards(self, optimum: Finding, finding: Finding) -> None:
        grain = Fraction(0) if finding.problem.ties else self._game.step()
        if optimum.partition is None or self._game.size > MOST_POOL_AGENTS:
            return
        for rung in rungs(optimum, lambda ceiling: finding.budget(ceiling, grain), self._limit):
            self._limit.report(finding.describe(f"searching {len(rung.rows):,} coalitions"))
            while not self._climb(rung, finding):
                pass
            if _finished(finding) or self._whole_pool(_POOL_PER_LIST * len(rung.rows)) is not None:
                return

    def _climb(self, rung: Rung, finding: Finding) -> bool:
        """Search one list, unless so many blocking coalitions turn up that it is better to start again."""
        rows = rung.rows
        if self._rational:
            rows = np.concatenate(
                [rows[:0], *(rows[b][self._screen.rational(rows[b])] for b in batches(rows, self._limit))]
            )
        known = self._referee.deviations
        arena = Arena(self._screen, rows, self._concepts, self._coalitions, self._limit, list(known))
        enough = len(known) + 4 + len(arena.rows) // 1000

        def is_stable(partition: Partition) -> bool:
            if len(known) >= enough:
                raise _Relearn
            return self._referee.holds(partition)

        def step() -> Step:
            return self._step(
                rung.tariff, among="list", list=rung.evidence, deviations=[list(m) for m in known]
            )

        walk = Walk(arena, arena.options, self._limit)
        floor = rung.tariff.ceiling - Fraction(min(rung.horizon, 1e305))
        rounds = Rounds(
            finding, walk, rung.tariff, self._worths(walk, 1), is_stable, step, self._limit, floor
        )
        try:
            if rounds.search(most_work=_FIRST_DIVE + 10 * len(rows)):
                rounds.list_ties()
            else:
                rounds.finish()
        except _Relearn:
            return False
        return True

    def _undecided(self) -> Callable[[Partition], bool] | None:
        """The test for what the kernel leaves open, given the whole pool."""
        return partial(self._referee.holds, concepts=self._others) if self._others else None

    def _worths(self, walk: Walk, direction: int) -> Floats:
        low, high = self._screen.worth_bounds(walk.rows)
        return high if direction > 0 else -low

    def _step(self, tariff: Tariff, **details: object) -> Step:
        twins = [list(members) for members in self._game.twins() if len(members) > 1]
        return {"rule": "exhaust", **details, **tariff.stated(), **({"twins": twins} if twins else {})}

    def _too_large(self) -> Stopped:
        if self._game.size > MOST_POOL_AGENTS:
            return Stopped(f"the search among stable partitions takes up to {MOST_POOL_AGENTS:,} agents")
        return Stopped(f"more than {self._pool_exceeds:,} coalitions would have to be searched")

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self._game, self._limit)


def _finished(finding: Finding) -> bool:
    if finding.problem.ties:
        return finding.infeasible or finding.all_ties or len(finding.ties) > MOST_TIES
    return finding.settled
