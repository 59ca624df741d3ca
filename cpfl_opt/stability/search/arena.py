"""Turning concepts into the kernel's rules: which options survive, what they demand, and what threatens."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from operator import call

import numpy as np

from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Ints
from cpfl_opt.numerics.threads import core_count, on_all_cores
from cpfl_opt.stability.search import kernel
from cpfl_opt.stability.search.kernel import Lists, Rules, Stack
from cpfl_opt.stability.search.pool import Screen, as_rows, batches, members_in
from cpfl_opt.stability.search.ranks import orbits, rank_members, row_keys
from cpfl_opt.stability.search.subsets import blocked_from_within

NATIVE = frozenset({"rational", "nash", "individual", "in-coalition-core", "core", "strict-core"})
"""The concepts that the kernel decides by itself, given the whole pool."""
IMPLY_RATIONAL = NATIVE | {"perfect"}

_WORK_PER_CALL = 1 << 21
_CACHE_LINE = 16
"""Counters this far apart let threads write without contending."""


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
        self._threats = np.flatnonzero(unblocked) if wanted & {"core", "strict-core"} else np.zeros(0)
        demands = _demands(members, places, self.options, wanted, limit)
        has_twin = np.zeros(self.game.size, dtype=np.bool_)
        has_twin[[at for twins in classes if len(twins) > 1 for at in twins]] = True
        self._rules = Rules(
            members.unsigned(), demands.unsigned(), orbit, has_twin, "strict-core" in wanted, coalitions or 0
        )
        self.may_complete: Callable[[list[int]], bool] | None = None
        """If set, says of some masks whether a stable partition may have them all."""
        self._masks = list(places)
        self.work_done = 0
        self.worth = cache(lambda row: self.game.worth(members_in(self.rows[row])))

    def covers(
        self, costs: Ints, budget: Callable[[], int], high_first: bool, every: bool
    ) -> Iterator[Ints | None]:
        """The rows of each cover within the budget, which may shrink meanwhile, and None now and then.

        `costs` has one entry an option, from 0 to 2^61 / K. Unless `every`, covers that differ only by
        swapping twins may come once.
        """
        rules, all_costs = self._rules, np.zeros(len(self.rows), dtype=np.int64)
        all_costs[self.options] = costs
        if every:
            rules = rules._replace(orbits=np.arange(len(self.rows)), has_twin=np.zeros_like(rules.has_twin))
        # Searches that return to Python at every few nodes gain nothing from threads.
        cores, stacks, steps = 1 if every or self.may_complete else core_count(), [self._root()], 0
        while stacks:
            self._limit.check()
            # Short calls at first, so that a long search is compiled soon.
            allowed = min(_WORK_PER_CALL, 2000 + self.work_done)
            works = np.full((len(stacks), _CACHE_LINE), allowed)
            search = kernel.next_leaf.sized(8 * max(steps, len(self.options)), self._limit)
            calls = [
                partial(search, rules, all_costs, stack, budget(), high_first, work)
                for stack, work in zip(stacks, works, strict=True)
            ]
            statuses = on_all_cores(call, calls)
            steps = int((allowed - works[:, 0]).sum())
            self.work_done += steps
            for stack, status in zip(stacks, statuses, strict=True):
                if status == kernel.LEAF:
                    yield stack.options[: stack.marks[stack.depth[0] + 1, kernel.OPTIONS]].astype(np.int64)
                elif status == kernel.PAUSED:
                    yield None
                elif status == kernel.PARTIAL and self.may_complete is not None:
                    placed = set(stack.nodes[stack.depth[0], :, kernel.OWNER].tolist()) - {-1}
                    stack.depth[0] -= not self.may_complete([self._masks[row] for row in placed])
            stacks = [stack for stack in stacks if stack.depth[0] >= 0]
            if steps >= _WORK_PER_CALL:
                stacks += islice(filter(None, map(_split_off, stacks.copy())), cores - len(stacks))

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

    def _root(self) -> Stack:
        # Six splits at least halve an agent's options, and each level removes one.
        halvings = np.log2(self.rows[self.options].sum(axis=0) + 1).sum()
        depth = min(len(self.options), int(6 * halvings) + 8 * self.game.size) + 2
        nodes, marks = (
            np.empty((depth, self.game.size, 4), dtype=np.int64),
            np.empty((depth, 4), dtype=np.int64),
        )
        reported = self.game.size if self.may_complete is None else 0
        nodes[0], marks[0] = (0, kernel.HIGHEST, -1, 0), (len(self.options), len(self._threats), -1, reported)
        return Stack(
            self.options.astype(np.int32),
            self._threats.astype(np.int32),
            nodes,
            marks,
            np.zeros(1, dtype=np.int64),
        )


def _split_off(stack: Stack) -> Stack | None:
    """Move the oldest waiting node, which has the most below it, to a stack of its own."""
    waiting = np.flatnonzero(stack.marks[: stack.depth[0], kernel.OPTIONS])
    if len(waiting) == 0:
        return None
    nodes, marks = np.empty_like(stack.nodes), np.empty_like(stack.marks)
    nodes[0], marks[0] = stack.nodes[waiting[0]], stack.marks[waiting[0]]
    stack.marks[waiting[0], kernel.OPTIONS] = 0
    return Stack(stack.options.copy(), stack.threats.copy(), nodes, marks, np.zeros_like(stack.depth))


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
    starts, agents, ranks = members
    entries = hosts = np.zeros(0, dtype=np.int64)
    if wanted & {"nash", "individual"}:
        owners = np.repeat(np.arange(len(places)), np.diff(starts))
        hosts = _without_each_member(members, places, limit)
        is_option = np.zeros(len(places) + 1, dtype=np.bool_)
        is_option[options] = True
        entries = np.flatnonzero(is_option[hosts])
        if "nash" not in wanted:
            entries = entries[_receivers_agree(members, entries, owners[entries], hosts[entries])]
        entries = entries[np.argsort(hosts[entries], kind="stable")]
    return Lists(np.searchsorted(hosts[entries], np.arange(len(places) + 1)), agents[entries], ranks[entries])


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
