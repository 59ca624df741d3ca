"""`shares`: how to divide value and cost."""

from collections.abc import Iterable
from typing import Any

from cpfl_opt.api.shares import Shares
from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.sharing.division import FOR_PARTITIONS, WITHIN_COALITIONS, divide

PARTS = (*WITHIN_COALITIONS, *FOR_PARTITIONS)


def shares(
    game: Game,
    partition: Any = None,
    *,
    only: str | Iterable[str] | None = None,
    time_limit: Limited = None,
    progress: Progress | None = None,
) -> Shares:
    """The Shapley value, least core and nucleolus of a game, or within each coalition of a partition.

    With a partition, also the side payments that make it stable and, in a silo game, the bills under every
    sharing rule. A figure that is undefined, too large or cut short is None, and `reasons` says why.

    - `partition`: anything that `Game.partition` reads, such as the result of `solve`.
    - `only`: some of "shapley", "core", "nucleolus", "bills" and "payments".
    - `time_limit`: in seconds. Like Ctrl-C, it returns the figures that are finished.
    - `progress`: called with a line of text now and then.

    >>> from cpfl_opt import Table
    >>> shares(Table({("a",): 1, ("a", "b"): 4})).shapley
    {'a': 2.5, 'b': 1.5}
    """
    if not isinstance(game, Game):
        raise InputError(f"shares needs a game with a finite number of agents, not {quoted(game)}")
    game = game.with_objective("welfare")
    partition = None if partition is None else game.partition(partition)
    asked = _read_parts(only, game, partition is not None)
    with Limit.of(time_limit, progress) as limit:
        division = divide(game, partition, asked, limit)
    if division.too_large:
        raise InputError(f"too many agents to divide their value: {division.causes[0]}")
    return Shares(division)


def _read_parts(only: Any, game: Game, has_partition: bool) -> tuple[str, ...]:
    if only is None:
        return PARTS if has_partition else WITHIN_COALITIONS
    words = only.split(",") if isinstance(only, str) else only if isinstance(only, Iterable) else [only]
    asked = tuple(choice("part", word, PARTS) for word in words)
    if not asked:
        raise InputError(f"only must name at least one of {', '.join(PARTS)}")
    for word in FOR_PARTITIONS:
        if word in asked and not has_partition:
            raise InputError(f"{word} need a partition")
    if "bills" in asked and not isinstance(game, Pooled):
        raise InputError("only a silo game has bills")
    return asked
