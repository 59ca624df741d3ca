"""Whether a partition is stable. Partitions are ascending tuples of positions that can all form."""

from collections.abc import Sequence
from typing import Any

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import Members
from cpfl_opt.checker.stability.small import Table
from cpfl_opt.checker.work import require

CONCEPTS = (
    *("rational", "nash", "individual", "contractual", "in-coalition-core", "core", "strict-core"),
    *("pareto", "perfect", "dhp", "dhp-pareto", "dc", "strict-dc"),
)


def holds(game: Game, coalitions: Sequence[Members], concept: str) -> bool:
    game.work.hold(game.size, "agents", 16)
    if "stability_table" not in vars(game):
        vars(game)["stability_table"] = Table(game, tuple(range(game.size)))
    return bool(vars(game)["stability_table"].holds(coalitions, concept))


def require_stable(game: Game, coalitions: Sequence[Members], concept: str, evidence: Any = None) -> None:
    require(evidence is None, "the evidence is not known")
    require(holds(game, coalitions, concept), f"the partition does not meet {concept!r}")
