"""The family of the density game."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cpfl_opt.studies.families.family import Family, Numbers
from cpfl_opt.studies.families.settings import Settings, as_float, number


@dataclass(frozen=True)
class Mixtures(Family):
    def draw(self, rng: np.random.Generator, agents: int, settings: Settings) -> Numbers:
        shape = (settings["components"], settings["dimension"])
        return {
            "weight": rng.uniform(0.2, 1, shape[:1]),
            "mean": rng.normal(0, as_float(settings["separation"]), shape),
            "sd": rng.uniform(0.5, 1.5, shape),
        }

    def build(self, numbers: Numbers, settings: Settings, description: str) -> Any:
        from cpfl_opt.games.density.game import Density

        components = [
            {"family": "normal", **{key: values[at].squeeze().tolist() for key, values in numbers.items()}}
            for at in range(settings["components"])
        ]
        data = {key: settings[key] for key in ("samples", "sampling_variance", "prior_variance")}
        return Density(components, description=description, **data)


FAMILIES = (
    Mixtures(
        "mixture",
        "density: a mixture of normals",
        {
            "components": (3, number(1, 100, whole=True)),
            "dimension": (1, number(1, 100, whole=True)),
            "separation": (4, number()),
            "samples": (1000, number(1e-9)),
            "sampling_variance": (50, number()),
            "prior_variance": (0, number()),
        },
        most_agents=0,
    ),
)
