"""A silo partition's bills under one rule, and the audit of that rule."""

from fractions import Fraction
from typing import Any

from cpfl_opt.checker.claims.figures import require_rounded
from cpfl_opt.checker.games.parts import silo_of
from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.reading import Members, flag, record
from cpfl_opt.checker.reals import Real, bounds
from cpfl_opt.checker.sharing.shapley import Between, shapley_value
from cpfl_opt.checker.sharing.stated import is_wide, scaled
from cpfl_opt.checker.work import require

_LISTS = ("over_budget", "rather_alone", "gains_by_under_reporting")


def audited_bills(game: Silo, coalitions: list[Members], rule: str, exact: Any, audit: Any) -> dict[str, Any]:
    """The true bills by name, once the audit is found to be right."""
    record(exact, f"the bills by {rule}", game.names)
    record(audit, f"the audit of {rule}", [*_LISTS, "cross_monotone", "witness"])
    bills: dict[str, Any] = {}
    found: dict[str, list[int]] = {key: [] for key in _LISTS}
    for members in game.work.each(coalitions):
        part = silo_of(game, members, sharing=rule)
        gain = game.pooled_gain(members)
        own = _bills(part, gain, exactly=not all(is_wide(exact[name]) for name in part.names))
        bills.update(zip(part.names, own, strict=True))
        # A stake that rises with the samples makes the bill rise too, since no other stake rises.
        rising = rule == "size" or (rule in ("accuracy", "shapley") and game.rate > 0)
        for place, at in game.work.each(enumerate(members)):
            budget, alone = game.budgets[at], game.gain(game.data[at]) - game.cost(1)
            findings = (
                budget is not None and _exceeds(part, own, place, budget),
                (budget is None or game.cost(1) <= budget) and _exceeds(part, own, place, gain - alone),
                rising and len(members) > 1 and game.cost(1) > 0,
            )
            for key, holds in zip(_LISTS, findings, strict=True):
                found[key] += [at] * holds
    for key in _LISTS:
        require(audit[key] == [game.names[at] for at in sorted(found[key])], f"{key} under {rule} is wrong")
    _require_cross_monotonicity(game, rule, flag(audit["cross_monotone"], "cross_monotone"), audit["witness"])
    return bills


def _bills(part: Silo, gain: Real, exactly: bool) -> list[Any]:
    everyone = tuple(range(part.size))
    if part.equal_bills or (part.sharing, part.satisfaction) != ("shapley", "log"):
        return part.bills(everyone)
    satisfaction = silo_of(part, everyone, alpha=0, beta=0, payoff="transferable")
    twins = [tuple(at for at in everyone if part.data[at] == own) for own in part.work.each(set(part.data))]
    rate = part.cost(part.size) / gain
    if rate == 0:
        return [Fraction(0)] * part.size
    stakes = shapley_value(satisfaction, twins, exactly)
    return [scaled(stake, *bounds(rate)) if isinstance(stake, Between) else stake * rate for stake in stakes]


def _exceeds(part: Silo, bills: list[Any], place: int, amount: Real) -> bool:
    bill = bills[place]
    if not isinstance(bill, Between):
        return bool(bill > amount)
    if bill.low > amount or bill.high <= amount:
        return bill.low > amount
    return part.bills(tuple(range(part.size)))[place] > amount


def _require_cross_monotonicity(game: Silo, rule: str, holds: bool, witness: Any) -> None:
    if holds:
        # With alpha 0 and equal stakes, everyone pays beta in every coalition.
        flat = (
            rule == "equal" or len(set(game.data)) == 1 or (rule in ("accuracy", "shapley") and not game.rate)
        )
        require(
            game.size == 1 or (not game.alpha and (flat or not game.beta)), f"{rule} is not cross-monotone"
        )
        require(witness is None, "a cross-monotone rule has no witness")
        return
    record(witness, "the witness", ["agent", "partner", "alone", "together"])
    pair = game.members([witness["agent"], witness["partner"]])
    part = silo_of(game, pair, sharing=rule)
    bill = part.bills((0, 1))[part.names.index(witness["agent"])]
    require(bill > game.cost(1), f"the witness against {rule} pays no more than alone")
    require_rounded(witness["alone"], game.cost(1), "the bill alone")
    require_rounded(witness["together"], bill, "the bill together")
