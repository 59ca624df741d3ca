"""The cells of a workbook's sheets."""

import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO
from xml.etree import ElementTree

import python_calamine as calamine

from cpfl_opt.errors import InputError, unknown
from cpfl_opt.files.sources import MOST_BYTES

MOST_SPANNED = 50_000_000
"""Cells from A1 to a sheet's last row and column, all of which are held in memory."""
_SHARED = "xl/sharedStrings.xml"
_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]+)(\d+)"'
    rb'(?:[^>]* t="e"|(?![^>]* t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>)'
)
"""A cell of an xlsx sheet that holds an error, or a formula that was never calculated."""
_DAMAGE = (
    *(calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError),
    *(EOFError, LookupError, RuntimeError, ValueError),
)


class Workbook:
    def __init__(self, stream: BinaryIO) -> None:
        zipped = stream.read(2) == b"PK"
        stream.seek(0)
        with _reported():
            stream = _inflated(stream) if zipped else stream
            self._book = calamine.CalamineWorkbook.from_filelike(stream)
            self._archive = zipfile.ZipFile(stream) if zipped else None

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
            xml = self._xml(name)
            # calamine ends the process when memory runs out, so these come first.
            _require_small(*_extent(xml))
            self._require_little_shared_text(xml)
            sheet = self._book.get_sheet_by_name(name)
            _require_small(*sheet.end or (0, 0))
            rows = sheet.to_python(skip_empty_area=False)
            for letters, number in _WITHOUT_VALUE.findall(xml) if b"<f" in xml or b't="e"' in xml else ():
                row, column = int(number) - 1, _column_index(letters)
                rows += [[] for _ in range(len(rows), min(row + 1, 1 << 20))]
                for cells in rows[row : row + 1]:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = "(a formula without a value)"
        return rows

    def _require_little_shared_text(self, xml: bytes) -> None:
        """The file holds a text once, however many cells show it."""
        if self._archive is not None and _SHARED in self._archive.namelist():
            sizes = list(map(len, self._archive.read(_SHARED).split(b"</si>")))
            if max(sizes) * xml.count(b't="s"') > MOST_BYTES:
                _require_unpackable(sum(sizes[int(at)] for at in re.findall(rb't="s"[^<]*<v>(\d+)', xml)))

    def _xml(self, name: str) -> bytes:
        """A sheet of an xlsx file. Other formats give nothing."""
        if self._archive is None or "xl/workbook.xml" not in self._archive.namelist():
            return b""
        links = ElementTree.fromstring(self._archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        sheets = ElementTree.fromstring(self._archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        ids = {
            sheet.get("name"): id_ for sheet in sheets for key, id_ in sheet.items() if key.endswith("}id")
        }
        target = targets[ids[name]]
        return self._archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _inflated(stream: BinaryIO) -> BinaryIO:
    """The archive uncompressed. `zipfile` holds each part to its declared size, and calamine does not."""
    with zipfile.ZipFile(stream) as packed, zipfile.ZipFile(plain := io.BytesIO(), "w") as unpacked:
        _require_unpackable(sum(part.file_size for part in packed.infolist()))
        for name in dict.fromkeys(packed.namelist()):
            with packed.open(name) as source, unpacked.open(name, "w") as target:
                shutil.copyfileobj(source, target)
    plain.seek(0)
    return plain


def _extent(xml: bytes) -> tuple[int, int]:
    """Rows and columns, where they could be too many together. Each search rarely finds anything."""
    width = 1 + max(map(_column_index, set(re.findall(rb" r=.([A-Za-z]{2,})\d", xml))), default=25)
    digits = len(str(MOST_SPANNED // width))
    return max(map(int, set(re.findall(rb" r=.[A-Za-z]*(\d{%d,20})" % digits, xml))), default=0), width


def _require_unpackable(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"it is too large: unpacked, it passes the limit of {MOST_BYTES >> 30} GiB")


def _require_small(height: int, width: int) -> None:
    if height * width > MOST_SPANNED:
        raise InputError(
            f"a sheet spans more than {MOST_SPANNED:,} cells; clear any stray cell far out, or save it as CSV"
        )


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"it cannot be read as a workbook: {error}") from None


def _column_index(letters: bytes) -> int:
    """A is 0, and AA is 26."""
    return (
        int(sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:9].upper())))) - 1
    )
