"""The instances of one family and size, as numbers that a search can change.

A *batch* is `Numbers` with one more axis in front, which runs over instances.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.studies.families.family import Domain, Numbers
from cpfl_opt.studies.families.recipe import Recipe
from cpfl_opt.studies.families.settings import Settings, Span, as_float

_DECADES = 1.3
"""How far from its default a free setting starts, either way."""


def size_of(batch: Numbers) -> int:
    return len(next(iter(batch.values())))


def pick(batch: Numbers, index: Any) -> Numbers:
    return {key: np.asarray(values[index]) for key, values in batch.items()}


def stack(instances: list[Numbers]) -> Numbers:
    return {key: np.stack([numbers[key] for numbers in instances]) for key in instances[0]}


def along(by_instance: Any, values: Floats) -> Any:
    """One entry for each instance of a batch, shaped to broadcast against its values."""
    return by_instance.reshape(-1, *[1] * (values.ndim - 1))


@dataclass(frozen=True)
class Space:
    recipe: Recipe
    settings: Settings

    @property
    def agents(self) -> int:
        return int(self.settings["agents"])

    @cached_property
    def domains(self) -> dict[str, Domain]:
        """The family's, less the settings that the user fixed or that are 0 by default."""
        free = {}
        for key, domain in self.recipe.family.domains(self.agents, self.settings).items():
            given = self.recipe.given.get(key)
            if domain.per == "game" and isinstance(given, Span):
                free[key] = replace(domain, low=given.low, high=given.high, whole=given.whole)
            elif domain.per != "game" or (given is None and self.settings[key]):
                free[key] = domain
        return free

    def game(self, numbers: Numbers, description: str = "") -> Any:
        return self.recipe.family.build(numbers, self.settings, description)

    def nearest(self, numbers: Numbers) -> Numbers:
        return {key: domain.nearest(numbers[key]) for key, domain in self.domains.items()}

    def smaller(self) -> "Space":
        return Space(self.recipe, self.settings | {"agents": self.agents - 1})

    def without_each(self, numbers: Numbers) -> Numbers:
        """A batch in the `smaller` space."""
        dropped = [
            {key: domain.without(numbers[key], agent) for key, domain in self.domains.items()}
            for agent in range(self.agents)
        ]
        return stack(dropped)

    def draw(self, rng: np.random.Generator, count: int) -> Numbers:
        batch = stack([self.recipe.family.draw(rng, self.agents, self.settings) for _ in range(count)])
        for key, domain in self.domains.items():
            if key not in batch and key in self.recipe.given:
                batch[key] = rng.uniform(domain.low, domain.high, count)
            elif key not in batch:
                batch[key] = as_float(self.settings[key]) * 10 ** rng.uniform(-_DECADES, _DECADES, count)
        return self.nearest(batch)

    def nudge(self, batch: Numbers, rng: np.random.Generator) -> Numbers:
        """Each instance changes some of its numbers, by steps of its own size."""
        count = size_of(batch)
        steps, shares = 10 ** rng.uniform(-2, 0, count), 10 ** rng.uniform(-0.9, 0, count)
        nudged = {}
        for key, domain in self.domains.items():
            values = batch[key]
            reach = 2 * values if domain.relative else along(values.reshape(count, -1).std(axis=1), values)
            change = rng.normal(size=values.shape) * (along(steps, values) * reach + 0.4 * domain.whole)
            change *= rng.random(values.shape) < along(shares, values)
            if domain.relative and not domain.whole:
                change = values * np.expm1(change / np.where(values > 0, values, 1))
            nudged[key] = values + change
        return self.nearest(nudged)
