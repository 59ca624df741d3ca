"""Turning concepts into the kernel's rules: which options survive, what they demand, and what threatens."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from cpfl_opt.games.growth import batches
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Ints
from cpfl_opt.stability.search.kernel import Lists, Rules
from cpfl_opt.stability.search.pool import Screen, as_rows, members_in
from cpfl_opt.stability.search.ranks import orbits, rank_members, row_keys
from cpfl_opt.stability.search.subsets import blocked_from_within

NATIVE = frozenset({"rational", "nash", "individual", "in-coalition-core", "core", "strict-core"})
"""The concepts that the kernel decides by itself, given the whole pool."""
IMPLY_RATIONAL = NATIVE | {"perfect"}


class Arena:
    """Known coalitions, of which the first are options. Any that can form is a valid threat."""

    def __init__(
        self,
        screen: Screen,
        options: Bools,
        concepts: Sequence[str],
        coalitions: int | None,
        limit: Limit,
        deviations: Sequence[Members] | None = None,
    ) -> None:
        """Without `deviations`, the options are the whole pool. With them, they are some of it."""
        self.game, self._limit = screen.game, limit
        wanted, classes = set(concepts), self.game.twins()
        extra = [as_rows(deviations or [], self.game.size)]
        if "nash" in wanted or (deviations is not None and wanted & {"individual", "core", "strict-core"}):
            extra += _joins(screen, options, "nash" in wanted, limit)
        self.rows, places = _distinct(np.concatenate([options, *extra]))
        orbit = orbits(self.rows, classes)
        members = rank_members(self.game, self.rows, orbit, classes, limit)

        unblocked = self._unblocked(
            members, orbit, wanted, len(self.rows) if wanted & {"core", "strict-core"} else len(options)
        )
        self.options = np.flatnonzero(unblocked[: len(options)])
        self.threats = np.flatnonzero(unblocked & bool(wanted & {"core", "strict-core"}))
        demands = _demands(members, places, self.options, wanted, limit)
        has_twin = np.zeros(self.game.size, dtype=np.bool_)
        has_twin[[at for twins in classes if len(twins) > 1 for at in twins]] = True
        self.rules = Rules(
            members.unsigned(), demands.unsigned(), orbit, has_twin, "strict-core" in wanted, coalitions or 0
        )
        self.may_complete: Callable[[list[int]], bool] | None = None
        """If set, says of some masks whether a stable partition may have them all."""
        self.masks = list(places)
        self.worth = cache(lambda row: self.game.worth(members_in(self.rows[row])))

    def partition(self, cover: Ints) -> Partition:
        return Partition(self.game.names, self.rows[cover].argmax(axis=0))

    def _unblocked(self, members: Lists, orbit: Ints, wanted: set[str], count: int) -> Bools:
        """A coalition that a subset blocks is no option and, as that subset is one too, no needed threat."""
        unblocked = np.ones(count, dtype=np.bool_)
        if "perfect" in wanted:
            tops = np.zeros(self.game.size, dtype=np.int32)
            np.maximum.at(tops, members.agents, members.ranks)
            unblocked = np.logical_and.reduceat(members.ranks == tops[members.agents], members.starts[:-1])[
                :count
            ]
        elif wanted & {"core", "strict-core", "in-coalition-core"}:
            asked, which = np.unique(orbit[:count], return_inverse=True)
            all_gain = not wanted & {"strict-core", "in-coalition-core"}
            unblocked = ~blocked_from_within(members, self.rows, asked, all_gain, self._limit)[which]
        return unblocked


def _distinct(rows: Bools) -> tuple[Bools, dict[int, int]]:
    """The first of each, and by mask where it now stands."""
    first: dict[int, int] = {}
    for at, key in enumerate(row_keys(rows)):
        first.setdefault(key, at)
    return rows[list(first.values())], {key: at for at, key in enumerate(first)}


def _joins(screen: Screen, options: Bools, unasked: bool, limit: Limit) -> Iterator[Bools]:
    """Options with one more agent, who may do better than alone. Unless `unasked`, the others may agree."""
    for batch in batches(options, limit):
        before = screen.game.utility_bounds(options[batch])[0]
        for agent in range(screen.game.size):
            limit.check()
            hosts = np.flatnonzero(~options[batch, agent])
            joined = options[batch][hosts]
            joined[:, agent] = True
            hosts, joined = hosts[(forms := screen.forms(joined))], joined[forms]
            after = screen.game.utility_bounds(joined)[1]
            agreed = unasked or ~(options[batch][hosts] & (after < before[hosts])).any(axis=1)
            yield joined[agreed & (after[:, agent] >= screen.alone_low[agent])]


def _demands(members: Lists, places: dict[int, int], options: Ints, wanted: set[str], limit: Limit) -> Lists:
    """If an option is used, whoever may join it must do at least as well as by joining."""
    entries = hosts = np.zeros(0, dtype=np.int64)
    if wanted & {"nash", "individual"}:
        hosts = _without_each_member(members, places, limit)
        is_option = np.zeros(len(places) + 1, dtype=np.bool_)
        is_option[options] = True
        entries = np.flatnonzero(is_option[hosts])
        if "nash" not in wanted:
            entries = entries[_receivers_agree(members, entries, members.owners[entries], hosts[entries])]
    return Lists.of(len(places), hosts[entries], members.agents[entries], members.ranks[entries])


def _without_each_member(members: Lists, places: dict[int, int], limit: Limit) -> Ints:
    """For each entry, the row of its coalition less its agent, or -1."""
    starts, agents = members.starts.tolist(), members.agents
    hosts: list[int] = []
    for at, key in enumerate(places):
        if at % 4096 == 0:
            limit.check()
        hosts += [places.get(key ^ 1 << agent, -1) for agent in agents[starts[at] : starts[at + 1]].tolist()]
    return np.array(hosts, dtype=np.int64)


def _receivers_agree(members: Lists, movers: Ints, joined: Ints, hosts: Ints) -> Bools:
    starts, _, ranks = members
    sizes = starts[hosts + 1] - starts[hosts]
    asking = np.arange(len(movers))
    agree = np.ones(len(movers), dtype=np.bool_)
    for place in range(int(sizes.max(initial=0))):
        asking = asking[agree[asking] & (sizes[asking] > place)]
        after = starts[joined[asking]] + place
        agree[asking] = ranks[after + (after >= movers[asking])] >= ranks[starts[hosts[asking]] + place]
    return agree
