"""The Shapley value and the nucleolus need every coalition."""

import numpy as np

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.lists.scan import as_members, blocks
from cpfl_opt.checker.reading import Members
from cpfl_opt.checker.work import require


def require_all_form(game: Game, twins: list[Members]) -> None:
    problem = "a coalition that the figure needs cannot form"
    require(all(len(group) == 1 for group in (*game.apart, *game.together)), problem)
    if (listed := game.listed()) is not None:
        require(len(listed) == (1 << game.size) - 1, problem)
    elif isinstance(game, Silo) and game.caps is not None:
        require(min(game.caps) >= game.size, problem)
    elif isinstance(game, Silo):
        for rows, columns in blocks(game, twins):
            inside = (rows[:, None] | columns).reshape(-1, game.size)
            with np.errstate(all="ignore"):
                bills, error = game.estimate_bills(inside)
            doubtful = inside[(inside & ~(bills + error <= game.budget_floats)).any(axis=1)]
            require(all(map(game.forms, game.work.each(as_members(doubtful)))), problem)
