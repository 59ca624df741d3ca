"""The game among one coalition's members, read afresh from a smaller instance."""

from typing import Any

import numpy as np

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.games.table import CompleteTable, ListedTable, read_table
from cpfl_opt.checker.reading import Members


def part_of(game: Game, members: Members) -> Game:
    """The members can form a coalition, so they hold whole `together` groups and no `apart` pair."""
    if len(members) == game.size:
        return game
    names, inside = [game.names[at] for at in members], set(members)
    together = [[game.names[at] for at in group] for group in game.together if group[0] in inside]
    if isinstance(game, Silo):
        return silo_of(game, members, with_budgets=True, together=together)
    if isinstance(game, Hedonic):
        axes = range(game.dimension)
        agents = {
            "name": names,
            "samples": [game.samples[at] for at in members],
            "mean": [
                [game.means[at * game.dimension + axis] for axis in axes] for at in game.work.each(members)
            ],
        }
        variances = {"sampling_variance": game.noise, "prior_variance": game.prior}
        return Hedonic({"game": "hedonic", "agents": agents, "together": together, **variances}, game.work)
    values = _table_values(game, members)
    return read_table({"game": "table", "agents": names, "values": values, "together": together}, game.work)


def silo_of(game: Silo, members: Members, with_budgets: bool = False, **changes: Any) -> Silo:
    agents = {
        "name": [game.names[at] for at in members],
        "samples": [game.data[at] for at in members],
        "budget": [game.budgets[at] if with_budgets else None for at in members],
    }
    numbers = {"theta": game.theta, "lambda": game.rate, "alpha": game.alpha, "beta": game.beta}
    rules = {"satisfaction": game.satisfaction, "payoff": game.payoff, "sharing": game.sharing}
    return Silo({"game": "silo", "agents": agents, **numbers, **rules, **changes}, game.work)


def _table_values(game: Game, members: Members) -> Any:
    if isinstance(game, ListedTable):
        inside = set(members)
        return [
            {"coalition": [game.names[at] for at in own], "payoffs": payoffs}
            for own, payoffs in game.work.each(game.payoffs.items())
            if inside.issuperset(own)
        ]
    assert isinstance(game, CompleteTable)
    masks = np.zeros(1, dtype=np.int64)
    for at in members:
        masks = np.concatenate([masks, masks | 1 << at])
    if game.values.typed:
        return [game.values[mask] for mask in game.work.each(masks.tolist())]
    return game.values.floats[masks]
