"""Running each job in a child process, so that a hang or a crash costs only its row."""

import json
import os
import sys
import threading
from pathlib import Path

import cpfl_opt
from cpfl_opt.heuristics.processes import Process
from cpfl_opt.studies.sweep.plan import Job
from cpfl_opt.studies.sweep.rows import Row, row_for

GRACE_SECONDS = 3.0
"""Past its time limit and a tenth more, after which a job that has not stopped itself is killed."""

_PARTING_SECONDS = 0.5
_ONE_THREAD = dict.fromkeys(("CPFL_OPT_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_kept = threading.local()


class Child:
    """One process at a time, started afresh (never forked) whenever the last has ended."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._closed = False

    def run(self, job: Job) -> Row:
        process = self._process if self._process is not None and self._process.ready else self._start()
        process.send(json.dumps(job))
        answer = process.receive(1.1 * job["time_limit"] + GRACE_SECONDS)
        if answer is not None and answer.endswith(b"\n"):
            return dict(json.loads(answer))
        code = _dismiss(process)
        if answer is None:
            return row_for(job, status="time_out", message="it ignored the time limit, and was killed")
        cause = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        return row_for(job, status="crashed", message=f"its process {cause}{process.last_words()}")

    def cancel(self) -> None:
        """From any thread: ask it to end, even within a job, and refuse more."""
        self._closed = True
        if self._process is not None:
            self._process.close_input()

    def close(self) -> None:
        self.cancel()
        if self._process is not None:
            _dismiss(self._process)

    def _start(self) -> Process:
        if self._process is not None:
            _dismiss(self._process)
        paths = [str(Path(cpfl_opt.__file__).parent.parent), *filter(None, sys.path)]
        self._process = process = Process(
            [sys.executable, "-P", "-m", "cpfl_opt.studies.sweep.child"],
            os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(paths)},
        )
        if self._closed or not process.receive(threading.TIMEOUT_MAX):
            process.end()
            raise ChildProcessError(f"a worker process did not start{process.last_words()}")
        return process


def _dismiss(process: Process) -> int:
    """Its exit code. It gets a moment to end users' programs, which are outside its process group."""
    process.close_input()
    process.exit_code(_PARTING_SECONDS)
    return process.end()


def run_on_this_thread(job: Job, sweep: str) -> Row:
    """For a cluster's workers. A new sweep gets a new child, since users' files may have changed."""
    if getattr(_kept, "sweep", None) != sweep:
        if hasattr(_kept, "child"):
            _kept.child.close()
        _kept.sweep, _kept.child = sweep, Child()
    row: Row = _kept.child.run(job)
    return row
