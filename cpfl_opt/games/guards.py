"""Checking what the methods of a user's own game return, before a solver relies on it."""

from collections.abc import Callable
from functools import wraps
from inspect import getattr_static
from typing import Any

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.names import Members
from cpfl_opt.games.samples import is_list
from cpfl_opt.numerics.decimals import rational
from cpfl_opt.numerics.reals import Exact, LogNumber

Reader = Callable[[Any, Members], Any]


def guard_methods(game_class: type) -> None:
    """Wrap those that the class gets from outside the package, by itself or from a mixin."""
    for name, read in {"utilities": _payoffs, "worth": _value, "obstacle": _cause}.items():
        method = getattr(game_class, name)
        ours = str(getattr(method, "__module__", "")).partition(".")[0] == "cpfl_opt"
        if not ours and not hasattr(method, "guarded"):
            setattr(game_class, name, _guarded(game_class, name, read))


def _guarded(game_class: type, name: str, read: Reader) -> Callable[..., Any]:
    stated = getattr_static(game_class, name)  # a static or class method binds in its own way

    @wraps(getattr(game_class, name))
    def guarded(game: Any, members: Members, *more: Any, **options: Any) -> Any:
        method = stated.__get__(game, type(game)) if hasattr(stated, "__get__") else stated
        answer = method(members, *more, **options)
        try:
            return read(answer, members)
        except InputError as error:
            raise InputError(f"{name} of the coalition {game.names.braces(members)}: {error}") from None

    vars(guarded)["guarded"] = True
    return guarded


def _payoffs(given: Any, members: Members) -> list[Exact]:
    if not is_list(given):
        raise InputError(f"expected a list with a payoff for each member, not {quoted(given)}")
    if len(given) != len(members):
        raise InputError(f"there are {len(given)} payoffs for {len(members)} members")
    return [_number(payoff, "a payoff") for payoff in given]


def _value(given: Any, members: Members) -> Exact:
    return _number(given, "the value")


def _cause(given: Any, members: Members) -> str | None:
    if given is not None and not isinstance(given, str):
        raise InputError(f"expected the cause as text, or None if it can form, not {quoted(given)}")
    return given


def _number(given: Any, place: str) -> Exact:
    return given if isinstance(given, LogNumber) else rational(given, place)
