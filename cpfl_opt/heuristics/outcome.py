"""What a heuristic is given, and what it returns."""

from dataclasses import dataclass, field
from typing import Any

from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition


@dataclass(frozen=True)
class Options:
    seed: int = 0
    coalitions: int | None = None
    order: str = "value"
    start: Any = None
    """As the user gave it: a partition or, for a density, a point or centroids."""


@dataclass(frozen=True)
class Outcome:
    """Where an algorithm ended. It says nothing of stability: only `check` does."""

    partition: Partition | None = None
    regions: Any = None
    """For a density, in place of a partition."""
    details: dict[str, Any] = field(default_factory=dict)
    """JSON values for the result, such as a `trace` of the steps or a `cycle` that was met."""
    note: str | None = None
    """What a reader should know of how it ended."""
    stopped: str | None = None
    """Which limit ended it early, if one did."""

    @classmethod
    def read(cls, game: Any, answer: Any) -> "Outcome":
        """From a user's answer. Raises `Failed` if that is no partition."""
        try:
            if isinstance(game, Game):
                return cls(game.partition(answer))
            from cpfl_opt.games.density.regions import Regions

            return cls(regions=Regions.read(game, answer))
        except (ValueError, TypeError) as error:
            raise Failed(f"it returned no partition: {error}") from None


class Failed(Exception):
    """An algorithm gave no partition. The message says why."""
