"""The two ways in which checking ends early, and the meter of time and memory."""

import math
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Self, TypeVar

T = TypeVar("T")

_MOST_BITS = 1 << 22
"""In one whole number."""
_MOST_BITS_HELD = 1 << 33
_SECONDS_A_SQUARE_BIT = 4e-12
"""A few long divisions and greatest common divisors, which take quadratic time."""


class Invalid(Exception):
    """The certificate does not prove its claim. The message names what failed."""


class Undecided(Exception):
    """The checker met one of its limits."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Invalid(otherwise)


class Work:
    """No certificate may take unbounded time or memory."""

    MOST_HELD = 1 << 23
    """Coalitions in one list."""

    def __init__(self, seconds: float) -> None:
        self._deadline = self._limit = time.monotonic() + seconds
        self._bits_read = 0

    def __enter__(self) -> Self:
        """Inside `with`, this meter is the one that `running` gives."""
        self._token = _running.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _running.reset(self._token)

    def tick(self) -> None:
        if (now := time.monotonic()) >= self._deadline:
            early = self._limit - now > 0.1
            raise Undecided(
                "its numbers are too long for the time left" if early else "the time limit was reached"
            )

    def each(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.tick()
            yield item

    def hold(self, count: int, what: str, most: int = MOST_HELD) -> None:
        self.tick()
        if count > most:
            raise Undecided(f"more than {most:,} {what} would have to be held")

    def reserve(self, bits: int, count: int = 1) -> None:
        """Arithmetic on so many numbers so long cannot be interrupted, so the deadline comes sooner."""
        self._deadline = min(self._deadline, self._limit - count * bits**2 * _SECONDS_A_SQUARE_BIT)
        self.hold(bits, "bits in one number", _MOST_BITS)
        self.hold(bits * count, "bits of exact numbers", _MOST_BITS_HELD)

    def read(self, bits: int) -> None:
        """Count a number of the certificate: a few characters, such as 1e-3000, can stand for a long one."""
        self._bits_read += bits
        self.hold(self._bits_read, "bits of exact numbers", _MOST_BITS_HELD)


_running: ContextVar[Work] = ContextVar("running")


def running() -> Work:
    """The meter of the check under way, for arithmetic that knows of no game."""
    return _running.get(None) or Work(math.inf)
