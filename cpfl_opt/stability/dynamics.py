"""Playing out the deviations of one agent or one coalition."""

from collections.abc import Iterator

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import members_of
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.stability.concepts import BLOCKING, SINGLE_MOVES, read_concepts
from cpfl_opt.stability.standing import Standing
from cpfl_opt.stability.verdicts import deviations
from cpfl_opt.stability.witness import Witness
from cpfl_opt.stability.worths import halves

BY_MOVES = (*SINGLE_MOVES, *BLOCKING)
"""The concepts whose deviations can be played out."""


def read_moving_concepts(given: object) -> tuple[str, ...]:
    concepts = read_concepts(given)
    for concept in concepts:
        if concept not in BY_MOVES:
            raise InputError(f"{quoted(concept)} is not defined by moves; choose from {', '.join(BY_MOVES)}")
    return concepts


def played(witness: Witness) -> Partition | None:
    """The partition after a deviation, or None at a dead end.

    A remainder that cannot form dissolves into its smallest allowed groups, which must be able to.
    """
    standing, game = witness.standing, witness.standing.game
    gone = {at for members in witness.formed for at in members}
    upset = set(standing.partition.labels[list(gone)].tolist())
    new: list[Members] = list(witness.formed)
    for label in upset:
        left = tuple(at for at in standing.coalitions[label] if at not in gone)
        if left and not standing.forms(left):
            groups = [group for group in game.smallest_groups if group[0] in left]
            if not all(map(standing.forms, groups)):
                return None
            new += groups
        elif left:
            new.append(left)
    labels = standing.partition.labels + game.size
    for members in new:
        labels[list(members)] = members[0]
    return Partition(game.names, labels)


def moves_from(
    game: Game, partition: Partition, concept: str, limit: Limit
) -> Iterator[tuple[Witness, Partition | None]]:
    """Every deviation, with where it leads."""
    witnesses = deviations(Standing(game, partition, thorough=True), concept, limit)
    return ((witness, played(witness)) for witness in witnesses)


def next_move(game: Game, partition: Partition, concept: str, limit: Limit | None = None) -> Partition | None:
    """The partition after one improving move, or None if there is none that leads anywhere.

    Raises `Stopped` at the limit.
    """
    results = map(played, deviations(Standing(game, partition), concept, limit or Limit()))
    return next((after for after in results if after is not None), None)


def every_partition(game: Game, agents: int) -> Iterator[list[tuple[int, ...]]]:
    """Of the agents in a mask, into coalitions that can form."""
    if game.forms(members_of(agents)):
        yield [members_of(agents)]
    for part, rest in halves(agents):
        if game.forms(members_of(part)):
            yield from ([members_of(part), *others] for others in every_partition(game, rest))
