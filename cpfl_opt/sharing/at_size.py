"""Prices for a game whose coalitions cannot all be scanned, from the root of branch-and-price."""

from fractions import Fraction
from typing import Any

import numpy as np

from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.highs import LinearProgram, sparse
from cpfl_opt.numerics.reals import Exact, total
from cpfl_opt.optimum.branch_and_price import method
from cpfl_opt.optimum.branch_and_price.relaxation import Relaxation, relax
from cpfl_opt.optimum.problem import GAP_AT_SIZE, Finding, Problem
from cpfl_opt.sharing.core import Weights
from cpfl_opt.sharing.figures import TooLarge

_MOST_RECHECKED = 20_000
_MOST_DENOMINATOR = 100_000


def relaxed_prices(
    game: Game, partition: Partition, limit: Limit, cause: TooLarge
) -> tuple[list[Exact], Weights, dict[str, Any]]:
    """Exactly feasible prices, balanced weights worth about as much, and the List evidence."""
    finding = Finding(Problem(game, start=partition, gap=GAP_AT_SIZE))
    if (obstacle := method.obstacle(finding.problem)) is not None:
        raise TooLarge(f"{cause} (branch-and-price: {obstacle})")
    relaxation = relax(finding, limit)
    best = finding.partition or partition
    prices = _without_subsidy(game, relaxation, best, limit) or list(relaxation.prices)
    listed = relaxation.coalitions(Fraction(0), limit, _MOST_RECHECKED)
    if listed is None:
        raise TooLarge("too many coalitions tie at the prices")
    options = [dict.fromkeys(best.coalitions, Fraction(1)), _balanced(game, relaxation, limit)]
    weights = max(filter(None, options), key=lambda own: total(game.worth(m) * w for m, w in own.items()))
    return prices, weights, {"list": listed[1]}


def _without_subsidy(game: Game, relaxation: Relaxation, best: Partition, limit: Limit) -> list[Exact] | None:
    """Take the floats' surplus off each coalition of the partition, if the prices then still hold."""
    prices: list[Exact] = list(relaxation.prices)
    for members in best.coalitions:
        surplus = total(prices[at] for at in members) - game.worth(members)
        for at in members:
            prices[at] -= surplus / len(members)
    taken = relaxation.bound - total(prices)
    if not isinstance(taken, Fraction) or taken > GAP_AT_SIZE * sum(map(abs, relaxation.prices)):
        return None
    if (near := relaxation.coalitions(taken, limit, _MOST_RECHECKED)) is None:
        return None
    for members in near[0]:
        limit.check()
        if game.worth(members) > total(prices[at] for at in members):
            return None
    return prices


def _balanced(game: Game, relaxation: Relaxation, limit: Limit) -> Weights:
    """A vertex among the LP's solutions, if simple fractions near its levels cover each agent just once."""
    inside = np.zeros((len(relaxation.columns), game.size))
    for row, members in zip(inside, relaxation.columns, strict=True):
        row[list(members)] = 1
    costs = inside @ np.array(relaxation.prices, dtype=np.float64)
    costs -= [float(game.worth(members)) for members in relaxation.columns]
    program = LinearProgram(np.ones(game.size), np.ones(game.size))
    program.add_columns(-costs / (np.abs(costs).max(initial=0) or 1), sparse(inside))
    if (vertex := program.solve(limit)) is None:
        return {}
    levels = (
        Fraction(max(level, 0)).limit_denominator(_MOST_DENOMINATOR) for level in vertex.levels.tolist()
    )
    weights = {members: level for members, level in zip(relaxation.columns, levels, strict=True) if level}
    cover = [Fraction(0)] * game.size
    for members, weight in weights.items():
        for at in members:
            cover[at] += weight
    return weights if set(cover) == {1} else {}
