"""Which method finds the optimum.

A method is a module with `obstacle(problem)`, which says why it does not apply or returns None,
and `optimise(finding, limit)`, which keeps the finding valid at all times and may raise `Stopped`.
"""

from collections.abc import Iterator
from fractions import Fraction
from importlib import import_module
from types import ModuleType

from cpfl_opt.errors import InputError, choice
from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.optimum import enumeration
from cpfl_opt.optimum.problem import GAP_AT_SIZE, Problem

METHODS = {
    "enumeration": "enumeration",
    "intervals": "intervals.method",
    "size-profiles": "profiles.method",
    "branch-and-price": "branch_and_price.method",
}
"""Each method's module in `optimum`, in the order of preference."""


def default_gap(game: Game, wanted: str | None = None) -> Fraction:
    """0 where all coalitions will be enumerated."""
    enumerated = game.size <= _enumerated_by_default(game) or (
        wanted is not None and choice("method", wanted, METHODS) == "enumeration"
    )
    return Fraction(0) if enumerated else GAP_AT_SIZE


def _enumerated_by_default(game: Game) -> int:
    """Beyond so many agents, another method is far quicker."""
    if isinstance(game, Pooled) and game.size_caps() is not None:
        return 20
    return 26 if isinstance(game, Located) else enumeration.MOST_AGENTS


def pick(problem: Problem, wanted: str | None) -> tuple[str, ModuleType]:
    obstacles = []
    for name, method in _candidates(problem, wanted):
        if (obstacle := method.obstacle(problem)) is None:
            return name, method
        obstacles.append(f"{name}: {obstacle}")
    opening = (
        "the method does not apply" if wanted else f"too many agents ({problem.game.size:,}) for this game"
    )
    raise InputError(f"{opening} ({'; '.join(obstacles)})")


def _candidates(problem: Problem, wanted: str | None) -> Iterator[tuple[str, ModuleType]]:
    names = list(METHODS) if wanted is None else [choice("method", wanted, METHODS)]
    if problem.gap >= GAP_AT_SIZE and problem.game.size > _enumerated_by_default(problem.game):
        names.sort(key=lambda name: name == "enumeration")
    for name in names:
        yield name, import_module(f"cpfl_opt.optimum.{METHODS[name]}")
