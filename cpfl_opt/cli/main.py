"""The entry point: finds the command, and turns whatever ends it into an exit code."""

import argparse
import io
import os
import pkgutil
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from cpfl_opt import __version__
from cpfl_opt.cli import commands, console
from cpfl_opt.errors import InputError, unknown

_EXIT_CODES = "exit codes: 0 answered, 1 proven no, 2 bad input or usage, 3 undecided at a limit or Ctrl-C"


class _Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        # argparse takes -1e-3 and -1,2 for options otherwise.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *details, **more: console.note(f"warning: {message}")
            code = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return code
    except InputError as error:
        console.note(f"error: {error}")
        return console.BAD_INPUT
    except BrokenPipeError:
        console.discard_output()
        return console.ANSWERED
    except OSError as error:
        console.note(f"error: {error.filename or 'input or output failed'}: {error.strerror or error}")
        return console.BAD_INPUT
    except (KeyboardInterrupt, MemoryError) as error:
        console.note("out of memory" if isinstance(error, MemoryError) else "interrupted")
        return console.UNDECIDED
    except Exception:  # Python would exit with 1, which means "proven no"
        traceback.print_exc()
        return console.INTERNAL_ERROR


def run() -> NoReturn:
    """The console script."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    code = main()
    try:
        sys.stdout.flush()
    except OSError:
        console.discard_output()
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread()):
        os._exit(code)  # Python would wait for a compilation that a limit abandoned
    sys.exit(code)


def _dispatch(words: list[str]) -> int:
    names = [module.name for module in pkgutil.iter_modules(commands.__path__) if module.name[0] != "_"]
    if not words:
        raise InputError(f"give a command: {', '.join(names)} (see cpfl-opt --help)")
    if words[0] in ("-h", "--help", "--version"):
        print(f"cpfl-opt {__version__}" if words[0] == "--version" else _overview(names))
        return console.ANSWERED
    if words[0] not in names:
        raise unknown("command", words[0], names)
    command = _command(words[0])
    parser = _Parser(
        f"cpfl-opt {words[0]}", description=command.__doc__, epilog=_EXIT_CODES, allow_abbrev=False
    )
    command.configure(parser)
    try:
        arguments, extra = parser.parse_known_intermixed_args(words[1:])
    except SystemExit:  # --help
        return console.ANSWERED
    if strange := [word for word in extra if word.startswith("--")]:
        known = [word.strip("[],") for word in parser.format_help().split() if word.startswith("--")]
        raise unknown("option", strange[0].partition("=")[0], known)
    if extra:
        parser.error(f"unexpected arguments: {' '.join(extra)}")
    return int(command.execute(arguments))


def _command(name: str) -> ModuleType:
    return import_module(f"{commands.__name__}.{name}")


def _overview(names: list[str]) -> str:
    summaries = [(_command(name).__doc__ or "").partition("\n")[0] for name in names]
    lines = [
        "usage: cpfl-opt COMMAND ...",
        "",
        "Exact solver and verifier for coalition formation in federated learning.",
        "",
        *(f"  {name:<10}{summary}" for name, summary in zip(names, summaries, strict=True)),
        "",
        "cpfl-opt COMMAND --help lists a command's options.",
        _EXIT_CODES,
    ]
    return "\n".join(lines)
