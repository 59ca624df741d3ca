"""Ever longer lists of the coalitions that the optimum's prices make cheap."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from cpfl_opt.games.grid import membership
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools
from cpfl_opt.optimum import enumeration
from cpfl_opt.optimum.level import Level
from cpfl_opt.optimum.problem import Finding
from cpfl_opt.stability.search.pool import as_rows
from cpfl_opt.stability.search.tariff import Tariff

_FIRST_LISTED = 1 << 9
_MOST_LISTED = 1 << 19

Budget = Callable[[Fraction], float]
"""Given the prices' sum, the greatest reduced cost that can still matter."""


@dataclass(frozen=True)
class Rung:
    tariff: Tariff
    rows: Bools
    horizon: float
    """Every coalition whose reduced cost is at most this is among the rows."""
    evidence: dict[str, Any]


def rungs(optimum: Finding, budget: Budget, limit: Limit) -> Iterator[Rung]:
    """It ends where a list would be too long."""
    problem = replace(optimum.problem, start=optimum.partition, gap=Fraction(0), ties=True)
    finding = Finding(problem, optimum.partition, optimum.worth)
    return (_by_scans if enumeration.obstacle(problem) is None else _by_pricing)(finding, budget, limit)


def _by_scans(finding: Finding, budget: Budget, limit: Limit) -> Iterator[Rung]:
    level = Level.of(finding.problem.game, finding.problem.coalitions, limit, merge_twins=False)
    prices = enumeration.best_prices(finding, level, limit)
    *agents, each = level.exact(prices)
    tariff = Tariff(agents, {1: each} if each else {}, level.bound(prices))
    size = _FIRST_LISTED
    while size <= _MOST_LISTED:
        listing = level.columns.cheapest(prices, size, max(0.0, budget(tariff.ceiling)), limit)
        if listing.horizon >= 0:
            yield Rung(tariff, membership(listing.masks, level.agents), listing.horizon, {"method": "scan"})
        size *= 4


def _by_pricing(finding: Finding, budget: Budget, limit: Limit) -> Iterator[Rung]:
    from cpfl_opt.optimum.branch_and_price import method, relaxation

    if method.obstacle(replace(finding.problem, ties=False)) is not None or finding.worth is None:
        return
    root = relaxation.relax(finding, limit)
    tariff = Tariff(root.prices, root.count_prices, root.bound)
    horizon = 2 * float(root.bound - finding.worth) + 1e-4 * abs(float(finding.worth))
    listed, growth = 1, 2.0
    while growth > 1.02 and 0 < horizon < 1e300:
        horizon = min(horizon, max(0.0, budget(tariff.ceiling)))
        found = root.coalitions(Fraction(horizon), limit, _MOST_LISTED)
        if found is None:
            growth **= 0.5
            horizon /= growth
            continue
        yield Rung(tariff, as_rows(found[0], len(tariff.prices)), horizon, found[1])
        # Aim at a few times more coalitions on each rung.
        if len(found[0]) == listed:
            growth = min(growth, 1e20) ** 2
        else:
            growth = growth**0.5 if len(found[0]) > 6 * listed > 6 else min(growth, 2.0)
        listed, horizon = len(found[0]), horizon * growth
