"""Comparing the values of groups of coalitions: in floats where they can tell, and otherwise exactly."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from cpfl_opt.games.game import Game
from cpfl_opt.games.names import Members
from cpfl_opt.numerics.arrays import UNDERFLOW, slack
from cpfl_opt.numerics.reals import Exact, sign, total

Masks = Sequence[int]


def halves(mask: int) -> Iterator[tuple[int, int]]:
    """Each way to cut a set in two, once. The first part holds the highest bit."""
    part = mask
    while (part := (part - 1) & mask) > mask ^ part:
        yield part, mask ^ part


class Worths:
    """Coalitions are masks, which `members` turns into agents. `check` raises `Stopped` at the limit."""

    def __init__(self, game: Game, members: Callable[[int], Members], check: Callable[[], None]) -> None:
        self._game, self.members, self._check = game, members, check
        self._worth = lru_cache(maxsize=1 << 17)(self._find_worth)
        self._best: dict[int, tuple[int, ...]] = {}

    def beats(self, new: Masks, old: Masks, ties: bool = False) -> bool:
        """Whether `new` can form and is worth more than `old`, or with `ties` as much."""
        rough = size = 0.0
        for way, masks in ((1, new), (-1, old)):
            for mask in masks:
                if (worth := self._worth(mask)) is None:
                    return way < 0
                rough, size = rough + way * worth[0], size + abs(worth[0])
        if abs(rough) > slack(len(new) + len(old)) * size + UNDERFLOW:
            return rough > 0
        return sign(self._total(new) - self._total(old)) >= (0 if ties else 1)

    def best_parts(self, mask: int) -> tuple[int, ...]:
        """A best partition of a set: the set whole, unless a split beats that."""
        if mask not in self._best:
            self._check()
            best: tuple[int, ...] = (mask,)
            for part, rest in halves(mask):
                if self._worth(part) and self.beats(split := (part, *self.best_parts(rest)), best):
                    best = split
            self._best[mask] = best
        return self._best[mask]

    def _total(self, masks: Masks) -> Exact:
        return total(worth[1] for worth in map(self._worth, masks) if worth)

    def _find_worth(self, mask: int) -> "tuple[float, Exact] | None":
        self._check()
        members = self.members(mask)
        if self._game.restricted and not self._game.forms(members):
            return None
        worth = self._game.worth(members)
        return float(worth), worth
