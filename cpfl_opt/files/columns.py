"""Named columns that may have missing cells, from a file, a data frame or a mapping of arrays."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted, unknown
from cpfl_opt.files.rows import Rows
from cpfl_opt.files.sources import opened
from cpfl_opt.files.tables import Layout, rows_in
from cpfl_opt.games.names import composed
from cpfl_opt.numerics.arrays import Floats, Ints

LARGEST = 1e90
_MISSING = ["", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", ".", "?", "-"]


class Columns(ABC):
    header: list[str]

    @abstractmethod
    def spelling(self, name: str) -> str:
        """The column's name as the header has it."""

    @abstractmethod
    def numbers(self, name: str) -> Floats:
        """One row an observation, with NaN where a cell is missing. Only an array can be several columns."""

    @abstractmethod
    def cells(self, name: str) -> list[Any]: ...

    @abstractmethod
    def row_number(self, row: int) -> int: ...

    @abstractmethod
    def refuse_totals(self, name: str, rows: Ints) -> None:
        """Refuse a row of totals among these, which would pass for a site."""

    def place(self, row: int, name: str) -> str:
        return f"row {self.row_number(row)}, column {quoted(name)}"

    def coded(self, name: str) -> tuple[list[str], Ints]:
        """The distinct texts in order of appearance, and each cell's position among them; -1 for a blank."""
        cells, positions = self.cells(name), {"": -1}
        try:
            codes = {
                cell: positions.setdefault(_text(cell), len(positions) - 1) for cell in dict.fromkeys(cells)
            }
        except TypeError:
            raise InputError(f"the column {quoted(name)} must hold one name a row") from None
        return list(positions)[1:], np.fromiter(map(codes.__getitem__, cells), np.int64, len(cells))

    def picked(self, names: Any) -> list[str]:
        """From one name, comma-separated names, or a list of either."""
        given = [] if names is None else [names] if isinstance(names, str | int) else list(names)
        parts = [
            part for name in map(str, given) for part in ([name] if name in self.header else name.split(","))
        ]
        return [self.spelling(part if part in self.header else part.strip()) for part in parts]

    def matrix(self, names: list[str], rows: int) -> Floats:
        blocks = [self.numbers(name) for name in names]
        for name, block in zip(names, blocks, strict=True):
            for row in np.flatnonzero((np.abs(block) > LARGEST).any(axis=1))[:1]:
                raise InputError(f"{self.place(row, name)} must be finite and below {LARGEST:g}")
        return np.hstack([np.empty((rows, 0)), *blocks])

    @abstractmethod
    def __len__(self) -> int: ...


@contextmanager
def columns_of(data: Any, layout: Layout) -> Iterator[Columns]:
    """Errors inside the block name the file."""
    if isinstance(data, str | os.PathLike):
        with opened(data) as stream:
            yield _FileColumns(rows_in(stream, layout))
    elif isinstance(data, Mapping) or hasattr(data, "iloc"):
        yield _MemoryColumns(data)
    else:
        raise InputError(f"expected a file name, a data frame or a dict of columns, not {quoted(data)}")


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


class _FileColumns(Columns):
    def __init__(self, rows: Rows) -> None:
        self._rows, self.header = rows, rows.header

    def __len__(self) -> int:
        return len(self._rows)

    def spelling(self, name: str) -> str:
        return self.header[self._rows.column(name)]

    def numbers(self, name: str) -> Floats:
        column = self._rows.column(name)
        cells = self._rows.texts(column)
        short = np.flatnonzero(np.strings.str_len(cells) <= max(map(len, _MISSING)))
        texts = cells[short].tolist()
        if not (marks := set(filter(is_missing, set(texts)))):
            return self._rows.floats(column, cells)[:, None]
        present = np.delete(np.arange(len(self)), short[[text in marks for text in texts]])
        numbers = np.full((len(self), 1), np.nan)
        if len(present):
            numbers[present, 0] = self._rows.where(present).floats(column)
        return numbers

    def cells(self, name: str) -> list[Any]:
        return list(self._rows.columns[self._rows.column(name)].tolist())

    def row_number(self, row: int) -> int:
        return int(self._rows.row_numbers[row])

    def refuse_totals(self, name: str, rows: Ints) -> None:
        self._rows.where(rows).refuse_totals(self._rows.column(name))


class _MemoryColumns(Columns):
    def __init__(self, data: Any) -> None:
        self._columns = {str(name): column for name, column in data.items()}
        if len(self._columns) < len(data.keys()):
            raise InputError("two columns have the same name")
        if (index := getattr(getattr(data, "index", None), "name", None)) is not None:
            self._columns.setdefault(str(index), data.index)
        self.header = list(self._columns)
        lengths = {len(column) if hasattr(column, "__len__") else 0 for column in self._columns.values()}
        if len(lengths) != 1 or 0 in lengths:
            raise InputError("the columns must be lists or arrays of one length, with at least one row")
        self._length = lengths.pop()

    def __len__(self) -> int:
        return self._length

    def spelling(self, name: str) -> str:
        if name not in self._columns:
            raise unknown("column", name, self.header)
        return name

    def numbers(self, name: str) -> Floats:
        column = self._columns[name]
        try:
            cells = column.to_numpy(np.float64, na_value=np.nan) if hasattr(column, "isna") else column
            return np.asarray(cells, dtype=np.float64).reshape(len(self), -1)
        except (TypeError, ValueError) as error:
            raise InputError(f"the column {quoted(name)} must hold numbers: {str(error)[:100]}") from None

    def cells(self, name: str) -> list[Any]:
        column = self._columns[name]
        return column.tolist() if hasattr(column, "tolist") else list(column)

    def row_number(self, row: int) -> int:
        return int(row) + 1

    def refuse_totals(self, name: str, rows: Ints) -> None:
        """Totals rows are a habit of spreadsheets."""


def _text(cell: Any) -> str:
    """A column of whole numbers with a gap in it has become floats."""
    if isinstance(cell, str):
        return composed(cell.strip())
    return "" if is_missing(str(cell)) else str(cell).removesuffix(".0")
