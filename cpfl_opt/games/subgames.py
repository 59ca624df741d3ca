"""The game that some agents play among themselves."""

from typing import Any

from cpfl_opt.games.game import Game
from cpfl_opt.games.hedonic.game import Hedonic
from cpfl_opt.games.names import Members
from cpfl_opt.games.silo.game import Silo


def subgame(game: Game, members: Members) -> Game | None:
    """The game among the members of a coalition that can form, or None if it has no formula."""
    if len(members) == game.size:
        return game
    if not isinstance(game, Hedonic | Silo):
        return None
    inside = set(members)
    samples = [game.exact_samples[at] for at in members]
    common: dict[str, Any] = {
        "names": game.names.of(members),
        "together": [game.names.of(group) for group in game.together_groups if group[0] in inside],
    }
    if isinstance(game, Hedonic):
        axes = range(game.dimension)
        means = [[game.exact_means[at * game.dimension + axis] for axis in axes] for at in members]
        variances = {key: getattr(game, key) for key in ("sampling_variance", "prior_variance")}
        return Hedonic(means, samples, **variances, **common)
    rules = ("theta", "lambda_", "alpha", "beta", "satisfaction", "payoff", "sharing")
    budgets = [game.budgets[at] for at in members]
    return Silo(samples, budgets, **{key: getattr(game, key) for key in rules}, **common)
