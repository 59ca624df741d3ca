"""Reading untrusted JSON values. A number means its decimal, and a float its shortest decimal."""

import json
import os
import re
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cpfl_opt.checker.work import Invalid, require, running

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Members = tuple[int, ...]

ROUNDOFF = 2.0**-53
UNDERFLOW = 1e-200
"""Exceeds all that underflow can lose, given the games' limits on magnitudes."""

MOST_BYTES = 1 << 30

_NUMBER = re.compile(r"([-+]?)(?=\.?\d)(\d*+)(?:\.(\d*+))?(?:[eE]([-+]?\d{1,4}))?(?:/(\d++))?", re.ASCII)
_MOST_DATUM_BITS = 13_000
_FEW_DIGITS = 600


def read_json(path: str | os.PathLike[str]) -> Any:
    """JSON in which no digit is lost and no key repeats. Raises OSError or ValueError."""

    def number(text: str) -> float | str:
        near = float(text)
        return near if repr(near) == text or Decimal(repr(near)) == Decimal(text) else text

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a key is repeated")
        return found

    try:
        data = bytearray()
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                data += block
                if len(data) > MOST_BYTES:
                    raise ValueError(f"it has more than {MOST_BYTES:,} bytes")
        return json.loads(data, parse_float=number, object_pairs_hook=unique)
    except MemoryError:
        raise ValueError("it does not fit in memory") from None
    except (RecursionError, ArithmeticError):
        raise ValueError("it is nested too deeply, or a number is out of range") from None


def shown(given: Any) -> str:
    """For a message, whatever its size."""
    if isinstance(given, str):
        return repr(given[:40])
    short = given is None or isinstance(given, float) or (isinstance(given, int) and abs(given) < 10**40)
    return repr(given) if short else f"this {type(given).__name__}"


def record(given: Any, what: str, required: Iterable[str], optional: Iterable[str] = ()) -> dict[str, Any]:
    """An object with all the required keys, and no key that would go unread."""
    require(isinstance(given, dict), f"{what} must be an object")
    for key in (required := list(required)):
        if key not in given:
            raise Invalid(f"{what} lacks {shown(key)}")
    for key in given.keys() - {*required, *optional}:
        raise Invalid(f"{what} has the unknown key {shown(key)}")
    return dict(given)


def array(given: Any, what: str, length: int | None = None) -> list[Any]:
    require(isinstance(given, list | tuple), f"{what} must be a list")
    require(length in (None, len(given)), f"{what} must have {length} entries, not {len(given)}")
    return list(given)


def word(given: Any, what: str, known: Iterable[str]) -> str:
    if not (isinstance(given, str) and given in known):
        raise Invalid(f"{what} is not known: {shown(given)}")
    return given


def remark(given: Any) -> None:
    """Text for people, which is no part of the claim."""
    require(isinstance(given, str | None), "a remark must be text")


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
    """With `largest`, a datum, which is short. Otherwise of any length, as a sum over many coalitions is."""
    if type(given) in (int, Fraction):
        top, bottom = given.as_integer_ratio()
    else:
        top, bottom = _ratio(float.__repr__(given) if isinstance(given, float) else given, what)
    work, bits = running(), max(top.bit_length(), bottom.bit_length())
    work.reserve(bits)
    work.read(bits)
    number = Fraction(top, bottom)
    if largest is not None:
        require(number.denominator.bit_length() <= _MOST_DATUM_BITS, f"{what} has too many digits")
        require(abs(number) <= largest * (1 + 2**-40), f"{what} is too large")
    return number


def _ratio(text: Any, what: str) -> tuple[int, int]:
    parts = _NUMBER.fullmatch(text) if isinstance(text, str) else None
    if parts is None or (parts[5] and not parts[5].strip("0")):
        raise Invalid(f"{what} must be a finite number")
    sign, units, places, exponent, divisor = parts.groups("")
    running().reserve(3 * max(len(units) + len(places), len(divisor)))
    top, shift = _whole(units + places), int(exponent or 0) - len(places)
    return (-top if sign == "-" else top) * 10 ** max(shift, 0), _whole(divisor or "1") * 10 ** max(-shift, 0)


def _whole(digits: str) -> int:
    """By halves, since `int` refuses long text and `Decimal` takes quadratic time."""
    if len(digits) <= _FEW_DIGITS:
        return int(digits)
    half = len(digits) // 2
    scale: int = 10**half
    return _whole(digits[:-half]) * scale + _whole(digits[-half:])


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

    def exactly(self) -> Iterable[Fraction | Decimal]:
        """All entries, several times as quickly as one by one."""
        decimals = map(Decimal, map(repr, self.floats.tolist()))
        return map(self.typed.get, range(len(self)), decimals)

    def canonical(self) -> list[Any]:
        return [(self.floats + 0.0).astype("<f8", copy=False).data, sorted(self.typed.items())]  # -0.0 is 0
