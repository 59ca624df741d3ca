"""Exit codes, and standard error. This imports little, so that Ctrl-C is handled from the start."""

import os
import sys
import time
from contextlib import suppress

from cpfl_opt.errors import printable, shortened

ANSWERED = 0
PROVEN_NO = 1
BAD_INPUT = 2
UNDECIDED = 3
INTERNAL_ERROR = 70

_ERASE_LINE = "\r\x1b[K"
_REDRAW_SECONDS = 0.1
_LONGEST_NOTE = 2000


def note(message: str) -> None:
    """One line on standard error. If that fails, the exit code still tells."""
    with suppress(OSError):
        erase_progress()
        print(f"cpfl-opt: {printable(shortened(message, _LONGEST_NOTE))}", file=sys.stderr, flush=True)


def erase_progress() -> None:
    if sys.stderr.isatty():
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


class ProgressLine:
    """One line of a terminal, redrawn in place."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._drawn = -_REDRAW_SECONDS

    def __call__(self, message: str) -> None:
        elapsed = time.monotonic() - self._started
        if elapsed - self._drawn >= _REDRAW_SECONDS:
            self._drawn = elapsed
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            line = f"{elapsed:.1f} s  {printable(message)}"[: width - 1]
            print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)
