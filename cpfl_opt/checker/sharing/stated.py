"""Comparing a result's figures, each stated as a float and in `exact`, with the true ones."""

from fractions import Fraction
from typing import Any

from cpfl_opt.checker.claims.figures import require_exact, require_rounded
from cpfl_opt.checker.reading import array, rational, record
from cpfl_opt.checker.sharing.shapley import Between
from cpfl_opt.checker.work import require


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
    wide = [
        key for key in true if _compare(entry[key], exact[key], true[key], key, key in ("shapley", "bills"))
    ]
    labelled = array(entry["approximate"], "the list of approximate figures")
    require(
        len(labelled) == len(wide) and all(key in labelled for key in wide),
        "approximate figures are mislabelled",
    )


def _compare(near: Any, exact: Any, true: Any, what: str, may_be_wide: bool) -> bool:
    """Returns whether some figure is only known to lie in a wide interval."""
    if isinstance(true, dict):
        near, exact = record(near, what, true), record(exact, f"the exact {what}", true)
        found = [
            _compare(near[k], exact[k], x, f"{what} of {k[:40]!a}", may_be_wide) for k, x in true.items()
        ]
        return any(found)
    if true is None or not (may_be_wide and is_wide(exact)):
        require(not isinstance(true, Between), f"{what} is stated too narrowly")
        require_rounded(near, true, what)
        require_exact(exact, true, f"the exact {what}")
        return False
    low, high = (rational(end, what) for end in exact)
    least, most = true if isinstance(true, Between) else (true, true)
    require(low <= least and most <= high, f"the interval of {what} does not enclose it")
    require(
        type(near) in (int, float) and float(low) <= near <= float(high), f"{what} is outside its interval"
    )
    return True
