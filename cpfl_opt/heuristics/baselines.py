"""The two partitions that need no algorithm."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.heuristics.outcome import Options, Outcome
from cpfl_opt.limits import Limit


@dataclass(frozen=True)
class Baseline:
    """Has a heuristic's two functions."""

    alone: bool

    def obstacle(self, game: Any) -> str | None:
        if not isinstance(game, Game):
            return "an agent without mass has an infinite error alone" if self.alone else None
        for members in self._partition(game).coalitions if game.restricted else []:
            if (cause := game.why_not(members)) is not None:
                return f"{game.names.braces(members)} cannot form: {cause}"
        return None

    def run(self, game: Any, options: Options, limit: Limit) -> Outcome:
        if isinstance(game, Game):
            return Outcome(self._partition(game))
        return Outcome.read(game, {"centroids": np.zeros((1, game.dimension)).tolist()})

    def _partition(self, game: Game) -> Partition:
        cuts = np.arange(game.size + 1) if self.alone else np.array([0, game.size])
        return Partition.from_runs(game.names, None, cuts)
