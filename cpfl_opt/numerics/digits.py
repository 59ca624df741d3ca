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

RESIDUAL_ERROR = 2.0**-97
"""Of a residual, relative to its float."""

_CLOSE = 2.0**-40
"""A decision within this of its threshold is left to `repr`. The scaled float errs by less than 2^-46."""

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
    if _scale_all.sized(20 * count, limit)(floats.view(np.int64), _scalings(), *found, unsure):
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
    """Returns whether any is unsure. The loop has no branch, since the data would decide it at random."""
    any_unsure = False
    for at in range(len(bits)):
        exponent, fraction = bits[at] >> 52 & 2047, bits[at] & (_HIDDEN_BIT - 1)
        sign = (1 + 2 * (bits[at] >> 63)) * (exponent > 0)
        spacing, mantissa = scalings[exponent, 0], float(fraction + _HIDDEN_BIT)
        high, low = exact_product(mantissa, spacing)
        tens = int(high) // 10 * 10
        rest = (int(high) - tens) + (low + mantissa * scalings[exponent, 1])
        ten, one = 10 * np.rint(rest * 0.1), np.rint(rest)
        room = spacing / 2 - abs(ten - rest)
        chosen = one + (room > 0) * (ten - one)
        digits[at] = sign * (tens + int(chosen))
        places[at] = int(scalings[exponent, 2])
        residuals[at] = sign * (chosen - rest) * scalings[exponent, 3]
        halfway = (room <= 0) & (abs(one - rest) > 0.5 - _CLOSE)
        lopsided = (fraction == 0) & (rest - chosen > spacing / 4 - _CLOSE)  # floats are denser below 2^n
        subnormal = (exponent == 0) & (fraction > 0)
        doubt = (abs(room) < _CLOSE) | halfway | lopsided | subnormal
        unsure[at] = doubt
        any_unsure |= doubt
    return any_unsure
