"""The family of the cross-silo game."""

from dataclasses import dataclass

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.silo.game import PAYOFFS, SATISFACTIONS, SHARINGS, Silo
from cpfl_opt.numerics.decimals import rational
from cpfl_opt.studies.families.family import Domain, Family, Numbers
from cpfl_opt.studies.families.settings import Settings, number, word, word_or

_DIGITS = 1000
"""A budget is a whole number of thousandths of a member's cost."""


@dataclass(frozen=True)
class Consortia(Family):
    def draw(self, rng: np.random.Generator, agents: int, settings: Settings) -> Numbers:
        if settings["fewest_samples"] > settings["most_samples"]:
            raise InputError("fewest_samples exceeds most_samples")
        return {
            key: rng.integers(domain.low, domain.high, agents, endpoint=True).astype(np.float64)
            for key, domain in self.domains(agents, settings).items()
        }

    def build(self, numbers: Numbers, settings: Settings, description: str) -> Silo:
        budgets = None if settings["budget"] == "none" else settings["budget"]
        if "caps" in numbers:
            alpha, beta = (rational(settings[key], key) for key in ("alpha", "beta"))
            budgets = [alpha * int(cap) / _DIGITS + beta for cap in numbers["caps"]]
        samples = numbers["samples"] if "samples" in numbers else [settings["samples"]] * settings["agents"]
        rules = {
            key: settings[key] for key in ("theta", "alpha", "beta", "satisfaction", "payoff", "sharing")
        }
        return Silo(samples, budgets, lambda_=settings["lambda"], description=description, **rules)

    def domains(self, agents: int, settings: Settings) -> dict[str, Domain]:
        domains = {}
        if settings["samples"] == "uniform":
            ends = settings["fewest_samples"], settings["most_samples"]
            domains["samples"] = Domain("agent", *ends, whole=True, relative=True)
        if settings["budget"] == "uniform":
            domains["caps"] = Domain("agent", _DIGITS, _DIGITS * (settings["largest"] + 1) - 1, whole=True)
        return domains


FAMILIES = (
    Consortia(
        "consortium",
        "silo: unequal samples and budgets, at the paper's prices",
        {
            "samples": ("uniform", word_or(number(1e-9), "uniform")),
            "fewest_samples": (500, number(1, whole=True)),
            "most_samples": (15000, number(1, whole=True)),
            "budget": ("uniform", word_or(number(), "uniform", "none")),
            "largest": (6, number(1, 1_000_000, whole=True)),
            "theta": (10, number()),
            "lambda": (8e-6, number()),
            "alpha": (0.05, number()),
            "beta": (0.2, number()),
            "satisfaction": ("log", word(*SATISFACTIONS)),
            "payoff": ("individual", word(*PAYOFFS)),
            "sharing": ("equal", word(*SHARINGS)),
        },
        most_agents=100_000,
    ),
)
