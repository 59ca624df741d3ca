"""Where input comes from, what kind it is, and naming it in messages."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from cpfl_opt.errors import InputError, quoted

Location = str | os.PathLike[str]
STANDARD_INPUT = "-"

_SIGNATURES = {b"\x93NUMPY": "array", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
_BEFORE_JSON = b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"
"""The bytes of byte-order marks and white space, in every encoding that JSON allows."""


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
    """A stream that can seek, even for a pipe. Errors inside are `located`."""
    if not os.fspath(source):
        raise InputError("the file name is empty")
    with located(source):
        if source == STANDARD_INPUT:
            yield io.BytesIO(sys.stdin.buffer.read())
        else:
            with open(source, "rb") as stream:
                yield stream if stream.seekable() else io.BytesIO(stream.read())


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
    if suffix in (".json", ".jsonl") or (start[:1] in (b"{", b"[") and suffix not in (".csv", ".tsv")):
        return "json"
    return "text"


def decoded(data: bytes, encoding: str | None = None) -> str:
    """The text of a file, in the given encoding or the detected one."""
    import chardet

    encoding = encoding or chardet.detect(data, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise InputError("it is not a text file, a workbook or a .npy array")
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"unknown encoding {quoted(encoding)}") from None
    except UnicodeError:
        raise InputError(f"it is not text in {encoding}; name its encoding with --encoding") from None
