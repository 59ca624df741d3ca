"""List by looking at every coalition, in floats with a bound on their error."""

from collections.abc import Iterator
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np

from cpfl_opt.checker.games.base import Game, union_sums
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import ROUNDOFF, UNDERFLOW, Bools, Members, record


def candidates(pricing: Pricing, threshold: Fraction, evidence: Any) -> Iterator[Members]:
    record(evidence, "the list", ["method"])
    game = pricing.game
    if (listed := game.listed()) is not None:
        yield from listed
        return
    # Each price enters through fewer than K + 8 roundings, so shading it by twice that covers them.
    error = 2 * (game.size + 8) * ROUNDOFF
    by_size = pricing.size_prices
    if pricing.count_prices:  # what every coalition has and pays cancels exactly, not in floats
        game, by_size = (
            game.unshared(),
            [price - pricing.direction * game.shared_worth(1) for price in by_size],
        )
    prices, size_prices = np.array(pricing.prices, dtype=np.float64), np.array(by_size, dtype=np.float64)
    prices, size_prices = prices - error * np.abs(prices), size_prices - error * np.abs(size_prices)
    reach = float(threshold) * (1 + error) + UNDERFLOW if threshold < 1e307 else np.inf
    for rows, columns in blocks(game, pricing.twins):
        with np.errstate(all="ignore"):
            worths, worth_error = game.estimate(rows, columns)
            paid = union_sums(rows, columns, prices)
            if pricing.count_prices:
                paid += size_prices[np.add.outer(rows.sum(axis=1), columns.sum(axis=1))]
            least = paid - (pricing.direction * worths + abs(pricing.direction) * 2 * worth_error)
        near = ~(least > reach) & ~np.isnan(worths)
        if near.any():
            row, column = np.nonzero(near)
            inside = rows[row] | columns[column]
            yield from as_members(inside[keeps_groups(game, inside)])


def classes_of(game: Game, twins: list[Members]) -> list[Members]:
    """The classes of twins, then each other agent alone, in a game small enough to scan."""
    game.work.hold(game.size, "agents in a scan", 62)
    paired = {at for members in twins for at in members}
    return [*twins, *((at,) for at in range(game.size) if at not in paired)]


def blocks(game: Game, twins: list[Members]) -> Iterator[tuple[Bools, Bools]]:
    """Every coalition with the first so many of each class, as the union of a row and a column."""
    classes = classes_of(game, twins)
    cells = prod(len(members) + 1 for members in classes)
    game.work.hold(cells, "coalitions in a scan", 1 << 30)
    halves = [np.zeros((1, game.size), dtype=np.bool_)] * 2
    for members in classes:
        side = int(len(halves[0]) ** 3 >= cells)
        prefixes = np.array(
            [np.isin(np.arange(game.size), members[:count]) for count in range(len(members) + 1)]
        )
        halves[side] = (prefixes[:, None] | halves[side]).reshape(-1, game.size)
    columns, rows = halves
    height = max(1, (1 << 16) // len(columns))
    for start in game.work.each(range(0, len(rows), height)):
        yield rows[start : start + height], columns


def keeps_groups(game: Game, inside: Bools) -> Bools:
    """Which rows are not empty, and respect `apart` and `together`."""
    kept: Bools = inside.sum(axis=1) > 0
    for group in game.work.each(game.apart):
        kept &= inside[:, group].sum(axis=1) <= 1
    for group in game.work.each(game.together):
        kept &= inside[:, group].sum(axis=1) % len(group) == 0
    return kept


def as_members(inside: Bools) -> Iterator[Members]:
    return (tuple(np.flatnonzero(row).tolist()) for row in inside)
