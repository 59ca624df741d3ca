"""Writing a result that has several figures for each agent."""

import csv
from pathlib import Path

from cpfl_opt.api.display import Rows
from cpfl_opt.files.partitions import spreadsheet_text
from cpfl_opt.files.sources import Location
from cpfl_opt.files.writing import open_text


def write_rows(path: Location, rows: Rows) -> None:
    """Each row starts with a name. A missing figure leaves its cell empty."""
    escaped = [(spreadsheet_text(name), *figures) for name, *figures in rows]
    needs_mark = not all(row[0].isascii() for row in escaped)
    with open_text(path, "utf-8-sig" if needs_mark else "utf-8") as stream:
        csv.writer(stream, "excel-tab" if Path(path).suffix.lower() == ".tsv" else "excel").writerows(escaped)
