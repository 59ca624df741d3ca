"""Copy the example instances into a folder, replacing nothing."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.cli import console, options, output
from cpfl_opt.files.examples import examples


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", nargs="?", help="default: instances")
    parser.add_argument("--digits", action="store_true", help="add 5,000 MNIST digits, from the extra train")
    options.add_json(parser)


def execute(arguments: Namespace) -> int:
    output.show(examples(**options.given(arguments, "folder", "digits")), arguments)
    return console.ANSWERED
