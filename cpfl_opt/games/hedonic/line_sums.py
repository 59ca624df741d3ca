"""The exact scatter of a partition of millions of agents.

Coalitions are runs of an order: coalition c holds the agents from `cuts[c]` up to `cuts[c + 1]`.
"""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from inspect import isfunction
from typing import Any, cast

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.numerics.decimals import Decimals
from cpfl_opt.numerics.digits import shortest_digits
from cpfl_opt.numerics.kernels import Kernel, inner
from cpfl_opt.numerics.reals import total

BLOCK = 1 << 14
FEW_NUMBERS = 500
"""Up to here, exact arithmetic takes less time than setting kernels up."""

_LONGEST_PIECE = 64
"""So many numbers below 10^17 add up to less than 2^63."""
_LIMB = 21
_MOST_PLACES = 330
"""No float's shortest decimal has more, or fewer than its negative."""


def repays(kernel: Kernel[..., Any], numbers: int, steps_each: int) -> bool:
    """Whether exact arithmetic at so many steps a number has, by now, cost more than loading the kernel."""
    return numbers > FEW_NUMBERS and not isfunction(kernel.sized(numbers * steps_each))


def blocks(order: Ints | None, count: int) -> Iterator[tuple[int, Ints | slice]]:
    """Where each block starts, and its agents. No order means the instance's."""
    for start in range(0, count, BLOCK):
        yield start, slice(start, start + BLOCK) if order is None else order[start : start + BLOCK]


def scatter(
    points: Decimals,
    weights: Decimals,
    order: Ints | None,
    cuts: Ints,
    prior_variance: Fraction = Fraction(0),
    limit: Limit | None = None,
) -> Fraction:
    """The sum over coalitions of `sum n |x - x_C|^2 + V (N - Q/N)`."""
    weight = weights.common
    if weight is None or points.typed or not repays(_add_pieces, points.floats.size, 4):
        return _weighted_scatter(points, weights, order, cuts, prior_variance)
    spread = sum(_plain_scatter(column, order, cuts, limit) for column in points.floats.T)
    return weight * (spread + prior_variance * (len(points) - len(cuts) + 1))


def _weighted_scatter(
    points: Decimals, weights: Decimals, order: Ints | None, cuts: Ints, prior: Fraction
) -> Fraction:
    terms: list[Fraction] = []
    straddling: dict[int, Any] = defaultdict(int)
    for start, agents in blocks(order, len(points)):
        (n, n_unit), (x, x_unit) = weights.integers(agents), points.integers(agents)
        first, last = np.searchsorted(cuts, [start, start + len(n) - 1], "right") - 1
        moments = n[:, None] * x
        terms.append(Fraction((moments * x).sum(), n_unit * x_unit**2) + prior * Fraction(n.sum(), n_unit))
        starts = np.maximum(cuts[first : last + 1] - start, 0)
        sums = np.add.reduceat(np.column_stack([n, n * n, moments]), starts)
        inside = (cuts[first : last + 1] >= start) & (cuts[first + 1 : last + 2] <= start + len(n))
        units = np.array([n_unit, n_unit**2, *[n_unit * x_unit] * x.shape[1]], dtype=object)
        for at in np.flatnonzero(~inside):
            straddling[first + at] += sums[at] * Fraction(1) / units
        terms += _removed(sums[inside], prior * x_unit**2, n_unit * x_unit**2)
    for sums in straddling.values():
        terms += _removed(sums[None], prior, 1)
    return cast(Fraction, total(terms))


def _removed(sums: Any, prior: Fraction, unit: int) -> list[Fraction]:
    """Terms that add up to -(|moment|^2 + V Q) / N over rows of N, Q and the moment."""
    tops = (sums[:, 2:] * sums[:, 2:]).sum(axis=1) * prior.denominator + sums[:, 1] * prior.numerator
    by_count: dict[Any, Any] = defaultdict(int)
    for count, top in zip(sums[:, 0], tops, strict=True):
        by_count[count] += top
    return [Fraction(-top, count * unit * prior.denominator) for count, top in by_count.items()]


