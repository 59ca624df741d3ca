"""A report as a browser would take it in."""

from html.parser import HTMLParser

from cpfl_opt.report.writing import report_html

ODD_NAMES = [
    "$x^2$ and $\\nosuch{$",
    "<script>alert(1)</script>",
    '</text></svg><img src="x">',
    "東京大学病院",
    "مستشفى",
    "_a&amp;b",
    "red\x1b[31m\x00",
    "A very long name " * 500,
]


class Page(HTMLParser):
    """`text` is all outside the figures, `labels` the texts inside, and `rows` every table's cells."""

    def __init__(self, source):
        super().__init__()
        self.source, self.text, self.labels, self.rows, self.elements = source, "", [], [], []
        self._open = []
        self.feed(source)
        assert not self._open

    @classmethod
    def of(cls, result, **keywords):
        return cls(report_html(result, **keywords))

    def row(self, first):
        return next(row for row in self.rows if row[0] == first)

    def count(self, name):
        return sum(tag == name for tag, _ in self.elements)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._open += [tag] * (tag not in ("meta", "br"))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        if "svg" in self._open:
            self.labels += [data] * (self._open[-1] == "text")
        elif "style" not in self._open:
            self.text += data
            if {"td", "th"} & set(self._open):
                self.rows[-1][-1] += data
