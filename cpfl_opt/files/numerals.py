"""Numbers as people write them in tables: 0,66 and 1,234.5 and 7 500. What is ambiguous is refused."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cpfl_opt.errors import InputError, quoted

MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}

_OTHER = {".": ",", ",": "."}
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"[-+]?(?=[.,]?\d)\d*([.,])\d*(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(
    r"[-+]?[1-9]\d{0,2}([., '\u2019\u00a0\u202f\u2009])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?"
)


def proven_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those cells that can be read in one way only."""
    marks = set()
    for cell in cells:
        if not _AMBIGUOUS.fullmatch(cell):
            if decimal := _DECIMAL.fullmatch(cell):
                marks.add(decimal[1])
            elif (grouped := _GROUPED.fullmatch(cell)) and (mark := grouped[2] or _OTHER.get(grouped[1])):
                marks.add(mark)
    return marks


def groups_thousands(cells: Iterable[str], mark: str) -> bool:
    """Whether some cell proves that the other sign than `mark` separates thousands."""
    grouped = (_GROUPED.fullmatch(cell) for cell in cells if not _AMBIGUOUS.fullmatch(cell))
    return any(match and match[1] == _OTHER[mark] for match in grouped)


@dataclass(frozen=True)
class Notation:
    """What is known of how a column writes numbers."""

    mark: str | None
    grouped: bool
    """Whether the other sign is known to separate thousands."""

    def plain(self, cell: str) -> str:
        """The cell with a decimal point and no separators. Text that is no number stays as it is."""
        cell = cell.replace("\u2212", "-")
        if ambiguous := _AMBIGUOUS.fullmatch(cell):
            as_decimal, as_whole = cell.replace(",", "."), cell.replace(ambiguous[1], "")
            if ambiguous[1] == self.mark or self.grouped:
                return as_decimal if ambiguous[1] == self.mark else as_whole
            raise InputError(
                f"{quoted(cell)} may mean {as_whole} or {as_decimal.rstrip('0').rstrip('.')}; "
                "name the decimal mark with --decimal point or --decimal comma"
            )
        if grouped := _GROUPED.fullmatch(cell):
            return cell.replace(grouped[1], "").replace(",", ".")
        return cell.replace(",", ".") if _DECIMAL.fullmatch(cell) else cell
