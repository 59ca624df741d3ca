"""Side payments after which no coalition could give its members more.

The least total of prices that no coalition's worth exceeds is the value of the set-partitioning LP. What
the partition's own worth lacks of it is the subsidy.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.numerics.reals import Exact, enclose, log_terms, total
from cpfl_opt.sharing.core import Weights, balanced, stated_weights
from cpfl_opt.sharing.figures import TooLarge, spelt_out
from cpfl_opt.sharing.generation import Generation, coalition_row
from cpfl_opt.sharing.parts import own_shares
from cpfl_opt.sharing.simplex import Row, Simplex, dot
from cpfl_opt.sharing.worths import Worths


@dataclass(frozen=True)
class SidePayments:
    payments: list[Exact]
    """What each agent receives. They add up to the subsidy."""
    subsidy: Exact
    subsidy_bound: Exact
    """No smaller subsidy will do."""
    prices: list[Exact]
    """Each agent's share of the worth, once paid."""
    weights: Weights
    listing: dict[str, Any]
    """Evidence that the prices hold for all coalitions."""

    def evidence(self) -> dict[str, Any]:
        weights = stated_weights(self.weights.items())
        return {"point": spelt_out(self.prices), "weights": weights, **self.listing}


def side_payments(worths: Worths, partition: Partition) -> SidePayments:
    game = worths.game
    try:
        generation = Generation(worths, worths.columns(with_everyone=True), 0)
    except TooLarge as cause:
        from cpfl_opt.sharing.at_size import relaxed_prices

        prices, weights, listing = relaxed_prices(game, partition, worths.limit, cause)
        shares = _shares(game, partition)
    else:
        shares = _shares(game, partition)
        least, weights = _least_total(worths, generation, shares)
        prices = _nearest_prices(worths, generation, least, shares)
        listing = {"list": {"method": "scan"}, "twins": [list(c) for c in worths.classes if len(c) > 1]}
    worth = game.partition_worth(partition)
    reached = total(game.worth(members) * weight for members, weight in weights.items()) if weights else worth
    payments = [price - share for price, share in zip(prices, shares, strict=True)]
    bound = max(reached - worth, Fraction(0))
    return SidePayments(payments, total(prices) - worth, bound, prices, weights, listing)


def _shares(game: Game, partition: Partition) -> list[Exact]:
    found: dict[int, Exact] = {}
    for members in partition.coalitions:
        found.update(zip(members, own_shares(game, members), strict=True))
    return [found[at] for at in range(game.size)]


def _least_total(worths: Worths, generation: Generation, shares: list[Exact]) -> tuple[Exact, Weights]:
    """An agent who cannot be alone starts from an artificial floor, which sinks until it bears no weight."""
    worths.limit.report("pricing all coalitions")
    count = len(worths.classes)
    depth = max(abs(enclose(share)[0]) for share in shares) or Fraction(1)
    while True:
        floors = [
            coalition_row(worths, 1 << first, 0)
            if worths.game.forms((first,))
            else Row(_unit(count, number, 0), -depth)
            for number, (first, *_) in enumerate(worths.classes)
        ]
        simplex = Simplex([*worths.sizes, 0], [*floors, Row((*[0] * count, 1), Fraction(0), equality=True)])
        point = generation.solve(simplex)
        if all(row.mask for row, _ in simplex.weights()):
            return dot(worths.sizes, point[:-1]), balanced(worths, simplex.weights())
        depth *= 1024


def _nearest_prices(worths: Worths, generation: Generation, least: Exact, shares: list[Exact]) -> list[Exact]:
    """Of all prices with that total, those under which the largest payer pays least, then the next, ..."""
    count = len(worths.classes)
    fixed = [Row((*worths.sizes, 0), least, equality=True)]
    aims = {
        number: Row(_unit(count, number, 1), max(_linear(shares[at]) for at in members))
        for number, members in enumerate(worths.classes)
    }
    while True:
        worths.limit.report(f"side payments: {len(aims)} to go")
        simplex = Simplex([*[0] * count, 1], [*fixed, *aims.values()])
        point = generation.solve(simplex, list(aims.values()))
        binding = {row for row, _ in simplex.weights()}
        for number in [number for number, row in aims.items() if row in binding]:
            del aims[number]
            fixed.append(Row(_unit(count, number, 0), point[number], equality=True))
        if len(aims) <= 1:
            return worths.by_agent(point)


def _unit(count: int, number: int, allowance: int) -> tuple[int, ...]:
    return (*(int(at == number) for at in range(count)), allowance)


def _linear(share: Exact) -> Exact:
    """Ratios of logarithms would multiply their denominators in every sum, so aim at a rational nearby."""
    return enclose(share)[0] if log_terms(share) is None else share
