"""Exact cover under stability, by narrowing the range of each agent's rank.

Options are the coalitions that a partition may use. An option *demands* a least rank of each outsider who
could join it. A *threat* is a coalition that must not block: some member needs at least its rank there.
Prices rise as options die, and their sum bounds the cost of every cover below a node.

A *clique* of options, of which a cover has at most one, takes part as one more agent. It has rank 1 in those
options, and rank 0 in an option of its own that leaves it idle.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cpfl_opt.numerics.arrays import Bools, Ints
from cpfl_opt.numerics.kernels import Kernel, inner

Small = NDArray[np.int32]

LEAF, PARTIAL, PAUSED, DONE = 0, 1, 2, 3
HIGHEST = (1 << 31) - 1
UNBOUNDED = 1 << 61
_CLIQUE_WEIGHT = 6
OPTIONS, THREATS, BANNED, REPORTED = 0, 1, 2, 3
"""What `Stack.marks` holds for a node: how many options and threats are alive, an orbit to remove, and how
many agents were placed at the last PARTIAL."""
LOW, HIGH, OWNER, PRICE = 0, 1, 2, 3
"""What `Stack.nodes` holds for each agent: its range of ranks, its option once that is known, its price."""
LEFT, COUNTED = 0, 1
"""What `work` holds: the steps that remain, and the covers passed over, or -1 to stop at each."""
_COUNT, _LEAST, _MOST, _RISE, _LAST = 0, 1, 2, 3, 4


class Lists(NamedTuple):
    """For each coalition, some agents with a rank each."""

    starts: NDArray[np.integer]
    agents: NDArray[np.integer]
    ranks: Small

    @property
    def owners(self) -> Ints:
        """The coalition of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @classmethod
    def of(cls, count: int, owners: Ints, agents: NDArray[np.integer], ranks: Small) -> "Lists":
        """From entries in any order."""
        order = np.argsort(owners, kind="stable")
        return cls(np.searchsorted(owners[order], np.arange(count + 1)), agents[order], ranks[order])

    def unsigned(self) -> "Lists":
        """Compiled code checks every signed index for counting from the end."""
        return Lists(self.starts.astype(np.uint32), self.agents.astype(np.uint32), self.ranks)


class Rules(NamedTuple):
    members: Lists
    demands: Lists
    orbits: Ints
    has_twin: Bools
    """For each agent that is no clique."""
    strict: bool
    """Whether a threat blocks even where some of its members merely agree."""
    coalitions: int
    """How many a cover has, or 0 for any number."""


class Stack(NamedTuple):
    """Alive options and threats stand first in their arrays, so a count restores them."""

    options: Small
    threats: Small
    nodes: Ints
    marks: Ints
    depth: Ints


@inner
def _sift_options(
    rules: Rules, costs: Ints, options: Small, marks: Ints, node: Ints, room: int, tally: Ints
) -> None:
    """Drop the options that the node rules out, and tally the others for each agent."""
    starts, agents, ranks = rules.members
    demand_starts, demand_agents, demand_ranks = rules.demands
    for agent in range(len(tally)):
        tally[agent, _COUNT], tally[agent, _LEAST], tally[agent, _MOST], tally[agent, _RISE] = (
            0,
            HIGHEST,
            -1,
            UNBOUNDED,
        )
    at, alive, banned = 0, marks[OPTIONS], marks[BANNED]
    while at < alive:
        option = options[at]
        first, end, spare = starts[option], starts[option + 1], costs[option]
        fits = banned < 0 or rules.orbits[option] != banned or node[agents[first], OWNER] == option
        for entry in range(first, end):
            agent = agents[entry]
            owner = node[agent, OWNER]
            if (
                ranks[entry] < node[agent, LOW]
                or ranks[entry] > node[agent, HIGH]
                or (owner >= 0 and owner != option)
            ):
                fits = False
                break
            spare -= node[agent, PRICE]
        if fits and spare <= room:
            for entry in range(demand_starts[option], demand_starts[option + 1]):
                if demand_ranks[entry] > node[demand_agents[entry], HIGH]:
                    fits = False
                    break
            if fits:
                share = spare // np.int64(end - first)
                for entry in range(first, end):
                    agent = agents[entry]
                    tally[agent, _COUNT] += 1
                    tally[agent, _LEAST] = min(tally[agent, _LEAST], ranks[entry])
                    tally[agent, _MOST] = max(tally[agent, _MOST], ranks[entry])
                    tally[agent, _RISE] = min(tally[agent, _RISE], share)
                    tally[agent, _LAST] = option
                at += 1
                continue
        alive -= 1
        options[at], options[alive] = options[alive], option
    marks[OPTIONS], marks[BANNED] = alive, -1


