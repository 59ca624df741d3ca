"""A child process that is spoken to in lines. Whatever it does, it blocks nobody and fills nothing."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO

LONGEST_LINE = 1 << 28
_KEPT_COMPLAINTS = 300


class Process:
    """Each pipe has a thread, which closes it. It leads a process group, so that its children end with it."""

    def __init__(self, words: list[str], environment: Mapping[str, str] | None = None) -> None:
        pipe = subprocess.PIPE
        self._child = child = subprocess.Popen(
            words, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
        )
        self._questions: SimpleQueue[bytes | None] = SimpleQueue()
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        self._complaints = b""
        self.input_closed = self._asked = self._ended = False
        self._listener = threading.Thread(target=self._listen, args=(child.stderr,), daemon=True)
        self._listener.start()
        threading.Thread(target=self._write, args=(child.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(child.stdout,), daemon=True).start()

    @property
    def ready(self) -> bool:
        """Whether its next line can only be the answer to a new question."""
        return not self.input_closed and self._answers.empty()

    def send(self, line: str) -> None:
        if self._asked:  # before the first question, it may already have said why it cannot start
            self._complaints = b""
        self._asked = True
        self._questions.put(line.encode() + b"\n")

    def close_input(self) -> None:
        self.input_closed = True
        self._questions.put(None)

    def receive(self, seconds: float) -> bytes | None:
        """The next line that is not blank, nothing if the output has ended, or None if the time is up."""
        try:
            return self._answers.get(timeout=seconds)
        except Empty:
            return None

    def exit_code(self, seconds: float) -> int | None:
        """None if it still runs after so long."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(seconds)
        return self._child.returncode

    def last_words(self) -> str:
        """Once it has ended: its last line on standard error, as the end of a sentence."""
        self._listener.join(1)
        lines = self._complaints.decode(errors="replace").strip().splitlines()
        return "".join(f": {line}" for line in lines[-1:])

    def end(self) -> int:
        """Kill it, from any thread, and return its exit code."""
        self.close_input()
        if not self._ended:
            self._ended = True
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    self._child.kill()
                else:
                    os.killpg(self._child.pid, signal.SIGKILL)
        return self._child.wait()

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            for line in iter(self._questions.get, None):
                pipe.write(line)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        """It stops at lines that nobody has asked for, or that have no end."""
        with pipe:
            while self._answers.qsize() < 2 and (line := pipe.readline(LONGEST_LINE)):
                if not line.isspace():
                    self._answers.put(line)
                if len(line) == LONGEST_LINE:
                    break
        self._answers.put(b"")

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 1 << 16):
                self._complaints = (self._complaints + chunk)[-_KEPT_COMPLAINTS:]
