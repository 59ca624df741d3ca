"""The two ways in which checking ends early."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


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
        self._deadline = time.monotonic() + seconds

    def tick(self) -> None:
        if time.monotonic() >= self._deadline:
            raise Undecided("the time limit was reached")

    def each(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.tick()
            yield item

    def hold(self, count: int, what: str, most: int = MOST_HELD) -> None:
        self.tick()
        if count > most:
            raise Undecided(f"more than {most:,} {what} would have to be held")
