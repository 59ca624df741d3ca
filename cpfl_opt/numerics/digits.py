"""The shortest decimals of many floats at once, by the rule of Giulietti's Schubfach.

Scale a float by the power of ten that puts its spacing in [1, 10). The numbers that round to it then
include at most one multiple of 10. That is its shortest decimal, or else the nearest whole number is.
"""

import math
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints
from cpfl_opt.numerics.doubled import exact_product, pair_of
from cpfl_opt.numerics.kernels import Kernel

RESIDUAL_ERROR = 2.0**-96
"""Of a residual, relative to its float."""

_CLOSE = 2.0**-40
"""A decision within this of its threshold is left to `repr`. The scaled float errs by less than 2^-45."""

_HIDDEN_BIT = 1 << 52


class Digits(NamedTuple):
    """Each number is exactly `digits / 10^places`, with `|digits| < 10^17`."""

    digits: Ints
    places: Ints
    residuals: Floats
    """The number less its float."""


def shortest_digits(floats: Floats, limit: Limit | None = None) -> Digits:
    """What a vector of finite floats means."""
    floats = np.ascontiguousarray(floats).view()
    floats.flags.writeable = False  # one compiled form serves all callers
    count = len(floats)
    found = Digits(np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count))
    unsure = np.empty(count, np.bool_)
    if _scale_all.sized(100 * count, limit)(floats.view(np.int64), _scalings(), *found, unsure):
        distinct, which = np.unique(floats[unsure], return_inverse=True)
        for column, entries in zip(found, zip(*map(_by_text, distinct.tolist()), strict=True), strict=True):
            column[unsure] = np.array(entries)[which]
    return found


def _by_text(near: float) -> tuple[int, int, float]:
    decimal = Decimal(repr(near))
    places = -int(decimal.as_tuple().exponent)
    exact = Fraction(decimal)
    return int(exact * Fraction(10) ** places), places, float(exact - Fraction(near))


@cache
def _scalings() -> Floats:
    """For each binary exponent: the scaled spacing as a pair, the places, and 10^-places."""
    rows = [(1.0, 0.0, 0.0, 0.0)]
    for exponent in range(-1074, 972):
        places = -math.floor(exponent * math.log10(2))
        spacing = Fraction(2) ** exponent * Fraction(10) ** places
        rows.append((*pair_of(spacing), places, 10.0**-places))
    return np.array(rows)


@Kernel
def _scale_all(
    bits: Ints, scalings: Floats, digits: Ints, places: Ints, residuals: Floats, unsure: Bools
) -> bool:
    """Returns whether any is unsure. The second loop has no branch or look-up, so that it vectorises."""
    spacings, spacing_lows, units = np.empty(len(bits)), np.empty(len(bits)), np.empty(len(bits))
    for at in range(len(bits)):
        row = bits[at] >> 52 & 2047
        spacings[at], spacing_lows[at] = scalings[row, 0], scalings[row, 1]
        places[at], units[at] = int(scalings[row, 2]), scalings[row, 3]
    doubts = 0
    for at in range(len(bits)):
        normal, fraction = bits[at] >> 52 & 2047 > 0, bits[at] & (_HIDDEN_BIT - 1)
        sign, mantissa = (1 + 2 * (bits[at] >> 63)) * normal, float(fraction + _HIDDEN_BIT)
        high, low = exact_product(mantissa, spacings[at])
        tens = 10 * int(high * 0.1)
        rest = (int(high) - tens) + (low + mantissa * spacing_lows[at])
        ten, one = 10 * np.rint(rest * 0.1), np.rint(rest)
        room = spacings[at] / 2 - abs(ten - rest)
        chosen = one + (room > 0) * (ten - one)
        digits[at] = sign * (tens + int(chosen))
        residuals[at] = sign * (chosen - rest) * units[at]
        halfway = (room <= 0) & (abs(one - rest) > 0.5 - _CLOSE)
        lopsided = (fraction == 0) & (rest - chosen > spacings[at] / 4 - _CLOSE)  # denser below 2^n
        doubt = (abs(room) < _CLOSE) | halfway | lopsided | ((fraction > 0) > normal)
        unsure[at] = doubt
        doubts += doubt
    return doubts > 0
