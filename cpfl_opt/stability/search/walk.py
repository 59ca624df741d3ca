"""Running the kernel over some of an arena's options, in short calls and on all cores."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import call

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Ints
from cpfl_opt.numerics.threads import core_count, on_all_cores
from cpfl_opt.stability.search import kernel
from cpfl_opt.stability.search.arena import Arena
from cpfl_opt.stability.search.kernel import Lists, Rules, Stack

_WORK_PER_CALL = 1 << 21
_CACHE_LINE = 16
"""Counters this far apart let threads write without contending."""


class Walk:
    def __init__(self, arena: Arena, options: Ints, limit: Limit, cliques: Sequence[Bools] = ()) -> None:
        """`options` are rows of the arena. A clique marks some of them, of which a cover has at most one."""
        self.arena, self.options, self._limit = arena, options, limit
        self.rows = arena.rows[options]
        self._rules = _with_cliques(arena.rules, [options[c] for c in cliques]) if cliques else arena.rules
        self._usable = np.concatenate([options, len(arena.rows) + np.arange(len(cliques))])
        self.width = arena.game.size + len(cliques)
        # Six splits at least halve an agent's options, and each level removes one or decides a clique.
        halvings = np.log2(self.rows.sum(axis=0) + 1).sum()
        self._depth = min(len(options), int(6 * halvings) + 8 * arena.game.size) + len(cliques) + 2
        self.work_done = 0
        self.counted: int | None = None
        """Once this is set, covers add to it instead of being given."""

    def covers(
        self,
        costs: Ints,
        budget: Callable[[], int],
        high_first: bool,
        every: bool = False,
        among: Bools | None = None,
    ) -> Iterator[Ints | None]:
        """The rows of each cover within the budget, which may shrink meanwhile, and None now and then.

        `costs` has one entry an option, then one for leaving each clique idle, from 0 to 2^61 / `width`.
        Unless `every`, covers that differ only by swapping twins may come once. `among` narrows the options
        for a short search.
        """
        rules, arena = self._rules, self.arena
        all_costs = np.zeros(len(rules.orbits), dtype=np.int64)
        all_costs[self._usable] = costs
        if every:
            rules = rules._replace(orbits=np.arange(len(all_costs)), has_twin=np.zeros_like(rules.has_twin))
        # Searches that return to Python at every few nodes gain nothing from threads.
        cores = 1 if every or arena.may_complete or among is not None else core_count()
        longest = _WORK_PER_CALL if among is None else 1 + _WORK_PER_CALL // 16
        stacks, steps = [self._root(among)], 0
        while stacks:
            self._limit.check()
            # Short calls at first, so that a long search is compiled soon.
            allowed = min(longest, 2000 + self.work_done)
            works = np.full((len(stacks), _CACHE_LINE), allowed)
            works[:, kernel.COUNTED] = -(self.counted is None)
            search = kernel.next_leaf.sized(8 * max(steps, len(self.options)), self._limit)
            calls = [
                partial(search, rules, all_costs, stack, budget(), high_first, work)
                for stack, work in zip(stacks, works, strict=True)
            ]
            statuses = on_all_cores(call, calls)
            steps = int((allowed - works[:, kernel.LEFT]).sum())
            self.work_done += steps
            if self.counted is not None:
                self.counted += int(works[:, kernel.COUNTED].sum())
            for stack, status in zip(stacks, statuses, strict=True):
                if status == kernel.LEAF:
                    cover = stack.options[: stack.marks[stack.depth[0] + 1, kernel.OPTIONS]].astype(np.int64)
                    yield cover if self.width == arena.game.size else cover[cover < len(arena.rows)]
                elif status == kernel.PAUSED:
                    yield None
                elif status == kernel.PARTIAL and arena.may_complete is not None:
                    placed = set(stack.nodes[stack.depth[0], : arena.game.size, kernel.OWNER].tolist()) - {-1}
                    stack.depth[0] -= not arena.may_complete([arena.masks[row] for row in placed])
            stacks = [stack for stack in stacks if stack.depth[0] >= 0]
            if steps >= _WORK_PER_CALL:
                stacks += islice(filter(None, map(_split_off, stacks.copy())), cores - len(stacks))

    def _root(self, among: Bools | None) -> Stack:
        arena = self.arena
        options = self._usable if among is None else np.delete(self._usable, np.flatnonzero(~among))
        nodes = np.empty((self._depth, self.width, 4), dtype=np.int64)
        marks = np.empty((self._depth, 4), dtype=np.int64)
        reported = arena.game.size if arena.may_complete is None else 0
        nodes[0], marks[0] = (0, kernel.HIGHEST, -1, 0), (len(options), len(arena.threats), -1, reported)
        threats = arena.threats.astype(np.int32)
        return Stack(options.astype(np.int32), threats, nodes, marks, np.zeros(1, dtype=np.int64))


def _with_cliques(rules: Rules, cliques: list[Ints]) -> Rules:
    """Each clique becomes an agent, whose idle option follows the arena's rows."""
    rows, members, demands = len(rules.orbits), rules.members, rules.demands
    places, count = np.arange(len(cliques)), rows + len(cliques)
    joined = np.repeat(places, [len(clique) for clique in cliques])
    members = Lists.of(
        count,
        np.concatenate([members.owners, *cliques, rows + places]),
        np.concatenate([members.agents, len(rules.has_twin) + np.append(joined, places)]),
        np.concatenate([members.ranks, np.ones_like(joined), np.zeros_like(places)], dtype=np.int32),
    )
    demands = demands._replace(starts=np.pad(demands.starts, (0, len(cliques)), mode="edge"))
    return rules._replace(
        members=members.unsigned(), demands=demands, orbits=np.append(rules.orbits, rows + places)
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
