"""The claim of `check`: a partition's value, and that each concept holds or a witness breaks it."""

from itertools import chain
from typing import Any

from cpfl_opt.checker.claims.figures import require_exact, require_rounded
from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import Members, array, flag, record, word
from cpfl_opt.checker.stability import CONCEPTS, holds_in
from cpfl_opt.checker.stability.moves import is_move
from cpfl_opt.checker.stability.regrouping import beats, pieces
from cpfl_opt.checker.stability.state import State
from cpfl_opt.checker.work import Invalid, require

_FIGURES = ("coalitions", "before", "after", "exact_before", "exact_after")
_BY_MOVER = (*CONCEPTS[:4], "perfect")
_BY_VALUE = ("dhp", "dc", "strict-dc")


def check(game: Game, query: Any, result: Any, evidence: Any) -> str:
    record(query, "the query", ["command", "partition", "concepts"])
    record(result, "the result", ["value", "exact", "partition", "concepts"])
    state = State(game, game.partition(query["partition"]))
    require(game.partition(result["partition"]) == state.homes, "the result is about another partition")
    value = game.partition_worth(state.homes) * game.sense
    require_rounded(result["value"], value, "the value")
    require_exact(result["exact"], value, "the exact value")

    concepts = [word(concept, "a concept", CONCEPTS) for concept in array(query["concepts"], "the concepts")]
    require(concepts and len(set(concepts)) == len(concepts), "the concepts are none, or one is repeated")
    stated = record(result["concepts"], "the result's concepts", concepts)
    verdicts = {concept: _read_verdict(stated[concept]) for concept in concepts}
    met, broken = ([concept for concept in concepts if verdicts[concept] is side] for side in (True, False))
    proofs = record(record(evidence, "the evidence", ["stable"])["stable"], "the evidence of stability", met)
    for concept in (*broken, *met):
        try:
            if verdicts[concept]:
                require(holds_in(state, concept, proofs[concept]), "it does not hold")
            else:
                require_witness(state, concept, stated[concept]["witness"])
        except Invalid as error:
            raise Invalid(f"{concept}: {error}") from None
    parts = [f"{verb} {', '.join(names)}" for verb, names in (("meets", met), ("fails", broken)) if names]
    return f"the stated partition of the {game.size:,} agents has the value {float(value):.12g}" + "".join(
        f"; it {part}" for part in parts
    )


def _read_verdict(verdict: Any) -> bool | None:
    record(verdict, "a verdict", ["holds", "witness"], ["stopped"])
    holds = None if verdict["holds"] is None else flag(verdict["holds"], "holds")
    require(
        (verdict["witness"] is not None) == (holds is False), "a witness goes with a failure, and only there"
    )
    require(isinstance(verdict.get("stopped", ""), str), "a remark must be text")
    return holds


def require_witness(state: State, concept: str, witness: Any) -> None:
    """The witness breaks the concept, and its figures are true. Its `text` claims nothing."""
    game = state.game
    extra = ["mover"] * (concept in _BY_MOVER) + ["instead_of", "value_before", "value_after"] * (
        concept in _BY_VALUE
    )
    record(witness, "the witness", [*_FIGURES, *extra], ["text"])
    require(isinstance(witness.get("text", ""), str), "a remark must be text")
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
