"""Printing results and writing the files that options ask for."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from cpfl_opt.cli import console
from cpfl_opt.cli.options import given
from cpfl_opt.errors import InputError
from cpfl_opt.files import writing
from cpfl_opt.files.instances import save
from cpfl_opt.files.partitions import write_partition
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Progress

Writer = Callable[[str], object]


@contextmanager
def progress() -> Iterator[Progress | None]:
    """A `progress` argument that draws on a terminal, and None elsewhere."""
    try:
        yield console.ProgressLine() if sys.stderr.isatty() else None
    finally:
        console.erase_progress()


def check_destinations(arguments: Namespace, *inputs: str | None) -> None:
    """Refuse an output that cannot be written, or would replace the instance, another input or output."""
    outputs = given(arguments, "certificate", "output", "report").values()
    sources = [path for path in (getattr(arguments, "instance", None), *inputs) if isinstance(path, str)]
    writing.check_destinations(outputs, sources)
    check_report(arguments)


def check_report(arguments: Namespace) -> None:
    """Refuse --report if its name is wrong or Matplotlib is missing."""
    if (path := getattr(arguments, "report", None)) is not None:
        from cpfl_opt.report.writing import prepare_report

        prepare_report(path)


def check_suffix(arguments: Namespace, *suffixes: str) -> None:
    """Refuse an -o whose name promises another format. One without a suffix promises none."""
    path = getattr(arguments, "output", None)
    if path is not None and _suffix(path) not in ("", *suffixes):
        raise InputError(f"{path}: -o writes {', '.join(suffixes)}")


def prepare(arguments: Namespace, game: Any, *inputs: str | None) -> None:
    """Refuse now, before a long search, what `deliver` could not write about this game."""
    check_destinations(arguments, *inputs)
    check_suffix(arguments, ".csv", ".tsv", ".txt", ".json")
    if isinstance(game, Game):
        return
    if getattr(arguments, "certificate", None) is not None:
        raise InputError("a density's result is numerical, so it has no certificate")
    if (path := getattr(arguments, "output", None)) is not None and _suffix(path) != ".json":
        raise InputError(f"{path}: a density has no agents to list; -o FILE.json writes its result")


def show(result: Any, arguments: Namespace) -> None:
    """Print a result, or with --json its `to_dict()`. A closed pipe changes neither files nor exit code."""
    with writing.standard_output() as stream:
        print(json.dumps(result.to_dict(), allow_nan=False) if arguments.json else result, file=stream)


def deliver(result: Any, arguments: Namespace, *, rows: Writer | None = None, instance: Any = None) -> None:
    """Print the result and write -o, --certificate and --report. A failure of one costs none of the others.

    -o gets `instance` if there is one, the result if it ends in .json, and otherwise `rows`.
    """
    certificate = None

    def write_output(path: str) -> None:
        if instance is not None:
            save(instance, path)
        elif rows is None or _suffix(path) == ".json":
            writing.write_json(path, result.to_dict())
        else:
            rows(path)

    def write_certificate(path: str) -> None:
        nonlocal certificate
        certificate = certificate or result.certificate()
        writing.write_json(path, certificate)

    def write_report(path: str) -> None:
        from cpfl_opt.report.writing import write_report

        write_report(result, path, certificate=certificate)

    writers = {"output": write_output, "certificate": write_certificate, "report": write_report}
    paths = given(arguments, *writers)
    files = (partial(writing.write_or_rescue, writers[name], path) for name, path in paths.items())
    _try_each([partial(show, result, arguments), *files])


def agent_rows(game: Any, partition: Partition | None) -> Writer:
    """The `rows` of a result that is one partition, if there is one."""
    if partition is None:
        return lambda path: console.note(f"{path} was not written: there is no partition")
    return lambda path: write_partition(path, game, partition)


def verdict_code(verdict: bool | None) -> int:
    return {True: console.ANSWERED, False: console.PROVEN_NO, None: console.UNDECIDED}[verdict]


def solution_code(solution: Any) -> int:
    """The exit code of a result with `status` and `stopped`."""
    verdicts = {"optimal": True, "infeasible": False}
    return verdict_code(None if solution.stopped else verdicts.get(solution.status))


def _try_each(steps: list[Callable[[], object]]) -> None:
    failures = []
    for step in steps:
        try:
            step()
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("; ".join(dict.fromkeys(failures)))


def _suffix(path: str) -> str:
    return Path(path).suffix.lower()
