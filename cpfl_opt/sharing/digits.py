"""The shortest decimals of many floats at once, as 17 digits and a power of ten."""

from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

import numpy as np

from cpfl_opt.numerics.arrays import Bools, Floats, Ints

_POWERS = np.array([float(10**places) for places in range(23)])
"""All exact."""
_MOST_ONE_BY_ONE = 1 << 20
_MARGIN = 2.0**-30
"""Far above the rounding of numbers below 128. Whatever is this close to a tie goes to `repr`."""


def within_reach(floats: Floats) -> bool:
    """Whether few entries lie outside the range in which powers of ten are exact."""
    outside = 0
    for block in np.array_split(floats, 1 + len(floats) // (1 << 16)):
        size = np.abs(block)
        outside += int(np.count_nonzero((size >= 1e17) | ((size < 1e-6) & (size > 0))))
    return outside <= _MOST_ONE_BY_ONE


def terms(floats: Floats) -> Iterator[tuple[Fraction, Ints]]:
    """Units and whole numbers whose products add up to what the floats mean."""
    digits, places = np.empty((2, *floats.shape), dtype=np.int64)
    for at, line in enumerate(floats):  # short lines stay in the cache
        digits[at], places[at] = shortest_decimals(line)
    least = int(places.min())
    for shift in np.flatnonzero(np.bincount((places - least).reshape(-1))).tolist():
        yield Fraction(10) ** -(least + shift), digits * (places == least + shift)


def shortest_decimals(floats: Floats) -> tuple[Ints, Ints]:
    """Each finite entry of a vector means digits / 10^places."""
    with np.errstate(all="ignore"):
        digits, places, sure = _by_arithmetic(np.abs(floats))
    if not sure.all():
        doubtful, which = np.unique(np.abs(floats[~sure]), return_inverse=True)
        digits[~sure], places[~sure] = np.array([_by_text(near) for near in doubtful.tolist()])[which].T
    return np.where(floats < 0, -digits, digits), places


def _by_text(near: float) -> tuple[int, int]:
    decimal = Decimal(repr(near) if near < np.inf else 0)
    places = 16 - decimal.adjusted()
    return int(Fraction(decimal) * Fraction(10) ** places), places


def _by_arithmetic(size: Floats) -> tuple[Ints, Ints, Bools]:
    """The nearest decimal of 15 digits if it rounds to the float, else that of 16, else that of 17."""
    places = np.clip(16 - np.floor(np.log10(size)), 0, 22).astype(np.int64)
    power = _POWERS[places]
    high, low = _exact_product(size, power)
    hundreds = high.astype(np.int64) // 100 * 100
    rest = (high.astype(np.int64) - hundreds) + low
    mantissa = np.frexp(size)[0]
    reach = high / mantissa * 2.0**-54  # half the gap between floats, which is lopsided at a power of two
    sure = (high > 1.00001e16) & (high < 0.99999e17) & (mantissa != 0.5)
    best = np.rint(rest)
    doubt = np.abs(best - rest) > 0.5 - _MARGIN
    for spacing in (10, 100):
        nearest = np.rint(rest / spacing) * spacing
        distance = np.abs(nearest - rest)
        fits = distance < reach
        best += fits * (nearest - best)
        doubt &= ~fits
        doubt |= (np.abs(distance - reach) < _MARGIN) | (fits & (distance > spacing / 2 - _MARGIN))
    return hundreds + best.astype(np.int64), places, sure & ~doubt


def _exact_product(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Dekker's: the rounded product, and all that rounding lost."""
    (a, b), (c, d), product = _halves(left), _halves(right), left * right
    return product, ((a * c - product) + a * d + b * c) + b * d


def _halves(floats: Floats) -> tuple[Floats, Floats]:
    spread = floats * (2.0**27 + 1)
    upper = spread - (spread - floats)
    return upper, floats - upper
