"""A user's program as an algorithm: an instance a line in, an answer a line out."""

import json
import shlex
import shutil
import time
from typing import Any

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.heuristics.outcome import Failed, Options, Outcome
from cpfl_opt.heuristics.processes import LONGEST_LINE, Process
from cpfl_opt.limits import Limit

_POLL_SECONDS = 0.05
_PATIENCE = 1.0
"""Seconds after which a silent program is taken to wait for the end of its input."""


class OwnProgram:
    """A command, run without a shell. While `keep` is set, one process answers for as long as it will."""

    def __init__(self, command: str) -> None:
        try:
            self.words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"the command {quoted(command)} cannot be read: {error}") from None
        if not self.words or shutil.which(self.words[0]) is None:
            raise InputError(f"the command {quoted(command)} names no program that can be run")
        self.keep = False
        self._process: Process | None = None

    def obstacle(self, game: Any) -> str | None:
        return None

    def run(self, game: Any, options: Options, limit: Limit) -> Outcome:
        try:
            return Outcome.read(game, _parsed(self._ask(json.dumps(game.to_dict()), limit)))
        except BaseException:
            self.close()  # or its next line would pass for the answer to the next instance
            raise
        finally:
            if not self.keep:
                self.close()

    def close(self) -> None:
        if (process := self._process) is not None:
            process.end()
            self._process = None

    def _ask(self, line: str, limit: Limit) -> bytes:
        if (kept := self._process) is not None:
            if kept.ready and (answer := self._answer(kept, line, limit)):
                return answer
            self.keep = False  # it ends after an answer, or prints more than one
            self.close()
        try:
            self._process = process = Process(self.words)
        except OSError as error:
            raise Failed(f"it could not be started: {error.strerror}") from None
        if answer := self._answer(process, line, limit):
            return answer
        code = process.exit_code(_PATIENCE)
        raise Failed(
            f"it printed no answer{f' and exited with code {code}' * bool(code)}{process.last_words()}"
        )

    def _answer(self, process: Process, line: str, limit: Limit) -> bytes:
        process.send(line)
        deadline = time.monotonic() + _PATIENCE
        while True:
            if not process.input_closed and (not self.keep or time.monotonic() > deadline):
                process.close_input()
            if (answer := process.receive(_POLL_SECONDS)) is not None:
                return answer
            limit.check()


def _parsed(line: bytes) -> Any:
    if len(line) == LONGEST_LINE:
        raise Failed(f"it printed a line of more than {LONGEST_LINE >> 20} MiB")
    try:
        answer = json.loads(line)
    except (ValueError, RecursionError):
        raise Failed(f"it printed no JSON: {quoted(line[:100].decode(errors='replace').strip())}") from None
    stated = isinstance(answer, dict) and isinstance(answer.get("partition"), list)
    return answer["partition"] if stated else answer
