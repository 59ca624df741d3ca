"""Which pricer a game gets."""

from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.pricing import Pricer
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.branch_and_price.branch import Branch
from cpfl_opt.optimum.problem import Problem


def pricer_for(problem: Problem, limit: Limit) -> Pricer:
    game = problem.game
    if isinstance(game, Located):
        from cpfl_opt.games.hedonic.pricing import HedonicPricer

        return HedonicPricer.of(game, Branch.root(problem).rules, problem.coalitions)
    if isinstance(game, Pooled):
        from cpfl_opt.games.silo.pricing import SiloPricer

        return SiloPricer.of(game, problem.game.forms)
    from cpfl_opt.games.listed_pricing import ListedPricer

    return ListedPricer.of(game, limit)
