"""The concepts in which one coalition breaks away, and the coalitions to which all members agree."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.grid import membership
from cpfl_opt.games.hedonic.blocking import Cloud
from cpfl_opt.games.names import Members
from cpfl_opt.games.silo import blocking as silo
from cpfl_opt.games.silo.moves import Payoffs
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.stability.moves import single_moves
from cpfl_opt.stability.standing import Standing
from cpfl_opt.stability.witness import Witness

MOST_SCANNED = 28
_SCAN_CELLS = 1 << 16
_FEWEST_TO_PROBE = 15


@dataclass(frozen=True)
class Demand:
    """What the members of a coalition must get, compared with now."""

    gainers: str
    """Who must gain: "all", "one" or "none". The others must agree."""
    only: int | None = None
    """If given, this agent is a member and nobody else has a say."""

    def objectors(self, standing: Standing, members: Members) -> list[int]:
        if self.only is not None:
            return [] if standing.gains(self.only, members) else [self.only]
        least = int(self.gainers == "all")
        return [at for at, change in zip(members, standing.changes(members), strict=True) if change < least]

    def met(self, standing: Standing, members: Members) -> bool:
        return not self.objectors(standing, members) and (
            self.gainers != "one" or 1 in standing.changes(members)
        )


def blocking_coalitions(standing: Standing, concept: str, limit: Limit) -> Iterator[Witness]:
    """Coalitions that break the concept: one if there is any, and all if the standing is thorough."""
    search, everyone = Search(standing, limit), tuple(range(standing.game.size))
    shortcuts = not (standing.small or standing.thorough)
    if shortcuts:
        easier = {"strict-core": "individual", "perfect": "nash"}.get(concept, "rational")
        for move in single_moves(standing, easier, limit):
            yield Witness(standing, concept, move.formed, move.agent if concept == "perfect" else None)
        if standing.alone_is_best:
            return
    if concept == "perfect":
        for agent in _first_of_each(standing.classes):
            for members in search.meeting(Demand("all", agent), everyone):
                yield Witness(standing, concept, (members,), agent)
        return
    pools = [everyone]
    if concept == "in-coalition-core":
        pools = [standing.coalitions[at] for at in _first_of_each(standing.kinds)]
    for pool in pools:
        if len(pool) > (2 if shortcuts else 1) or concept != "in-coalition-core":
            for members in search.meeting(Demand("all" if concept == "core" else "one"), pool):
                yield Witness(standing, concept, (members,))


def _first_of_each(classes: Ints) -> list[int]:
    return sorted(np.unique(classes, return_index=True)[1].tolist())


class Search:
    """Finds the coalitions that meet a demand, by the best method that the game allows."""

    def __init__(self, standing: Standing, limit: Limit) -> None:
        self._standing, self._game, self._limit = standing, standing.game, limit

    def meeting(self, demand: Demand, pool: Members, whole: Iterable[Members] = ()) -> Iterator[Members]:
        """Subsets of the pool that can form, meet the demand and cut no group of `whole`, each once.

        Where someone must gain, a large game may give just one of several that are alike.
        """
        together = [*self._game.together_groups, *(group for group in whole if len(group) > 1)]
        alike = demand.gainers != "none" and len(together) == len(self._game.together_groups)
        forced = frozenset(() if demand.only is None else [demand.only])
        pending, seen = [(forced, frozenset(pool) - forced)], set()
        while pending:
            forced, free = pending.pop()
            for members in self._candidates(demand, forced, free, alike):
                self._limit.check()
                if (ways := self._ways_to_mend(members, together)) and self._standing.screen is not None:
                    # The methods know nothing of groups, so start afresh on each side of the broken one.
                    pending += [
                        (forced | taken, free - taken - barred)
                        for taken, barred in ways
                        if taken <= forced | free and not barred & forced
                    ]
                    break
                if not ways and members not in seen:
                    seen.add(members)
                    if self._standing.forms(members) and demand.met(self._standing, members):
                        yield members

    def _ways_to_mend(self, members: Members, together: list[Members]) -> list[tuple[set[int], set[int]]]:
        """If the coalition breaks a group: agents to take and to bar, in two ways that leave no other."""
        inside = set(members)
        for group in self._game.apart_groups:
            for first, second in combinations(inside.intersection(group), 2):
                return [({first}, {second}), (set(), {first})]
        for group in together:
            if 0 < len(inside.intersection(group)) < len(group):
                return [(set(), set(group)), (set(group), set())]
        return []

    def _candidates(
        self, demand: Demand, forced: frozenset[int], free: frozenset[int], alike: bool
    ) -> Iterator[Members]:
        agents = np.array([*forced, *sorted(free)], dtype=np.int64)
        if not len(agents):
            return
        if self._listed is not None:
            firsts = [demand.only] if demand.only is not None else agents.tolist()
            options = (m for at in firsts for m in self._listed[at] if demand.only is not None or m[0] == at)
            yield from (members for members in options if all(at in free or at in forced for at in members))
            return
        floors = self._standing.floors(agents)
        if demand.only is not None:
            floors[agents != demand.only] = -np.inf
        if self._standing.screen is None:
            yield from self._scan(agents, len(forced), floors, demand)
        elif isinstance(self._game, Located):
            cloud = Cloud(self._game, agents, floors)
            if not forced and len(agents) >= _FEWEST_TO_PROBE:
                yield from cloud.likely(self._limit)
            yield from cloud.coalitions(
                len(forced), self._standing.classes[agents] if alike else agents, self._limit
            )
        else:
            yield from self._by_size(agents, len(forced), floors, demand)

    @cached_property
    def _listed(self) -> list[list[Members]] | None:
        """Each agent's coalitions, where the game lists them."""
        if (listed := self._game.listed()) is None:
            return None
        by_agent: list[list[Members]] = [[] for _ in range(self._game.size)]
        for members in listed:
            for at in members:
                by_agent[at].append(members)
        return by_agent

    @cached_property
    def _payoffs(self) -> Payoffs:
        assert isinstance(self._game, Pooled)
        return Payoffs(self._game)

    def _scan(self, agents: Ints, forced: int, floors: Floats, demand: Demand) -> Iterator[Members]:
        if (free := len(agents) - forced) > MOST_SCANNED:
            raise Stopped(f"this game's coalitions can be searched only among {MOST_SCANNED} agents")
        height = max(1, _SCAN_CELLS // self._game.size)
        for start in range(int(not forced), 1 << free, height):
            self._limit.check()
            masks = np.arange(start, min(start + height, 1 << free)) << forced | (1 << forced) - 1
            inside = np.zeros((len(masks), self._game.size), dtype=np.bool_)
            inside[:, agents] = membership(masks, len(agents))
            if self._game.restricted and not isinstance(self._game, Located | Pooled):
                inside = inside[[self._game.forms(tuple(np.flatnonzero(row).tolist())) for row in inside]]
            high, present = self._game.utility_bounds(inside)[1][:, agents], inside[:, agents]
            kept = ((high >= floors) | ~present).all(axis=1)
            yield from (tuple(np.flatnonzero(row).tolist()) for row in inside[kept])

    def _by_size(self, agents: Ints, forced: int, floors: Floats, demand: Demand) -> Iterator[Members]:
        standing, payoffs, limit = self._standing, self._payoffs, self._limit
        by_agent = np.zeros(self._game.size)
        by_agent[agents] = floors
        inside = agents[:forced]

        def objectors(gainer: int | None) -> silo.Objectors:
            return lambda members: (
                [gainer]
                if gainer is not None and not standing.gains(gainer, members)
                else demand.objectors(standing, members)
            )

        for size, free in silo.shortlists(payoffs, by_agent, agents[forced:], inside, limit):
            if demand.gainers != "one":
                yield from silo.coalitions(payoffs, by_agent, size, free, inside, objectors(None), limit)
                continue
            # Ties abound, so name the gainer: the search can then end as soon as it merely agrees.
            for gainer in [*inside.tolist(), *free[np.argsort(by_agent[free])].tolist()]:
                held, rest = np.union1d(inside, [gainer]), free[free != gainer]
                yield from silo.coalitions(payoffs, by_agent, size, rest, held, objectors(gainer), limit)
