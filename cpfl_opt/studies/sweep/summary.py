"""The rows, summed up over seeds. Each mean stands beside the count of what it leaves out."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from cpfl_opt.studies.sweep.plan import Plan
from cpfl_opt.studies.sweep.rows import PRICES, STATUSES, Row

_AVERAGED = ("value", "coalitions", "gap", *PRICES)
_MAXIMISED = ("gap", *PRICES)


class _Group:
    def __init__(self, concepts: list[str]) -> None:
        self._concepts = concepts
        self._counts: Counter[str] = Counter()
        self._sums: dict[str, float] = defaultdict(float)
        self._largest: dict[str, float] = {}

    def add(self, row: Row) -> None:
        self._counts.update(["rows", row["status"]])
        for concept in self._concepts:
            self._counts[f"checked_{concept}"] += row.get(f"holds_{concept}") is not None
            self._counts[f"fails_{concept}"] += row.get(f"holds_{concept}") is False
        if row["status"] != "ok":
            return
        if "price_status" in row:
            self._counts["defined" if row["price_status"] == "defined" else "undefined"] += 1
            if row["price_status"] != "defined":
                return
        for key in _AVERAGED:
            if (figure := row.get(key)) is not None:
                self._counts[key] += 1
                self._sums[key] += figure
                self._largest[key] = max(figure, self._largest.get(key, -math.inf))

    def entries(self, priced: bool) -> Row:
        verdicts = [f"{word}_{concept}" for concept in self._concepts for word in ("checked", "fails")]
        counted = ["rows", *STATUSES, *(["defined", "undefined"] if priced else verdicts)]
        return (
            {key: self._counts[key] for key in counted}
            | {f"mean_{key}": total / self._counts[key] for key, total in self._sums.items()}
            | {f"max_{key}": self._largest.get(key) for key in _MAXIMISED}
        )


def summary_columns(plan: Plan) -> list[str]:
    verdicts = [f"{word}_{concept}" for concept in plan.concepts for word in ("checked", "fails")]
    prices = ["defined", "undefined", *(f"{word}_{key}" for key in PRICES for word in ("mean", "max"))]
    figures = ["mean_value", "mean_coalitions", "mean_gap", "max_gap"]
    return [*_keys(plan), "rows", *STATUSES, *figures, *verdicts, *prices * bool(plan.prices)]


def summarise(plan: Plan, rows: Iterable[Row]) -> list[Row]:
    """One entry for each grid point and algorithm or price."""
    keys, blank = _keys(plan), dict.fromkeys(summary_columns(plan))
    groups: dict[tuple[object, ...], _Group] = defaultdict(lambda: _Group(plan.concepts))
    for row in rows:
        groups[tuple(map(row.get, keys))].add(row)
    stated = (
        dict(zip(keys, key, strict=True)) | group.entries(key[-1] is not None)
        for key, group in groups.items()
    )
    return [{column: entry.get(column) for column in blank} for entry in stated]


def _keys(plan: Plan) -> list[str]:
    return ["family", *plan.parameters, "algorithm", "concept"]
