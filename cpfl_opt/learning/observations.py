"""The data that `fit` and `train` work on, and their settings."""

import warnings
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.names import Names
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.decimals import non_negative

_MOST_NAMED = 200


@dataclass(frozen=True)
class Observations:
    """One row an observation."""

    names: Names
    sites: Ints
    """Each row's position in `names`."""
    targets: Floats
    features: Floats
    feature_names: list[str]
    priors: Floats | None = None
    """One row a site."""
    omissions: list[str] = field(default_factory=list)


def omit(omissions: list[str], sentence: str) -> None:
    """Record that some data goes unused, and warn of it."""
    omissions.append(sentence)
    warnings.warn(sentence, stacklevel=3)


def omit_sites(omissions: list[str], names: list[str], cause: str) -> None:
    more = [f"and {len(names) - _MOST_NAMED:,} more"] * (len(names) > _MOST_NAMED)
    listed = ", ".join([*map(quoted, names[:_MOST_NAMED]), *more])
    omit(omissions, f"Left out {counted(len(names), 'site')} {cause}: {listed}.")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def whole(number: Any, what: str, least: int) -> int:
    if isinstance(number, bool) or not isinstance(number, Integral) or int(number) < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {quoted(number)}")
    return int(number)


def share(number: Any, what: str, ends: bool) -> float:
    """A number between 0 and 1, which `ends` includes."""
    exact = non_negative(number, what)
    if exact > 1 or (not ends and exact in (0, 1)):
        raise InputError(
            f"{what} must be {'from 0 to 1' if ends else 'between 0 and 1'}, not {quoted(number)}"
        )
    return float(exact)


def positive(number: Any, what: str) -> float:
    if (near := float(non_negative(number, what, 1e30))) == 0:
        raise InputError(f"{what} must be positive")
    return near
