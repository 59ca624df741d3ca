"""Exact assertions. A failure prints its witness, and the instance as one line of JSON to save."""

import json
from typing import Any, NoReturn

from cpfl_opt.api.checking import check
from cpfl_opt.api.solving import solve
from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit, Limited
from cpfl_opt.numerics.decimals import non_negative


def assert_optimal(game: Game, partition: Any, **options: Any) -> None:
    """No partition has a better value. Any tied optimum passes. Options are as in `assert_within_gap`."""
    __tracebackhide__ = True
    assert_within_gap(game, partition, 0, **options)


def assert_within_gap(
    game: Game,
    partition: Any,
    gap: Any,
    *,
    objective: str = "welfare",
    coalitions: int | None = None,
    time_limit: Limited = None,
) -> None:
    """The relative gap to the optimum, as `solve` measures it, is at most `gap`. Undecided is a failure."""
    __tracebackhide__ = True
    allowed, read = non_negative(gap, "the gap"), _read(game, partition)
    if coalitions not in (None, len(read)):
        _fail(game, read, f"It has {len(read)} coalitions, not {coalitions}.")
    limit = Limit.of(time_limit)
    # A rough bound settles most cases, and on a large game costs far less than the exact optimum.
    # From 1 up, signs may differ, and then a gap no longer grows with the optimum.
    for aim in (allowed / 10, 0) if 0 < allowed < 1 else (0,):
        best = solve(game, objective=objective, coalitions=coalitions, start=read, gap=aim, time_limit=limit)
        finding, worth = best.finding, best.game.partition_worth(read)
        gap_to = finding.problem.relative_gap
        if finding.bound is not None and gap_to(worth, finding.bound) <= allowed:
            return
        if finding.worth is not None and (found := gap_to(worth, finding.worth)) > allowed:
            _fail(
                game,
                read,
                f"Its value is {float(worth * game.sense):.12g}, but {best.partition} has {best.value:.12g}: "
                f"a gap of {float(found):.6g}, where {float(allowed):g} is allowed.",
            )
    _fail(game, read, f"Its gap is undecided: {best.stopped}.")


def assert_stable(game: Game, partition: Any, concept: Any, *, time_limit: Limited = None) -> None:
    """All the named concepts hold. Undecided is a failure."""
    __tracebackhide__ = True
    read = _read(game, partition)
    if concept is None:
        raise InputError("name the concept that must hold")
    verdicts = check(game, read, concept, time_limit=time_limit)
    if failures := [str(verdict) for verdict in verdicts.values() if not verdict]:
        _fail(game, read, "\n".join(failures))


def _read(game: Game, partition: Any) -> Partition:
    __tracebackhide__ = True
    if not isinstance(game, Game):
        raise InputError(f"expected a finite game, not {quoted(game)}")
    try:
        return game.partition(partition)
    except InputError as error:
        _fail(game, partition, f"It is no partition of this game: {error}.")


def _fail(game: Game, partition: Any, cause: str) -> NoReturn:
    __tracebackhide__ = True
    instance = json.dumps(game.to_dict())
    raise AssertionError(
        f"{cause}\nPartition: {partition!r}\nInstance, to save as .json:\n{instance}"
    ) from None