def _plain_scatter(column: Any, order: Ints | None, cuts: Ints, limit: Limit | None) -> Fraction:
    """Of one coordinate, with weights of 1."""
    squares = np.zeros((_LONGEST_PIECE + 1, 2 * _MOST_PLACES, 7), np.int64)
    room = np.empty((BLOCK, 3), np.int64)
    pieces = []
    for start, agents in blocks(order, len(column)):
        digits, places, _ = shortest_digits(column[agents], limit)
        count = _add_pieces.sized(100 * len(digits), limit)(digits, places, start, cuts, squares, room)
        pieces.append(room[:count].copy())
    sizes, columns = np.nonzero(squares[:, :, 6])
    found = np.concatenate(pieces)
    most = max(int(columns.max()) - _MOST_PLACES, 0)
    scales = np.array([10 ** max(most + _MOST_PLACES - at, 0) for at in range(columns.max() + 1)], object)
    by_size: dict[int, int] = defaultdict(int)
    for size, at, limbs in zip(sizes.tolist(), columns, squares[sizes, columns, :6].tolist(), strict=True):
        by_size[size] += sum(limb << _LIMB * k for k, limb in enumerate(limbs)) * scales[at] ** 2
    starts = np.flatnonzero(np.diff(found[:, 0], prepend=-1))
    moments = np.add.reduceat(found[:, 2].astype(object) * scales[found[:, 1]], starts)
    owners = found[starts, 0]
    for size, moment in zip((cuts[owners + 1] - cuts[owners]).tolist(), moments, strict=True):
        by_size[size] += moment * moment
    terms = (Fraction(-top, size) if size else Fraction(top) for size, top in by_size.items())
    return cast(Fraction, total(terms)) / Fraction(100) ** most


@Kernel
def _add_pieces(digits: Ints, places: Ints, start: int, cuts: Ints, squares: Ints, pieces: Ints) -> int:
    """Sum a block in pieces: short runs of one coalition with equal places. Returns how many are listed.

    `squares[0]` gets the numbers' squares, and `squares[m]` the squared sums of pieces that are whole
    coalitions of m. The other pieces are listed as coalition, column of `squares` and sum.
    """
    coalition = np.searchsorted(cuts, start, "right") - 1
    listed = at = 0
    while at < len(digits):
        first, end = at, min(len(digits), at + _LONGEST_PIECE, cuts[coalition + 1] - start)
        column = places[first] + _MOST_PLACES
        moment, square = 0, (0, 0, 0, 0, 0)
        while at < end and places[at] == places[first]:
            moment += digits[at]
            square = _plus_square(square, digits[at])
            at += 1
        _carry_into(squares, 0, column, square)
        if at - first == cuts[coalition + 1] - cuts[coalition]:
            _carry_into(squares, at - first, column, _plus_square((0, 0, 0, 0, 0), moment))
        else:
            pieces[listed, 0], pieces[listed, 1], pieces[listed, 2] = coalition, column, moment
            listed += 1
        coalition += start + at == cuts[coalition + 1]
    return listed


@inner
def _plus_square(limbs: Any, number: Any) -> tuple[int, int, int, int, int]:
    """Each limb grows by less than 2^44."""
    size, mask = abs(number), (1 << _LIMB) - 1
    low, middle, high = size & mask, size >> _LIMB & mask, size >> 2 * _LIMB
    return (
        limbs[0] + low * low,
        limbs[1] + 2 * low * middle,
        limbs[2] + 2 * low * high + middle * middle,
        limbs[3] + 2 * middle * high,
        limbs[4] + high * high,
    )


@inner
def _carry_into(squares: Ints, size: int, column: int, limbs: Any) -> None:
    """Six limbs, which grow by less than 2^30 a call, and a mark that the cell is used."""
    for at in range(5):
        squares[size, column, at] += limbs[at] & (1 << _LIMB) - 1
        squares[size, column, at + 1] += limbs[at] >> _LIMB
    squares[size, column, 6] = 1
