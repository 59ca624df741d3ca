"""The claim of `check`: a partition's value, and that each concept holds or a witness breaks it."""

from typing import Any

from cpfl_opt.checker.claims.figures import require_exact, require_rounded
from cpfl_opt.checker.claims.witness import require_witness
from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import array, flag, record, remark, word
from cpfl_opt.checker.stability import CONCEPTS, holds_in
from cpfl_opt.checker.stability.state import State
from cpfl_opt.checker.work import Invalid, require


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
    remark(verdict.get("stopped"))
    return holds
