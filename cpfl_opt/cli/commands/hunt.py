"""Search for a small instance that breaks a claim."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.cli import console, options, output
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
    add("--seed", type=int, metavar="N", help="of the random draws (default 0)")
    options.add_time_limit(parser)
    options.add_json(parser)
    options.add_certificate(parser)
    add("-o", "--output", metavar="FILE.json", help="write the instance")


def execute(arguments: Namespace) -> int:
    own_files = (text.rpartition(":")[0] for text in (arguments.algorithm, arguments.assume) if text)
    output.check_destinations(arguments, *own_files)
    output.check_suffix(arguments, ".json")
    with output.progress() as progress:
        result = hunt(
            arguments.family, progress=progress, **options.given(arguments, *_KEYWORDS, "time_limit")
        )
    if not result.found:
        output.show(result, arguments)
        return console.UNDECIDED
    output.deliver(result, arguments, instance=result.game)
    return console.ANSWERED
