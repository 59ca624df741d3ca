"""Print the JSON Schema of an instance, a certificate or a command's result."""

import json
from argparse import ArgumentParser, Namespace

from cpfl_opt.cli import console
from cpfl_opt.schemas import NAMES, schema


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=f"one of {', '.join(NAMES)}")


def execute(arguments: Namespace) -> int:
    print(json.dumps(schema(arguments.name), indent=2))
    return console.ANSWERED
