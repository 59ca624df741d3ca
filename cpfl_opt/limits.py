"""Time limits, Ctrl-C and progress reports, as one object that every search polls."""

import math
import signal
import threading
import time
from collections.abc import Callable
from numbers import Real
from typing import Any, Self

from cpfl_opt.errors import InputError, Stopped, quoted

Progress = Callable[[str], None]

_FOR_EVER = 1e9
"""Seconds. Timers and locks overflow on much more."""


def interrupt_once(number: int, frame: object) -> None:
    """A handler that makes SIGTERM act as a first Ctrl-C. `timeout` sends it twice, which counts once."""
    signal.signal(number, lambda *details: None)
    raise KeyboardInterrupt


_RAISING_HANDLERS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: interrupt_once,
}


class Limit:
    """When to stop. Inside `with`, the first Ctrl-C asks searches to stop and the second raises."""

    def __init__(
        self, seconds: float | None = None, progress: Progress | None = None, parent: "Limit | None" = None
    ) -> None:
        if seconds is not None and not (isinstance(seconds, Real) and seconds >= 0):
            raise InputError(f"the time limit must be 0 or more seconds, not {quoted(seconds)}")
        self._deadline = math.inf if seconds is None or seconds > _FOR_EVER else time.monotonic() + seconds
        self._progress = progress
        self._interrupt: threading.Event = threading.Event()
        self._signals: list[int] = []
        if parent is not None:
            self._deadline = min(self._deadline, parent._deadline)
            self._progress = progress or parent._progress
            self._interrupt = parent._interrupt

    @classmethod
    def of(cls, time_limit: "float | Limit | None", progress: Progress | None = None) -> "Limit":
        """The limit of a public function, which another one may call under its own."""
        if isinstance(time_limit, Limit):
            return cls(None, progress, time_limit)
        return cls(time_limit, progress)

    def within(self, seconds: float | None) -> "Limit":
        """A limit for one step, which ends no later than this one."""
        return Limit(seconds, parent=self)

    @property
    def interrupted(self) -> bool:
        return self._interrupt.is_set()

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted else max(0.0, self._deadline - time.monotonic())

    @property
    def reached(self) -> bool:
        return self.remaining == 0

    def check(self) -> None:
        """Raise `Stopped` once the limit is reached."""
        if self.reached:
            raise Stopped("interrupted" if self.interrupted else "the time limit was reached")

    def report(self, message: str) -> None:
        if self._progress is not None:
            self._progress(message)

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number, usual in _RAISING_HANDLERS.items():
                if signal.getsignal(number) is usual:
                    self._signals.append(number)
                    signal.signal(number, self._on_interrupt)
        return self

    def __exit__(self, *exception: object) -> None:
        while self._signals:
            number = self._signals.pop()
            signal.signal(number, _RAISING_HANDLERS[number])

    def _on_interrupt(self, number: int, frame: object) -> None:
        if self.interrupted and number == signal.SIGINT:
            raise KeyboardInterrupt
        self._interrupt.set()


Limited = float | Limit | None
"""The type of every `time_limit` argument."""
