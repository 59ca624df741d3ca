"""The result of `shares` in tables and words, made from its JSON values."""

from typing import Any

from cpfl_opt.api.display import Rows
from cpfl_opt.games.game import Game

Result = dict[str, Any]

_COLUMNS = ("shapley", "nucleolus", "least_core_point")
_TITLES = {"shapley": "Shapley value", "least_core": "least core", "payments": "side payments"}
_MOST_NAMES = 12


def agent_rows(game: Game, result: Result) -> Rows:
    return _table(game, result, _values(result) | _payments(result) | _bills(result, "bill_"))


def share_blocks(game: Game, result: Result) -> list[str | Rows]:
    blocks: list[str | Rows] = []
    if columns := _values(result):
        measure = "social error (lower is better)" if game.sense < 0 else "value"
        whose = "each coalition's" if "partition" in result else "the grand coalition's"
        blocks += [f"Shares of {whose} {measure}:", _table(game, result, columns)]
    blocks += _core_blocks(result)
    if columns := _payments(result):
        blocks += [_subsidy(result), _table(game, result, columns)]
    if columns := _bills(result, ""):
        blocks += ["Bills under each sharing rule:", _table(game, result, columns), *_audit(result["audit"])]
    return [*blocks, "\n".join(notes)] if (notes := _notes(result)) else blocks


def _gathered(result: Result, key: str) -> dict[str, float]:
    parts = result.get("coalitions", [result])
    return {name: share for part in parts for name, share in (part[key] or {}).items()}


def _values(result: Result) -> dict[str, Any]:
    return {key: column for key in _COLUMNS if (column := _gathered(result, key))}


def _payments(result: Result) -> dict[str, Any]:
    if not result.get("payments"):
        return {}
    return {"payment": result["payments"], "after_payments": result["after_payments"]}


def _bills(result: Result, prefix: str) -> dict[str, Any]:
    return {prefix + rule: bills for rule, bills in (result.get("bills") or {}).items() if bills}


def _table(game: Game, result: Result, columns: dict[str, Any]) -> Rows:
    if "partition" in result:
        labels = {name: number for number, names in enumerate(result["partition"], 1) for name in names}
        columns = {"coalition": labels, **columns}
    return [("name", *columns), *((name, *(c.get(name) for c in columns.values())) for name in game.names)]


def _core_blocks(result: Result) -> list[str | Rows]:
    if "partition" in result:
        rows = [
            (number, part["least_core"], "empty" if part["transferable_core_empty"] else "not empty")
            for number, part in enumerate(result["coalitions"], 1)
            if part["least_core"] is not None
        ]
        return [[("coalition", "least core", "core"), *rows]] if rows else []
    if (excess := result["least_core"]) is None:
        return []
    if not result["transferable_core_empty"]:
        return [f"The core is not empty: it holds the least-core point. The least core is {excess:.12g}."]
    weights = [(entry["weight"], ", ".join(entry["coalition"])) for entry in result["balanced_weights"]]
    return [
        f"The core is empty: under any division, some coalition gains {excess:.12g} or more by leaving.\n"
        "These weights cover each agent once, and do better than the grand coalition:",
        [("weight", "coalition"), *weights],
    ]


def _subsidy(result: Result) -> str:
    subsidy, bound = result["subsidy"], result["subsidy_bound"]
    if result["exact"]["subsidy"] == "0":
        return "These payments (positive if received) make the partition stable, with no subsidy:"
    is_least = result["exact"]["subsidy"] == result["exact"]["subsidy_bound"]
    least = "the smallest that does" if is_least else f"the smallest is at least {bound:.12g}"
    return (
        f"These payments (positive if received) make the partition stable, with an outside subsidy of "
        f"{subsidy:.12g} ({least}):"
    )


def _audit(audits: dict[str, Any]) -> list[str]:
    paragraphs = []
    for rule, audit in audits.items():
        if audit is None:
            continue
        lines = [
            f"{rule}:",
            f"  over budget: {_few(audit['over_budget'])}",
            f"  would rather be alone: {_few(audit['rather_alone'])}",
            f"  gains by under-reporting: {_few(audit['gains_by_under_reporting'])}",
        ]
        example = "no, as {agent} pays {alone:.8g} alone and {together:.8g} with {partner}"
        verdict = "yes" if audit["cross_monotone"] else example.format(**audit["witness"])
        paragraphs.append("\n".join([*lines, f"  cross-monotone: {verdict}"]))
    return paragraphs


def _few(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
    return ", ".join(names[:_MOST_NAMES]) + more or "nobody"


def _notes(result: Result) -> list[str]:
    obvious = ("not asked for", "only a silo game has bills")
    notes = [
        f"No {_TITLES.get(key, key.replace('.', ' by '))}: {reason}."
        for key, reason in result["reasons"].items()
        if not reason.endswith(obvious)
    ]
    if any(part["approximate"] for part in (result, *result.get("coalitions", ()))):
        notes.append("Shapley figures this long are not exact; --json gives proven intervals around them.")
    return notes
