"""State the ground truth, one JSON line an instance."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator

from cpfl_opt.cli import console, lines, options, output
from cpfl_opt.files.instances import load_each
from cpfl_opt.studies import oracle


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("instances", metavar="INSTANCE", nargs="+", help="a file with one instance or one a line, or -")
    options.add_instance_options(parser)
    add("--concept", metavar="CONCEPTS", action="append", help="for each, the count, the best and the worst")
    add("--algorithm", action="append", help="add its expected output (repeatable)")
    add("--seed", type=int, metavar="N", help="for the algorithms that draw at random (default 0)")
    add("--verdicts", action="store_true", help="add every partition's value and verdicts")
    add("--min-margin", metavar="X", help="drop instances with a closer call; 1e-9 suits double precision")
    options.add_time_limit(parser)
    lines.add_output(parser)


def execute(arguments: Namespace) -> int:
    output.check_destinations(arguments, *arguments.instances)
    parameters = options.instance_parameters(arguments)
    games = (game for path in arguments.instances for game in load_each(path, **parameters))
    keywords = options.given(
        arguments, "concept", "algorithm", "seed", "verdicts", "min_margin", "time_limit"
    )
    tally: Counter[str] = Counter()
    lines.write_lines(_kept(oracle.lines(games, **keywords), tally), arguments.output)
    if tally["dropped"]:
        console.note(f"dropped {tally['dropped']:,} of {tally.total():,} instances for their margins")
    return console.UNDECIDED if tally["stopped"] else console.ANSWERED


def _kept(found: Iterable[oracle.Line | None], tally: Counter[str]) -> Iterator[oracle.Line]:
    """Ctrl-C ends the lines, and keeps those before it."""
    try:
        for line in found:
            tally["dropped" if line is None else "stopped" if "stopped" in line else "whole"] += 1
            if line is not None:
                yield line
    except KeyboardInterrupt:
        tally["stopped"] += 1
