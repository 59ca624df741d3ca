"""Compilation on demand.

Importing numba and compiling cost seconds, so a kernel runs as plain Python until it has done enough work
to repay them. Set CPFL_OPT_COMPILE to `always` or `never` to force either way.
"""

import hashlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from types import CodeType, FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from cpfl_opt.limits import Limit

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

WORTH_COMPILING = 400_000
"""Inner-loop steps that take Python about as long as loading compiled code does."""

_inner: set[Callable[..., Any]] = set()
_registered: set[Callable[..., Any]] = set()
_compiling = threading.Lock()
_started: list[Future[None]] = []


def inner(function: F) -> F:
    """Mark a function that kernels call."""
    _inner.add(function)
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

    for helper in _inner - _registered:
        _registered.add(register_jitable(helper))
    # numba names its cache files after this, and by itself notices changes only in the kernel's own file.
    function.__qualname__ = f"{function.__name__}_{_fingerprint(function)}"
    signature = tuple(numba.typeof(argument) for argument in arguments)
    try:
        compiled = numba.njit(function, nogil=True, cache=True)
        compiled.compile(signature)
    except Exception:  # no folder is writable, the disk is full or a file is damaged; other faults recur
        compiled = numba.njit(function, nogil=True)
        compiled.compile(signature)
    return compiled


def _fingerprint(kernel: Callable[..., Any]) -> str:
    """Of all that a kernel may compile in: the inner functions and constants in reach, as they are loaded."""
    parts: list[object] = []
    functions = [kernel]
    for function in functions:  # it grows on the way
        parts += [_instructions(function.__code__), function.__defaults__]
        for name, value in sorted(function.__globals__.items()):
            if isinstance(value, FunctionType) and value in _inner and value not in functions:
                functions.append(value)
            elif isinstance(value, int | float | tuple | np.ndarray):
                parts += [name, value.tolist() if isinstance(value, np.ndarray) else value]
            elif isinstance(value, type) and issubclass(value, tuple):
                parts += [value.__module__, getattr(value, "_fields", ())]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _instructions(code: CodeType) -> tuple[object, ...]:
    constants = [_instructions(each) if isinstance(each, CodeType) else each for each in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, constants
