"""Exact verdicts on the stability of a partition."""

from collections.abc import Iterable, Sequence

from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import mask_of
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.stability.tables import Tables


class Judge:
    """For very many partitions of one small game. Its methods raise `Stopped` at the limit."""

    def __init__(self, game: Game) -> None:
        self.game = game.with_objective("welfare")
        self._tables: Tables | None = None

    def holds(
        self, partition: Partition | Iterable[Members], concept: str, limit: Limit | None = None
    ) -> bool:
        coalitions = partition.coalitions if isinstance(partition, Partition) else partition
        return self.holds_for_masks([mask_of(members) for members in coalitions], concept, limit)

    def holds_for_masks(self, masks: Sequence[int], concept: str, limit: Limit | None = None) -> bool:
        limit = limit or Limit()
        self._tables = self._tables or Tables(self.game, limit)
        self._tables.limit = limit
        return self._tables.holds(masks, concept)
