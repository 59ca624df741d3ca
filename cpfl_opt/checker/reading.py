"""Reading untrusted JSON values. A number means its decimal, and a float its shortest decimal."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cpfl_opt.checker.work import Invalid, require

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Members = tuple[int, ...]

ROUNDOFF = 2.0**-53
UNDERFLOW = 1e-200
"""Exceeds all that underflow can lose, given the games' limits on magnitudes."""

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4})?)(?:/(\d+))?", re.ASCII)
_LONGEST_DATUM = 10_000
_LONGEST_VALUE = 500_000
"""A sum over many coalitions has a long denominator."""


def parse_json(data: bytes | str) -> Any:
    """JSON in which no digit is lost and no key repeats. Raises ValueError."""

    def number(text: str) -> float | str:
        near = float(text)
        return near if repr(near) == text or Decimal(repr(near)) == Decimal(text) else text

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a key is repeated")
        return found

    try:
        return json.loads(data, parse_float=number, object_pairs_hook=unique)
    except (RecursionError, ArithmeticError):
        raise ValueError("it is nested too deeply, or a number is out of range") from None


def record(given: Any, what: str, required: Iterable[str], optional: Iterable[str] = ()) -> dict[str, Any]:
    """An object with all the required keys, and no key that would go unread."""
    require(isinstance(given, dict), f"{what} must be an object")
    for key in (required := list(required)):
        require(key in given, f"{what} lacks {key!r}")
    for key in given.keys() - {*required, *optional}:
        raise Invalid(f"{what} has the unknown key {str(key)[:40]!r}")
    return dict(given)


def array(given: Any, what: str, length: int | None = None) -> list[Any]:
    require(isinstance(given, list | tuple), f"{what} must be a list")
    require(length in (None, len(given)), f"{what} must have {length} entries, not {len(given)}")
    return list(given)


def word(given: Any, what: str, known: Iterable[str]) -> str:
    require(isinstance(given, str) and given in known, f"{what} is not known: {str(given)[:40]!r}")
    return str(given)


def flag(given: Any, what: str) -> bool:
    require(isinstance(given, bool), f"{what} must be true or false")
    return bool(given)


def integer(given: Any, what: str, low: int, high: int) -> int:
    require(
        type(given) is int and low <= given <= high, f"{what} must be a whole number from {low} to {high}"
    )
    return int(given)


def positions(given: Any, what: str, agents: int) -> Members:
    """Distinct agents, counted from 0 in the instance's order."""
    members = sorted(integer(at, f"an agent of {what}", 0, agents - 1) for at in array(given, what))
    require(members and len(set(members)) == len(members), f"{what} is empty or repeats an agent")
    return tuple(members)


def rational(given: Any, what: str, largest: float | None = None) -> Fraction:
    if type(given) is int:
        number = Fraction(given)
    else:
        text = float.__repr__(given) if isinstance(given, float) else given
        longest = _LONGEST_VALUE if largest is None else _LONGEST_DATUM
        parts = _NUMBER.fullmatch(text) if isinstance(text, str) and len(text) < longest else None
        if parts is None or (parts[2] and not parts[2].strip("0")):
            raise Invalid(f"{what} must be a finite number")
        number = Fraction(*Decimal(parts[1]).as_integer_ratio())
        if parts[2]:
            number /= int(Decimal(parts[2]))
    if largest is not None:
        require(number.denominator.bit_length() <= 13_000, f"{what} has too many digits")
        require(abs(number) <= largest * (1 + 2**-40), f"{what} is too large")
    return number


class Vector:
    """Many numbers: their nearest floats, and the few entries that a float's shortest decimal cannot say."""

    def __init__(self, given: Any, what: str, largest: float) -> None:
        self.typed: dict[int, Fraction] = {}
        if not (isinstance(given, np.ndarray) and given.dtype == np.float64 and given.ndim == 1):
            given = array(given, what)
            for at, entry in enumerate(given):
                if type(entry) is not float and not (type(entry) is int and abs(entry) < 2**53):
                    exact = rational(entry, what, largest)
                    given[at] = float(exact)
                    if rational(given[at], what) != exact:
                        self.typed[at] = exact
        self.floats: Floats = np.asarray(given, dtype=np.float64)
        extreme = max(self.floats.max(initial=0), -self.floats.min(initial=0))
        require(extreme <= largest * (1 + 2**-40), f"{what} must be finite and at most {largest:g}")

    def __len__(self) -> int:
        return len(self.floats)

    def __getitem__(self, at: int) -> Fraction:
        if at in self.typed:
            return self.typed[at]
        return Fraction(*Decimal(repr(float(self.floats[at]))).as_integer_ratio())

    def canonical(self) -> list[Any]:
        return [(self.floats + 0.0).astype("<f8", copy=False).data, sorted(self.typed.items())]  # -0.0 is 0
