"""The game among one coalition's members, read afresh from a smaller instance."""

from fractions import Fraction
from typing import Any

import numpy as np

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.games.table import CompleteTable, ListedTable, read_table
from cpfl_opt.checker.lists.scan import blocks
from cpfl_opt.checker.reading import Members
from cpfl_opt.checker.work import require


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
            "samples": [str(game.samples[at]) for at in members],
            "mean": [[str(game.means[at * game.dimension + axis]) for axis in axes] for at in members],
        }
        variances = {"sampling_variance": str(game.noise), "prior_variance": str(game.prior)}
        return Hedonic({"game": "hedonic", "agents": agents, "together": together, **variances}, game.work)
    values = _table_values(game, members)
    return read_table({"game": "table", "agents": names, "values": values, "together": together}, game.work)


def silo_of(game: Silo, members: Members, with_budgets: bool = False, **changes: Any) -> Silo:
    budgets = [game.budgets[at] if with_budgets else None for at in members]
    agents = {
        "name": [game.names[at] for at in members],
        "samples": [str(game.data[at]) for at in members],
        "budget": [None if budget is None else str(budget) for budget in budgets],
    }
    numbers = {"theta": game.theta, "lambda": game.rate, "alpha": game.alpha, "beta": game.beta}
    rules = {"satisfaction": game.satisfaction, "payoff": game.payoff, "sharing": game.sharing}
    document = {"game": "silo", "agents": agents, **{key: str(x) for key, x in numbers.items()}}
    return Silo(document | rules | changes, game.work)


def require_all_form(game: Game, twins: list[Members]) -> None:
    problem = "a coalition that the figure needs cannot form"
    require(all(len(group) == 1 for group in (*game.apart, *game.together)), problem)
    if (listed := game.listed()) is not None:
        require(len(listed) == (1 << game.size) - 1, problem)
    elif isinstance(game, Silo) and game.caps is not None:
        require(min(game.caps) >= game.size, problem)
    elif isinstance(game, Silo):
        budgets = np.array([np.inf if budget is None else float(budget) for budget in game.budgets])
        for rows, columns in blocks(game, twins):
            inside = (rows[:, None] | columns).reshape(-1, game.size)
            with np.errstate(all="ignore"):
                bills, error = game.estimate_bills(inside)
            for row in game.work.each(inside[(inside & ~(bills + error <= budgets)).any(axis=1)]):
                require(game.forms(tuple(np.flatnonzero(row).tolist())), problem)


def _table_values(game: Game, members: Members) -> Any:
    if isinstance(game, ListedTable):
        inside = set(members)
        return [
            {"coalition": [game.names[at] for at in own], "value": str(sum(payoffs, Fraction(0)))}
            for own, payoffs in game.work.each(game.payoffs.items())
            if inside.issuperset(own)
        ]
    assert isinstance(game, CompleteTable)
    masks = np.zeros(1, dtype=np.int64)
    for at in members:
        masks = np.concatenate([masks, masks | 1 << at])
    if game.values.typed:
        return [str(game.values[mask]) for mask in game.work.each(masks.tolist())]
    return game.values.floats[masks]
