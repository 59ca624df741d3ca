"""The Evaluate rule: the numbers that a result states must be the true ones."""

from fractions import Fraction
from typing import Any

from cpfl_opt.checker.reading import array, rational, shown
from cpfl_opt.checker.reals import Real, bounds
from cpfl_opt.checker.work import Invalid, require

_LEAST_FLOAT = Fraction(1, 2**1074)


def require_rounded(stated: Any, true: "Real | None", what: str) -> None:
    """A JSON number that is the true one, to the last place of a float."""
    if true is None:
        require(stated is None, f"{what} must be null")
        return
    low, _ = bounds(true)
    if isinstance(stated, str) or abs(rational(stated, what) - low) > abs(low) / 2**51 + _LEAST_FLOAT:
        raise Invalid(f"{what} is {float(low)!r}, not {shown(stated)}")


def require_exact(stated: Any, true: "Real | None", what: str) -> None:
    """ "p/q", or a narrow interval around the true number."""
    if true is None:
        require(stated is None, f"{what} must be null")
    elif isinstance(stated, list):
        low, high = (rational(end, what) for end in array(stated, what, 2))
        if not low <= true <= high:
            raise Invalid(f"{what} does not enclose the true {float(true)!r}")
        require((high - low) * 10**18 <= abs(low) + _LEAST_FLOAT, f"{what} is too wide an interval")
    elif rational(stated, what) != true:
        raise Invalid(f"{what} is not the true {float(true)!r}")
