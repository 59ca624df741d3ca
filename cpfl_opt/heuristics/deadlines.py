"""Ending a user's function at a limit, though it never polls one."""

import contextvars
import ctypes
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import redirect_stdout
from typing import Any, TypeVar

from cpfl_opt.limits import Limit

T = TypeVar("T")
_POLL_SECONDS = 0.05


class Overdue(BaseException):
    """Raised inside a user's function, past its `except Exception`."""


def call_within(limit: Limit, function: Callable[[], T]) -> T:
    """Raises `Overdue` at the limit. Signals reach only the main thread, and Windows has no such timer."""
    if threading.current_thread() is not threading.main_thread():
        return _in_a_thread(limit, function)
    with redirect_stdout(sys.stderr):  # global, so not for several threads at once
        return (_in_a_thread if sys.platform == "win32" else _with_an_alarm)(limit, function)


def _with_an_alarm(limit: Limit, function: Callable[[], T]) -> T:
    def poll(number: int, frame: Any) -> None:
        if inside and limit.reached:
            raise Overdue

    inside = True
    handler = signal.signal(signal.SIGALRM, poll)
    timer = signal.setitimer(signal.ITIMER_REAL, _POLL_SECONDS, _POLL_SECONDS)
    try:
        return function()
    finally:
        inside = False
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def _in_a_thread(limit: Limit, function: Callable[[], T]) -> T:
    """An overdue thread is left behind, to end at its next line of Python."""
    result: Future[T] = Future()

    def work() -> None:
        try:
            result.set_result(function())
        except BaseException as error:
            if not result.done():
                result.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    while not wait([result], _POLL_SECONDS).done:
        if limit.reached:
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Overdue)
            )
            raise Overdue
    return result.result()
