"""How results print, in a terminal and in a notebook. Users' text stays text in both."""

import html
import shutil
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from cpfl_opt.errors import printable
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition

Rows = Sequence[Sequence[Any]]
"""A table, header first."""

MOST_ROWS = 200
_MOST_NAMES = 200


class Readable(ABC):
    """A result that explains itself."""

    @abstractmethod
    def blocks(self) -> list[str | Rows]:
        """Paragraphs and tables."""

    def __str__(self) -> str:
        return "\n\n".join(
            _lines(block) if isinstance(block, str) else _table(block) for block in self.blocks()
        )

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return "".join(_paragraph(b) if isinstance(b, str) else _html_table(b) for b in self.blocks())


def partition_rows(game: Game, partition: Partition) -> Rows:
    """One coalition a row."""
    rows: list[Sequence[Any]] = [("#", "size", "value", "members")]
    for number, members in enumerate(partition.coalitions[:MOST_ROWS], start=1):
        more = [f"and {len(members) - _MOST_NAMES:,} more"] * (len(members) > _MOST_NAMES)
        names = ", ".join(game.names.of(members[:_MOST_NAMES]) + more)
        rows.append((number, len(members), float(game.sense * game.worth(members)), names))
    return rows + [("", "", "", "")] * max(0, len(partition) - MOST_ROWS)


def partition_text(partition: Partition) -> str:
    if len(partition.names) > _MOST_NAMES:
        return f"{len(partition):,} coalitions"
    return " | ".join(", ".join(coalition) for coalition in partition)


def _lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def _cell(entry: Any) -> str:
    return "" if entry is None else f"{entry:.8g}" if isinstance(entry, float) else printable(str(entry))


def _cut(rows: Rows) -> tuple[list[list[str]], str]:
    hidden = len(rows) - 1 - MOST_ROWS
    note = f"... and {hidden:,} more rows, which --json or to_dict() gives." if hidden > 0 else ""
    return [[_cell(entry) for entry in row] for row in rows[: MOST_ROWS + 1]], note


def _table(rows: Rows) -> str:
    """Numbers align right. A last column of text wraps."""
    cells, note = _cut(rows)
    numeric = [
        any(isinstance(row[at], int | float) for row in rows[1:MOST_ROWS]) for at in range(len(rows[0]))
    ]
    widths = [max(len(row[at]) for row in cells) for at in range(len(numeric))]
    indent = sum(widths[:-1]) + 2 * len(widths[:-1])
    room = max(40, shutil.get_terminal_size((110, 24)).columns - indent)
    lines = []
    for row in cells:
        padded = [
            c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric, strict=True)
        ]
        if not numeric[-1]:
            wrapped = textwrap.wrap(row[-1], room, break_long_words=False, break_on_hyphens=False)
            padded[-1] = ("\n" + " " * indent).join(wrapped)
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines + [note] * bool(note))


def _paragraph(text: str) -> str:
    return "<p>" + html.escape(_lines(text)).replace("\n", "<br>") + "</p>" if text else ""


def _html_table(rows: Rows) -> str:
    cells, note = _cut(rows)
    tags = ["th", *["td"] * (len(cells) - 1)]
    lines = ("".join(f"<{t}>{html.escape(c)}</{t}>" for c in row) for t, row in zip(tags, cells, strict=True))
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>" + _paragraph(note)
