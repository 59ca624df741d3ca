"""Shapley values of a satisfaction that depends only on the samples pooled."""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from math import comb

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.reals import Exact, total

MOST_TERMS = 1 << 16


def shapley_values(samples: Sequence[Fraction], gain: Callable[[Fraction], Exact]) -> list[Exact]:
    """Exactly, grouping the subsets of the others by their size and their samples."""
    size = len(samples)
    values = {}
    for own in set(samples):
        others = list(samples)
        others.remove(own)
        subsets = Counter({(0, Fraction(0)): 1})
        for other in others:
            subsets.update({(taken + 1, pooled + other): ways for (taken, pooled), ways in subsets.items()})
            if len(subsets) > MOST_TERMS:
                raise Stopped(f"the exact Shapley bills of {size} organisations have too many terms")
        weights: dict[Fraction, Fraction] = {}
        for (taken, pooled), ways in subsets.items():
            chance = Fraction(ways, size * comb(size - 1, taken))
            weights[pooled + own] = weights.get(pooled + own, 0) + chance
            weights[pooled] = weights.get(pooled, 0) - chance
        values[own] = total(gain(pooled) * weight for pooled, weight in weights.items() if pooled)
    return [values[own] for own in samples]


def potentials(gains: Floats) -> Floats:
    """Hart and Mas-Colell's potential P by mask: i's Shapley value in C is P(C) - P(C without i).

    P(C) is (gain(C) + the sum of P(C without j)) / |C|, so K^2 roundings of positive terms reach each.
    """
    agents = len(gains).bit_length() - 1
    sizes = np.bitwise_count(np.arange(len(gains)))
    potential = np.zeros(len(gains))
    for size in range(1, agents + 1):
        masks = np.flatnonzero(sizes == size)
        # Adding an outsider reaches a larger coalition, whose entry is still 0.
        potential[masks] = (gains[masks] + sum(potential[masks ^ (1 << at)] for at in range(agents))) / size
    return potential
