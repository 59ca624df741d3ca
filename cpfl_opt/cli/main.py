"""The entry point: finds the command, and turns whatever ends it into an exit code."""

import argparse
import ast
import io
import os
import re
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module, resources
from typing import Any, NoReturn

from cpfl_opt import __version__
from cpfl_opt.cli import commands, console
from cpfl_opt.errors import InputError, unknown
from cpfl_opt.files.writing import write_text
from cpfl_opt.limits import interrupt_once

_EXIT_CODES = "exit codes: 0 answered, 1 proven no, 2 bad input or usage, 3 undecided at a limit or Ctrl-C"


class _Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        # argparse takes -1e-3 and -1,2 for options otherwise.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def format_help(self) -> str:
        """The usage names only what must be given, since the options are listed below it."""
        words = [self.prog]
        for action in self._actions:
            name = " ".join([*action.option_strings[:1], str(action.metavar)])
            if action.required or not action.option_strings:
                words.append({"?": f"[{name}]", "+": f"{name}..."}.get(str(action.nargs), name))
        self.usage = " ".join([*words, "[options]"])
        return super().format_help()

    def options(self) -> list[str]:
        return [option for action in self._actions for option in action.option_strings]

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *details, **more: console.note(f"warning: {message}")
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except InputError as error:
        console.note(f"error: {error}")
        return console.BAD_INPUT
    except OSError as error:
        console.note(f"error: {error.filename or 'input or output failed'}: {error.strerror or error}")
        return console.BAD_INPUT
    except (KeyboardInterrupt, MemoryError) as error:
        console.note("out of memory" if isinstance(error, MemoryError) else "interrupted")
        return console.UNDECIDED
    except Exception:  # Python would exit with 1, which means "proven no"
        with suppress(OSError):
            traceback.print_exc()
        return console.INTERNAL_ERROR


def run() -> NoReturn:
    """The console script."""
    signal.signal(signal.SIGTERM, interrupt_once)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    code = main()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again on its way out, and change the exit code
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread()):
        os._exit(code)  # Python would wait for a compilation that a limit abandoned
    sys.exit(code)


def _dispatch(words: list[str]) -> int:
    names = commands.NAMES
    if not words:
        raise InputError(f"give a command: {', '.join(names)} (see cpfl-opt --help)")
    if words[0] in ("-h", "--help", "--version"):
        write_text("-", f"cpfl-opt {__version__}\n" if words[0] == "--version" else _overview())
        return console.ANSWERED
    if words[0] not in names:
        raise unknown("command", words[0], names)
    command = import_module(f"{commands.__name__}.{words[0]}")
    parser = _Parser(
        f"cpfl-opt {words[0]}", description=command.__doc__, epilog=_EXIT_CODES, allow_abbrev=False
    )
    command.configure(parser)
    if {"-h", "--help"} & set(words):
        write_text("-", parser.format_help())
        return console.ANSWERED
    arguments, extra = parser.parse_known_intermixed_args(words[1:])
    if strange := [word for word in extra if word.startswith("--")]:
        raise unknown("option", strange[0].partition("=")[0], parser.options())
    if extra:
        parser.error(f"unexpected arguments: {' '.join(extra)}")
    return int(command.execute(arguments))


def _summary(name: str) -> str:
    """A command's docstring, read without importing the solvers behind it."""
    source = resources.files(commands).joinpath(f"{name}.py").read_text("utf-8")
    return (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]


def _overview() -> str:
    lines = [
        "usage: cpfl-opt COMMAND ...",
        "",
        "Exact solver and verifier for coalition formation in federated learning.",
        "",
        *(f"  {name:<10}{_summary(name)}" for name in commands.NAMES),
        "",
        "cpfl-opt COMMAND --help lists a command's options.",
        _EXIT_CODES,
    ]
    return "\n".join(lines) + "\n"
