"""CSV and TSV files in which users' text stays text, even in a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cpfl_opt.files.sources import Location
from cpfl_opt.files.writing import open_text

_NOT_TEXT_IN_A_SPREADSHEET = re.compile(
    r"[\s=+\-@'\uff1d\uff0b\uff0d\uff20].*|(?![1-9]\d{0,14}$|0$)[$(.]?\d[\d\s.,:/%)eE+-]*|true|false",
    re.IGNORECASE | re.DOTALL,
)
"""Formulas, and what would be rewritten as a number, date or truth value. Whole numbers survive."""


def write_named_rows(
    path: Location, header: Iterable[str], names: Iterable[str], figures: Iterable[Iterable[Any]]
) -> None:
    """A CSV or TSV file whose rows start with users' text. A figure of None leaves its cell empty."""
    escaped = [spreadsheet_text(name) for name in names]
    # A spreadsheet takes UTF-8 for a local code page unless a byte-order mark tells it.
    with open_text(path, "utf-8" if all(map(str.isascii, escaped)) else "utf-8-sig") as stream:
        writer = csv.writer(stream, "excel-tab" if Path(path).suffix.lower() == ".tsv" else "excel")
        writer.writerow(header)
        writer.writerows((name, *own) for name, own in zip(escaped, figures, strict=True))


def spreadsheet_text(text: str) -> str:
    """Users' text for a CSV cell: with an apostrophe before it if a spreadsheet would run or rewrite it."""
    return "'" + text if _NOT_TEXT_IN_A_SPREADSHEET.fullmatch(text) else text
