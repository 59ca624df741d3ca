"""The root LP on its own, for searches that build on its prices."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from cpfl_opt.games.names import Members
from cpfl_opt.games.pricing import as_members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.reals import float_above
from cpfl_opt.optimum.branch_and_price.branch import Bound
from cpfl_opt.optimum.branch_and_price.generation import Aim
from cpfl_opt.optimum.branch_and_price.pricers import pricer_for
from cpfl_opt.optimum.branch_and_price.search import Search
from cpfl_opt.optimum.problem import Finding

_PRECISION = 1e-10


@dataclass(frozen=True)
class Relaxation:
    prices: list[Fraction]
    count_prices: dict[int, Fraction]
    """Empty unless the number of coalitions is fixed."""
    bound: Fraction
    """The prices' total. No coalition that can form has a negative reduced cost."""
    columns: list[Members]
    levels: list[float]
    """The LP's solution, the most used column first. It covers each agent once, to about 1e-6."""
    _feasible: Bound

    def coalitions(
        self, threshold: Fraction, limit: Limit, most: int
    ) -> tuple[list[Members], dict[str, Any]] | None:
        """Coalitions that can form, among them all up to a reduced cost, and the checker's `list` for them.

        None if there are more than `most`.
        """
        pricer, reach = self._feasible.pricer, float_above(min(threshold, Fraction(10**305)))
        listed = pricer.within(self._feasible.prices, self._feasible.branch.rules, reach, most, limit)
        return None if listed.shape[0] > most else (as_members(listed), {"method": pricer.list_method})


def relax(finding: Finding, limit: Limit) -> Relaxation:
    """Solve the root LP as tightly as floats allow. The finding gets the partitions and bounds found.

    Stability and direction play no part. Raises `Stopped` at the limit.
    """
    finding.offer_plain_starts()
    search = Search(finding, pricer_for(finding.problem, limit), limit)
    master = search.bound(search.root, search.first_start(), Aim(precision=_PRECISION), to_the_end=True)
    bound = search.root.bound if finding.problem.coalitions else search.root.bound.on_agents_alone()
    used = master.columns.used(1e-9)
    columns, levels = as_members(used.coalitions), used.levels.tolist()
    return Relaxation(bound.agent_prices, bound.count_prices, bound.total, columns, levels, bound)
