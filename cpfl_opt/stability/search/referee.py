"""Verdicts on whole partitions, for what the search's own rules leave open."""

from collections.abc import Callable, Sequence

from cpfl_opt.errors import Stopped
from cpfl_opt.games.game import Game
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.problem import Finding
from cpfl_opt.stability.concepts import BLOCKING, CONCEPTS
from cpfl_opt.stability.dynamics import BY_MOVES, played
from cpfl_opt.stability.verdicts import MOST_TABULATED, Judge, judge
from cpfl_opt.stability.witness import Witness

_FEW_AGENTS = 12
"""Up to here, tabulating the game is quicker than a few searches for a witness."""
_MOST_MOVES = 200


class Referee:
    def __init__(self, game: Game, concepts: Sequence[str], limit: Limit) -> None:
        self._judge, self._limit = Judge(game), limit
        self._concepts = sorted(concepts, key=CONCEPTS.index)  # the cheapest first
        self.deviations: dict[Members, None] = {}
        """The coalitions that have blocked some partition, in the order found."""

    def holds(self, partition: Partition, concepts: Sequence[str] | None = None) -> bool:
        concepts = concepts or self._concepts
        if self._judge.game.size <= _FEW_AGENTS:
            return all(self._judge.holds(partition, concept, self._limit) for concept in concepts)
        return self._objection(partition, concepts) is None

    def partial_test(self, concepts: Sequence[str]) -> Callable[[list[int]], bool] | None:
        """In a small game, a test on masks: coalitions that fail a concept among themselves always will."""
        if not concepts or self._judge.game.size > MOST_TABULATED:
            return None
        return lambda masks: all(self._judge.holds_for_masks(masks, c, self._limit) for c in concepts)

    def offer_settled(self, finding: Finding, start: Partition) -> None:
        """Play deviations out from a partition, and offer where they end if that is stable."""
        partition: Partition | None = start
        seen: set[Partition] = set()
        while partition is not None and partition not in seen and len(seen) < _MOST_MOVES:
            seen.add(partition)
            if (witness := self._objection(partition, self._concepts)) is None:
                finding.offer_if_admissible(partition)
                return
            partition = played(witness) if witness.concept in BY_MOVES else None

    def _objection(self, partition: Partition, concepts: Sequence[str]) -> Witness | None:
        for concept in concepts:
            verdict = judge(self._judge.game, partition, concept, self._limit)
            if verdict.holds is None:
                raise Stopped(verdict.stopped)
            if verdict.witness is not None:
                if concept in BLOCKING:
                    self.deviations[verdict.witness.formed[0]] = None
                return verdict.witness
        return None
