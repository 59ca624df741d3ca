"""Compilation on demand.

Importing numba and compiling cost seconds, so a kernel runs as plain Python until it has done enough work
to repay them. Set CPFL_OPT_COMPILE to `always` or `never` to force either way.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, Generic, ParamSpec, TypeVar

from cpfl_opt.limits import Limit

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

WORTH_COMPILING = 400_000
"""Inner-loop steps that take Python about as long as loading compiled code does."""

_unregistered: list[Callable[..., Any]] = []
_compiling = threading.Lock()
_started: list[Future[None]] = []


def inner(function: F) -> F:
    """Mark a function that kernels call. numba's cache notices edits only in the kernel's own file."""
    _unregistered.append(function)
    return function


def compilations(limit: Limit) -> int:
    """How often a caller has had to wait for compiled code. First waits for what is still compiling."""
    while wait(_started, timeout=0.05).not_done and not limit.reached:
        pass
    return len(_started)


class Kernel(Generic[P, R]):
    """A decorator for an entry point, called as `kernel.sized(steps, limit)(arguments)`.

    Compiled code releases the interpreter lock, and cannot be interrupted: keep each call short.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        self._compiled: Any = None
        self._steps = 0.0

    def sized(self, steps: float, limit: Limit | None = None) -> Callable[P, R]:
        """The form in which to run about so many inner-loop steps. Compiling stops at the limit."""
        self._steps += steps
        mode = os.environ.get("CPFL_OPT_COMPILE")
        if mode == "never" or (mode != "always" and self._steps < WORTH_COMPILING):
            return self._function
        return self._compiled or partial(self._compile_and_run, limit or Limit())

    def _compile_and_run(self, limit: Limit, *arguments: Any) -> R:
        if self._compiled is None:
            done: Future[None] = Future()
            threading.Thread(target=self._compile, args=(arguments, done)).start()
            _started.append(done)
            while not wait([done], timeout=0.05).done:
                limit.check()
            done.result()
        result: R = self._compiled(*arguments)
        return result

    def _compile(self, arguments: tuple[Any, ...], done: Future[None]) -> None:
        try:
            with _compiling:
                self._compiled = self._compiled or _compile(self._function, arguments)
            done.set_result(None)
        except BaseException as error:
            done.set_exception(error)


def _compile(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    import numba
    from numba.extending import register_jitable

    while _unregistered:
        register_jitable(_unregistered.pop())
    try:
        compiled = numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # no cache folder is writable
        compiled = numba.njit(function, nogil=True)
    compiled.compile(tuple(numba.typeof(argument) for argument in arguments))
    return compiled
