"""Search for a small instance that breaks a claim."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cpfl_opt.cli import console, options, output
from cpfl_opt.errors import InputError
from cpfl_opt.files import writing
from cpfl_opt.files.instances import save
from cpfl_opt.studies.hunt import hunt

_KEYWORDS = ("goal", "algorithm", "concept", "worst", "at_least", "agents", "set", "assume", "seed")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("family", metavar="FAMILY", nargs="?", help="as in `generate`; by default those that suit the goal")
    add("--goal", help="unstable (default), gap, empty or price")
    add("--algorithm", help="for unstable and gap: as in `run`, or optimum")
    add("--concept", metavar="CONCEPTS", action="append", help="default: individual if unstable, else core")
    add("--worst", action="store_true", help="for price: that of anarchy")
    add("--at-least", metavar="X", help="the gap or price that suffices; by default the largest is sought")
    add("--agents", metavar="K", help="a number, or a range (default 2..6)")
    add("--set", metavar="KEY=VALUE", action="append", help="fix a setting, or bound it: LOW..HIGH")
    add("--assume", metavar="FILE.py:FUNCTION", help="count only the games for which this is true")
    add("--seed", type=int, help="default 0")
    options.add_time_limit(parser)
    options.add_json(parser)
    options.add_certificate(parser)
    add("-o", "--output", metavar="FILE.json", help="write the instance")


def execute(arguments: Namespace) -> int:
    own_files = (text.rpartition(":")[0] for text in (arguments.algorithm, arguments.assume) if text)
    output.check_destinations(arguments, *own_files)
    if arguments.output is not None and Path(arguments.output).suffix.lower() not in (".json", ""):
        raise InputError(f"{arguments.output}: an instance is saved as .json")
    with output.progress() as progress:
        result = hunt(
            arguments.family, progress=progress, **options.given(arguments, *_KEYWORDS, "time_limit")
        )
    output.show(result, arguments)
    if result.found and arguments.output is not None:
        save(result.game, arguments.output)
    if result.found and arguments.certificate is not None:
        writing.write_json(arguments.certificate, result.certificate())
    return console.ANSWERED if result.found else console.UNDECIDED
