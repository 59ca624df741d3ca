"""A family's settings: a value, or a range such as 1..100 from which each instance draws its own."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.numerics.decimals import plain, rational

Settings = dict[str, Any]
Reader = Callable[[Any, str], Any]
"""Takes what the user gave and its key, and returns a JSON value or a `Span`."""


@dataclass(frozen=True)
class Span:
    """Both ends count. Whole numbers are drawn if both ends are written as such."""

    low: float
    high: float
    whole: bool

    def draw(self, rng: np.random.Generator) -> float:
        if self.whole:
            return int(rng.integers(int(self.low), int(self.high), endpoint=True))
        return float(rng.uniform(self.low, self.high))

    def __str__(self) -> str:
        return "..".join(str(int(end) if self.whole else end) for end in (self.low, self.high))


def drawn(setting: Any, rng: np.random.Generator) -> Any:
    return setting.draw(rng) if isinstance(setting, Span) else setting


def as_float(setting: Any) -> float:
    """Of a number that `number` has read, which may be text such as "1/3"."""
    return float(Fraction(setting))


def number(least: float = 0, most: float = 1e15, whole: bool = False) -> Reader:
    def one(given: Any, key: str) -> Any:
        exact = rational(given, key)
        if not least <= float(exact) <= most or (whole and exact.denominator != 1):
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{key} must be {kind} from {least:,g} to {most:,.8g}, not {quoted(given)}")
        return plain(exact)

    def read(given: Any, key: str) -> Any:
        ends = str(given).split("..") if isinstance(given, str | Span) else []
        if len(ends) != 2:
            return one(given, key)
        low, high = (as_float(one(end, key)) for end in ends)
        if low > high:
            raise InputError(f"{key}: the range {quoted(given)} is empty")
        return Span(low, high, whole or all(end.strip().isdecimal() for end in ends))

    return read


def word(*known: str) -> Reader:
    return lambda given, key: choice(key, given, known)


def word_or(read_number: Reader, *known: str) -> Reader:
    return lambda given, key: (word(*known) if str(given)[:1].isalpha() else read_number)(given, key)


def flag(given: Any, key: str) -> bool:
    return choice(f"value of {key}", given, ("true", "false")) == "true"
