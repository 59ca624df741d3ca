"""`generate`: seeded instances of every game."""

from collections.abc import Iterator
from typing import Any

from cpfl_opt.api.running import read_seed
from cpfl_opt.errors import InputError, quoted
from cpfl_opt.studies.families.recipe import Recipe, read_settings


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
    games = stream(family, agents, seed=seed, count=1 if count is None else count, set=set, **settings)
    return next(games) if count is None else list(games)


def stream(
    family: str,
    agents: int | str | None = None,
    *,
    seed: int = 0,
    count: int = 1,
    set: Any = None,
    **settings: Any,
) -> Iterator[Any]:
    """`generate`, one game at a time."""
    recipe, seed = Recipe.of(family, read_settings(set, settings | {"agents": agents})), read_seed(seed)
    if isinstance(count, bool) or not hasattr(count, "__index__") or count < 0:
        raise InputError(f"the count must be a whole number from 0 up, not {quoted(count)}")
    return (recipe.game(seed, index) for index in range(count))
