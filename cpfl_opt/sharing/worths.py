"""All coalitions of a small game: each in floats, and any of them exactly."""

from collections.abc import Sequence
from functools import cache, cached_property
from math import prod
from typing import TypeVar

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import Grid, mask_of, members_of
from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.optimum.columns import Columns, GridColumns, ListedColumns
from cpfl_opt.sharing.figures import NoNumber, TooLarge

T = TypeVar("T")

MOST_AGENTS = 28
MOST_WITH_TWINS = 62
"""A mask has room for so many."""


class Worths:
    """Twins get equal shares, so a coalition is its count of each class; its mask takes the first."""

    def __init__(self, game: Game, limit: Limit) -> None:
        self.game, self.limit = game, limit
        self.of = cache(lambda mask: game.worth(members_of(mask)))
        """The exact worth of a mask."""

    @cached_property
    def classes(self) -> list[Members]:
        return self.game.twins()

    @cached_property
    def sizes(self) -> list[int]:
        return [len(members) for members in self.classes]

    @property
    def everyone(self) -> int:
        return (1 << self.game.size) - 1

    @cached_property
    def grid(self) -> Grid:
        if self.game.size > MOST_WITH_TWINS or prod(size + 1 for size in self.sizes) > 1 << MOST_AGENTS:
            raise TooLarge(f"it takes up to {MOST_AGENTS} different agents, and there are {self.game.size:,}")
        return Grid(self.classes)

    @cached_property
    def ceilings(self) -> Floats:
        self.limit.report(f"valuing {self.grid.cells - 1:,} coalitions")
        try:
            return self.game.ceilings(self.grid, self.limit)
        except InputError as error:
            raise TooLarge(str(error)) from None

    def columns(self, with_everyone: bool) -> Columns:
        """The coalitions that can form."""
        if (listed := self.game.listed()) is not None and self.game.size <= MOST_WITH_TWINS:
            masks = [mask for mask in map(mask_of, listed) if with_everyone or mask != self.everyone]
            floats = np.array([float(self.of(mask)) for mask in masks])
            return ListedColumns(np.array(masks, dtype=np.int64), floats)
        if with_everyone:
            return GridColumns(self.grid, self.ceilings)
        ceilings = self.ceilings.copy()
        ceilings[-1, -1] = -np.inf
        return GridColumns(self.grid, ceilings)

    @cached_property
    def missing(self) -> Members | None:
        """A coalition that cannot form, if there is one."""
        if not self.game.restricted:
            return None
        if (listed := self.game.listed()) is not None:
            known = set(listed)
            return next((own for own in map(members_of, range(1, self.everyone)) if own not in known), None)
        barred = np.isneginf(self.ceilings).reshape(-1)[1:]
        row, column = divmod(int(barred.argmax()) + 1, len(self.grid.columns))
        return members_of(int(self.grid.rows[row] | self.grid.columns[column])) if barred.any() else None

    def require(self, members: Members) -> None:
        if (cause := self.game.why_not(members)) is not None:
            raise NoNumber(f"the coalition {self.game.names.braces(members)} cannot form: {cause}")

    def require_all(self) -> None:
        self.require(tuple(range(self.game.size)))
        if self.missing is not None:
            self.require(self.missing)

    def counts(self, masks: Ints | Sequence[int]) -> Ints:
        """One row a mask, one column a class."""
        inside = np.asarray(masks, dtype=np.int64)[:, None] & self._class_masks
        return np.array(np.bitwise_count(inside), dtype=np.int64)

    def by_agent(self, by_class: Sequence[T]) -> list[T]:
        return [by_class[number] for number in self._class_of]

    @cached_property
    def _class_masks(self) -> Ints:
        return np.array([mask_of(members) for members in self.classes], dtype=np.int64)

    @cached_property
    def _class_of(self) -> list[int]:
        found = {at: number for number, members in enumerate(self.classes) for at in members}
        return [found[at] for at in range(self.game.size)]
