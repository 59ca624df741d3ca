"""The best intervals, under a penalty for each or with their number fixed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from cpfl_opt.games.hedonic.line import Line
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.optimum.intervals import exact, rounded

FEW_POINTS = 3000
"""With up to so many distinct points, a gap is closed exactly even if nobody asks."""


@dataclass(frozen=True)
class Split:
    """Intervals whose scatter plus penalties is within `miss` of the least. None claims nothing."""

    line: Line
    cuts: Ints
    penalty: Fraction | None = None
    miss: Fraction = Fraction(0)

    @property
    def count(self) -> int:
        return len(self.cuts) - 1

    @cached_property
    def scatter(self) -> Fraction:
        return self.line.scatter(self.cuts)

    def least_scatter(self, count: int) -> Fraction:
        """A bound on the scatter of any partition into so many."""
        assert self.penalty is not None
        return self.scatter + self.penalty * (self.count - count) - self.miss


def cheapest(line: Line, penalty: Fraction, limit: Limit, exactly: bool = False) -> Split:
    """The least scatter plus a penalty for each interval."""
    if penalty <= 0:
        return Split(line, np.arange(line.size + 1), penalty)
    found = rounded.cheapest(line, penalty, limit)
    if found is None or (found.miss and (exactly or found.points <= FEW_POINTS)):
        return Split(line, exact.cheapest(line, penalty, limit), penalty)
    return Split(line, found.cuts, penalty, found.miss)


def with_count(line: Line, count: int, limit: Limit, exactly: bool = False) -> Iterator[Split]:
    """Splits whose bounds close in on the least scatter of `count` intervals. The last has that many.

    The least scatter is convex in the count, so some penalty makes this count optimal.
    """
    many = Split(line, line.distinct, Fraction(0))
    if many.count <= count:
        spare = np.setdiff1d(np.arange(line.size), many.cuts, assume_unique=True)[: count - many.count]
        yield Split(line, np.sort(np.concatenate([many.cuts, spare])), Fraction(0))
        return
    few = Split(line, np.array([0, line.size]))
    if count == 1:
        yield Split(line, few.cuts, few.scatter)
        return
    guess: Fraction | None = _short(few.scatter * 4 / count**3)
    while True:
        chord = (few.scatter - (many.scatter if many.penalty else 0)) / (many.count - few.count)
        found = cheapest(line, guess or chord, limit, exactly)
        yield found
        if found.count == count:
            return
        if few.count < found.count < many.count:
            few, many = (found, many) if found.count < count else (few, found)
            guess = _guess(found, few, many, count)
        elif guess:
            guess = None
        else:  # both are optimal at the chord's slope, and then so is their splice
            yield Split(line, _spliced(few.cuts, many.cuts, count))
            return


def _guess(last: Split, few: Split, many: Split, count: int) -> Fraction | None:
    """For smooth data the penalty falls with the cube of the count. None where that is of no more use."""
    assert last.penalty is not None and many.penalty is not None
    guess = _short(last.penalty * Fraction(last.count, count) ** 3)
    return guess if many.penalty < guess < (few.penalty or math.inf) else None


def _short(number: Fraction) -> Fraction:
    """A positive number, rounded to about 40 bits."""
    tick = Fraction(2) ** (number.numerator.bit_length() - number.denominator.bit_length() - 40)
    return number // tick * tick


def _spliced(few: Ints, many: Ints, count: int) -> Ints:
    """`count` intervals: the finer partition's, and then the coarser one's.

    They switch where an interval of the finer lies within one of the coarser. By the quadrangle inequality,
    this splice and its mirror image together cost no more than the two partitions.
    """
    ahead = count - (len(few) - 1)
    at = int(np.argmax(many[ahead + 1 : ahead + len(few)] <= few[1:]))
    return np.concatenate([many[: at + ahead + 1], few[at + 1 :]])
