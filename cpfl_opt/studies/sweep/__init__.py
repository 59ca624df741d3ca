"""`sweep`: a plan's rows, in parallel and resumably."""

import time
import warnings
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from cpfl_opt.errors import InputError, Stopped, quoted
from cpfl_opt.extras import require
from cpfl_opt.files.sources import Location, located
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.numerics.threads import core_count
from cpfl_opt.studies.sweep.charts import write_sweep_plots
from cpfl_opt.studies.sweep.cluster import run_on_cluster
from cpfl_opt.studies.sweep.folder import Journal, journal_in, write_table
from cpfl_opt.studies.sweep.local import run_locally
from cpfl_opt.studies.sweep.plan import Plan, read_plan
from cpfl_opt.studies.sweep.result import Sweep, open_sweep
from cpfl_opt.studies.sweep.rows import Row, columns
from cpfl_opt.studies.sweep.summary import summarise, summary_columns

__all__ = ["open_sweep", "sweep"]

MOST_WORKERS = 1024
_SAVE_SECONDS = 0.25


def sweep(
    plan: Any,
    output: Location,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    plots: bool = True,
    time_limit: Limited = None,
    progress: Progress | None = None,
) -> Sweep:
    """Work out the rows that the folder `output` still lacks, and write its tables.

    - `plan`: a TOML file, or a dict with the same keys.
    - `workers`: how many local processes; by default one for each core.
    - `scheduler`: the address of a Dask scheduler, whose workers then do the work.
    - `plots`: whether to draw the summary into the subfolder `plots`.
    - `time_limit`: in seconds, for this call. Like Ctrl-C, it leaves a folder that the next call resumes.
    """
    read, folder, stopped = read_plan(plan), Path(output), None
    if workers is not None and scheduler is not None:
        raise InputError("give a number of local workers or a scheduler, not both")
    if workers is not None and not (isinstance(workers, int) and 1 <= workers <= MOST_WORKERS):
        raise InputError(f"workers must be a whole number from 1 to {MOST_WORKERS:,}, not {quoted(workers)}")
    if scheduler is not None:
        require("dask")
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
    result = Sweep(folder, read, summary, stopped)
    if plots:
        try:
            write_sweep_plots(result)
        except (InputError, OSError) as error:  # the tables are safe, and so is the result
            warnings.warn(f"no plots were drawn: {error}; the same sweep then adds them", stacklevel=2)
    return result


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
