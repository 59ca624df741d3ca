"""Where input comes from, what kind it is, and naming it in messages."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.table import MOST_COMPLETE

Location = str | os.PathLike[str]
STANDARD_INPUT = "-"
MOST_BYTES = 1 << 30

_MOST_ARRAY_BYTES = (8 << MOST_COMPLETE) + (1 << 16)
_ARRAY = b"\x93NUMPY"
_SIGNATURES = {_ARRAY: "array", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
_BEFORE_JSON = b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"
"""The bytes of byte-order marks and white space, in every encoding that JSON allows."""
_JSON_START = re.compile(rb"\{|\[(?![\0\s]*[A-Za-z])")
"""A title in square brackets is not one."""


def label(source: Location) -> str:
    return "standard input" if source == STANDARD_INPUT else os.fspath(source)


@contextmanager
def located(place: Location) -> Iterator[None]:
    """Put a file's name, or a place within it, before the message of any error inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{label(place)}: {error}") from None
    except RecursionError:
        raise InputError(f"{label(place)}: it is nested too deeply") from None
    except OSError as error:
        raise InputError(f"{label(place)}: {error.strerror or error}") from None


@contextmanager
def opened(source: Location) -> Iterator[BinaryIO]:
    """A stream that can seek, even for a pipe, and that is not too large. Errors inside are `located`."""
    if not os.fspath(source) or "\0" in os.fspath(source):
        raise InputError(f"{quoted(os.fspath(source))} is not a file name")
    with located(source):
        try:
            if source == STANDARD_INPUT:
                yield _buffered(sys.stdin.buffer)
                return
            with open(source, "rb") as stream:
                if not os.path.isfile(source):
                    yield _buffered(stream)
                    return
                if stream.read(len(_ARRAY)) != _ARRAY:  # an array's header is judged instead
                    _require_within(MOST_BYTES, os.path.getsize(source))
                stream.seek(0)
                yield stream
        except MemoryError:
            raise InputError("there is not enough memory for it") from None


def _buffered(pipe: BinaryIO) -> BinaryIO:
    held = io.BytesIO()
    held.write(head := pipe.read(len(_ARRAY)))
    while chunk := pipe.read(1 << 20):
        _require_within(_MOST_ARRAY_BYTES if head == _ARRAY else MOST_BYTES, held.tell() + len(chunk))
        held.write(chunk)
    held.seek(0)
    return held


def _require_within(most: int, size: int) -> None:
    if size > most:
        raise InputError(f"it is too large: the limit is {most >> 30} GiB")


def kind_of(stream: BinaryIO) -> str:
    """One of "array", "workbook", "json" and "text". Content decides, since a pipe has no suffix."""
    head = stream.read(4096)
    stream.seek(0)
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature):
            return kind
    start = head.lstrip(_BEFORE_JSON)
    if not start and len(head) < 4096:
        raise InputError("it is empty")
    suffix = os.path.splitext(str(getattr(stream, "name", "")))[1].lower()
    if suffix == ".npy":
        raise InputError("it is not a NumPy array file")
    if suffix in (".json", ".jsonl") or (_JSON_START.match(start) and suffix not in (".csv", ".tsv")):
        return "json"
    return "text"


def decoded(data: bytes, encoding: str | None = None) -> str:
    """The text of a file, in the given encoding or the detected one."""
    import chardet

    # The excluded ones spell other letters in plain ASCII, so they would rewrite names.
    options: dict[str, Any] = {"max_bytes": len(data) + 1, "exclude_encodings": ("utf-7", "hz")}
    encoding = encoding or chardet.detect(data, **options)["encoding"]
    if encoding is None:
        raise InputError("it is not a text file, a workbook or a .npy array; if it is text, give --encoding")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"unknown encoding {quoted(encoding)}") from None
    except UnicodeError:
        raise InputError(f"it is not text in {encoding}; name its encoding with --encoding") from None
