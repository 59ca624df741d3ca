"""Where the agents stand in one partition, and what they make of other coalitions."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Protocol

import numpy as np

from cpfl_opt.games.capabilities import Located, Pooled, least_pair_loss
from cpfl_opt.games.game import Game
from cpfl_opt.games.hedonic.moves import HedonicMoves
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.silo.moves import SiloMoves, has_fixed_stakes
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints
from cpfl_opt.numerics.reals import Exact, float_below, sign

MOST_PLAIN = 14
"""Up to so many agents, looking at every move or coalition is quicker than any cleverness."""


class MoveScreen(Protocol):
    """A game's way to rule out many moves at once. It may let through moves that fail."""

    @property
    def floors(self) -> Floats: ...
    @property
    def features(self) -> Floats: ...
    @property
    def places(self) -> Floats: ...
    def may_gain_alone(self, movers: Ints) -> Ints: ...
    def may_be_released(self, movers: Ints, limit: Limit) -> Iterator[Ints]: ...
    def may_reach(self, movers: Ints, low: Floats, high: Floats, consent: bool) -> Bools: ...
    def may_join(
        self, movers: Ints, targets: Ints, consent: bool, limit: Limit
    ) -> Iterator[tuple[Ints, Ints]]: ...


class Standing:
    """One partition of a game. It keeps what several concepts need.

    If `thorough`, searches give every deviation, where otherwise one may stand for all that are alike.
    """

    def __init__(self, game: Game, partition: Partition, thorough: bool = False) -> None:
        self.thorough = thorough
        self.game, self.partition = game.with_objective("welfare"), partition
        self.coalitions = partition.coalitions
        self.utilities = lru_cache(maxsize=1 << 12)(self.game.utilities)
        self._now: dict[int, Exact] = {}

    @property
    def small(self) -> bool:
        return self.game.size <= MOST_PLAIN

    def home(self, agent: int) -> Members:
        return self.coalitions[int(self.partition.labels[agent])]

    def utility(self, agent: int) -> Exact:
        if agent not in self._now:
            self._now.update(zip(self.home(agent), self.utilities(self.home(agent)), strict=True))
        return self._now[agent]

    def forms(self, members: Members) -> bool:
        return not self.game.restricted or self.game.forms(members)

    def changes(self, members: Members) -> Iterator[int]:
        """For each member of a coalition that can form: 1 if it gains there, 0 or -1."""
        return (
            sign(new - self.utility(at)) for at, new in zip(members, self.utilities(members), strict=True)
        )

    def gains(self, agent: int, members: Members) -> bool:
        return self.utilities(members)[members.index(agent)] > self.utility(agent)

    def agreeable(self, members: Members) -> bool:
        """Whether it can form and all its members agree."""
        return self.forms(members) and -1 not in self.changes(members)

    def floors(self, agents: Ints) -> Floats:
        """Floats below their utilities."""
        if self.screen is not None:
            return self.screen.floors[agents]
        return np.array([float_below(self.utility(at)) for at in agents.tolist()])

    @cached_property
    def alone_is_best(self) -> bool:
        """In a hedonic game with S <= V min n, nobody does better anywhere than alone."""
        game = self.game
        return isinstance(game, Located) and not game.together_groups and least_pair_loss(game) >= 0

    @cached_property
    def screen(self) -> MoveScreen | None:
        if not self.small and isinstance(self.game, Located):
            return HedonicMoves(self.game, self.partition.labels)
        if not self.small and isinstance(self.game, Pooled) and has_fixed_stakes(self.game):
            return SiloMoves(self.game, self.partition.labels)
        return None

    @cached_property
    def kinds(self) -> Ints:
        """For each coalition, the first that is made of the same twins."""
        first: dict[tuple[int, ...], int] = {}
        twins = self._twins.tolist()
        makeups = (tuple(sorted([twins[at] for at in members])) for members in self.coalitions)
        return np.array([first.setdefault(makeup, at) for at, makeup in enumerate(makeups)])

    @cached_property
    def classes(self) -> Ints:
        """Equal for agents who are twins and whose coalitions are of one kind."""
        return self._twins * len(self.coalitions) + self.kinds[self.partition.labels]

    @cached_property
    def _twins(self) -> Ints:
        twins = list(range(self.game.size))
        for members in self.game.twins() if self.screen is not None and not self.thorough else ():
            for at in members:
                twins[at] = members[0]
        return np.array(twins)
