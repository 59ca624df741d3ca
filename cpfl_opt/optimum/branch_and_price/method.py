"""The method's entry points. SciPy and the kernels load only once it runs."""

from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.problem import Finding, Problem

MOST_HEDONIC = 20_000
MOST_SILO = 500


def obstacle(problem: Problem) -> str | None:
    game = problem.game
    if isinstance(game, Pooled) and (game.sharing, game.satisfaction, game.size_caps()) == (
        "shapley",
        "log",
        None,
    ):
        return "it cannot price budgets on Shapley bills"
    if isinstance(game, Located | Pooled):
        most = MOST_HEDONIC if isinstance(game, Located) else MOST_SILO
        return f"it takes up to {most:,} agents" if game.size > most else None
    return "it needs a table that lists its coalitions" if game.listed() is None else None


def optimise(finding: Finding, limit: Limit) -> None:
    from cpfl_opt.optimum.branch_and_price.pricers import pricer_for
    from cpfl_opt.optimum.branch_and_price.search import Search

    finding.offer_plain_starts()
    Search(finding, pricer_for(finding.problem, limit), limit).run()
