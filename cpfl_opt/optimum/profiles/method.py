"""The optimum of a silo game whose budgets are size caps. docs/size-profiles.md describes the method."""

from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.problem import Finding, Problem
from cpfl_opt.optimum.profiles.goal import FINEST
from cpfl_opt.optimum.profiles.model import Model

MOST_AGENTS = 5000


def obstacle(problem: Problem) -> str | None:
    game = problem.game
    if not isinstance(game, Pooled):
        return "it needs a silo game"
    if game.size_caps() is None:
        return "it needs equal bills or no budgets"
    if game.size > MOST_AGENTS:
        return f"it takes up to {MOST_AGENTS:,} agents"
    if problem.ties:
        return "it does not list ties"
    if float(problem.gap) < FINEST and problem.game.step() < FINEST * game.size * Model.of(game).scale:
        return f"it needs a gap of at least {FINEST:g} for this game"
    return None


def optimise(finding: Finding, limit: Limit) -> None:
    from cpfl_opt.optimum.profiles.search import Search

    game = finding.problem.game
    assert isinstance(game, Pooled)
    Search(finding, Model.of(game), limit).run()
