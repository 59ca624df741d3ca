"""A witness: a deviation that breaks a concept, with its figures."""

from itertools import chain
from typing import Any

from cpfl_opt.checker.claims.figures import require_exact, require_rounded
from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import Members, array, record, remark
from cpfl_opt.checker.stability import SINGLE_MOVES
from cpfl_opt.checker.stability.moves import is_move
from cpfl_opt.checker.stability.regrouping import beats, pieces
from cpfl_opt.checker.stability.state import State
from cpfl_opt.checker.work import require

_FIGURES = ("coalitions", "before", "after", "exact_before", "exact_after")
_BY_MOVER = (*SINGLE_MOVES, "perfect")
_BY_VALUE = ("dhp", "dc", "strict-dc")


def require_witness(state: State, concept: str, witness: Any) -> list[Members]:
    """The coalitions that form, once the witness is found to break the concept and its figures to be true."""
    game = state.game
    extra = ["mover"] * (concept in _BY_MOVER) + ["instead_of", "value_before", "value_after"] * (
        concept in _BY_VALUE
    )
    record(witness, "the witness", [*_FIGURES, *extra], ["text"])
    remark(witness.get("text"))
    formed = _disjoint(game, witness["coalitions"])
    require(all(map(game.forms, game.work.each(formed))), "a coalition of the witness cannot form")
    if concept in _BY_MOVER:
        shown = _shows_move(state, concept, formed, game.members([witness["mover"]])[0])
    elif concept in _BY_VALUE:
        replaced = sorted(_disjoint(game, witness["instead_of"]))
        for key, side in (("value_before", replaced), ("value_after", formed)):
            value = game.partition_worth(side) * game.sense if all(map(game.forms, side)) else None
            require_rounded(witness[key], value, f"the witness's {key}")
        shown = _fits(state, concept, formed, replaced) and beats(
            game, formed, replaced, concept == "strict-dc"
        )
    else:
        changes = {change for members in formed for change in state.changes(members)}
        shown = _may_form(state, concept, formed) and changes in (
            [{1}] if concept == "core" else [{1}, {0, 1}]
        )
    require(shown, "the witness does not break it")
    _require_outcomes(state, formed, witness)
    return formed


def _disjoint(game: Game, given: Any) -> list[Members]:
    coalitions = [
        game.members(members) for members in game.work.each(array(given, "the witness's coalitions"))
    ]
    agents = list(chain(*coalitions))
    require(agents and len(set(agents)) == len(agents), "the witness's coalitions are none, or overlap")
    return coalitions


def _shows_move(state: State, concept: str, formed: list[Members], mover: int) -> bool:
    target, left = (tuple(at for at in members if at != mover) for members in (formed[0], state.home(mover)))
    if mover not in formed[0] or formed[1:] != [left] * (concept == "contractual" and bool(left)):
        return False
    if concept == "perfect":
        return state.change(mover, formed[0]) > 0
    return (not target or target == state.home(target[0])) and is_move(state, concept, mover, target)


def _may_form(state: State, concept: str, formed: list[Members]) -> bool:
    """Whether the concept allows a deviation of this shape."""
    upset = pieces(state, tuple(sorted(chain(*formed))))
    if concept.endswith("core"):
        return len(formed) == 1 and (concept != "in-coalition-core" or len(upset) == 1)
    whole = all(len(piece) == len(state.home(piece[0])) for piece in upset)
    return whole and (concept == "pareto" or 1 in (len(formed), len(upset)))


def _fits(state: State, concept: str, formed: list[Members], replaced: list[Members]) -> bool:
    """Whether the concept compares the value of these sets with that of those."""
    if replaced != pieces(state, tuple(sorted(chain(*formed)))):
        return False
    if concept == "dhp":
        return _may_form(state, concept, formed)
    return (len(formed), len(replaced)) == (2, 1) or len(formed) == 1 < len(replaced)


def _require_outcomes(state: State, formed: list[Members], witness: dict[str, Any]) -> None:
    game = state.game
    after = {at: new for members in formed for at, new in zip(members, state.utilities(members), strict=True)}
    names = [game.names[at] for at in after]
    for side, utilities in (("before", map(state.utility, after)), ("after", iter(after.values()))):
        rounded, exact = (
            record(witness[key], f"the witness's {key!r}", names) for key in (side, f"exact_{side}")
        )
        for name, utility in game.work.each(zip(names, utilities, strict=True)):
            what = f"the outcome of {name[:40]!r} {side}"
            require_rounded(rounded[name], utility * game.sense, what)
            require_exact(exact[name], utility * game.sense, what)
