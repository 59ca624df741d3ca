"""The frame of every page."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from cpfl_opt import __version__
from cpfl_opt.report.markup import Html, joined, note, paragraph, tag

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
html { font: 16px/1.5 system-ui, "Segoe UI", Helvetica, Arial, sans-serif; color: #1f2933; background: #fff; }
body { max-width: 52rem; margin: 2.5rem auto; padding: 0 1.2rem; overflow-wrap: anywhere; }
* { print-color-adjust: exact; -webkit-print-color-adjust: exact; }
h1 { font-size: 1.9rem; line-height: 1.2; margin: 0 0 .6rem; }
h2 { font-size: 1.25rem; margin: 2.4rem 0 .6rem; padding-bottom: .2rem; border-bottom: 1px solid #c9d0d8; }
h3 { font-size: 1rem; margin: 1.5rem 0 .2rem; }
h2, h3, p:has(+ figure, + .table, + pre) { break-after: avoid; }
p { margin: .6rem 0; }
.note, figcaption, footer { color: #52606d; font-size: .875rem; }
footer { margin-top: 3rem; }
.answer { border-left: 5px solid var(--tone); background: #f5f7fa; padding: .5rem 1.1rem; margin: 1.2rem 0; }
.answer > p:first-child { font-size: 1.15rem; }
.good { --tone: #1d7342; } .caution { --tone: #955c00; } .bad { --tone: #b3262c; }
strong.good, strong.caution, strong.bad { color: var(--tone); white-space: nowrap; }
.figures { display: flex; flex-wrap: wrap; gap: .6rem 2.4rem; margin: 1rem 0; }
.figures dt { color: #52606d; font-size: .8rem; }
.figures dd { margin: 0; font-size: 1.35rem; font-weight: 600; }
figure { margin: 1rem 0; break-inside: avoid; }
svg { display: block; width: 100%; height: auto; }
.table { overflow-x: auto; margin: .8rem 0; }
table { border-collapse: collapse; font-size: .875rem; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: .22rem 1.3rem .22rem 0; overflow-wrap: normal; }
td bdi { overflow-wrap: anywhere; }
th { border-bottom: 1.5px solid #7b8794; vertical-align: bottom; }
td { border-bottom: 1px solid #e4e7eb; }
td.number { white-space: nowrap; } .number { text-align: right; }
tr, pre, .answer { break-inside: avoid; }
.swatch { border-left: .8em solid; padding-left: .45em; white-space: nowrap; }
pre { background: #f5f7fa; padding: .7rem 1rem; white-space: pre-wrap; font-size: .85rem; }
@media screen and (max-width: 40rem) {
  th, td { padding-right: .6rem; } td:has(bdi) { min-width: 8rem; }
}
@page { margin: 18mm; }
@media print {
  html { font-size: 10pt; } body { margin: 0; padding: 0; max-width: none; } .table { overflow: visible; }
  th, td { padding-right: 1rem; }
}
"""


class Status(NamedTuple):
    """How far the answer can be trusted."""

    word: str
    tone: str
    """One of "good", "caution" and "bad"."""
    meaning: str


@dataclass(frozen=True)
class Page:
    title: str
    question: str
    answer: str
    status: Status
    figures: dict[str, str]
    """A few headline numbers, by name."""
    sections: list[Html]


def toned(word: str, tone: str) -> Html:
    return tag("strong", word, class_=tone)


def document(page: Page, title: str | None) -> str:
    word, tone, meaning = page.status
    heading = page.title if title is None else title
    head = Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    )
    figures = (tag("div", tag("dt", name), tag("dd", text)) for name, text in page.figures.items())
    body: list[Any] = [
        tag("h1", heading),
        paragraph(page.question),
        tag(
            "div",
            paragraph(page.answer),
            paragraph(toned(f"{word}.", tone), " ", meaning),
            class_=f"answer {tone}",
        ),
        tag("dl", *figures, class_="figures"),
        *page.sections,
        tag("footer", note(f"Made by cpfl-opt {__version__}. The figures shown are rounded.")),
    ]
    parts = (
        tag("head", head, tag("title", heading), tag("style", Html(_STYLE))),
        tag("body", joined(body, "\n")),
    )
    return f"<!DOCTYPE html>\n{tag('html', *parts, lang='en')}\n"
