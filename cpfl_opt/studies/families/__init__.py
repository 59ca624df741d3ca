"""`generate`: seeded instances of every game."""

from collections.abc import Iterator
from typing import Any, overload

from cpfl_opt.api.running import read_seed
from cpfl_opt.errors import InputError, quoted
from cpfl_opt.studies.families.recipe import Recipe, read_settings

MOST_WRITTEN = 1 << 24
"""Numbers and names in one line of JSON, which takes about 150 bytes of memory for each."""
MOST_LISTED, MOST_HELD = 1_000_000, 1 << 29
"""Games in one list, and numbers in all of them."""


@overload
def generate(
    family: str,
    agents: int | str | None = ...,
    *,
    count: int,
    seed: int = ...,
    set: Any = ...,
    **settings: Any,
) -> list[Any]: ...


@overload
def generate(
    family: str,
    agents: int | str | None = ...,
    *,
    count: None = ...,
    seed: int = ...,
    set: Any = ...,
    **settings: Any,
) -> Any: ...


def generate(
    family: str,
    agents: int | str | None = None,
    *,
    seed: int = 0,
    count: int | None = None,
    set: Any = None,
    **settings: Any,
) -> Any:
    """One game of a family or, with `count`, a list of them.

    Settings come as keywords, or in `set` as a mapping or "KEY=VALUE" texts. Like `agents` (default 8), any
    number may be a range such as "1..100", from which each instance draws its own.

    >>> generate("cloud", 12, seed=1, sampling_variance=40)
    <hedonic game of 12 agents>
    """
    recipe = Recipe.of(family, read_settings(set, settings | {"agents": agents}))
    games = _games(recipe, seed, 1 if count is None else count)
    if count is None:
        return next(games)
    if count > (most := min(MOST_LISTED, MOST_HELD // recipe.longest)):
        raise InputError(f"a list holds at most {most:,} such games; draw them one a seed, or by the command")
    return list(games)


def documents(
    family: str, agents: int | str | None = None, *, seed: int = 0, count: int = 1, set: Any = None
) -> Iterator[dict[str, Any]]:
    """`generate`, one game at a time and as JSON values."""
    recipe = Recipe.of(family, read_settings(set, {"agents": agents}))
    if recipe.longest > MOST_WRITTEN:
        raise InputError(
            f"such an instance has {recipe.longest:,} entries, and a line of JSON at most {MOST_WRITTEN:,}; "
            "draw it in Python, with cpfl_opt.generate"
        )
    return (game.to_dict() for game in _games(recipe, seed, count))


def _games(recipe: Recipe, seed: int, count: int) -> Iterator[Any]:
    seed = read_seed(seed)
    if isinstance(count, bool) or not hasattr(count, "__index__") or count < 0:
        raise InputError(f"the count must be a whole number from 0 up, not {quoted(count)}")
    return (recipe.game(seed, index) for index in range(count))
