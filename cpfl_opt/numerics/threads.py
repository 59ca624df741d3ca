"""Spreading work over the cores. NumPy and compiled kernels release the interpreter lock."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def core_count() -> int:
    """The cores that this process may use, or CPFL_OPT_THREADS if that is set."""
    wanted = os.environ.get("CPFL_OPT_THREADS", "")
    if wanted.isdecimal() and int(wanted) > 0:
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`[work(item) for item in items]`. No thread outlives the call, so forking stays safe."""
    workers = min(core_count(), len(items))
    if workers <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, items))
