"""The algorithms that `run` knows by name, and users' own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Protocol, Self

from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.heuristics.baselines import Baseline
from cpfl_opt.heuristics.functions import OwnFunction, load_function
from cpfl_opt.heuristics.outcome import Options, Outcome
from cpfl_opt.heuristics.programs import OwnProgram
from cpfl_opt.limits import Limit

BUILT_IN = {
    "biscan": (),
    "settle": ("start",),
    "merge-split": ("order", "start"),
    "lloyd-max": ("coalitions", "start"),
    "spread": ("start",),
    "lbg": ("coalitions", "start"),
    "alone": (),
    "together": (),
}
"""Each with the options that it takes besides the seed."""
BASELINES = ("alone", "together")


class Heuristic(Protocol):
    """A module of `heuristics`, or an object like one."""

    def obstacle(self, game: Any) -> str | None: ...

    def run(self, game: Any, options: Options, limit: Limit) -> Outcome: ...


@dataclass(frozen=True)
class Algorithm:
    """Resolve one once to run it many times. Inside `with`, a user's program stays alive between runs."""

    name: str
    heuristic: Heuristic
    options: tuple[str, ...] = ()
    built_in: bool = False

    @classmethod
    def of(cls, given: "str | Callable[..., Any] | Algorithm") -> "Algorithm":
        """From a name, a function `f(game, rng)`, "FILE.py:FUNCTION" or "exec:COMMAND"."""
        if isinstance(given, Algorithm):
            return given
        if isinstance(given, str) and ":" not in given:
            if given.endswith(".py"):
                raise InputError(f"name the function too: {quoted(given + ':FUNCTION')}")
            return _built_in(choice("algorithm", given, BUILT_IN))
        if callable(given):
            return cls(getattr(given, "__name__", type(given).__name__), OwnFunction(given))
        if not isinstance(given, str):
            raise InputError(f"an algorithm is a name or a function, not {quoted(given)}")
        if given.startswith("exec:"):
            return cls(given, OwnProgram(given.removeprefix("exec:")))
        return cls(given, OwnFunction(load_function(given)))

    def obstacle(self, game: Any) -> str | None:
        """Why it does not apply to a game."""
        return self.heuristic.obstacle(game)

    def __enter__(self) -> Self:
        if isinstance(self.heuristic, OwnProgram):
            self.heuristic.keep = True
        return self

    def __exit__(self, *exception: object) -> None:
        if isinstance(self.heuristic, OwnProgram):
            self.heuristic.keep = False
            self.heuristic.close()


@cache
def _built_in(name: str) -> Algorithm:
    if name in BASELINES:
        return Algorithm(name, Baseline(name == "alone"), built_in=True)
    module = import_module(f"cpfl_opt.heuristics.{name.replace('-', '_')}")
    return Algorithm(name, module, BUILT_IN[name], built_in=True)
