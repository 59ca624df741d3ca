"""The game that the members of one coalition play among themselves."""

from fractions import Fraction
from typing import Any

import numpy as np

from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.games.names import Members
from cpfl_opt.games.silo.game import Silo
from cpfl_opt.games.subgames import subgame
from cpfl_opt.games.table import Table
from cpfl_opt.numerics.reals import Exact


def part_of(game: Game, members: Members) -> Game:
    """The members must be able to form a coalition, so `apart` does not concern them."""
    if (part := subgame(game, members)) is not None:
        return part
    if (values := complete_values(game)) is not None:
        masks = np.zeros(1, dtype=np.int64)
        for at in members:
            masks = np.concatenate([masks, masks | 1 << at])
        together = [game.names.of(group) for group in game.together_groups if group[0] in members]
        return Table(values[masks], game.names.of(members), together=together)
    return _Part(game, members)


def silo_of(game: Pooled, members: Members, **changes: Any) -> Silo:
    """Some organisations without their budgets, under changed rules."""
    alpha = game.cost(2) / 2 - game.cost(1)
    numbers = {"theta": game.theta, "lambda_": game.lambda_, "alpha": alpha, "beta": game.cost(1) - alpha}
    rules = {"satisfaction": game.satisfaction, "payoff": game.payoff, "sharing": game.sharing}
    settings: dict[str, Any] = {**numbers, **rules, **changes}
    return Silo([game.exact_samples[at] for at in members], **settings)


def complete_values(game: Game) -> Any:
    """A complete table's entries by mask: floats, unless some entry needs more digits. Else None."""
    if not isinstance(game, Table) or game.listed() is not None:
        return None
    values = game.to_dict(arrays=True)["values"]
    return values if isinstance(values, np.ndarray) else np.array(values, dtype=object)


def own_shares(game: Game, members: Members) -> list[Exact]:
    """What each member's outcome adds to the coalition's worth: an error counts once for each sample."""
    utilities = game.utilities(members)
    if isinstance(game, Located):
        return [utility * game.exact_samples[at] for at, utility in zip(members, utilities, strict=True)]
    return utilities


class _Part(Game):
    def __init__(self, whole: Game, members: Members) -> None:
        super().__init__(whole.names.of(members))
        self._whole, self._members = whole, members

    def utilities(self, members: Members) -> list[Exact]:
        return self._whole.utilities(self._outside(members))

    def worth(self, members: Members) -> Exact:
        return self._whole.worth(self._outside(members))

    def obstacle(self, members: Members) -> str | None:
        return self._whole.why_not(self._outside(members))

    def step(self) -> Fraction:
        return self._whole.step()

    def _outside(self, members: Members) -> Members:
        return tuple(self._members[at] for at in members)
