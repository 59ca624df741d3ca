"""Sets of options of which a stable partition has at most one, found where an LP takes more.

Two options *clash* if they overlap, or if one demands more of an agent than the other gives it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints
from cpfl_opt.stability.search.arena import Arena
from cpfl_opt.stability.search.kernel import Lists
from cpfl_opt.stability.search.pool import members_in

_VIOLATED = 1.03
_CACHED_CELLS = 1 << 26
_MORE_SEEDS = 3


@dataclass(frozen=True)
class Clique:
    """Seeds that clash pairwise, and all options of the anchor that clash with each seed."""

    seeds: list[Members]
    anchor: int
    options: Bools


class Clashes:
    def __init__(self, arena: Arena, options: Ints, limit: Limit) -> None:
        """Options are known by their places in `options`."""
        self._rules, self._options, self._limit = arena.rules, options, limit
        self._rows = arena.rows[options]
        self._givers = self._by_agent(arena.rules.members)
        self._demanders = self._by_agent(arena.rules.demands)
        self._of = lru_cache(_CACHED_CELLS // (len(options) + 1))(self._clashing)

    def violated(self, used: Ints, levels: Floats, costs: Floats) -> Iterator[Clique]:
        """Cliques whose levels add up to more than 1, the fullest first. They extend to cheap options."""
        graph = np.array([self._of(option)[used] for option in used.tolist()])
        # From every option at once, take the fullest that clashes with all so far and leaves most open.
        taken, open_, weights = np.eye(len(used), dtype=np.bool_), graph.copy(), graph * levels[:, None]
        while len(growing := np.flatnonzero(open_.any(axis=1))):
            self._limit.check()
            best = np.where(open_[growing], 2 * levels + open_[growing] @ weights, -1).argmax(axis=1)
            taken[growing, best] = True
            open_[growing] &= graph[best]
        taken = np.unique(taken[taken @ levels > _VIOLATED], axis=0)
        appeal = np.exp(-costs / (np.quantile(costs, min(1, 5 * len(used) / len(costs))) or 1))
        for seeds in taken[np.argsort(-(taken @ levels), kind="stable")]:
            yield self._extended(used[seeds].tolist(), appeal)

    def _extended(self, seeds: list[int], appeal: Floats) -> Clique:
        common = np.flatnonzero(np.logical_and.reduce([self._of(seed) for seed in seeds]))
        for _ in range(_MORE_SEEDS):
            if len(common) and self._rows[best := int(common[appeal[common].argmax()])].sum() <= 2:
                seeds.append(best)
                common = common[self._of(best)[common]]
        anchor = int((appeal[common] @ self._rows[common]).argmax())
        options = np.zeros(len(self._rows), dtype=np.bool_)
        options[seeds] = options[common[self._rows[common, anchor]]] = True
        return Clique([members_in(self._rows[seed]) for seed in seeds], anchor, options)

    def _clashing(self, option: int) -> Bools:
        self._limit.check()
        clashing = np.zeros(len(self._rows), dtype=np.bool_)
        for agent, rank in _entries(self._rules.members, self._options[option]):
            demanders, demands = self._demanders[agent]
            clashing[self._givers[agent][0]] = clashing[demanders[demands > rank]] = True
        for agent, demand in _entries(self._rules.demands, self._options[option]):
            givers, ranks = self._givers[agent]
            clashing[givers[ranks < demand]] = True
        clashing[option] = False
        return clashing

    def _by_agent(self, lists: Lists) -> list[tuple[Ints, Ints]]:
        """For each agent, the options that name it, and its ranks in them."""
        places = np.full(len(lists.starts), -1)
        places[self._options] = np.arange(len(self._options))
        owners = places[lists.owners]
        kept = owners >= 0
        starts, owners, ranks = Lists.of(
            self._rows.shape[1], lists.agents[kept].astype(np.int64), owners[kept], lists.ranks[kept]
        )
        return list(zip(np.split(owners, starts[1:-1]), np.split(ranks, starts[1:-1]), strict=True))


def _entries(lists: Lists, row: int) -> Iterator[tuple[int, int]]:
    own = slice(lists.starts[row], lists.starts[row + 1])
    return zip(lists.agents[own].tolist(), lists.ranks[own].tolist(), strict=True)
