"""The improving moves shown where no partition is stable: they close a cycle, or reach a dead end."""

from itertools import chain
from typing import Any

from cpfl_opt.checker.claims.witness import require_witness
from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import Members, array, record, word
from cpfl_opt.checker.stability import BY_MOVES
from cpfl_opt.checker.stability.state import State
from cpfl_opt.checker.work import Invalid, require


def require_instability(game: Game, concepts: list[str], given: Any) -> None:
    record(given, "the instability", ["kind", "steps"])
    kind = word(given["kind"], "the kind of instability", ("cycle", "dead-end"))
    steps = [record(step, "a move", ["partition", "move"]) for step in array(given["steps"], "the moves")]
    require(steps, "the instability has no moves")
    partitions = [game.partition(step["partition"]) for step in steps]
    following = [*partitions[1:], partitions[0] if kind == "cycle" else None]
    for at, step in enumerate(steps):
        state = State(game, partitions[at])
        try:
            require(
                _played(state, _formed(state, concepts, step["move"])) == following[at], "it leads elsewhere"
            )
        except Invalid as error:
            raise Invalid(f"move {at + 1} of the instability: {error}") from None


def _formed(state: State, concepts: list[str], move: Any) -> list[Members]:
    """A move does not say which of the concepts it breaks."""
    reasons = []
    for concept in (concept for concept in BY_MOVES if concept in concepts):
        try:
            return require_witness(state, concept, move)
        except Invalid as error:
            reasons.append(f"{concept}: {error}")
    raise Invalid("; ".join(reasons) or "no concept of the query is defined by moves")


def _played(state: State, formed: list[Members]) -> list[Members] | None:
    """A remainder that cannot form dissolves into its smallest allowed groups. None if they cannot either."""
    game, gone, coalitions = state.game, set(chain(*formed)), list(formed)
    for home in game.work.each(state.homes):
        if left := tuple(at for at in home if at not in gone):
            coalitions += [left] if game.forms(left) else _smallest_groups(game, left)
    return sorted(coalitions) if all(map(game.forms, game.work.each(coalitions))) else None


def _smallest_groups(game: Game, agents: Members) -> list[Members]:
    """No `together` group has members both among the agents and outside."""
    merged = {at: frozenset([at]) for at in agents}
    for group in game.work.each(game.together):
        if group[0] in merged:
            union = frozenset(chain(*{merged[at] for at in group}))
            merged.update(dict.fromkeys(union, union))
    return [tuple(sorted(group)) for group in set(merged.values())]
