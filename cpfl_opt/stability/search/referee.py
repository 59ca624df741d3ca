"""Verdicts on whole partitions, for what the search's own rules leave open."""

from collections.abc import Sequence

from cpfl_opt.games.game import Game
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.stability.verdicts import Judge


class Referee:
    def __init__(self, game: Game, concepts: Sequence[str], limit: Limit) -> None:
        self._game, self._concepts, self._limit = game, concepts, limit
        self._judge = Judge(game)
        self.deviations: dict[Members, None] = {}
        """The coalitions that have blocked some partition, in the order found."""

    def holds(self, partition: Partition, concepts: Sequence[str] | None = None) -> bool:
        return all(
            self._judge.holds(partition, concept, self._limit) for concept in concepts or self._concepts
        )

    def offer_settled(self, finding, start):
        if self.holds(start):
            finding.offer(start)
