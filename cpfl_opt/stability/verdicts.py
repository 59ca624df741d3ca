"""Exact verdicts on the stability of a partition."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from cpfl_opt.errors import Stopped
from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import mask_of, members_of
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.stability.blocking import blocking_coalitions
from cpfl_opt.stability.concepts import BLOCKING, SINGLE_MOVES
from cpfl_opt.stability.moves import single_moves
from cpfl_opt.stability.regrouping import Regrouping
from cpfl_opt.stability.standing import Standing
from cpfl_opt.stability.tables import Tables
from cpfl_opt.stability.witness import Witness
from cpfl_opt.stability.worths import Masks

MOST_TABULATED = 16


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether a concept holds. True in a condition only if it does."""

    concept: str
    holds: bool | None
    """None where a limit ended the search."""
    witness: Witness | None = None
    stopped: str | None = None
    """Which limit that was."""
    prove: Callable[[], Any] | None = None

    def evidence(self) -> Any:
        """What the checker needs to see that the concept holds. Mostly None: it searches for itself."""
        return None if self.prove is None else self.prove()

    def to_dict(self) -> dict[str, Any]:
        witness = None if self.witness is None else self.witness.to_dict()
        return {
            "holds": self.holds,
            "witness": witness,
            **({"stopped": self.stopped} if self.stopped else {}),
        }

    def __bool__(self) -> bool:
        return self.holds is True

    def __repr__(self) -> str:
        if self.holds is None:
            return f"{self.concept} is undecided: {self.stopped}."
        return f"{self.concept} holds." if self.holds else f"{self.concept} fails. {self.witness}"


def judge(game: Game, partition: Partition, concept: str, limit: Limit | None = None) -> Verdict:
    """The verdict on a partition whose coalitions can all form."""
    return verdict_on(Standing(game, partition), concept, limit or Limit())


def verdict_on(standing: Standing, concept: str, limit: Limit) -> Verdict:
    """`judge`, for several concepts on one standing."""
    prove = None
    try:
        limit.check()
        if concept in (*SINGLE_MOVES, *BLOCKING, "perfect"):
            witnesses = deviations(standing, concept, limit)
        else:
            regrouping = Regrouping(standing, concept, limit)
            witnesses, prove = regrouping.witnesses(), regrouping.evidence
        if (witness := next(witnesses, None)) is not None:
            return Verdict(concept, False, witness.confirmed())
    except Stopped as cause:
        return Verdict(concept, None, stopped=str(cause))
    return Verdict(concept, True, prove=prove)


def deviations(standing: Standing, concept: str, limit: Limit) -> Iterator[Witness]:
    """The witnesses of a concept in which one agent or one coalition deviates."""
    return (single_moves if concept in SINGLE_MOVES else blocking_coalitions)(standing, concept, limit)


class Judge:
    """For very many partitions of one game, fastest up to 16 agents. Raises `Stopped` at the limit."""

    def __init__(self, game: Game) -> None:
        self.game = game.with_objective("welfare")
        self._tables: Tables | None = None

    def holds(
        self, partition: Partition | Iterable[Members], concept: str, limit: Limit | None = None
    ) -> bool:
        coalitions = partition.coalitions if isinstance(partition, Partition) else partition
        return self.holds_for_masks([mask_of(members) for members in coalitions], concept, limit)

    def holds_for_masks(self, masks: Masks, concept: str, limit: Limit | None = None) -> bool:
        limit = limit or Limit()
        if self.game.size <= MOST_TABULATED:
            self._tables = self._tables or Tables(self.game, limit)
            self._tables.limit = limit
            return self._tables.holds(masks, concept)
        verdict = judge(
            self.game, Partition.from_members(self.game.names, map(members_of, masks)), concept, limit
        )
        if verdict.holds is None:
            raise Stopped(verdict.stopped)
        return verdict.holds
