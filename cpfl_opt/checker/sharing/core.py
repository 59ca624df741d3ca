"""The least core, the nucleolus, and prices that no coalition beats."""

from fractions import Fraction
from typing import Any

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import Members, array, record
from cpfl_opt.checker.reals import Real, add_up
from cpfl_opt.checker.refutation import listed, read_twins
from cpfl_opt.checker.region import Region
from cpfl_opt.checker.sharing.completeness import require_all_form
from cpfl_opt.checker.sharing.excess import (
    Span,
    Weights,
    balanced_worth,
    cover,
    excess,
    read_point,
    read_weights,
    require_at_most,
)
from cpfl_opt.checker.work import require


def twins_of(game: Game, given: Any) -> list[Members]:
    return read_twins(game, Region(game.size), given)


def least_core(game: Game, twins: list[Members], evidence: Any) -> "tuple[Real | None, list[Real], Weights]":
    """Balanced coalitions have one mean excess under all divisions, and the point leaves none above it."""
    record(evidence, "the least core", ["point", "weights"])
    point = _division(game, twins, evidence["point"])
    weights = read_weights(game, evidence["weights"])
    require(all(len(members) < game.size for members, _ in weights), "the grand coalition has a weight")
    if game.size == 1:
        return None, point, weights
    mean = (balanced_worth(game, weights) - add_up(point)) / add_up(weight for _, weight in weights)
    require_at_most(game, point, mean, twins, _everyone(game, []))
    return mean, point, weights


def nucleolus(game: Game, twins: list[Members], evidence: Any) -> list[Real]:
    """Kohlberg's criterion, by stages.

    Suppose that the nucleolus agrees with the point on the settled coalitions. Then it gives the others no
    excess above the point's largest, and every agent its floor. Weights on the rows at which the point is
    tight add up to something settled, so it is tight there too. In the end, everything is settled.
    """
    record(evidence, "the nucleolus", ["point", "stages"])
    require_all_form(game, twins)
    point, settled = _division(game, twins, evidence["point"]), _everyone(game, twins)
    require(all(excess(game, point, (at,)) <= 0 for at in range(game.size)), "the point is no imputation")
    for stage in game.work.each(array(evidence["stages"], "the stages")):
        record(stage, "a stage", ["weights", "floors"])
        weights, floors = read_weights(game, stage["weights"]), read_weights(game, stage["floors"])
        require(
            settled.normals and weights and not any(settled.holds_coalition(m) for m, _ in weights),
            "a stage is not new",
        )
        level = excess(game, point, weights[0][0])
        require(all(excess(game, point, m) == level for m, _ in weights), "a stage's excesses differ")
        require(all(len(m) == 1 and excess(game, point, m) == 0 for m, _ in floors), "a floor is not tight")
        require(settled.holds(cover(game, weights + floors)), "a stage's weights are not balanced")
        require_at_most(game, point, level, twins, settled)
        for members, _ in game.work.each(weights + floors):
            settled.add(members)
    require(not settled.normals, "the stages leave the nucleolus open")
    return point


def stable_prices(game: Game, evidence: Any) -> "tuple[list[Real], Real | None]":
    """Prices that no coalition's worth exceeds, and a floor under the total of any such prices."""
    record(evidence, "the payments' evidence", ["point", "weights", "list"], ["twins"])
    twins = twins_of(game, evidence.get("twins", []))
    point = read_point(game, evidence["point"], twins)
    if evidence["list"] == {"method": "scan"}:
        require_at_most(game, point, Fraction(0), twins)
    else:
        prices = [price for price in point if isinstance(price, Fraction)]
        require(len(prices) == game.size, "only a scan takes prices with logarithms")
        listed(Pricing(game, Region(game.size), 1, prices, {}, twins), Fraction(0), evidence["list"])
    weights = read_weights(game, evidence["weights"])
    return point, balanced_worth(game, weights) if weights else None


def _division(game: Game, twins: list[Members], given: Any) -> list[Real]:
    everyone, point = tuple(range(game.size)), read_point(game, given, twins)
    require(game.forms(everyone), "the grand coalition cannot form")
    require(excess(game, point, everyone) == 0, "the shares do not add up to the value")
    return point


def _everyone(game: Game, twins: list[Members]) -> Span:
    span = Span(game, twins)
    span.add(tuple(range(game.size)))
    return span
