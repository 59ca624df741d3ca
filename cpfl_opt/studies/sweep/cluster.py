"""Running jobs on a Dask cluster."""

import time
import uuid
from collections.abc import Collection, Generator, Iterator
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from cpfl_opt.errors import InputError, Stopped, quoted
from cpfl_opt.limits import Limit
from cpfl_opt.studies.sweep.isolation import run_on_this_thread
from cpfl_opt.studies.sweep.plan import Job
from cpfl_opt.studies.sweep.rows import Row, row_for

CONNECT_SECONDS = 10
_POLL_SECONDS = 0.1
_AHEAD = 8


def run_on_cluster(jobs: Iterator[Job], address: str, limit: Limit) -> Generator[list[Row], None, None]:
    """As `run_locally`. Dask gives a lost worker's jobs to another, until one has cost it several workers."""
    with _connect(address) as client:
        suspects: list[Job] = []
        yield from _gather(client, jobs, suspects, limit)
        # Dask may blame every job that a dying worker held, so each suspect gets a trial alone.
        for job in suspects:
            guilty: list[Job] = []
            yield from _gather(client, iter([job]), guilty, limit)
            yield [row_for(job, status="lost", message="every worker that took it was lost") for _ in guilty]


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        if not address.strip():
            raise ValueError("the address is empty")
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no scheduler answers at {quoted(address)}: {error}") from None


def _gather(client: Any, jobs: Iterator[Job], suspects: list[Job], limit: Limit) -> Iterator[list[Row]]:
    from distributed import KilledWorker

    running: dict[Any, Job] = {}
    sweep = uuid.uuid4().hex
    while not limit.reached:
        try:
            threads = sum(client.nthreads().values())
            for job in islice(jobs, max(0, _AHEAD * max(1, threads) - len(running))):
                running[client.submit(run_on_this_thread, job, sweep, key=f"row-{sweep}-{job['row']}")] = job
            if not running:
                return
            _wait_for_one(running)
            for future in [one for one in running if one.status == "error"]:
                if not isinstance(error := future.exception(), KilledWorker):
                    raise Stopped(f"a worker could not run cpfl-opt: {error!r}")
                suspects.append(running.pop(future))
            done = [one for one in running if one.status in ("finished", "cancelled")]
            rows = client.gather(done)
        except KilledWorker:  # a result was lost before it was fetched: its future will say so next time
            continue
        except (OSError, RuntimeError, CancelledError) as error:
            raise Stopped(f"the cluster failed: {error}") from None
        for future in done:
            del running[future]
        if not threads:
            limit.report("waiting for a worker")
        yield rows


def _wait_for_one(futures: Collection[Any]) -> None:
    deadline = time.monotonic() + _POLL_SECONDS
    while time.monotonic() < deadline and all(one.status in ("pending", "lost") for one in futures):
        time.sleep(_POLL_SECONDS / 20)
