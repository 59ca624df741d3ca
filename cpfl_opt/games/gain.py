"""A silo game's satisfaction in floats, for screens and searches."""

from dataclasses import dataclass

import numpy as np

from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.numerics.arrays import Floats


@dataclass(frozen=True)
class Gain:
    theta: float
    rate: float
    linear: bool

    @classmethod
    def of(cls, game: Pooled) -> "Gain":
        return cls(float(game.theta), float(game.lambda_), game.satisfaction == "linear")

    def __call__(self, samples: Floats) -> Floats:
        return self.theta * (1 + self.rate * samples if self.linear else np.log1p(self.rate * samples))

    def slope(self, samples: Floats) -> Floats:
        return self.theta * self.rate / (1 + self.rate * samples * (not self.linear))
