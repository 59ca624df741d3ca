"""The exact optimum of a game whose coalitions can all be scanned.

An LP gives prices, and an exact cover closes the gap that they leave. Where rounding hides that gap, the
coalitions within it are priced again on their exact residuals, which gains about ten digits each time.
"""

from contextlib import suppress
from itertools import chain

import numpy as np

from cpfl_opt.games.grid import mask_of
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.numerics.highs import SolverFailed
from cpfl_opt.optimum.closing import Closing
from cpfl_opt.optimum.columns import Listing, Prices
from cpfl_opt.optimum.level import Level
from cpfl_opt.optimum.master import Master, feasible
from cpfl_opt.optimum.problem import Finding, Problem

MOST_AGENTS = 28

_FEW_AGENTS = 8
"""Up to here, searching all coalitions takes less time than a linear program."""


def obstacle(problem: Problem) -> str | None:
    return f"it takes up to {MOST_AGENTS} agents" if problem.game.size > MOST_AGENTS else None


def optimise(finding: Finding, limit: Limit) -> None:
    finding.offer_plain_starts()
    level: Level | None = Level.of(finding.problem.game, finding.problem.coalitions, limit)
    while level is not None:
        prices = best_prices(finding, level, limit)
        level = None if finding.finished else Closing(finding, level, prices, limit).run()


def best_prices(finding: Finding, level: Level, limit: Limit) -> Prices:
    """The best feasible prices that the LP finds. Bounds and partitions met on the way go to the finding."""
    best = Prices(np.zeros(level.agents))
    few = level.agents <= _FEW_AGENTS and not level.earlier
    if few:
        seeds = level.columns.cheapest(best, 1 << _FEW_AGENTS, np.inf, limit)
        best = _equal_shares(seeds, level.classes, level.agents)
        found = level.columns.promising(best, 1, limit)
    else:
        found = level.columns.promising(best, 8 * level.agents, limit)
    if len(found.masks) == 0:
        return best
    best = feasible(best, found.costs[0], bool(level.coalitions))
    _record(finding, level, best)
    if few:
        return best
    may_be_infeasible = finding.worth is None
    with suppress(SolverFailed):  # any feasible prices will do, if more slowly
        for latest in Master(level.classes, level.coalitions).rounds(level.columns, found, limit):
            if latest.prices.total(level.coalitions) < best.total(level.coalitions):
                best = latest.prices
                _record(finding, level, best)
            finding.offer_if_admissible(_rounded(finding, level.classes, latest.used))
            limit.report(finding.describe("pricing"))
            if latest.leaves_agents_out and may_be_infeasible:
                _seek_infeasibility(finding, level, limit)
                may_be_infeasible = False
            if finding.finished:
                break
    return best


def _record(finding: Finding, level: Level, prices: Prices) -> None:
    bound = level.bound(prices)
    if finding.worth is not None and bound < finding.worth + level.step:
        finding.close(level.proof("bound", prices))
    else:
        finding.tighten(bound, level.proof("bound", prices))


def _equal_shares(everything: Listing, classes: list[Members], agents: int) -> Prices:
    """Each agent's best equal share of any coalition, which is feasible but for rounding."""
    shares = everything.worths / np.bitwise_count(everything.masks)
    prices = np.zeros(agents)
    for members in classes:
        own = shares[everything.masks >> members[0] & 1 == 1]
        prices[list(members)] = own.max() if len(own) else 0
    return Prices(prices)


def _rounded(finding: Finding, classes: list[Members], used: Ints) -> Partition:
    """Take the LP's coalitions greedily, and leave the other agents alone."""
    free, coalitions = [list(members) for members in classes], []
    for counts in np.bitwise_count(used[:, None] & [mask_of(members) for members in classes]).tolist():
        wanted = [(agents, count) for agents, count in zip(free, counts, strict=True) if count]
        while all(count <= len(agents) for agents, count in wanted):
            coalitions.append([agents.pop() for agents, count in wanted for _ in range(count)])
    coalitions += [[at] for at in chain(*free)]
    return Partition.from_members(finding.problem.game.names, coalitions)


def _seek_infeasibility(finding: Finding, level: Level, limit: Limit) -> None:
    """With every worth 0, feasible prices of a negative sum show that the LP has no solution."""
    level = level.worthless()
    seeds = level.columns.promising(Prices(np.zeros(level.agents)), level.agents, limit)
    for latest in Master(level.classes, level.coalitions).rounds(level.columns, seeds, limit):
        if level.bound(latest.prices) < 0:
            finding.close(level.proof("empty", latest.prices))
        if finding.infeasible or latest.leaves_agents_out:
            return
