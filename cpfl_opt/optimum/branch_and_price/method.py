"""The method's entry points. SciPy and the kernels load only once it runs."""

from cpfl_opt.games.capabilities import Located, Pooled, least_pair_loss
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.decimals import plain
from cpfl_opt.optimum.problem import Finding, Problem, Step

MOST_HEDONIC = 200_000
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

    if (step := _too_many_apart(finding.problem)) is not None:
        finding.close(lambda: [step])
        return
    finding.offer_plain_starts()
    if (alone := _all_alone(finding.problem)) is not None:
        finding.close(lambda: [alone])
        return
    Search(finding, pricer_for(finding.problem, limit), limit).run()


def _all_alone(problem: Problem) -> Step | None:
    """The proof, if S is at most every V n of a hedonic game: then each agent costs S at least."""
    game = problem.game
    if not isinstance(game, Located) or problem.coalitions or problem.ties or game.together_groups:
        return None
    if least_pair_loss(game) < 0:
        return None
    return {
        "rule": "bound",
        "prices": [plain(-game.sampling_variance)] * game.size,
        "list": {"method": "boxes"},
    }


def _too_many_apart(problem: Problem) -> Step | None:
    """The proof, if a hedonic game keeps more agents apart than there are coalitions.

    Each coalition pays 1, and gets at most that back from the one such agent that it can hold.
    """
    game, count = problem.game, problem.coalitions
    group = max(game.apart_groups, key=len, default=())
    if not isinstance(game, Located) or count is None or len(group) <= count:
        return None
    paid = set(group[: count + 1])
    prices = [-int(at in paid) for at in range(game.size)]
    return {"rule": "empty", "prices": prices, "count_prices": {"1": 1}, "list": {"method": "agents"}}
