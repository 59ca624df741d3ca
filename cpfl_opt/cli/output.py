"""Printing results and writing the files that options ask for."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cpfl_opt.cli import console
from cpfl_opt.errors import InputError
from cpfl_opt.files import writing
from cpfl_opt.files.partitions import write_partition
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Progress

_OUTPUTS = ("certificate", "output", "report")


@contextmanager
def progress() -> Iterator[Progress | None]:
    """A `progress` argument that draws on a terminal, and None elsewhere."""
    try:
        yield console.ProgressLine() if sys.stderr.isatty() else None
    finally:
        console.erase_progress()


def show(result: Any, arguments: Namespace) -> None:
    """Print a result, or with --json its `to_dict()`. A closed pipe changes neither files nor exit code."""
    try:
        print(json.dumps(result.to_dict(), allow_nan=False) if arguments.json else result, flush=True)
    except BrokenPipeError:
        console.discard_output()


def check_destinations(arguments: Namespace, *inputs: str | None) -> None:
    """Refuse an output that cannot be written, or would replace the instance, another input or output."""
    outputs = [path for name in _OUTPUTS if (path := getattr(arguments, name, None)) is not None]
    sources = [path for path in (getattr(arguments, "instance", None), *inputs) if isinstance(path, str)]
    writing.check_destinations(outputs, sources)
    check_report(arguments)


def check_report(arguments: Namespace) -> None:
    """Refuse --report if its name is wrong or Matplotlib is missing."""
    if (path := getattr(arguments, "report", None)) is not None:
        from cpfl_opt.report.writing import prepare_report

        prepare_report(path)


def prepare(arguments: Namespace, game: Any, *inputs: str | None) -> None:
    """Refuse now, before a long search, what `deliver` could not write."""
    check_destinations(arguments, *inputs)
    finite = isinstance(game, Game)
    if getattr(arguments, "certificate", None) is not None and not finite:
        raise InputError("a density's result is numerical, so it has no certificate")
    if (path := getattr(arguments, "output", None)) is not None and not _is_json(path):
        if Path(path).suffix.lower() not in (".csv", ".tsv", ".txt", ""):
            raise InputError(f"{path}: -o writes .csv, .tsv or .json")
        if not finite:
            raise InputError(f"{path}: a density has no agents to list; -o FILE.json writes its result")


def deliver(result: Any, arguments: Namespace, game: Any, partition: Partition | None) -> None:
    """Print the result, then write -o (the rows of `partition`), --certificate and --report."""
    show(result, arguments)
    if (path := getattr(arguments, "output", None)) is not None:
        if _is_json(path):
            writing.write_json(path, result.to_dict())
        elif partition is None:
            console.note(f"{path} was not written: there is no partition")
        else:
            write_partition(path, game, partition)
    certificate = None
    if (path := getattr(arguments, "certificate", None)) is not None:
        writing.write_json(path, certificate := result.certificate())
    report(result, arguments, certificate)


def report(result: Any, arguments: Namespace, certificate: dict[str, Any] | None = None) -> None:
    """Write --report, if it is given."""
    if (path := getattr(arguments, "report", None)) is not None:
        from cpfl_opt.report.writing import write_report

        write_report(result, path, certificate=certificate)


def verdict_code(verdict: bool | None) -> int:
    return {True: console.ANSWERED, False: console.PROVEN_NO, None: console.UNDECIDED}[verdict]


def solution_code(solution: Any) -> int:
    """The exit code of a result with `status` and `stopped`."""
    verdicts = {"optimal": True, "infeasible": False}
    return verdict_code(None if solution.stopped else verdicts.get(solution.status))


def _is_json(path: str) -> bool:
    return Path(path).suffix.lower() == ".json"
