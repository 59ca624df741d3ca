"""Why a game has no stable partition: improving moves that go round, or strand some agents."""

from dataclasses import dataclass
from typing import Any

from cpfl_opt.errors import Stopped
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.stability.concepts import read_concepts
from cpfl_opt.stability.dynamics import BY_MOVES, every_partition, played
from cpfl_opt.stability.standing import Standing
from cpfl_opt.stability.verdicts import deviations
from cpfl_opt.stability.witness import Witness

_MOST_WALKED = 5_000


@dataclass(frozen=True, repr=False)
class Instability:
    """Improving moves that return to where they began, or end in one that strands some agents."""

    kind: str
    """Either "cycle" or "dead-end"."""
    moves: list[Witness]

    def to_dict(self) -> dict[str, Any]:
        steps = [
            {"partition": move.standing.partition.to_list(), "move": move.to_dict()} for move in self.moves
        ]
        return {"kind": self.kind, "steps": steps}

    def __repr__(self) -> str:
        lines = [
            "Improving moves go round in a cycle:"
            if self.kind == "cycle"
            else "Improving moves lead to a dead end:"
        ]
        for number, move in enumerate(self.moves, start=1):
            shown = " ".join(map(move.standing.game.names.braces, move.standing.coalitions))
            lines += [f"{number:>3}. {shown}", f"     {move}"]
        ending = (
            "That leads back to 1."
            if self.kind == "cycle"
            else "Those left behind cannot form any allowed group."
        )
        return "\n".join([*lines, ending])


def explain_instability(
    game: Game, concept: Any, limit: Limit | None = None, start: Partition | None = None
) -> Instability | None:
    """Follow improving moves, under one concept or several, to a cycle or a dead end.

    The walk begins at `start`, or else with the smallest allowed groups or any partition. Gives None if the
    game has no partition, or the walk reaches one that no move leaves, or a limit.
    """
    limit = limit or Limit()
    concepts = [name for name in read_concepts(concept) if name in BY_MOVES]
    partition = start or _any_partition(game)
    visited: dict[Partition, int] = {}
    moves: list[Witness] = []
    try:
        while partition is not None and partition not in visited and len(moves) < _MOST_WALKED:
            visited[partition], standing = len(moves), Standing(game, partition)
            move = next((move for name in concepts for move in deviations(standing, name, limit)), None)
            if move is None:
                return None
            moves.append(move.confirmed())
            if (partition := played(move)) is None:
                return Instability("dead-end", moves)
    except Stopped:
        return None
    return Instability("cycle", moves[visited[partition] :]) if partition in visited else None


def _any_partition(game: Game) -> Partition | None:
    coalitions: list[tuple[int, ...]] | None = game.smallest_groups
    if not all(map(game.forms, game.smallest_groups)):
        coalitions = next(every_partition(game, (1 << game.size) - 1), None) if game.size <= 12 else None
    return None if coalitions is None else Partition.from_members(game.names, coalitions)
