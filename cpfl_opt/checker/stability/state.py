"""One partition, and what its agents make of other coalitions."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.reading import ROUNDOFF, UNDERFLOW, Floats, Ints, Members
from cpfl_opt.checker.reals import Logs, Real
from cpfl_opt.checker.stability.hedonic_moves import HedonicMoves
from cpfl_opt.checker.stability.silo import SiloBounds, has_fixed_stakes


def compare(left: Real, right: Real) -> int:
    difference = left - right
    return difference.sign() if isinstance(difference, Logs) else (difference > 0) - (difference < 0)


def first_of_each(keys: Iterable[Hashable]) -> list[int]:
    """For each key, the position of the first that equals it."""
    first: dict[Hashable, int] = {}
    return [first.setdefault(key, at) for at, key in enumerate(keys)]


class State:
    def __init__(self, game: Game, coalitions: Sequence[Members]) -> None:
        self.game, self.work, self.homes = game, game.work, list(coalitions)
        self.label_of = {at: label for label, home in enumerate(self.homes) for at in home}
        self.labels = np.array([self.label_of[at] for at in range(game.size)])
        self.utilities = lru_cache(maxsize=min(4096, 16 + (1 << 21) // game.size))(game.utilities)
        self._now: dict[int, Real] = {}

    def home(self, agent: int) -> Members:
        return self.homes[self.label_of[agent]]

    def utility(self, agent: int) -> Real:
        if agent not in self._now:
            self._now.update(zip(self.home(agent), self.utilities(self.home(agent)), strict=True))
        return self._now[agent]

    def change(self, agent: int, members: Members) -> int:
        """1 if the agent gains in this coalition, 0 or -1."""
        self.work.tick()
        return compare(self.utilities(members)[members.index(agent)], self.utility(agent))

    def changes(self, members: Members) -> Iterator[int]:
        for at, new in self.work.each(zip(members, self.utilities(members), strict=True)):
            yield compare(new, self.utility(at))

    def agreeable(self, members: Members) -> bool:
        return self.game.forms(members) and -1 not in self.changes(members)

    def floors(self, agents: Ints) -> Floats:
        """Floats below their utilities."""
        if self.bounds is not None:
            return self.bounds.floors[agents]
        near = np.array([float(self.utility(at)) for at in self.work.each(agents.tolist())])
        return np.asarray(near - 4 * ROUNDOFF * np.abs(near) - UNDERFLOW)

    @cached_property
    def bounds(self) -> HedonicMoves | SiloBounds | None:
        if isinstance(self.game, Hedonic):
            return HedonicMoves(self.game, self.labels)
        if isinstance(self.game, Silo) and has_fixed_stakes(self.game):
            return SiloBounds(self.game, self.labels)
        return None

    @cached_property
    def kinds(self) -> list[int]:
        """For each coalition, the first whose members have the same data."""
        return first_of_each(tuple(sorted(self._twins[at] for at in home)) for home in self.homes)

    @cached_property
    def classes(self) -> list[int]:
        """For each agent, the first with the same data and a coalition of the same kind."""
        return first_of_each((twin, self.kinds[self.label_of[at]]) for at, twin in enumerate(self._twins))

    @cached_property
    def _twins(self) -> list[int]:
        """Whoever is named in `apart` or `together` has no twin."""
        if self.bounds is None:
            return list(range(self.game.size))
        named = {at for group in (*self.game.apart, *self.game.together) for at in group}
        return first_of_each(at if at in named else data for at, data in enumerate(self.bounds.data()))
