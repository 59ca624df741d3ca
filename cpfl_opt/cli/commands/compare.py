"""Set every algorithm that applies beside the optimum."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.api.comparing import compare
from cpfl_opt.cli import console, options, output


def configure(parser: ArgumentParser) -> None:
    options.add_instance(parser)
    add = parser.add_argument
    add(
        "--algorithm",
        action="append",
        help="add FILE.py:FUNCTION or exec:COMMAND, or run only the named built-in ones (repeatable)",
    )
    add(
        "--concept", metavar="CONCEPTS", action="append", help="by default all, each under a short time limit"
    )
    add("--coalitions", type=int, metavar="M", help="demand exactly so many coalitions")
    add("--seed", type=int, metavar="N", help="for the algorithms that draw at random (default 0)")
    options.add_time_limit(parser)
    options.add_json(parser)
    options.add_report(parser)


def execute(arguments: Namespace) -> int:
    game = options.read_instance(arguments)
    output.check_destinations(arguments)
    keywords = options.given(arguments, "algorithm", "concept", "coalitions", "seed", "time_limit")
    with output.progress() as progress:
        result = compare(game, progress=progress, **keywords)
    output.deliver(result, arguments)
    return console.UNDECIDED if result.stopped else console.ANSWERED
