"""Merge-and-split (the cross-silo paper's algorithm), run until no union and no split gains.

Coalitions merge in pairs, in an order that the seed decides. When no pair gains, every coalition is tested
for a split into any number of parts, and then every union of any number of coalitions is tested.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.games.hedonic.regrouping import HedonicScreen
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.silo.regrouping import RegroupingScreen
from cpfl_opt.heuristics.outcome import Options, Outcome
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.numerics.reals import sign, total
from cpfl_opt.stability.regrouping import MOST_TRIED, gaining_split, gaining_union

_MANY, _SAMPLED = 2048, 128


def obstacle(game: Any) -> str | None:
    return None if isinstance(game, Game) else "it needs a finite game"


def run(game: Game, options: Options, limit: Limit) -> Outcome:
    game = game.with_objective("welfare")
    process = _Process(game, _start(game, options), options, limit)
    note = stopped = None
    try:
        process.run()
        note = f"No union and no split gains {'in the Pareto order' if process.pareto else 'by value'}."
    except Stopped as cause:
        stopped = str(cause)
    partition = Partition.from_members(game.names, process.coalitions.values())
    return Outcome(partition, details={"trace": process.trace}, note=note, stopped=stopped)


def _start(game: Game, options: Options) -> list[Members]:
    if options.start is not None:
        return game.partition(options.start).coalitions
    for members in game.smallest_groups if game.restricted else ():
        if (cause := game.why_not(members)) is not None:
            raise InputError(
                f"merge-split needs a start, since {game.names.braces(members)} cannot form: {cause}"
            )
    return game.smallest_groups


class _Process:
    def __init__(self, game: Game, start: list[Members], options: Options, limit: Limit) -> None:
        self.pareto = options.order == "pareto"
        self.coalitions = {members[0]: members for members in start}
        """By their first members."""
        self.trace: list[dict[str, Any]] = []
        self._game, self._limit, self._rng = game, limit, np.random.default_rng(options.seed)
        self._screen: RegroupingScreen | HedonicScreen | None = None
        if isinstance(game, Pooled):
            self._screen = RegroupingScreen(game, start, self.pareto, limit)
        elif isinstance(game, Located):
            self._screen = HedonicScreen(game, start, self.pareto, limit)
        self._unpaired = [(0, members) for members in start]
        """Coalitions, some of them gone, that have yet to look for a partner, and when they formed."""
        self._refused_at: dict[Members, int] = {}
        """The step at which a coalition found no partner among all that there were."""
        self._unsplit: dict[Members, Stopped | None] = {}
        """Coalitions with no gaining split, or why that is not known."""
        self._worth = lru_cache(2 * game.size)(game.worth)
        self._utilities = lru_cache(2 * game.size)(game.utilities)

    def run(self) -> None:
        while True:
            self._merge_pairs()
            if not self._split_all() and not self._merge_many():
                break
        for members in self.coalitions.values():
            if (cause := self._unsplit.get(members)) is not None:
                raise Stopped(f"a coalition of {len(members):,} may have a split that gains: {cause}")

    def _merge_pairs(self) -> None:
        waiting = self._unpaired
        while waiting:
            self._limit.check()
            at = int(self._rng.integers(len(waiting)))
            waiting[at], waiting[-1] = waiting[-1], waiting[at]
            formed_at, members = waiting.pop()
            current = self.coalitions.get(members[0]) == members
            if current and not self._merge_first(self._pairs(members, formed_at)):
                self._refused_at[members] = len(self.trace)

    def _pairs(self, members: Members, formed_at: int) -> Iterator[list[Members]]:
        for other in map(self.coalitions.__getitem__, self._partners(members[0])):
            if other != members and self._refused_at.get(other, -1) < formed_at:
                yield [members, other]

    def _partners(self, home: int) -> Iterator[int]:
        """In random order, the coalitions whose union with this one may gain."""
        screen = self._screen
        if isinstance(screen, RegroupingScreen):
            yield from self._rng.permutation(screen.partners(home)).tolist()
            return
        for homes in self._shuffled():
            for other in homes if screen is None else homes[screen.may_pair(home, homes)]:
                if screen is None or not self.pareto or screen.may_agree([home, other]):
                    yield other

    def _shuffled(self) -> Iterator[Ints]:
        """All coalitions. Among very many, first a few, which mostly hold a partner."""
        if len(self.coalitions) > _MANY:
            drawn = self._rng.integers(self._game.size, size=_SAMPLED).tolist()
            yield np.fromiter(filter(self.coalitions.__contains__, drawn), np.int64)
        yield self._rng.permutation(np.fromiter(self.coalitions, np.int64))

    def _merge_many(self) -> bool:
        if self._screen is None:
            parts = gaining_union(self._game, list(self.coalitions.values()), self.pareto, self._limit)
            return parts is not None and self._merge_first([parts])
        unions = ([self.coalitions[home] for home in homes] for homes in self._screen.unions())
        merged = self._merge_first(islice(unions, MOST_TRIED))
        if not merged and next(unions, None) is not None:
            raise Stopped(f"there are more than {MOST_TRIED:,} unions to try")
        return merged

    def _merge_first(self, options: Iterable[list[Members]]) -> bool:
        for parts in options:
            self._limit.check()
            union = tuple(sorted(chain(*parts)))
            if (not self._game.restricted or self._game.forms(union)) and self._gains(parts, union):
                self._replace("merge", parts, [union])
                return True
        return False

    def _gains(self, parts: list[Members], union: Members) -> bool:
        if not self.pareto:
            return self._worth(union) > total(map(self._worth, parts))
        after = dict(zip(union, self._utilities(union), strict=True))
        before = (pair for part in parts for pair in zip(part, self._utilities(part), strict=True))
        gained = False
        for at, utility in before:
            if (change := sign(after[at] - utility)) < 0:
                return False
            gained |= change > 0
        return gained

    def _split_all(self) -> bool:
        steps = len(self.trace)
        for home in self._rng.permutation(list(self.coalitions)).tolist():
            members = self.coalitions[home]
            if len(members) > 1 and members not in self._unsplit and (parts := self._split(members)):
                self._replace("split", [members], parts)
        return len(self.trace) > steps

    def _split(self, members: Members) -> list[Members] | None:
        self._limit.check()
        try:
            hopeful = self._screen is None or self._screen.may_split(members)
            if hopeful and (parts := gaining_split(self._game, members, self.pareto, self._limit)):
                return parts
            self._unsplit[members] = None
        except Stopped as cause:
            self._limit.check()
            self._unsplit[members] = cause
        return None

    def _replace(self, step: str, old: list[Members], new: list[Members]) -> None:
        for members in old:
            del self.coalitions[members[0]]
            self._refused_at.pop(members, None)
        for members in new:
            self.coalitions[members[0]] = members
            if self._screen is not None:
                self._screen.form(members)
        before, after = ([self._game.names.of(members) for members in sorted(side)] for side in (old, new))
        self.trace.append({"step": step, "before": before, "after": after})
        self._unpaired += [(len(self.trace), members) for members in new]
        self._limit.report(f"{len(self.trace):,} steps, {len(self.coalitions):,} coalitions")
