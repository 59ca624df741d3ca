"""Comparing a result's figures, each stated as a float and in `exact`, with the true ones."""

from fractions import Fraction
from typing import Any

from cpfl_opt.checker.claims.figures import require_exact, require_rounded
from cpfl_opt.checker.reading import array, rational, record
from cpfl_opt.checker.sharing.shapley import Between
from cpfl_opt.checker.work import require

_MOST_WIDENING = 4096
"""Of a stated interval over the checker's own, which is about 1e-15 to 1e-13 of the largest worth."""


def is_wide(exact: Any) -> bool:
    """Whether an interval is too wide to stand for an exact number."""
    if not isinstance(exact, list):
        return False
    low, high = (rational(end, "an interval's end", 1e308) for end in array(exact, "an interval", 2))
    return (high - low) * 10**18 > abs(low)


def scaled(figure: Any, low: Fraction, high: Fraction) -> Between:
    corners = [end * factor for end in figure for factor in (low, high)]
    return Between(min(corners), max(corners))


def require_figures(entry: dict[str, Any], true: dict[str, Any]) -> None:
    exact = record(entry["exact"], "the exact figures", true)
    wide = [key for key in true if _compare(entry[key], exact[key], true[key], key)]
    labelled = array(entry["approximate"], "the list of approximate figures")
    require(
        len(labelled) == len(wide) and all(key in labelled for key in wide),
        "approximate figures are mislabelled",
    )


def _compare(near: Any, exact: Any, true: Any, what: str) -> bool:
    """Returns whether some figure is only known to lie in a wide interval."""
    if isinstance(true, dict):
        near, exact = record(near, what, true), record(exact, f"the exact {what}", true)
        found = [_compare(near[k], exact[k], x, f"{what} of {k[:40]!a}") for k, x in true.items()]
        return any(found)
    if not isinstance(true, Between):
        require_rounded(near, true, what)
        require_exact(exact, true, f"the exact {what}")
        return False
    low, high = (rational(end, what) for end in array(exact, f"the interval of {what}", 2))
    require(low <= true.low and true.high <= high, f"the interval of {what} does not enclose it")
    require(high - low <= (true.high - true.low) * _MOST_WIDENING, f"the interval of {what} is too wide")
    require(
        type(near) in (int, float) and float(low) <= near <= float(high), f"{what} is outside its interval"
    )
    return True
