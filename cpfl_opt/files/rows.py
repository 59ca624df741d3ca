"""A table of rows, whatever it came from: columns by name, and numbers whose errors name the row."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted, unknown
from cpfl_opt.files.numerals import Notation, groups_thousands, proven_marks
from cpfl_opt.files.sources import located
from cpfl_opt.games.names import composed
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.decimals import LARGEST, rational

Texts = np.ndarray[Any, Any]
TEXT = np.dtypes.StringDType()

_SAMPLED_ROWS = 1000
_SPACING = re.compile(r"[\s_-]+")
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|totaux|sum|summe|somme|suma|gesamt|insgesamt"
    r"|gesamtergebnis|итого|合计|合計|总计)( général| general)?\W*(\(.*\))?",
    re.IGNORECASE,
)
_TOTAL_STEMS = ("tota", "sum", "somme", "gesamt", "итого", "合", "总")
"""Whatever `_TOTAL` matches holds one of these, which are far quicker to rule out."""
_SUMMARY = re.compile(r"(all|overall|mean|average|avg|totals?\W.*|.*\Wtotal)\W*", re.IGNORECASE)


def heading(text: str) -> str:
    """A column's name without regard to letter case, spaces, hyphens and underscores."""
    return _SPACING.sub("", composed(text).casefold())


