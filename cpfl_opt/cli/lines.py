"""Output with one JSON object a line."""

import json
from argparse import ArgumentParser
from collections.abc import Iterable
from typing import Any

from cpfl_opt.files import writing


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="write the lines here, not to standard output")
    parser.add_argument("--json", action="store_true", help="changes nothing: each line is JSON")


def write_lines(documents: Iterable[Any], path: str | None) -> None:
    with writing.open_text("-" if path is None else path) as stream:
        for document in documents:
            stream.write(json.dumps(document, allow_nan=False) + "\n")
