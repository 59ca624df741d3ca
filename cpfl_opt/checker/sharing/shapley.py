"""The Shapley value, recomputed: exactly, or between bounds."""

from collections.abc import Callable
from decimal import Context, Decimal, Inexact, localcontext
from fractions import Fraction
from math import comb, factorial, frexp, gcd, prod
from typing import Any, NamedTuple

import numpy as np

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.games.table import CompleteTable
from cpfl_opt.checker.lists.scan import as_members, blocks, classes_of
from cpfl_opt.checker.reading import UNDERFLOW, Bools, Members
from cpfl_opt.checker.reals import Real, add_up
from cpfl_opt.checker.sharing.completeness import require_all_form

Cells = Callable[[Bools, Bools], tuple[Any, Fraction]]
"""The worths of a block, as a matrix of Python numbers and their unit."""


class Between(NamedTuple):
    low: Fraction
    high: Fraction


def shapley_value(game: Game, twins: list[Members], exactly: bool) -> "list[Real] | list[Between]":
    require_all_form(game, twins)
    if exactly and isinstance(game, Hedonic) and _few_totals(game):
        return [_by_totals(game, at) for at in range(game.size)]
    reading = _Reading(game, exactly)
    with localcontext(Context(prec=1000, traps=[Inexact])):
        shares = _by_definition(game, twins, reading.cells)
    if not reading.error:
        return shares
    reach = 2 * reading.error  # a share is a mean of differences of two worths
    return [Between(x - reach, x + reach) for x in shares if isinstance(x, Fraction)]


def _by_definition(game: Game, twins: list[Members], cells: Cells) -> list[Real]:
    """A set of k counts (k - 1)! (K - k)! times for a member, and k! (K - k - 1)! against the rest."""
    agents, classes = game.size, classes_of(game, twins)
    belongs = np.array([[at in members for members in classes] for at in range(agents)], dtype=np.int64)
    against = np.array([0, *(factorial(k) * factorial(agents - k - 1) for k in range(1, agents)), 0], object)
    towards = np.array([0, *(factorial(k - 1) * factorial(agents - k) for k in range(1, agents + 1))], object)
    terms: list[list[Real]] = [[] for _ in classes]
    for rows, columns in blocks(game, twins):
        worths, unit = cells(rows, columns)
        halves = [(half @ belongs).tolist() for half in (rows, columns)]
        if twins:
            ways = ([prod(map(comb, map(len, classes), counts)) for counts in half] for half in halves)
            worths = worths * np.outer(*(np.array(half, dtype=object) for half in ways))
        sizes = np.add.outer(rows.sum(axis=1), columns.sum(axis=1))
        lost = _exact(add_up((worths * against[sizes]).reshape(-1).tolist()))
        both = worths * (towards + against)[sizes]
        sums = [_exact(add_up(line)) for line in game.work.each([*both.tolist(), *both.T.tolist()])]
        for own, members, counts in zip(
            terms, classes, zip(*halves[0], *halves[1], strict=True), strict=True
        ):
            gained = add_up(x if n == 1 else x * n for x, n in zip(sums, counts, strict=True) if n)
            own.append((gained * Fraction(1, len(members)) - lost) * (unit / factorial(agents)))
    shares = {at: share for c, share in zip(classes, map(add_up, terms), strict=True) for at in c}
    return [shares[at] for at in range(agents)]


def _exact(number: Any) -> Any:
    return Fraction(number) if isinstance(number, int | Decimal) else number


class _Reading:
    """Reads each block in the quickest way that is allowed. Every coalition can form."""

    def __init__(self, game: Game, exactly: bool) -> None:
        self._game, self._exactly, self._step = game, exactly, game.step()
        self.error = Fraction(0)

    def cells(self, rows: Bools, columns: Bools) -> tuple[Any, Fraction]:
        game = self._game
        if game.listed() is None:
            empty = ~np.logical_or.outer(rows.any(axis=1), columns.any(axis=1))
            with np.errstate(all="ignore"):
                worths, errors = (np.where(empty, 0, half) for half in game.estimate(rows, columns))
            largest = float(np.abs(worths).max())
            error = Fraction(float(errors.max()) + largest * 2.0**-51 + UNDERFLOW)
            if not self._exactly:
                unit = Fraction(2) ** (frexp(largest + UNDERFLOW)[1] - 60)
                self.error = max(self.error, error + unit)
                return _multiples(worths, unit)
            if error < self._step / 4:
                return _multiples(worths, self._step)
            if isinstance(game, CompleteTable) and not game.values.typed:
                decimals = [list(map(Decimal, map(repr, line))) for line in worths.tolist()]
                return np.array(decimals), Fraction(1)
        coalitions = game.work.each(as_members((rows[:, None] | columns).reshape(-1, game.size)))
        exact = np.array([game.worth(members) if members else Fraction(0) for members in coalitions], object)
        return exact.reshape(len(rows), -1), Fraction(1)


def _multiples(worths: Any, unit: Fraction) -> tuple[Any, Fraction]:
    return np.rint(worths / float(unit)).astype(np.int64).astype(object), unit


def _few_totals(game: Hedonic) -> bool:
    samples = game.whole[0]
    totals = samples.sum() // gcd(*samples)
    return bool(totals * game.size <= min(2**game.size, (1 << 23) // (game.dimension + 3)))


def _by_totals(game: Hedonic, own: int) -> Real:
    """The value is S + sum n (|x|^2 + V) - (|M|^2 + V Q) / N, with M the sum of n x.

    By size and by N, the table sums 1, |M|^2, Q and M over the coalitions of the others.
    """
    samples, sample_unit, means, mean_unit = game.whole
    counts, agents = samples // gcd(*samples), game.size
    cells = (game.dimension + 3) * agents * counts.sum()
    game.work.reserve(2 * np.abs(means).max().bit_length() + agents, cells)

    def joined(table: Any, at: int) -> Any:
        moment, count = counts[at] * means[at], table[0]
        square = table[1] + np.tensordot(2 * moment, table[3:], axes=1) + (moment @ moment) * count
        return np.array(
            [
                count,
                square,
                table[2] + counts[at] ** 2 * count,
                *(table[3:] + np.multiply.outer(moment, count)),
            ]
        )

    def pooling(table: Any, offset: int) -> Real:
        orders = np.array([factorial(k) * factorial(agents - k - 1) for k in range(agents)], dtype=object)
        by_total = enumerate(zip(orders @ table[1], orders @ table[2], strict=True), start=offset)
        return add_up(
            (Fraction(m, mean_unit**2) + game.prior * q) / n for n, (m, q) in game.work.each(by_total) if n
        )

    table = np.zeros((game.dimension + 3, 1, 1), dtype=object)
    table[0] = 1
    for at in game.work.each(at for at in range(agents) if at != own):
        grown = np.zeros((len(table), table.shape[1] + 1, table.shape[2] + counts[at]), dtype=object)
        grown[:, :-1, : table.shape[2]] = table
        grown[:, 1:, counts[at] :] += joined(table, at)
        table = grown
    pooled = (pooling(joined(table, own), counts[own]) - pooling(table, 0)) / factorial(agents)
    separate: Fraction = counts[own] * (Fraction(means[own] @ means[own], mean_unit**2) + game.prior)
    share: Real = (pooled - separate) * Fraction(gcd(*samples), sample_unit)
    return share - game.noise / agents
