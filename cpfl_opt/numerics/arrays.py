"""Array types, and the rounding slack that float screens share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Objects = NDArray[np.object_]

ROUNDOFF = 2.0**-53
"""The relative error of one float operation."""

UNDERFLOW = 1e-200
"""Exceeds all that underflow can lose, given the games' limits on magnitudes."""


def slack(operations: int) -> float:
    """A relative error that covers so many roundings in a sum or product of non-negative terms."""
    return 2 * (operations + 8) * ROUNDOFF
