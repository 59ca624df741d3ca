"""Pairs of floats whose sum carries about 32 digits. The functions serve scalars, arrays and kernels."""

from fractions import Fraction
from typing import Any

from cpfl_opt.numerics.kernels import inner

Pair = tuple[Any, Any]

PAIR_ROUNDOFF = 2.0**-102
"""Bounds the error of one operation here, relative to its operands' magnitudes (sums) or its result."""


def pair_of(number: Fraction) -> tuple[float, float]:
    high = float(number)
    return high, float(number - Fraction(high))


@inner
def exact_sum(first: Any, second: Any) -> Pair:
    """Knuth's: the rounded sum, and what rounding lost."""
    high = first + second
    share = high - first
    return high, (first - (high - share)) + (second - share)


@inner
def exact_product(first: Any, second: Any) -> Pair:
    """Dekker's: the rounded product, and what rounding lost, barring overflow and underflow."""
    high = first * second
    (a, b), (c, d) = _halves(first), _halves(second)
    return high, ((a * c - high) + a * d + b * c) + b * d


@inner
def plus(first: Pair, second: Pair) -> Pair:
    high, low = exact_sum(first[0], second[0])
    low = low + (first[1] + second[1])
    whole = high + low
    return whole, low - (whole - high)


@inner
def minus(first: Pair, second: Pair) -> Pair:
    return plus(first, (-second[0], -second[1]))


@inner
def times(first: Pair, second: Pair) -> Pair:
    high, low = exact_product(first[0], second[0])
    return high, low + (first[0] * second[1] + first[1] * second[0])


@inner
def over(top: Pair, bottom: Pair) -> Pair:
    high = top[0] / bottom[0]
    product, lost = exact_product(high, bottom[0])
    return high, ((top[0] - product) - lost + top[1] - high * bottom[1]) / bottom[0]


@inner
def _halves(number: Any) -> Pair:
    spread = number * 134217729.0  # 2^27 + 1
    high = spread - (spread - number)
    return high, number - high
