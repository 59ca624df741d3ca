"""Print the JSON Schema of an instance, a certificate or a command's result."""

import json
from argparse import ArgumentParser, Namespace

from cpfl_opt.cli import console
from cpfl_opt.files.writing import write_text
from cpfl_opt.schemas import NAMES, schema


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=f"one of {', '.join(NAMES)}")


def execute(arguments: Namespace) -> int:
    write_text("-", json.dumps(schema(arguments.name), indent=2) + "\n")
    return console.ANSWERED
