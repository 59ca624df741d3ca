"""List by branching on agents: a hedonic game on its pairwise distances, and a silo game size by size."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.lists import _pairs, _tangents
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import Members, record


def candidates(pricing: Pricing, threshold: Fraction, evidence: Any) -> Iterator[Members]:
    record(evidence, "the list", ["method"])
    if isinstance(pricing.game, Silo):
        return _tangents.candidates(pricing.game, pricing, threshold)
    return _pairs.candidates(pricing, threshold)
