"""What `sweep` returns, and how it prints."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cpfl_opt.api.display import Readable, Rows
from cpfl_opt.errors import InputError
from cpfl_opt.files.sources import Location, located
from cpfl_opt.studies.sweep.folder import journal_in
from cpfl_opt.studies.sweep.plan import Plan
from cpfl_opt.studies.sweep.rows import STATUSES, Row, columns
from cpfl_opt.studies.sweep.summary import summarise


@dataclass(frozen=True, repr=False)
class Sweep(Readable):
    folder: Path
    plan: Plan
    summary: list[Row]
    """As in summary.csv, with None for an empty cell."""
    stopped: str | None = None
    """What ended this run early."""

    @property
    def done(self) -> int:
        return sum(entry["rows"] for entry in self.summary)

    @property
    def complete(self) -> bool:
        return self.done == self.plan.size

    @property
    def statuses(self) -> dict[str, int]:
        return {status: sum(entry[status] for entry in self.summary) for status in STATUSES}

    def rows(self) -> Iterator[Row]:
        """As in results.csv, with None for an empty cell, and with `seconds`. A data frame can take them."""
        keys = [*columns(self.plan), "seconds"]
        with journal_in(self.folder) as journal:
            yield from ({key: row.get(key) for key in keys} for row in journal.rows())

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "folder": str(self.folder),
            "complete": self.complete,
            "rows": self.done,
            "planned": self.plan.size,
            "statuses": self.statuses,
            "summary": self.summary,
            **({"stopped": self.stopped} if self.stopped else {}),
        }

    def blocks(self) -> list[str | Rows]:
        table = self.folder / "results.csv"
        counts = ", ".join(f"{count:,} {status}" for status, count in self.statuses.items() if count)
        lines = [f"{self.done:,} of {self.plan.size:,} rows are in {table}: {counts or 'none'}."]
        if not self.complete:
            lines.append(
                f"Unfinished{f': {self.stopped}' * bool(self.stopped)}. The same command resumes it."
            )
        fails = [f"fails_{concept}" for concept in self.plan.concepts]
        prices = ["undefined", "mean_price_of_stability", "mean_price_of_anarchy"]
        tables = (
            self._table("algorithm", ["mean_value", "mean_gap", "max_gap", *fails]),
            self._table("concept", prices),
        )
        return [
            "\n".join(filter(None, [self.plan.title, *lines])),
            *(rows for rows in tables if len(rows) > 1),
        ]

    def _table(self, task: str, figures: list[str]) -> Rows:
        entries = [entry for entry in self.summary if entry[task] is not None]
        point = [key for key in ("family", *self.plan.parameters) if len({e[key] for e in entries}) > 1]
        troubles = [status for status in STATUSES[1:] if any(entry[status] for entry in entries)]
        keys = [*point, task, "rows", *troubles, *figures]
        return [keys, *([_shown(entry, key) for key in keys] for entry in entries)]


def _shown(entry: Row, key: str) -> Any:
    if key.startswith("fails_"):
        return f"{entry[key]} of {entry[key.replace('fails', 'checked', 1)]}"
    return entry[key]


def open_sweep(folder: Location) -> Sweep:
    """What a folder holds, finished or not."""
    with journal_in(Path(folder)) as journal, located(folder):
        if (plan := journal.plan) is None:
            raise InputError("it holds no sweep")
        return Sweep(Path(folder), plan, summarise(plan, journal.rows()))
