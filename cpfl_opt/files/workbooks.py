"""The cells of a workbook's sheets."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO
from xml.etree import ElementTree

import python_calamine as calamine

from cpfl_opt.errors import InputError, unknown

_MOST_CELLS = 50_000_000
_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]+)(\d+)"'
    rb'(?:[^>]* t="e"|(?![^>]* t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>)'
)
"""A cell of an xlsx sheet that holds an error, or a formula that was never calculated."""


class Workbook:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        with _reported():
            self._book = calamine.CalamineWorkbook.from_filelike(stream)

    def sheets(self, wanted: str | int | None) -> list[str]:
        """The sheet with that name or number, or else the visible ones."""
        names = self._book.sheet_names
        if wanted is None:
            visible = calamine.SheetVisibleEnum.Visible
            return [sheet.name for sheet in self._book.sheets_metadata if sheet.visible == visible] or names
        known = {str(at + 1): name for at, name in enumerate(names)} | {n.casefold(): n for n in names}
        if str(wanted).casefold() not in known:
            raise unknown("sheet", wanted, names)
        return [known[str(wanted).casefold()]]

    def cells(self, name: str) -> list[list[Any]]:
        """Every row from the first. calamine gives a failed formula as blank, which would mean no budget."""
        with _reported():
            sheet = self._book.get_sheet_by_name(name)
            height, width = sheet.end or (0, 0)
            if height * width > _MOST_CELLS:
                raise InputError(f"a sheet spans more than {_MOST_CELLS:,} cells; save it as CSV")
            rows = sheet.to_python(skip_empty_area=False)
            for letters, number in _WITHOUT_VALUE.findall(self._xml(name)):
                row, column = int(number) - 1, _column_index(letters)
                rows += [[] for _ in range(len(rows), min(row + 1, 1 << 20))]
                for cells in rows[row : row + 1]:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = "(a formula without a value)"
        return rows

    def _xml(self, name: str) -> bytes:
        """A sheet of an xlsx file. Other formats give nothing."""
        if not zipfile.is_zipfile(self._stream):
            return b""
        with zipfile.ZipFile(self._stream) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                return b""
            sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            targets = {link.get("Id"): link.get("Target", "") for link in links}
            sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
            target = next(targets[link] for key, link in sheet.items() if key.endswith("}id"))
            return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        raise InputError(f"it cannot be read as a workbook: {error}") from None


def _column_index(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[-3:])))) - 1
