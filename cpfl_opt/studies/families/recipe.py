"""A family with the user's settings, checked once and drawn from many times."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, choice, quoted, unknown
from cpfl_opt.studies.families import consortia, graphs, mixtures, points, tables
from cpfl_opt.studies.families.family import Family
from cpfl_opt.studies.families.settings import Settings, Span, drawn, number

FAMILIES: dict[str, Family] = {
    family.name: family
    for module in (points, consortia, tables, graphs, mixtures)
    for family in module.FAMILIES
}
DEFAULT_AGENTS = 8


def setting_key(key: str) -> str:
    return key.strip().replace("-", "_").removesuffix("_")


def read_settings(listed: Any, named: Mapping[str, Any]) -> Settings:
    """From a mapping or "KEY=VALUE" texts, and from keywords."""
    if not isinstance(listed, Mapping):
        texts = [listed] if isinstance(listed, str) else list(listed or ())
        for text in texts:
            if "=" not in str(text):
                raise InputError(f"a setting is KEY=VALUE, not {quoted(text)}")
        listed = dict(text.split("=", 1) for text in texts)
    return {setting_key(key): given for key, given in {**listed, **named}.items() if given is not None}


@dataclass(frozen=True)
class Recipe:
    family: Family
    given: Settings
    """What the user set, `agents` included."""

    @classmethod
    def of(cls, name: str, settings: Settings) -> "Recipe":
        family = FAMILIES[choice("family", name, FAMILIES)]
        readers = {key: reader for key, (_, reader) in family.settings.items()}
        if family.most_agents:
            readers["agents"] = number(1, family.most_agents, whole=True)
        for key in settings:
            if key not in readers:
                raise InputError(f"{family.name}: {unknown('setting', key, readers)}")
        given = {key: reader(settings[key], key) for key, reader in readers.items() if key in settings}
        if "graph" in given and len(given) > 1:
            raise InputError("a given graph fixes the agents and the weights, so it takes no other setting")
        return cls(family, given)

    def settle(self, rng: np.random.Generator) -> Settings:
        """Every setting, with a value drawn for each range."""
        return {key: drawn(setting, rng) for key, setting in self._settings.items()}

    @cached_property
    def longest(self) -> int:
        """The `length` of the largest instance that it can draw."""
        largest = {key: one.high if isinstance(one, Span) else one for key, one in self._settings.items()}
        return self.family.length(int(largest["agents"]), largest)

    @property
    def _settings(self) -> Settings:
        defaults = {key: default for key, (default, _) in self.family.settings.items()}
        return {"agents": DEFAULT_AGENTS} | defaults | self.given

    def game(self, seed: int, index: int = 0) -> Any:
        """Each seed has its own stream of instances, and `index` counts along it."""
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,) if index else ()))
        settings = self.settle(rng)
        numbers = self.family.draw(rng, settings["agents"], settings)
        return self.family.build(numbers, settings, f"{self}, seed {seed}, instance {index + 1}")

    def __str__(self) -> str:
        stated = (f"{key}={'given' if key == 'graph' else entry}" for key, entry in self.given.items())
        return " ".join([self.family.name, *stated])
