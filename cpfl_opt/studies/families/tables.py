"""The five distributions of complete tables in Michalak et al. (2016)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cpfl_opt.games.table import Table
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.studies.families.family import Domain, Family, Numbers
from cpfl_opt.studies.families.settings import Settings


def _sizes(agents: int) -> Floats:
    return np.bitwise_count(np.arange(1 << agents, dtype=np.uint32)).astype(np.float64)


def _ndcs(rng: np.random.Generator, sizes: Floats) -> Floats:
    values = rng.normal(sizes, np.sqrt(sizes))
    while (again := np.flatnonzero((values <= 0) & (sizes > 0))).size:
        values[again] = rng.normal(sizes[again], np.sqrt(sizes[again]))
    return values


def _modified_uniform(rng: np.random.Generator, sizes: Floats) -> Floats:
    values, bonuses = rng.uniform(0, 10 * sizes), rng.uniform(0, 50, len(sizes))
    return np.where((rng.random(len(sizes)) < 0.2) & (sizes > 0), values + bonuses, values)


def _agent_based(rng: np.random.Generator, sizes: Floats) -> Floats:
    masks, values = np.arange(len(sizes), dtype=np.uint32), np.zeros(len(sizes))
    for at, power in enumerate(rng.uniform(0, 10, int(sizes[-1]))):
        values += (masks >> at & 1) * rng.uniform(0, 2 * power, len(sizes))
    return values


_LAWS: dict[str, tuple[str, Callable[..., Floats], Callable[[Floats], tuple[Floats, Floats]]]] = {
    "uniform": ("U(0, s)", lambda rng, s: rng.uniform(0, s), lambda s: (0 * s, s)),
    "normal": ("s N(10, 0.01)", lambda rng, s: s * rng.normal(10, 0.1, len(s)), lambda s: (9 * s, 11 * s)),
    "ndcs": ("N(s, s), if positive", _ndcs, lambda s: (np.minimum(s, 0.001), 100 * s)),
    "modified-uniform": (
        "U(0, 10 s), and at times U(0, 50) more",
        _modified_uniform,
        lambda s: (0 * s, 10 * s + 50 * (s > 0)),
    ),
    "agent-based": ("the sum of members' noisy powers", _agent_based, lambda s: (0 * s, 20 * s)),
}
"""For a coalition of s agents: the law in words, its draw, and the least and greatest value in a hunt."""


@dataclass(frozen=True)
class Tables(Family):
    def draw(self, rng: np.random.Generator, agents: int, settings: Settings) -> Numbers:
        return {"values": _LAWS[self.name][1](rng, _sizes(agents))}

    def build(self, numbers: Numbers, settings: Settings, description: str) -> Table:
        return Table(numbers["values"], description=description)

    def length(self, agents: int, settings: Settings) -> int:
        return 1 << agents

    def domains(self, agents: int, settings: Settings) -> dict[str, Domain]:
        return {"values": Domain("coalition", *_LAWS[self.name][2](_sizes(agents)), powers=(1, 0))}

    def utilities(self, batch: Numbers, settings: Settings) -> tuple[Floats, Floats]:
        values, agents = batch["values"].T, settings["agents"]
        shares = values / np.maximum(1, _sizes(agents))[:, None]
        return np.broadcast_to(shares, (agents, *shares.shape)), np.ones((agents, shares.shape[1]))


FAMILIES = tuple(Tables(name, f"table: {law[0]}", {}, most_agents=26) for name, law in _LAWS.items())