class Rows:
    """Cells as text under a header. Columns are counted from 0, and so are the rows below the header."""

    def __init__(
        self,
        header: Sequence[str],
        columns: Sequence[Texts],
        row_numbers: Ints,
        usual_mark: str | None = ".",
        stated_mark: str | None = None,
    ) -> None:
        """`usual_mark` is the decimal mark to assume if no cell proves one; `stated_mark` is the user's."""
        self.header = [name.strip() for name in header]
        self.columns = columns
        self.row_numbers = row_numbers
        """As a spreadsheet shows them."""
        self._usual_mark, self._stated_mark = usual_mark, stated_mark

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find(self, name: str) -> int | None:
        """The column of that name, in any letter case, or None."""
        found = self._columns_by_heading.get(heading(name), [])
        exact = [at for at in found if self.header[at] == name]
        if len(found) > 1 and (len(exact) != 1 or len(name) > 1):  # x and X may well differ
            raise InputError(f"the column {quoted(name)} occurs {len(found)} times")
        return (exact or found)[0] if found else None

    def column(self, name: str) -> int:
        if (found := self.find(name)) is None:
            raise unknown("column", name, filter(None, self.header))
        return found

    def place(self, row: int, column: int | None = None) -> str:
        where = f"row {self.row_numbers[row]}"
        return where if column is None else f"{where}, column {quoted(self.header[column])}"

    def texts(self, column: int) -> Texts:
        """The cells without surrounding space."""
        return np.strings.strip(self.columns[column])

    def filled(self, column: int) -> Texts:
        """`texts`, none of which may be blank."""
        cells = self.texts(column)
        for row in np.flatnonzero(cells == "")[:1]:
            raise InputError(f"{self.place(row, column)} is blank")
        return cells

    def floats(self, column: int, filled: Texts | None = None) -> Floats:
        """The nearest floats. Every cell must hold a finite number. Pass `filled` if it is at hand."""
        return self._parsed(column, self.filled(column) if filled is None else filled)[1]

    def numbers(self, column: int) -> np.ndarray[Any, Any]:
        """The exact numbers: floats if their shortest decimals say them, else floats and texts mixed."""
        return _exact(*self._parsed(column, self.filled(column)))

    def matrix(self, columns: list[int]) -> np.ndarray[Any, Any]:
        """The `numbers` of several columns, of which there may be very many."""
        if len(columns) > len(self) and self._mark([]) == ".":
            cells = np.strings.strip(np.concatenate([self.columns[column] for column in columns]))
            with suppress(ValueError):  # each column then says what is wrong
                if (np.abs(floats := cells.astype(np.float64)) < LARGEST).all():
                    return _exact(cells, floats).reshape(len(columns), -1).T
        return np.column_stack([self.numbers(column) for column in columns])

    def where(self, rows: Ints) -> "Rows":
        """Some of the rows, read as all are."""
        columns = [column[rows] for column in self.columns]
        part = Rows(self.header, columns, self.row_numbers[rows], self._usual_mark, self._stated_mark)
        part._table_marks = self._table_marks
        return part

    def refuse_totals(self, names: int | None) -> None:
        """Refuse a row of totals, which would pass for an agent. `names` is the column of names."""
        labels = self.texts(names or 0)
        texts: list[str] = labels.tolist()
        possible = any(map("\n".join(texts).lower().__contains__, _TOTAL_STEMS))
        suspects = [(row, text) for row, text in enumerate(texts if possible else ()) if _is_total(text)]
        last = [column[-1].strip() for column in (self.columns if names is None else [labels])]
        suspects += [(-1, cell) for cell in last if _is_total(cell) or _SUMMARY.fullmatch(cell[:200])]
        for row, cell in suspects:
            raise InputError(
                f"{self.place(row)}: {quoted(cell)} looks like a totals row; "
                "delete it, or rename it if it is an agent"
            )

    @cached_property
    def _columns_by_heading(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for at, name in enumerate(self.header):
            found.setdefault(heading(name), []).append(at)
        return found

    @cached_property
    def _table_marks(self) -> set[str]:
        count = min(_SAMPLED_ROWS, 1 + 20 * _SAMPLED_ROWS // len(self.columns))
        return proven_marks(cell.strip() for column in self.columns for cell in column[:count].tolist())

    def _mark(self, cells: Iterable[str]) -> str | None:
        marks = {self._stated_mark} if self._stated_mark else proven_marks(cells) or self._table_marks
        return None if len(marks) > 1 else next(iter(marks), self._usual_mark)

    def _parsed(self, column: int, cells: Texts) -> tuple[Texts, Floats]:
        """The cells in plain notation, and their floats."""
        first = cells[:4].tolist()  # they usually tell, and a cell with another sign is noticed below
        mark = self._mark(first if proven_marks(first) else cells[:_SAMPLED_ROWS].tolist())
        if mark == "." or not (np.strings.find(cells, ".") >= 0).any():
            plain = np.strings.replace(cells, ",", ".") if mark == "," else cells
            try:
                floats = plain.astype(np.float64)
            except ValueError:
                pass  # a comma, a fraction, a separator or a mistake
            else:
                for row in np.flatnonzero(~(np.abs(floats) < LARGEST))[:1]:
                    rational(plain[row], self.place(row, column))
                return plain, floats
        return self._parsed_one_by_one(column, cells.tolist())

    def _parsed_one_by_one(self, column: int, cells: list[str]) -> tuple[Texts, Floats]:
        mark = self._mark(cells)
        notation = Notation(
            mark, mark is not None and (bool(self._stated_mark) or groups_thousands(cells, mark))
        )
        plain, floats = [], []
        for row, cell in enumerate(cells):
            try:
                text = notation.plain(cell)
                near = float(text)
            except ValueError:
                near = np.nan
            if not abs(near) < LARGEST:
                with located(self.place(row, column)):
                    text = notation.plain(cell)
                near = float(rational(text, self.place(row, column)))
            plain.append(text)
            floats.append(near)
        return np.array(plain, dtype=TEXT), np.array(floats, dtype=np.float64)


def _exact(cells: Texts, floats: Floats) -> np.ndarray[Any, Any]:
    # Decimals of up to 15 digits survive the trip through a normal float.
    doubtful = (np.strings.str_len(cells) > 15) | (np.strings.find(cells, "/") >= 0)
    tiny = np.flatnonzero(np.abs(floats) < 1e-300)
    doubtful[tiny] |= np.strings.strip(cells[tiny], "+-0.") != ""
    rows = np.flatnonzero(doubtful)
    if not len(rows):
        return floats
    texts = cells.astype(object)[rows]
    typed = np.fromiter(map(str.__ne__, texts, map(repr, floats[rows].tolist())), np.bool_, len(rows))
    if not typed.any():
        return floats
    mixed = floats.astype(object)
    mixed[rows[typed]] = texts[typed]
    return mixed


def _is_total(label: str) -> bool:
    return len(label) <= 200 and _TOTAL.fullmatch(label) is not None