@inner
def _place(rules: Rules, option: int, node: Ints) -> None:
    for entry in range(rules.members.starts[option], rules.members.starts[option + 1]):
        agent, rank = rules.members.agents[entry], rules.members.ranks[entry]
        node[agent, LOW], node[agent, HIGH] = max(node[agent, LOW], rank), min(node[agent, HIGH], rank)
        node[agent, OWNER] = option
    for entry in range(rules.demands.starts[option], rules.demands.starts[option + 1]):
        agent = rules.demands.agents[entry]
        node[agent, LOW] = max(node[agent, LOW], rules.demands.ranks[entry])


@inner
def _sift_threats(rules: Rules, threats: Small, marks: Ints, node: Ints) -> int:
    """Raise the ranks that threats force. Returns how many rose, or -1 if a threat is sure to block."""
    starts, agents, ranks = rules.members
    at, alive, raised, margin = 0, marks[THREATS], 0, int(rules.strict)
    while at < alive:
        threat = threats[at]
        savers, saver, harmless, may_tie = 0, starts[threat], False, rules.strict
        for entry in range(starts[threat], starts[threat + 1]):
            agent = agents[entry]
            if node[agent, LOW] >= ranks[entry] + margin:
                harmless = True
                break
            if node[agent, HIGH] >= ranks[entry] + margin:
                savers, saver = savers + 1, entry
            elif node[agent, HIGH] < ranks[entry]:
                may_tie = False
        if not harmless and savers == 0:
            if not may_tie:
                return -1
            for entry in range(starts[threat], starts[threat + 1]):  # nobody may gain, so all must tie
                raised += node[agents[entry], LOW] < ranks[entry]
                node[agents[entry], LOW] = ranks[entry]
            harmless = True
        elif not harmless and savers == 1:
            needed = ranks[saver] + (0 if may_tie else margin)
            raised += node[agents[saver], LOW] < needed
            node[agents[saver], LOW] = needed
            harmless = not may_tie
        if harmless:
            alive -= 1
            threats[at], threats[alive] = threats[alive], threat
        else:
            at += 1
    marks[THREATS] = alive
    return raised


@inner
def _count_is_possible(rules: Rules, node: Ints) -> bool:
    placed, free = 0, 0
    for agent in range(len(rules.has_twin)):
        owner = node[agent, OWNER]
        free += owner < 0
        placed += owner >= 0 and rules.members.agents[rules.members.starts[owner]] == agent
    return placed + min(free, 1) <= rules.coalitions <= placed + free


@inner
def _propagate(rules: Rules, costs: Ints, stack: Stack, budget: int, tally: Ints, work: Ints) -> bool:
    """Narrow the top node until little changes. False if it holds no cover."""
    node, marks = stack.nodes[stack.depth[0]], stack.marks[stack.depth[0]]
    room = budget
    for agent in range(len(node)):
        room -= node[agent, PRICE]
    changes = 1
    while changes:
        work[LEFT] -= marks[OPTIONS] + marks[THREATS] + len(node)
        _sift_options(rules, costs, stack.options, marks, node, room, tally)
        changes, rise = 0, 0
        for agent in range(len(node)):
            if tally[agent, _COUNT] == 0:
                return False
            changes += tally[agent, _MOST] < node[agent, HIGH] and len(rules.demands.agents) > 0
            node[agent, LOW], node[agent, HIGH] = tally[agent, _LEAST], tally[agent, _MOST]
            node[agent, PRICE] += tally[agent, _RISE]
            rise += tally[agent, _RISE]
        if rise > room:
            return False
        changes += rise > room // 10
        room -= rise
        for agent in range(len(node)):
            if tally[agent, _COUNT] == 1 and node[agent, OWNER] != tally[agent, _LAST]:
                _place(rules, tally[agent, _LAST], node)
                changes += 1
        raised = _sift_threats(rules, stack.threats, marks, node)
        if raised < 0:
            return False
        changes += raised
    return rules.coalitions == 0 or _count_is_possible(rules, node)


