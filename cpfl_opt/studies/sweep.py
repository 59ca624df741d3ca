"""`sweep`: a plan's rows, in parallel and resumably."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cpfl_opt.api.display import Readable, Rows
from cpfl_opt.errors import InputError, Stopped, quoted
from cpfl_opt.files.sources import Location, located
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.numerics.threads import core_count
from cpfl_opt.studies.sweeping.cluster import run_on_cluster
from cpfl_opt.studies.sweeping.folder import Journal, journal_in, write_table
from cpfl_opt.studies.sweeping.local import run_locally
from cpfl_opt.studies.sweeping.plan import Plan, read_plan
from cpfl_opt.studies.sweeping.rows import STATUSES, Row, columns
from cpfl_opt.studies.sweeping.summary import summarise, summary_columns

MOST_WORKERS = 1024
_SAVE_SECONDS = 0.25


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


def sweep(
    plan: Any,
    output: Location,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    time_limit: Limited = None,
    progress: Progress | None = None,
) -> Sweep:
    """Work out the rows that the folder `output` still lacks, and write its tables.

    - `plan`: a TOML file, or a dict with the same keys.
    - `workers`: how many local processes; by default one for each core.
    - `scheduler`: the address of a Dask scheduler, whose workers then do the work.
    - `time_limit`: in seconds, for this call. Like Ctrl-C, it leaves a folder that the next call resumes.
    """
    read, folder, stopped = read_plan(plan), Path(output), None
    if workers is not None and scheduler is not None:
        raise InputError("give a number of local workers or a scheduler, not both")
    if workers is not None and not (isinstance(workers, int) and 1 <= workers <= MOST_WORKERS):
        raise InputError(f"workers must be a whole number from 1 to {MOST_WORKERS:,}, not {quoted(workers)}")
    with Limit.of(time_limit, progress) as limit, journal_in(folder, create=True) as journal:
        with located(folder):
            journal.adopt(read)
        jobs = (job for job in read.jobs() if not journal.has(job["row"]))
        try:
            if scheduler is None:
                _record(run_locally(jobs, workers or core_count(), limit), journal, read, limit)
            else:
                _record(run_on_cluster(jobs, scheduler, limit), journal, read, limit)
            if journal.count() < read.size:
                limit.check()
        except Stopped as cause:
            stopped = str(cause)
        summary = summarise(read, journal.rows())
        write_table(folder / "results.csv", columns(read), journal.rows())
        write_table(folder / "timings.csv", ["row", "seconds"], journal.rows())
        write_table(folder / "summary.csv", summary_columns(read), summary)
    return Sweep(folder, read, summary, stopped)


def open_sweep(folder: Location) -> Sweep:
    """What a folder holds, finished or not."""
    with journal_in(Path(folder)) as journal, located(folder):
        if (plan := journal.plan) is None:
            raise InputError("it holds no sweep")
        return Sweep(Path(folder), plan, summarise(plan, journal.rows()))


def _record(finished: Generator[list[Row], None, None], journal: Journal, plan: Plan, limit: Limit) -> None:
    done, saved = journal.count(), time.monotonic()
    try:
        with closing(finished):
            for rows in finished:
                journal.add(rows)
                done += len(rows)
                if rows:
                    limit.report(f"{done:,} of {plan.size:,} rows")
                if time.monotonic() - saved > _SAVE_SECONDS:
                    journal.commit()
                    saved = time.monotonic()
    finally:
        journal.commit()
