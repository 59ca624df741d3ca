"""Finding the table in a text file, a workbook or a data frame."""

import csv
import io
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np

from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.files.numerals import MARKS
from cpfl_opt.files.rows import TEXT, Rows, Texts, heading
from cpfl_opt.files.sources import decoded, kind_of
from cpfl_opt.numerics.arrays import Ints

MOST_CELLS = 200_000_000

_DELIMITERS = ",;\t|"
_SPACE = " \t\u00a0\x1a"
_HEADER_WITHIN = 100
"""Rows."""
_HEADINGS_WITHIN = 1000
"""Columns."""
_BLOCK = 1500
"""Cells held as Python lists at a time: few enough to stay in the cache and spare the garbage collector."""


@dataclass(frozen=True)
class Layout:
    """How to find and read a table."""

    expected: Collection[str]
    """Columns that it may have. The header is the row that names most of them."""
    sheet: str | int | None = None
    decimal: str | None = None
    encoding: str | None = None

    @property
    def mark(self) -> str | None:
        return None if self.decimal is None else MARKS[choice("decimal mark", self.decimal, MARKS)]


def rows_in(stream: BinaryIO, layout: Layout) -> Rows:
    kind = kind_of(stream)
    if kind == "workbook":
        return _workbook_rows(stream, layout)
    if kind != "text":
        raise InputError("expected a CSV, TSV or xlsx table")
    if layout.sheet is not None:
        raise InputError("--sheet needs a workbook, and this is text")
    return _text_rows(decoded(stream.read(), layout.encoding).encode(errors="replace"), layout)


def frame_rows(frame: Any, layout: Layout) -> Rows:
    """A pandas data frame. A named index counts as a column, and an index of text as the names."""
    header = [str(name) for name in frame.columns]
    columns = [_series_texts(frame.iloc[:, at]) for at in range(len(header))]
    index_name = frame.index.name or ("name" if frame.index.inferred_type == "string" else None)
    if index_name is not None and heading(str(index_name)) not in map(heading, header):
        header, columns = [str(index_name), *header], [_series_texts(frame.index), *columns]
    if not len(frame) or not header:
        raise InputError("the data frame is empty")
    return Rows(header, columns, np.arange(1, len(frame) + 1), ".", layout.mark)


def _series_texts(series: Any) -> Texts:
    entries = series.to_numpy()
    texts = np.array(list(map(_cell_text, entries if entries.dtype.kind == "f" else series)), dtype=TEXT)
    texts[np.asarray(series.isna())] = ""
    return texts


def _cell_text(cell: Any) -> str:
    """A spreadsheet holds the name 7 as the float 7.0."""
    text = str(cell)
    return text.removesuffix(".0") if isinstance(cell, float | np.floating) else text


def _text_rows(data: bytes, layout: Layout) -> Rows:
    def split(delimiter: str, strict: bool = False) -> Any:
        lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)

    found = {sign: _header(split(sign), layout) for sign in _DELIMITERS}
    if not any(header.known for header in found.values()) and (spaced := _header(split(" "), layout)).known:
        found = {" ": spaced}
    delimiter = max(found, key=lambda sign: found[sign].rank)
    header = found[delimiter]
    if header.filled == 1 and layout.mark == ",":
        delimiter = ";"  # one column, whose commas are decimal marks
    lines = max(data.count(b"\n"), data.count(b"\r"))
    if header.width * lines > MOST_CELLS:
        raise InputError(f"it is too large: {lines:,} rows of {header.width:,} pass {MOST_CELLS:,} cells")
    reader = split(delimiter, strict=True)
    try:
        return _collect(reader, header.row, None if delimiter == ";" else ".", layout)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}; check the quotation marks up to here") from None


@dataclass(frozen=True)
class _Header:
    known: int
    row: int
    filled: int
    width: int
    """Up to the last cell that is filled."""

    @property
    def rank(self) -> tuple[int, ...]:
        """Without a known column, the first of the widest rows is taken, so that a message can list it."""
        return (self.known, -self.row, self.filled) if self.known else (0, self.filled, -self.row)


def _header(rows: Iterable[Sequence[str]], layout: Layout) -> _Header:
    expected = set(map(heading, layout.expected))
    headers = []
    with suppress(csv.Error):  # under the wrong delimiter, a long row is one cell too long
        for row, cells in enumerate(islice(rows, _HEADER_WITHIN)):
            known = len(expected.intersection(map(heading, cells[:_HEADINGS_WITHIN])))
            headers.append(_Header(known, row, len(cells) - cells.count(""), _width(cells)))
    return max(headers, key=lambda header: header.rank, default=_Header(0, 0, 0, 0))


def _width(cells: Sequence[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def _collect(rows: Iterator[list[str]], header_row: int, usual_mark: str | None, layout: Layout) -> Rows:
    header = next(islice(rows, header_row, None), [])
    del header[_width(header) :]
    blocks, numbers, first = [], [], header_row + 2
    while block := list(islice(rows, 1 + _BLOCK // max(1, len(header)))):
        cells, row_numbers = _rectangle(block, len(header), first)
        first += len(block)
        if cells:
            blocks.append(np.array(list(chain.from_iterable(cells)), dtype=TEXT))
            numbers.append(row_numbers)
    if not blocks:
        raise InputError("there are no rows below the header" if header else "it is empty")
    columns = np.concatenate(blocks).reshape(-1, len(header)).T
    return Rows(header, list(columns), np.concatenate(numbers), usual_mark, layout.mark)


def _rectangle(block: list[list[str]], width: int, first: int) -> tuple[list[list[str]], Ints]:
    """The rows that hold data, filled up to the header's width, and their numbers."""
    if set(map(len, block)) == {width} and all(map(str.strip, map("".join, block))):
        return block, np.arange(first, first + len(block))
    kept = {}
    for number, cells in enumerate(block, start=first):
        if not "".join(cells).strip(_SPACE) or (cells[0].startswith("# ") and len(cells) != width):
            continue
        if "".join(cells[width:]).strip():
            raise InputError(
                f"row {number} has more cells than the header's {width}; "
                "a name or number with a comma in it needs quotation marks"
            )
        kept[number] = (cells + [""] * width)[:width]
    return list(kept.values()), np.array(list(kept), dtype=np.int64)


def _workbook_rows(stream: BinaryIO, layout: Layout) -> Rows:
    from cpfl_opt.files.workbooks import Workbook

    book = Workbook(stream)
    sheets = {name: book.cells(name) for name in book.sheets(layout.sheet)}
    headers = {name: _header(_as_text(cells), layout) for name, cells in sheets.items() if cells}
    best = _best_sheet(headers)
    width = headers[best].width
    # Cells beside the table are notes: unlike in text, no stray comma can have pushed data there.
    return _collect(_as_text(cells[:width] for cells in sheets[best]), headers[best].row, ".", layout)


def _as_text(rows: Iterable[list[Any]]) -> Iterator[list[str]]:
    return (list(map(_cell_text, cells)) for cells in rows)


def _best_sheet(headers: dict[str, _Header]) -> str:
    """The first of the sheets that name the most expected columns."""
    if not headers:
        raise InputError("it is empty")
    most = max(header.known for header in headers.values())
    best, *others = (name for name, header in headers.items() if header.known == most)
    if most and others:
        warnings.warn(
            f"read the sheet {quoted(best)}; --sheet picks another, such as {quoted(others[0])}", stacklevel=2
        )
    return best
