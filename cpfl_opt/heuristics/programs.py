"""Asking a user's program: one line in, one line out."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.heuristics.outcome import Failed
from cpfl_opt.limits import Limit

_LONGEST_ANSWER = 1 << 28
_PATIENCE = 1.0
"""Seconds after which a silent program is taken to wait for the end of its input."""


class Program:
    """A command, run without a shell. While `keep` is set, one process answers for as long as it will."""

    def __init__(self, command: str) -> None:
        try:
            self._words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"the command {quoted(command)} cannot be read: {error}") from None
        if not self._words or shutil.which(self._words[0]) is None:
            raise InputError(f"the command {quoted(command)} names no program that can be run")
        self.keep = False
        self._process: _Process | None = None

    def ask(self, line: str, limit: Limit) -> bytes:
        """Raises `Failed`, or `Stopped` at the limit."""
        reused = self._process is not None
        self._process = process = self._process or _Process(self._words)
        try:
            answer = process.ask(line, self.keep, limit)
            self.keep &= bool(answer or not reused) and not process.input_closed
            if not answer and not reused:
                raise Failed(process.last_words())
        except BaseException:
            self.close()
            raise
        if not self.keep:
            self.close()
        return answer or self.ask(line, limit)  # a program may end after each answer

    def close(self) -> None:
        if self._process is not None:
            self._process.end()
            self._process = None


class _Process:
    def __init__(self, words: list[str]) -> None:
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        pipe = subprocess.PIPE
        try:
            self._child = subprocess.Popen(
                words, stdin=pipe, stdout=pipe, stderr=self._complaints, start_new_session=True
            )
        except OSError as error:
            self._complaints.close()
            raise Failed(f"it could not be started: {error.strerror}") from None
        self.input_closed = False

    def ask(self, line: str, keep: bool, limit: Limit) -> bytes:
        """The next line that is not blank, or nothing if the output ends first."""
        answer: Future[bytes] = Future()
        writer = threading.Thread(target=self._write, args=(line, keep), daemon=True)
        writer.start()
        threading.Thread(target=self._read, args=(answer,), daemon=True).start()
        deadline = time.monotonic() + _PATIENCE
        while not wait([answer], timeout=0.05).done:
            limit.check()
            if time.monotonic() > deadline and not writer.is_alive():
                self._close_input()
        return answer.result()

    def last_words(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_PATIENCE)
        self._complaints.seek(max(0, self._complaints.seek(0, os.SEEK_END) - 300))
        lines = self._complaints.read().decode(errors="replace").strip().splitlines()
        code = f" and exited with code {self._child.returncode}" * bool(self._child.returncode)
        return f"it printed no answer{code}" + "".join(f": {line}" for line in lines[-1:])

    def end(self) -> None:
        """With whatever it started, which shares its process group."""
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._child.kill()
            else:
                os.killpg(self._child.pid, signal.SIGKILL)
        with suppress(BrokenPipeError), self._complaints, self._child:
            pass

    def _write(self, line: str, keep: bool) -> None:
        assert self._child.stdin is not None
        with suppress(OSError, ValueError):
            self._child.stdin.write(line.encode() + b"\n")
            self._child.stdin.flush()
        if not keep:
            self._close_input()

    def _close_input(self) -> None:
        assert self._child.stdin is not None
        self.input_closed = True
        with suppress(OSError):
            self._child.stdin.close()

    def _read(self, answer: Future[bytes]) -> None:
        assert self._child.stdout is not None
        line = b""
        with suppress(OSError, ValueError):
            while (line := self._child.stdout.readline(_LONGEST_ANSWER)).isspace():
                pass
        answer.set_result(line.strip())
