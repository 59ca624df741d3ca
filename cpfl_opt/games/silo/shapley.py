"""Shapley values of a satisfaction that depends only on the samples pooled."""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from math import factorial, lcm

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.reals import Exact, total

MOST_TERMS = 1 << 16


def shapley_values(samples: Sequence[Fraction], gain: Callable[[Fraction], Exact]) -> list[Exact]:
    """Exactly, grouping the subsets of the others by their size and their samples."""
    size, scale = len(samples), lcm(*(count.denominator for count in samples))
    counts = [int(count * scale) for count in samples]
    orders = [factorial(taken) * factorial(size - 1 - taken) for taken in range(size)]
    share = cache(lambda pooled, times: gain(Fraction(pooled, scale)) * Fraction(times, factorial(size)))
    values = {}
    for own in set(counts):
        others = list(counts)
        others.remove(own)
        subsets = Counter({(0, 0): 1})
        for other in others:
            subsets.update({(taken + 1, pooled + other): ways for (taken, pooled), ways in subsets.items()})
            if len(subsets) > MOST_TERMS:
                raise Stopped(f"the exact Shapley bills of {size} organisations have too many terms")
        weights: Counter[int] = Counter()
        for (taken, pooled), ways in subsets.items():
            weights[pooled + own] += ways * orders[taken]
            weights[pooled] -= ways * orders[taken]
        values[own] = total(share(pooled, times) for pooled, times in weights.items() if pooled)
    return [values[own] for own in counts]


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
