"""The claim of `price`: three claims of `solve`, the ratios between them, and a list of stable partitions."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from cpfl_opt.checker.claims.figures import require_rounded
from cpfl_opt.checker.claims.solve import Question, check_answer, distinct_partitions
from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import flag, rational, record, word
from cpfl_opt.checker.reals import Real
from cpfl_opt.checker.search.exhaust import StablePartitions
from cpfl_opt.checker.work import require

_PRICES = {"best": "stability", "worst": "anarchy"}


def check(game: Game, query: Any, result: Any, evidence: Any) -> str:
    record(query, "the query", ["command", "objective", "concepts", "list", "gap"])
    game.choose_objective(word(query["objective"], "the objective", ("welfare", "satisfaction")))
    listing, stable = flag(query["list"], "list"), StablePartitions(game, query["concepts"])
    figures = [f"{figure}_of_{name}" for name in _PRICES.values() for figure in ("price", "cost")]
    listed = ["count", "partitions", "truncated"] * listing
    record(result, "the result", ["concepts", "optimum", *_PRICES, *figures, "price_status", *listed])
    record(evidence, "the evidence", ["optimum", *_PRICES, *["count"] * listing])
    require(result["concepts"] == query["concepts"], "the result is about other concepts")

    anything = Question(game, gap=rational(query["gap"], "the query's gap"))
    claim, optimum = check_answer(anything, result["optimum"], evidence["optimum"])
    claims = [f"optimum: {claim}"]
    for (end, name), direction in zip(_PRICES.items(), (1, -1), strict=True):
        claim, value = check_answer(
            replace(anything, stable=stable, direction=direction), result[end], evidence[end]
        )
        proven = result["optimum"]["status"] == result[end]["status"] == "optimal"
        ratio, cost = _compare(game, optimum, value) if proven else (None, None)
        require_rounded(result[f"price_of_{name}"], ratio, f"the price of {name}")
        require_rounded(result[f"cost_of_{name}"], cost, f"the cost of {name}")
        closed = all(result[part]["exact"] == result[part]["exact_bound"] for part in ("optimum", end))
        doubt = "" if closed else ", up to those gaps"
        claims.append(
            f"{end}: {claim}" + ("" if ratio is None else f" (price of {name} {float(ratio):.12g}{doubt})")
        )
    status = result["price_status"]
    require(isinstance(status, str) and status.split(": ")[0] == _status(result), "price_status is untrue")
    if listing:
        claims.append(
            _check_list(replace(anything, stable=stable, direction=0), stable, result, evidence["count"])
        )
    return "; ".join(claims)


def _status(result: dict[str, Any]) -> str:
    statuses = [result[part]["status"] for part in ("optimum", *_PRICES)]
    if "infeasible" in statuses:
        return "no partition can form" if statuses[0] == "infeasible" else "no stable partition exists"
    if set(statuses) != {"optimal"}:
        return "undecided"
    undefined = any(result[f"price_of_{name}"] is None for name in _PRICES.values())
    return "the divisor is not positive" if undefined else "defined"


def _compare(game: Game, optimum: Any, value: Any) -> tuple["Real | None", Real]:
    larger, smaller = (optimum, value) if game.sense > 0 else (value, optimum)
    return larger / smaller if smaller > 0 else None, larger - smaller


def _check_list(question: Question, stable: StablePartitions, result: dict[str, Any], steps: Any) -> str:
    partitions, count = distinct_partitions(question, result["partitions"]), result["count"]
    require(
        flag(result["truncated"], "truncated") == (count != len(partitions)),
        "truncated contradicts the count",
    )
    if count is None:
        require(steps == [], "there are steps, but no count")
    else:
        # One search of the whole pool counts exactly, where branches could count a partition twice.
        require(steps == [{"rule": "exhaust", "among": "pool"}], "a count needs one search of the whole pool")
        found = question.refute(Fraction(0), steps, count_ties=True)
        require(type(count) is int and count == found, f"there are {found} stable partitions")
    for partition in question.game.work.each(partitions):
        stable.require_stable(partition)
    return f"at least {len(partitions):,} are stable" if count is None else f"exactly {count:,} are stable"
