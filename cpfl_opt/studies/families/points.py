"""Families of the hedonic game."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.grid import membership
from cpfl_opt.games.hedonic.game import Hedonic
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.studies.families.family import Domain, Family, Numbers
from cpfl_opt.studies.families.settings import Settings, Span, as_float, number, word_or

MOST_COORDINATES = 100_000_000
_MOST_SAMPLES = 1_000_000
_LAWS: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "lognormal": lambda rng, agents: np.maximum(1, np.rint(rng.lognormal(2.7, 0.8, agents))),
    "pareto": lambda rng, agents: np.minimum(np.floor(1 + rng.pareto(0.7, agents)), _MOST_SAMPLES),
}


@dataclass(frozen=True)
class Points(Family):
    def draw(self, rng: np.random.Generator, agents: int, settings: Settings) -> Numbers:
        shape = (agents, settings.get("dimension", 1))
        if max(agents, settings.get("clusters", 0)) * shape[1] > MOST_COORDINATES:
            raise InputError(f"too many coordinates: the limit is {MOST_COORDINATES:,} in all")
        law = _LAWS.get(settings["samples"])
        numbers = {} if law is None else {"samples": law(rng, agents)}
        if "width" in settings:
            return numbers | {"means": rng.integers(settings["width"] + 1, size=shape).astype(np.float64)}
        means = rng.normal(size=shape)
        if "clusters" in settings:
            centres = rng.normal(0, as_float(settings["separation"]), (settings["clusters"], shape[1]))
            means += centres[rng.integers(len(centres), size=agents)]
        return numbers | {"means": means}

    def build(self, numbers: Numbers, settings: Settings, description: str) -> Hedonic:
        data = settings | {key: values[()] for key, values in numbers.items()}
        variances = {key: data[key] for key in ("sampling_variance", "prior_variance")}
        return Hedonic(data["means"], data["samples"], description=description, **variances)

    def length(self, agents: int, settings: Settings) -> int:
        return agents * (2 + int(settings.get("dimension", 1)))

    def domains(self, agents: int, settings: Settings) -> dict[str, Domain]:
        on_grid = "width" in settings
        low, high = (0, settings["width"]) if on_grid else (-1e6, 1e6)
        domains = {
            "means": Domain("agent", low, high, on_grid, powers=(1, 0), movable=True),
            "sampling_variance": Domain("game", 0, 1e15, on_grid, relative=True, powers=(2, 1)),
            "prior_variance": Domain("game", 0, 1e15, on_grid, relative=True, powers=(2, 0)),
        }
        if settings["samples"] in _LAWS:
            domains["samples"] = Domain("agent", 1, _MOST_SAMPLES, whole=True, relative=True, powers=(0, 1))
        return domains

    def utilities(self, batch: Numbers, settings: Settings) -> tuple[Floats, Floats]:
        means = batch["means"].T  # by axis, agent and instance
        counts, noise, prior = (
            batch[key].T if key in batch else as_float(settings[key])
            for key in ("samples", "sampling_variance", "prior_variance")
        )
        samples = np.broadcast_to(counts, means.shape[1:])
        inside = membership(np.arange(1 << len(samples)), len(samples)).astype(np.float64)
        inside[0] = 1  # the empty coalition may hold any finite numbers
        total = inside @ samples
        errors = (noise + prior * (total + inside @ samples**2 / total - 2 * samples[:, None])) / total
        for axis in means:
            errors += (inside @ (samples * axis) / total - axis[:, None]) ** 2
        return -errors, samples


def _family(name: str, summary: str, samples: Any, noise: Any, prior: Any, **shape: Any) -> Points:
    readers = {
        "dimension": number(1, 100_000, whole=True),
        "clusters": number(1, 1_000_000, whole=True),
        "separation": number(),
        "width": number(1, 1_000_000, whole=True),
    }
    common = {
        "samples": (samples, word_or(number(1e-9), *_LAWS)),
        "sampling_variance": (noise, number(most=1e100)),
        "prior_variance": (prior, number(most=1e100)),
    }
    return Points(name, summary, {key: (default, readers[key]) for key, default in shape.items()} | common)


FAMILIES = (
    _family("cloud", "hedonic: normal means, lognormal samples", "lognormal", 60, 0.2, dimension=2),
    _family(
        "clusters", "hedonic: means around a few centres", 10, 60, 0, dimension=2, clusters=3, separation=4
    ),
    _family("line", "hedonic: normal means on a line, equal samples", 1, 1, 0),
    _family("grid", "hedonic: small integers, full of ties", 1, Span(1, 12, True), 0, dimension=1, width=6),
    _family("skewed", "hedonic: a few agents hold most samples", "pareto", 5, 0, dimension=1),
)
