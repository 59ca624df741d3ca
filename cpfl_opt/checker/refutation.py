"""Refuting "some admissible partition beats B", by branching down to leaves that prices or a search close."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from importlib import import_module
from itertools import pairwise
from typing import Any

from cpfl_opt.checker import intervals
from cpfl_opt.checker.cover import BUDGET, Cover
from cpfl_opt.checker.games.base import Game, common_step
from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import Members, array, positions, record, word
from cpfl_opt.checker.reals import Real, bounds, footprint
from cpfl_opt.checker.region import Region
from cpfl_opt.checker.work import Invalid, require

LIST_METHODS = ("scan", "boxes", "agents", "sizes")
"""The modules of `lists`."""

_MOST_DEPTH = 5000
_MOST_LISTED = 1 << 32


@dataclass(frozen=True)
class Goal:
    game: Game
    bar: "Real | None"
    """B, as `direction * worth`. None denies that any admissible partition exists."""
    direction: int = 1
    coalitions: int | None = None
    count_ties: bool = False
    search: "Callable[[Goal, Region, dict[str, Any]], int] | None" = None
    """The Exhaust rule where only stable partitions are admissible."""


def refute(goal: Goal, steps: Any) -> int:
    """Check the steps, a tree in pre-order. With `count_ties`, returns a ceiling on the ties with B.

    A search does not keep to a branch's counts, so several branches may count the same tie.
    """
    game = goal.game
    counts = {1: (goal.coalitions, goal.coalitions)} if goal.coalitions else {}
    open_regions = [Region(game.size, counts=counts)]
    ties = 0
    for number, step in enumerate(game.work.each(array(steps, "the steps")), start=1):
        try:
            require(open_regions, "every branch is closed already")
            require(isinstance(step, dict), "it must be an object")
            region = open_regions.pop()
            rule = word(step.get("rule"), "the rule", ("branch", "bound", "empty", "exhaust", "intervals"))
            if rule == "branch":
                open_regions += reversed(region.split(step))
                game.work.hold(len(open_regions), "open branches", _MOST_DEPTH)
            elif rule == "intervals":
                _require_below(goal, intervals.ceiling(game, region, step))
            elif rule == "exhaust" and "among" in step and goal.search is not None:
                ties += goal.search(goal, region, step)
            else:
                ties += _close(goal, region, rule, step)
        except Invalid as error:
            raise Invalid(f"step {number}: {error}") from None
    require(not open_regions, f"a branch is missing: the steps leave {len(open_regions)} open")
    return ties


def _require_below(goal: Goal, ceiling: Fraction) -> None:
    if goal.direction != 1 or goal.bar is None:
        raise Invalid("intervals bound only the best partition")
    require(
        ceiling < goal.bar if goal.count_ties else ceiling <= goal.bar,
        f"intervals allow {value_text(goal, ceiling)}, beyond the claimed bound",
    )


def _close(goal: Goal, region: Region, rule: str, step: dict[str, Any]) -> int:
    record(
        step, "it", ["rule", "list"], ["prices", "count_prices", "twins", *["reprice"] * (rule == "exhaust")]
    )
    game, twins = goal.game, read_twins(goal.game, region, step.get("twins", []))
    pricing = Pricing.read(step, game, region, 0 if rule == "empty" else goal.direction, twins)
    if rule == "empty":
        require(pricing.total < 0, "the prices of an empty branch must add up to less than 0")
        listed(pricing.raised_to(pricing.total / 2), Fraction(0), step["list"])
        return 0
    if goal.bar is None:
        require(rule == "exhaust", "a bound does not show that no partition exists")
        anything = Pricing.read({}, game, region, 0, twins)
        return _exhaust(goal, anything, listed(anything, Fraction(0), step["list"]), Fraction(0))

    budget, room = budget_of(goal, pricing, game.step())
    if room is not None:
        _require_feasible(pricing.raised_to(room), step["list"])
        return 0
    require(
        rule == "exhaust", f"the prices allow {value_text(goal, pricing.total)}, beyond the claimed bound"
    )
    worths = listed(pricing, budget, step["list"])
    later = array(step.get("reprice", []), "reprice")
    while True:
        # Only listed coalitions can matter now, so their worths give the step, and new prices bind only them.
        rationals = [worth for worth in worths.values() if isinstance(worth, Fraction)]
        budget, room = budget_of(
            goal, pricing, common_step(rationals) if len(rationals) == len(worths) else Fraction(0)
        )
        if room is not None:
            return 0
        if not later:
            return _exhaust(goal, pricing, worths, budget)
        again = record(later.pop(0), "a repricing", ["prices"], ["count_prices"])
        pricing = Pricing.read(again, game, region, goal.direction, twins)
        worths = dict(_within(pricing, iter(worths.items()), budget_of(goal, pricing, Fraction(0))[0]))


def budget_of(goal: Goal, pricing: Pricing, step: Fraction) -> tuple[Fraction, Fraction | None]:
    """What the reduced costs of a partition that matters may add up to, at most.

    If feasible prices rule out every such partition, also a total up to which they still would.
    """
    assert goal.bar is not None
    bar = bounds(goal.bar)[0]
    if goal.count_ties:
        return pricing.total - bar, (pricing.total + bar) / 2 if pricing.total < bar else None
    if step:
        target = (bar // step + 1) * step  # whatever beats B is worth this at least
        return pricing.total - target, max(
            bar, (pricing.total + target) / 2
        ) if pricing.total < target else None
    return pricing.total - bar, bar if pricing.total <= bar else None


def _require_feasible(pricing: Pricing, evidence: Any) -> None:
    """A List holds the reduced costs of 0 too, and agents with one mean can have exponentially many."""
    game, least = pricing.game, min(pricing.game.work.each(pricing.size_prices[1:]))
    if evidence not in ({"method": "boxes"}, {"method": "agents"}) or not (
        isinstance(game, Hedonic) and pricing.direction == 1 and game.plainly_pays(pricing.prices, least)
    ):
        listed(pricing, Fraction(0), evidence)


def listed(pricing: Pricing, threshold: Fraction, evidence: Any) -> dict[Members, Real]:
    """The List rule: the coalitions up to a reduced cost, with their worths. No cost may be negative."""
    game = pricing.game
    require(isinstance(evidence, dict), "the list must be an object")
    method = import_module(
        f"{__package__}.lists.{word(evidence.get('method'), 'the list method', LIST_METHODS)}"
    )
    leaders = {at: before for members in pricing.twins for before, at in pairwise(members)}
    allowed = (
        (members, game.worth(members) if pricing.direction else Fraction(0))
        for members in game.work.each(method.candidates(pricing, threshold, evidence))
        if {leaders[at] for at in members if at in leaders}.issubset(members)
        and pricing.region.admits(members)
        and game.forms(members)
    )
    found: dict[Members, Real] = {}
    size = 0
    for members, worth in _within(pricing, allowed, threshold):
        found[members] = worth
        game.work.hold(
            size := size + 100 + 8 * len(members) + footprint(worth), "bytes of a list", _MOST_LISTED
        )
    return found


def _within(
    pricing: Pricing, worths: Iterator[tuple[Members, Real]], threshold: Fraction
) -> Iterator[tuple[Members, Real]]:
    for members, worth in pricing.game.work.each(worths):
        cost = pricing.least_reduced_cost(members, worth)
        if cost < 0:
            raise Invalid(f"the prices are too low for the coalition {pricing.game.show(members)}")
        if cost <= threshold:
            yield members, worth


def _exhaust(goal: Goal, pricing: Pricing, worths: dict[Members, Real], budget: Fraction) -> int:
    game = goal.game
    lows = ((members, pricing.least_reduced_cost(members, worth)) for members, worth in worths.items())
    costs = {
        members: low * BUDGET // budget if low else 0
        for members, low in game.work.each(lows)
        if low <= budget
    }
    cover = Cover(game.size, costs, pricing.twins, goal.coalitions, game.work)
    best, ways = cover.best(
        {members: worths[members] * pricing.direction for members in game.work.each(costs)}
    )
    if best is None:
        return 0
    if goal.bar is None:
        raise Invalid("a partition exists")
    if best > goal.bar:
        raise Invalid(f"a partition of value {value_text(goal, best)} beats the claim")
    return ways if best == goal.bar else 0


def read_twins(game: Game, region: Region, given: Any) -> list[Members]:
    twins = [positions(members, "a class of twins", game.size) for members in array(given, "the twins")]
    paired = [at for members in twins for at in members]
    require(len(set(paired)) == len(paired), "classes of twins overlap")
    require(region.named.isdisjoint(paired), "a branch tells twins apart")
    for first, *others in twins:
        for other in game.work.each(others):
            same_groups = all((first in group) == (other in group) for group in (*game.apart, *game.together))
            require(
                same_groups and game.interchangeable(first, other),
                f"{game.show((first, other))} are not twins",
            )
    return twins


def value_text(goal: Goal, worth: Real) -> str:
    return f"{float(worth) * goal.direction * goal.game.sense:.12g}"
