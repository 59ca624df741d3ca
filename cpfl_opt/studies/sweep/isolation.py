"""Running each job in a child process, so that a hang or a crash costs only its row."""

import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import cpfl_opt
from cpfl_opt.studies.sweep.plan import Job
from cpfl_opt.studies.sweep.rows import Row, row_for

GRACE_SECONDS = 3.0
"""Past its time limit and a tenth more, after which a job that has not stopped itself is killed."""

_ONE_THREAD = dict.fromkeys(("CPFL_OPT_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_kept = threading.local()


class Child:
    """One process at a time, started afresh (never forked) whenever the last has ended."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._complaints = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._closed = False

    def run(self, job: Job) -> Row:
        if self._process is None or self._process.poll() is not None:
            self._start()
        process = self._process
        assert process is not None and process.stdin is not None and process.stdout is not None
        self._complaints.truncate(0)
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(job).encode() + b"\n")
            process.stdin.flush()
        with selectors.PollSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            answered = selector.select(1.1 * job["time_limit"] + GRACE_SECONDS)
        if answered and (answer := process.stdout.readline()).endswith(b"\n"):
            return dict(json.loads(answer))
        code = self._reap()
        if not answered:
            return row_for(job, status="time_out", message="it ignored the time limit, and was killed")
        cause = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
        return row_for(job, status="crashed", message=f"its process {cause}{self._last_words()}")

    def cancel(self) -> None:
        """From any thread: end the present job, and refuse more."""
        self._closed = True
        self._kill()

    def close(self) -> None:
        self._reap()
        self._complaints.close()

    def _start(self) -> None:
        self._reap()
        paths = [str(Path(cpfl_opt.__file__).parent.parent), *filter(None, sys.path)]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "cpfl_opt.studies.sweep.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(paths)},
            start_new_session=True,
        )
        assert self._process.stdout is not None
        if self._closed or not self._process.stdout.readline():
            raise ChildProcessError(f"a worker process did not start{self._last_words()}")

    def _kill(self) -> None:
        if (process := self._process) is not None and process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def _reap(self) -> int:
        if (process := self._process) is None:
            return 0
        with suppress(subprocess.TimeoutExpired):
            process.wait(0 if self._closed else 0.5)  # its own exit code says more than ours
        self._kill()
        with suppress(BrokenPipeError), process:
            pass
        self._process = None
        return process.wait()

    def _last_words(self) -> str:
        self._complaints.seek(max(0, self._complaints.seek(0, os.SEEK_END) - 300))
        lines = self._complaints.read().decode(errors="replace").strip().splitlines()
        return "".join(f": {line}" for line in lines[-1:])


def run_on_this_thread(job: Job, sweep: str) -> Row:
    """For a cluster's workers. A new sweep gets a new child, since users' files may have changed."""
    if getattr(_kept, "sweep", None) != sweep:
        if hasattr(_kept, "child"):
            _kept.child.cancel()
            _kept.child.close()
        _kept.sweep, _kept.child = sweep, Child()
    row: Row = _kept.child.run(job)
    return row
