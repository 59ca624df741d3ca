"""HTML in which all text is escaped unless it is `Html` already."""

import html
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from cpfl_opt.errors import printable
from cpfl_opt.plots.canvas import Figure

_LONGEST_NAME = 80
_DOTS_PER_INCH = 150


class Html(str):
    """Markup, as opposed to text."""


def joined(parts: Iterable[Any], between: str = "") -> Html:
    return Html(between.join(map(_escaped, parts)))


def tag(name: str, *children: Any, **attributes: str) -> Html:
    """An element. `class_` stands for `class`."""
    stated = "".join(f' {key.rstrip("_")}="{html.escape(text)}"' for key, text in attributes.items())
    return Html(f"<{name}{stated}>{joined(children)}</{name}>")


def paragraph(*children: Any) -> Html:
    return tag("p", *children)


def note(*children: Any) -> Html:
    return tag("p", *children, class_="note")


def section(title: str, *children: Any) -> Html:
    return tag("section", tag("h2", title), joined(children, "\n"))


def commands(*lines: str) -> Html:
    return tag("pre", joined(lines, "\n"))


def name(text: str) -> Html:
    """Isolated, so that a right-to-left name does not reorder its neighbours."""
    half = _LONGEST_NAME // 2
    return tag("bdi", text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[-half:]}")


def table(rows: Sequence[Sequence[Any]]) -> Html:
    """The header comes first. Columns of numbers align right."""
    header, *body = rows
    styles = [
        {"class_": "number"} if any(isinstance(row[at], int | float) for row in body) else {}
        for at in range(len(header))
    ]

    def line(kind: str, row: Sequence[Any]) -> Html:
        return tag(
            "tr", *(tag(kind, _cell(entry), **style) for entry, style in zip(row, styles, strict=True))
        )

    lines = joined((line("td", row) for row in body), "\n")
    return tag("div", tag("table", tag("thead", line("th", header)), tag("tbody", lines)), class_="table")


def figure(drawn: Figure, caption: str) -> Html:
    """Inline SVG, whose labels Matplotlib has escaped."""
    stream = io.StringIO()
    drawn.savefig(
        stream,
        format="svg",
        dpi=_DOTS_PER_INCH,
        metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")),
    )
    picture = stream.getvalue().partition("<svg ")[2]
    picture = re.sub(r'<g id="[^"]*"', "<g", picture)  # every figure numbers its groups from 1
    opening = f'<svg role="img" aria-label="{_escaped(caption)}" '
    return tag("figure", Html(opening + picture), tag("figcaption", caption))


def _cell(entry: Any) -> Any:
    if isinstance(entry, float):
        return (
            None
            if entry != entry
            else f"{entry + 0.0:,.0f}"
            if 1e6 <= abs(entry) < 1e12
            else f"{entry + 0.0:,.6g}"
        )
    return f"{entry:,}" if isinstance(entry, int) else entry


def _escaped(part: Any) -> str:
    return "" if part is None else part if isinstance(part, Html) else html.escape(printable(str(part)))
