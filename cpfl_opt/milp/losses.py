"""Costs that a float solver can tell apart.

A solver's tolerances are absolute, so it calls wrong answers optimal when values are tiny, share a large
offset or mix scales. Here each agent gets a price such that no column is worth more than its members'
prices. A partition is then worth the sum of all prices less its columns' losses, which are never negative.
"""

import math
from fractions import Fraction

from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.reals import enclose
from cpfl_opt.optimum.problem import Problem


def losses_of(problem: Problem, columns: list[Members], limit: Limit) -> tuple[Fraction, list[Fraction]]:
    """A ceiling on every partition's figure, and by how much each column falls short of it."""
    game = problem.game
    each = problem.direction * game.shared_worth(1) if problem.coalitions else Fraction(0)
    worths = []
    for members in columns:
        limit.check()
        worths.append(enclose(game.worth(members) * problem.direction)[1] - each)
    nothing = [Fraction(0)] * game.size
    alone = nothing.copy()
    for members, worth in zip(columns, worths, strict=True):
        if len(members) == 1:
            alone[members[0]] = worth
    # Starting from `alone` removes an offset for each agent, but spreads one extreme singleton over all.
    prices = min((_prices(base, columns, worths, limit) for base in (nothing, alone)), key=sum)
    losses = [-surplus for surplus in _surpluses(prices, columns, worths, limit)]
    return sum(prices, each * (problem.coalitions or 0)), losses


def _prices(
    base: list[Fraction], columns: list[Members], worths: list[Fraction], limit: Limit
) -> list[Fraction]:
    """Each agent's base price plus its largest equal share of a column's surplus."""
    surpluses = _surpluses(base, columns, worths, limit)
    shares = [surplus / len(members) for members, surplus in zip(columns, surpluses, strict=True)]
    largest: dict[int, Fraction] = {}
    for share, members in sorted(
        zip(shares, columns, strict=True), key=lambda pair: (float(pair[0]), pair[0])
    ):
        largest.update(dict.fromkeys(members, share))
    return [price + largest.get(agent, 0) for agent, price in enumerate(base)]


def _surpluses(
    prices: list[Fraction], columns: list[Members], worths: list[Fraction], limit: Limit
) -> list[Fraction]:
    limit.check()
    scale = math.lcm(*(price.denominator for price in prices))
    whole = [int(price * scale) for price in prices]
    return [
        worth - Fraction(sum(whole[agent] for agent in members), scale)
        for members, worth in zip(columns, worths, strict=True)
    ]
