"""Which method finds the optimum.

A method is a module with `obstacle(problem)`, which says why it does not apply or returns None,
and `optimise(finding, limit)`, which keeps the finding valid at all times and may raise `Stopped`.
"""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

from cpfl_opt.errors import InputError, choice
from cpfl_opt.optimum.problem import Problem

METHODS = {
    "enumeration": "enumeration",
    "intervals": "intervals.method",
    "size-profiles": "profiles.method",
    "branch-and-price": "branch_and_price.method",
}
"""Each method's module in `optimum`, in the order of preference."""


def pick(problem: Problem, wanted: str | None) -> tuple[str, ModuleType]:
    obstacles = []
    for name, method in _candidates(wanted):
        if (obstacle := method.obstacle(problem)) is None:
            return name, method
        obstacles.append(f"{name}: {obstacle}")
    opening = (
        "the method does not apply" if wanted else f"too many agents ({problem.game.size:,}) for this game"
    )
    raise InputError(f"{opening} ({'; '.join(obstacles)})")


def _candidates(wanted: str | None) -> Iterator[tuple[str, ModuleType]]:
    for name in METHODS if wanted is None else [choice("method", wanted, METHODS)]:
        yield name, import_module(f"cpfl_opt.optimum.{METHODS[name]}")
