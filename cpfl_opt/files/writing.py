"""Writing files whole or not at all."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from cpfl_opt.errors import InputError

if TYPE_CHECKING:  # --help prints through here, and should not wait for NumPy
    from cpfl_opt.files.sources import Location

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")


class NotWritten(InputError):
    """The destination failed, as on a full disk."""


def check_destinations(outputs: Iterable[Location], inputs: Iterable[Location] = ()) -> None:
    """Refuse outputs that cannot be written, or that are an input or each other."""
    taken = [(source, "an input") for source in inputs if os.path.isfile(source)]
    for path in outputs:
        if _is_stream(path):
            continue
        for other, role in taken:
            if _same_file(path, other):
                raise InputError(f"{path}: it is also {role}, which would be overwritten")
        with _reported(path), _workshop(_target(path)):
            taken.append((path, "another output"))


@contextmanager
def replacing(path: Location) -> Iterator[Path]:
    """A temporary path with the same name, whose text takes the place of `path` once the block succeeds."""
    with _reported(path):
        if _is_stream(path):
            with tempfile.TemporaryDirectory() as folder:
                yield (draft := Path(folder, Path(path).name))
                with draft.open(encoding="utf-8", newline="") as content, open_text(path) as stream:
                    shutil.copyfileobj(content, stream)
            return
        target = _target(path)
        with _workshop(target) as folder:
            yield (draft := Path(folder, Path(path).name))
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


@contextmanager
def open_text(path: Location, encoding: str = "utf-8") -> Iterator[TextIO]:
    """`open(path, "w")` through `replacing`, with line ends as they are written. A pipe gets them at once."""
    options: dict[str, Any] = {"encoding": encoding, "errors": "replace", "newline": ""}
    if os.fspath(path) in _STANDARD_OUTPUT:
        with standard_output() as stream:
            yield stream
    elif _is_stream(path):
        with _reported(path), open(path, "a", **options) as stream:
            yield stream
    else:
        with replacing(path) as draft, draft.open("w", **options) as stream:
            yield stream


@contextmanager
def standard_output() -> Iterator[TextIO]:
    """A reader that has seen enough, as `head` does, ends the block quietly."""
    with _reported("standard output"):
        try:
            yield sys.stdout
            sys.stdout.flush()
        except BrokenPipeError:
            return


def write_text(path: Location, text: str) -> None:
    with open_text(path) as stream:
        stream.write(text)


def write_json(path: Location, document: Any) -> None:
    write_text(path, json.dumps(document, allow_nan=False, separators=(",", ":")) + "\n")


def write_or_rescue(write: Callable[[str], object], path: str) -> None:
    """For what may have taken hours: if `path` fails, try a temporary folder, and say so in the error."""
    try:
        write(path)
    except NotWritten as failure:
        with suppress(NotWritten, OSError), ExitStack() as unless_written:
            folder = tempfile.mkdtemp(prefix="cpfl-opt-")
            unless_written.callback(shutil.rmtree, folder)
            write(spare := os.path.join(folder, Path(path).name))
            unless_written.pop_all()
            failure.args = (f"{failure}; it is in {spare} instead",)
        raise


@contextmanager
def _reported(path: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NotWritten(f"{path}: cannot be written: {error.strerror or error}") from None


def _is_stream(path: Location) -> bool:
    """Whether this is a device or a pipe, which must be written in place."""
    if os.fspath(path) in (*_STANDARD_OUTPUT, "/dev/stderr"):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _target(path: Location) -> Path:
    """The file to replace: a symbolic link stays one."""
    if not os.fspath(path):
        raise InputError("an output's file name is empty")
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise NotWritten(f"{path}: cannot be written: it names a folder")
    if not target.parent.is_dir():
        raise NotWritten(f"{path}: cannot be written: its folder does not exist")
    if target.exists() and not os.access(target, os.W_OK):
        raise NotWritten(f"{path}: cannot be written: it is read-only")
    return target


def _workshop(target: Path) -> tempfile.TemporaryDirectory[str]:
    """A folder beside the target, since only a rename within one file system is atomic."""
    return tempfile.TemporaryDirectory(prefix=".cpfl-opt-", dir=target.parent)


def _same_file(first: Location, second: Location) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)
