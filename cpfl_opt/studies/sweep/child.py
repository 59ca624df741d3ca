"""The process that works out rows: a job a line in, a row a line out."""

import json
import os
import queue
import signal
import sys
import threading
import time
from typing import BinaryIO

from cpfl_opt.studies.sweep.measuring import kept, measure


def main() -> None:
    jobs, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    # Whatever a user's algorithm reads or prints must not touch those two.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    waiting: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs, waiting), daemon=True).start()
    print("ready", file=answers)
    while True:
        job, began = json.loads(waiting.get()), time.perf_counter()
        if os.path.isdir(job["base"]):
            os.chdir(job["base"])
        print(json.dumps(measure(job) | {"seconds": time.perf_counter() - began}), file=answers)
        sys.stdout.flush()


def _listen(jobs: BinaryIO, waiting: "queue.SimpleQueue[bytes]") -> None:
    """The input ends when the parent does, however that happens. Then so does this, even within a row."""
    for line in jobs:
        waiting.put(line)
    kept.close()
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
