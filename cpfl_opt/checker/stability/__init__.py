"""Whether a partition is stable. Its coalitions are ascending tuples of positions that can all form.

"Stable" is an empty List of deviations, and the checker draws up that List itself.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import Members
from cpfl_opt.checker.stability import blocking, moves, regrouping
from cpfl_opt.checker.stability.small import Table
from cpfl_opt.checker.stability.state import State
from cpfl_opt.checker.work import require

CONCEPTS = (
    *("rational", "nash", "individual", "contractual", "in-coalition-core", "core", "strict-core"),
    *("pareto", "perfect", "dhp", "dhp-pareto", "dc", "strict-dc"),
)
SINGLE_MOVES, BY_MOVES = CONCEPTS[:4], CONCEPTS[:7]
MOST_TABULATED = 12


def holds(game: Game, coalitions: Sequence[Members], concept: str) -> bool:
    """For many partitions of one game. Raises `Undecided` at a limit."""
    if game.size > MOST_TABULATED:
        return holds_in(State(game, coalitions), concept)
    return _table(game).holds(coalitions, concept)


@lru_cache(maxsize=1)
def _table(game: Game) -> Table:
    return Table(game, tuple(range(game.size)))


def require_stable(game: Game, coalitions: Sequence[Members], concept: str) -> None:
    tabulated = game.size <= MOST_TABULATED - 2
    stable = holds(game, coalitions, concept) if tabulated else holds_in(State(game, coalitions), concept)
    require(stable, f"the partition does not meet {concept!r}")


def holds_in(state: State, concept: str, evidence: Any = None) -> bool:
    """For one partition of a game of any size."""
    if concept in ("pareto", "dhp", "dhp-pareto"):
        return regrouping.holds(state, concept, evidence)
    require(evidence is None, f"{concept!r} takes no evidence")
    if concept.endswith("dc"):
        return regrouping.dc_holds(state, concept)
    return moves.holds(state, concept) if concept in SINGLE_MOVES else blocking.holds(state, concept)
