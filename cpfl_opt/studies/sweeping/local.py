"""Running jobs on this machine's cores."""

import queue
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

from cpfl_opt.limits import Limit
from cpfl_opt.studies.sweeping.isolation import Child
from cpfl_opt.studies.sweeping.plan import Job
from cpfl_opt.studies.sweeping.rows import Row

POLL_SECONDS = 0.1
_AHEAD = 8
"""Jobs that wait for each worker, so that none idles while rows are saved."""


def run_locally(jobs: Iterator[Job], workers: int, limit: Limit) -> Generator[list[Row], None, None]:
    """The rows that have finished, at least every `POLL_SECONDS`."""
    children = [Child() for _ in range(workers)]
    idle: queue.LifoQueue[Child] = queue.LifoQueue()
    for child in children:
        idle.put(child)

    def work(job: Job) -> Row:
        child = idle.get()
        try:
            return child.run(job)
        finally:
            idle.put(child)

    pool = ThreadPoolExecutor(workers)
    running: set[Future[Row]] = set()
    try:
        while not limit.reached:
            running |= {pool.submit(work, job) for job in islice(jobs, _AHEAD * workers - len(running))}
            if not running:
                return
            done, running = wait(running, POLL_SECONDS, FIRST_COMPLETED)
            yield [future.result() for future in done]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for child in children:
            child.cancel()
        pool.shutdown()
        for child in children:
            child.close()
