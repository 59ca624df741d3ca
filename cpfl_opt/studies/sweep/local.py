"""Running jobs on this machine's cores."""

import queue
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import groupby, islice
from operator import itemgetter

from cpfl_opt.limits import Limit
from cpfl_opt.studies.sweep.isolation import Child
from cpfl_opt.studies.sweep.plan import Job
from cpfl_opt.studies.sweep.rows import Row

_POLL_SECONDS = 0.05
_AHEAD = 256
"""Bundles that wait for each worker, so that none idles between polls."""


def run_locally(jobs: Iterator[Job], workers: int, limit: Limit) -> Generator[list[Row], None, None]:
    """The rows that have finished, several times a second."""
    children = [Child() for _ in range(workers)]
    idle: queue.LifoQueue[Child] = queue.LifoQueue()
    finished: queue.SimpleQueue[Row] = queue.SimpleQueue()
    for child in children:
        idle.put(child)

    def work(bundle: list[Job]) -> None:
        child = idle.get()
        try:
            for job in bundle:
                finished.put(child.run(job))
        finally:
            idle.put(child)

    pool, bundles = ThreadPoolExecutor(workers), _bundles(jobs, workers)
    running: set[Future[None]] = set()
    try:
        while not limit.reached:
            running |= {pool.submit(work, one) for one in islice(bundles, _AHEAD * workers - len(running))}
            if not running:
                return
            done, running = wait(running, _POLL_SECONDS)
            yield [finished.get() for _ in range(finished.qsize())]
            for future in done:
                future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for child in children:
            child.cancel()
        for child in children:
            child.close()
        pool.shutdown()


def _bundles(jobs: Iterator[Job], workers: int) -> Iterator[list[Job]]:
    """An instance's jobs stay together, to share its optimum. The last few part, to keep workers busy."""
    held: deque[list[Job]] = deque()
    for _, same in groupby(jobs, itemgetter("family", "settings", "seed")):
        held.append(list(same))
        if len(held) >= workers:
            yield held.popleft()
    yield from ([job] for bundle in held for job in bundle)
