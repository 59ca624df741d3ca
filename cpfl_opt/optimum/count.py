"""The demanded number of coalitions, as a user gives it."""

from numbers import Integral
from typing import Any

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.game import Game


def read_count(game: Game, coalitions: Any) -> int | None:
    if coalitions is None:
        return None
    whole = isinstance(coalitions, Integral) and not isinstance(coalitions, bool)
    if not whole or not 1 <= int(coalitions) <= game.size:
        raise InputError(
            f"coalitions must be a whole number from 1 to {game.size:,}, not {quoted(coalitions)}"
        )
    return int(coalitions)
