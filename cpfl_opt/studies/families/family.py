"""What a family is: a way to draw numbers, the values that they may take, and the game that they make."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.studies.families.settings import Reader, Settings

Numbers = dict[str, Floats]
"""What tells one instance of a family from another. An entry overrides the setting of the same name."""


@dataclass(frozen=True)
class Domain:
    """The values that an entry of `Numbers` may take within its family."""

    per: Literal["game", "agent", "pair", "coalition"]
    low: Any = -np.inf
    high: Any = np.inf
    whole: bool = False
    relative: bool = False
    """Whether it is a magnitude, to be changed by factors."""
    powers: tuple[int, int] = (0, 0)
    """Preferences stay the same if every entry is multiplied by a^powers[0] b^powers[1]."""
    movable: bool = False
    """Whether they also stay the same if all agents are shifted alike."""

    def nearest(self, values: Floats) -> Floats:
        return np.clip(np.rint(values) if self.whole else values, self.low, self.high) + 0.0

    def without(self, values: Floats, agent: int) -> Floats:
        match self.per:
            case "agent":
                return np.delete(values, agent, axis=0)
            case "pair":
                return np.delete(np.delete(values, agent, axis=0), agent, axis=1)
            case "coalition":
                return values.reshape(-1, 2, 1 << agent)[:, 0].reshape(-1)
        return values


@dataclass(frozen=True)
class Family(ABC):
    name: str
    summary: str
    settings: dict[str, tuple[Any, Reader]]
    """Each with its default."""
    most_agents: int = 10_000_000

    @abstractmethod
    def draw(self, rng: np.random.Generator, agents: int, settings: Settings) -> Numbers: ...

    @abstractmethod
    def build(self, numbers: Numbers, settings: Settings, description: str) -> Any: ...

    def length(self, agents: int, settings: Settings) -> int:
        """About how many numbers and names an instance's JSON holds."""
        return 3 * agents

    def domains(self, agents: int, settings: Settings) -> dict[str, Domain]:
        """What a hunt may change. Among them may be settings, which it changes unless the user fixed them."""
        return {}

    @property
    def rough(self) -> Callable[[Numbers, Settings], tuple[Floats, Floats]] | None:
        """For a batch: utilities by agent, mask and instance, and weights by agent and instance.

        Only where every coalition can form, and that is much faster than building each game.
        """
        return getattr(self, "utilities", None)