@inner
def _branch(rules: Rules, costs: Ints, stack: Stack, pivot: int, count: int, high_first: bool) -> None:
    """Push a child, and leave the rest of the node in its place."""
    starts, agents, ranks = rules.members
    depth = stack.depth[0]
    node, child = stack.nodes[depth], stack.nodes[depth + 1]
    for agent in range(len(node)):
        for field in range(4):
            child[agent, field] = node[agent, field]
    for field in range(4):
        stack.marks[depth + 1, field] = stack.marks[depth, field]
    stack.depth[0] += 1
    own, found, cheapest, least = np.empty(count, dtype=np.int32), 0, 0, UNBOUNDED
    for at in range(stack.marks[depth, OPTIONS]):
        option = stack.options[at]
        spare, holds = costs[option], False
        for entry in range(starts[option], starts[option + 1]):
            spare -= node[agents[entry], PRICE]
            if agents[entry] == pivot:
                own[found], holds = ranks[entry], True
        found += holds
        if holds and spare < least:
            cheapest, least = option, spare
    is_clique = pivot >= len(rules.has_twin)
    if not is_clique and (rules.has_twin[pivot] or node[pivot, LOW] == node[pivot, HIGH]):
        # Either this option is used or, up to swapping twins, none like it is.
        _place(rules, cheapest, child)
        stack.marks[depth, BANNED] = rules.orbits[cheapest]
        return
    cut = _cut(own, node[pivot, LOW], node[pivot, HIGH])
    upper, lower = (child, node) if high_first else (node, child)
    upper[pivot, LOW], lower[pivot, HIGH] = cut, cut - 1


@inner
def _cut(ranks: Small, low: int, high: int) -> int:
    """The median, or low + 1 if that is more. Bisection compiles far sooner than a sort."""
    low += 1
    while low < high:
        middle, below = (low + high) // 2, 0
        for rank in ranks:
            below += rank <= middle
        if below > len(ranks) // 2:
            high = middle
        else:
            low = middle + 1
    return low


@inner
def _pivot(rules: Rules, costs: Ints, node: Ints, budget: int, tally: Ints) -> int:
    """The agent with the fewest options, or a clique with few for what it costs to leave it idle."""
    pivot, fewest, room = -1, np.inf, float(budget)
    for agent in range(len(node)):
        room -= node[agent, PRICE]
    # Swapping twins does not keep a clique, so a branch on one would spoil their symmetry.
    for agent in range(len(rules.has_twin) if rules.has_twin.any() else len(node)):
        count = float(tally[agent, _COUNT])
        if count > 1 and agent >= len(rules.has_twin):
            idle = costs[len(costs) - len(node) + agent] - node[agent, PRICE]
            undecided = node[agent, LOW] < node[agent, HIGH] and idle > 0
            count = count * room / (_CLIQUE_WEIGHT * float(idle)) if undecided else np.inf
        elif count == 1:
            continue
        if count < fewest:
            pivot, fewest = agent, count
    return pivot


@Kernel
def next_leaf(rules: Rules, costs: Ints, stack: Stack, budget: int, high_first: bool, work: Ints) -> int:
    """Search on, to the next cover whose costs are within the budget, or until `work[LEFT]` is spent.

    After a LEAF, its options are the first `stack.marks[stack.depth[0] + 1, OPTIONS]`. PARTIAL says that
    the top node has placed more agents, so that the caller may drop it.
    """
    tally = np.empty((stack.nodes.shape[1], 5), dtype=np.int64)
    while stack.depth[0] >= 0:
        if work[LEFT] <= 0:
            return PAUSED
        if not _propagate(rules, costs, stack, budget, tally, work):
            stack.depth[0] -= 1
            continue
        pivot, placed = _pivot(rules, costs, stack.nodes[stack.depth[0]], budget, tally), 0
        for agent in range(len(rules.has_twin)):
            placed += tally[agent, _COUNT] == 1
        if pivot < 0:
            stack.depth[0] -= 1
            if work[COUNTED] < 0:
                return LEAF
            work[COUNTED] += 1
            continue
        if placed > stack.marks[stack.depth[0], REPORTED]:
            stack.marks[stack.depth[0], REPORTED] = placed
            return PARTIAL
        _branch(rules, costs, stack, pivot, tally[pivot, _COUNT], high_first)
    return DONE
