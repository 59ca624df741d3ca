"""The claim of `shares`: every figure that the result states. A null claims nothing."""

from fractions import Fraction
from typing import Any

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.games.parts import part_of
from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.reading import Members, array, rational, record, remark
from cpfl_opt.checker.reals import Real, add_up
from cpfl_opt.checker.sharing import core
from cpfl_opt.checker.sharing.bills import audited_bills
from cpfl_opt.checker.sharing.shapley import Between, shapley_value
from cpfl_opt.checker.sharing.stated import is_wide, require_figures, scaled
from cpfl_opt.checker.work import require

_BY_AGENT = ("shapley", "nucleolus", "least_core_point")
_WITHIN = (
    *_BY_AGENT,
    *("least_core", "transferable_core_empty", "balanced_weights", "exact", "approximate", "reasons"),
)
_PAYMENTS = ("payments", "after_payments", "subsidy", "subsidy_bound")
_RULES = ("equal", "size", "accuracy", "shapley", "inverse-size")


def check(game: Game, query: Any, result: Any, evidence: Any) -> str:
    record(query, "the query", ["command", "partition"])
    record(evidence, "the evidence", ["within", "payments"])
    whole = query["partition"] is None
    more = () if whole else (*_PAYMENTS, "bills", "audit", "partition", "coalitions")
    record(result, "the result", [*_WITHIN, *more], ["stopped"])
    remark(result.get("stopped"))
    if whole:
        require(evidence["payments"] is None, "payments need a partition")
        true = _within(game, result, array(evidence["within"], "the evidence within", 1)[0])
        parts = [true]
    else:
        coalitions = game.partition(query["partition"])
        require(game.partition(result["partition"]) == coalitions, "the result is about another partition")
        parts = _each_coalition(game, coalitions, result["coalitions"], evidence["within"])
        true = _merged(parts, result) | _payments(game, coalitions, evidence["payments"])
        true["bills"] = _bills(game, coalitions, result)
    require_figures(result, true)
    return _in_words(game, true, parts, whole)


def _each_coalition(
    game: Game, coalitions: list[Members], entries: Any, evidence: Any
) -> list[dict[str, Any]]:
    entries = array(entries, "the coalitions", len(coalitions))
    evidence = array(evidence, "the evidence within", len(coalitions))
    parts = []
    for members, entry, own in game.work.each(zip(coalitions, entries, evidence, strict=True)):
        record(entry, "a coalition's figures", ["members", *_WITHIN])
        require(game.members(entry["members"]) == members, "the coalitions are not those of the partition")
        parts.append(_within(part_of(game, members), entry, own))
        require_figures(entry, parts[-1])
    return parts


def _within(game: Game, entry: dict[str, Any], evidence: Any) -> dict[str, Any]:
    """The true figures of one game."""
    record(evidence, "a coalition's evidence", ["twins", "core", "nucleolus"])
    twins = core.twins_of(game, evidence["twins"])
    true: dict[str, Any] = dict.fromkeys((*_BY_AGENT, "least_core"))
    if entry["shapley"] is not None:
        exact = record(_exact(entry, "shapley"), "the exact Shapley value", game.names)
        true["shapley"] = _values(game, shapley_value(game, twins, not all(map(is_wide, exact.values()))))
    if evidence["nucleolus"] is not None:
        true["nucleolus"] = _values(game, core.nucleolus(game, twins, evidence["nucleolus"]))
    empty, weights = None, None
    if evidence["core"] is not None:
        excess, point, weights = core.least_core(game, twins, evidence["core"])
        true |= {"least_core": excess, "least_core_point": _values(game, point)}
        empty = excess is not None and excess > 0
    _require_verdict(game, entry, empty, weights if empty else None)
    return true


def _require_verdict(game: Game | None, entry: dict[str, Any], empty: bool | None, weights: Any) -> None:
    require(entry["transferable_core_empty"] is empty, "the verdict on the core is wrong")
    reasons = entry["reasons"]
    require(
        isinstance(reasons, dict) and all(isinstance(r, str) for r in reasons.values()),
        "a reason must be text",
    )
    stated = entry["balanced_weights"]
    if game is not None and stated is not None:
        rows = [record(row, "a weight", ["coalition", "weight"]) for row in array(stated, "the weights")]
        stated = [(game.members(row["coalition"]), rational(row["weight"], "a weight")) for row in rows]
    require(stated == weights, "the balanced weights are not those of the evidence")


def _merged(parts: list[dict[str, Any]], result: dict[str, Any]) -> dict[str, Any]:
    true: dict[str, Any] = dict.fromkeys((*_BY_AGENT, "least_core"))
    for key in _BY_AGENT:
        if all(part[key] for part in parts):
            true[key] = {name: figure for part in parts for name, figure in part[key].items()}
    excesses = [part["least_core"] for part in parts if part["least_core"] is not None]
    complete = true["least_core_point"] is not None
    true["least_core"] = max(excesses) if complete and excesses else None
    _require_verdict(
        None, result, True if any(e > 0 for e in excesses) else False if complete else None, None
    )
    return true


def _payments(game: Game, coalitions: list[Members], evidence: Any) -> dict[str, Any]:
    if evidence is None:
        return dict.fromkeys(_PAYMENTS)
    prices, floor = core.stable_prices(game, evidence)
    worth, payments = game.partition_worth(coalitions), {}
    for members in game.work.each(coalitions):
        for at, utility in zip(members, game.utilities(members), strict=True):
            payments[game.names[at]] = prices[at] - utility * (
                game.samples[at] if isinstance(game, Hedonic) else 1
            )
    bound: Real = Fraction(0) if floor is None or floor < worth else floor - worth
    figures = (payments, _values(game, prices), add_up(prices) - worth, bound)
    return dict(zip(_PAYMENTS, figures, strict=True))


def _bills(game: Game, coalitions: list[Members], result: dict[str, Any]) -> dict[str, Any] | None:
    if not isinstance(game, Silo) or result["bills"] is None:
        require(result["audit"] is None, "there is an audit, but no bills")
        return None
    exact, audit = (
        record(_exact(result, "bills"), "the bills", _RULES),
        record(result["audit"], "the audit", _RULES),
    )
    require(all((exact[rule] is None) == (audit[rule] is None) for rule in _RULES), "bills and audit differ")
    return {
        rule: None if exact[rule] is None else audited_bills(game, coalitions, rule, exact[rule], audit[rule])
        for rule in _RULES
    }


def _exact(entry: dict[str, Any], key: str) -> Any:
    require(isinstance(entry["exact"], dict), "the exact figures must be an object")
    return entry["exact"].get(key)


def _values(game: Game, worths: list[Any]) -> dict[str, Any]:
    sense = Fraction(game.sense)
    values = (scaled(x, sense, sense) if isinstance(x, Between) else x * sense for x in worths)
    return dict(zip(game.names, values, strict=True))


def _has_intervals(figures: dict[str, Any] | None) -> bool:
    return any(isinstance(figure, Between) for figure in (figures or {}).values())


def _in_words(game: Game, true: dict[str, Any], parts: list[dict[str, Any]], whole: bool) -> str:
    titles = {"shapley": "Shapley value", "least_core_point": "least core", "nucleolus": "nucleolus"}
    claims = []
    for key, title in titles.items():
        if count := sum(part[key] is not None for part in parts):
            where = (
                f"of the {game.size:,} agents" if whole else f"within {count:,} of {len(parts):,} coalitions"
            )
            wide = any(_has_intervals(part[key]) for part in parts)
            claims.append(f"the {title} {where} is {'in the stated intervals' if wide else 'as stated'}")
    if whole and true["least_core"] is not None:
        claims.append(f"the core is {'empty' if true['least_core'] > 0 else 'not empty'}")
    if rules := [rule for rule, bills in (true.get("bills") or {}).items() if bills]:
        claims.append(f"the bills and audits are right for {', '.join(rules)}")
    if true.get("payments"):
        subsidy, bound = float(true["subsidy"]), float(true["subsidy_bound"])
        least = (
            "the smallest" if true["subsidy"] == true["subsidy_bound"] else f"at least {bound:.12g} is needed"
        )
        claims.append(f"the payments make the partition stable with a subsidy of {subsidy:.12g} ({least})")
    return "; ".join(claims) or "nothing is claimed"
