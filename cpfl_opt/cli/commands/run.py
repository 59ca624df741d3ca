"""Run a published algorithm, ours or your own."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.api.algorithms import BUILT_IN, Algorithm
from cpfl_opt.api.running import run
from cpfl_opt.cli import console, options, output
from cpfl_opt.errors import InputError


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("algorithm", metavar="ALGORITHM", help=f"{', '.join(BUILT_IN)}, FILE.py:FUNCTION or exec:COMMAND")
    options.add_instance(parser)
    add("--seed", type=int, metavar="N", help="for the algorithms that draw at random (default 0)")
    add("--coalitions", type=int, metavar="M", help="lloyd-max, lbg: how many; by default they search")
    add("--order", help="merge-split: value (default) or pareto")
    add("--start", help='a partition, as "a,b|c,d" or a file; for a density, a point or centroids')
    options.add_time_limit(parser)
    options.add_json(parser)
    options.add_output(parser)


def execute(arguments: Namespace) -> int:
    algorithm = Algorithm.of(arguments.algorithm)
    game = options.read_instance(arguments)
    output.prepare(arguments, game)
    keywords = options.given(arguments, "seed", "coalitions", "order", "time_limit")
    if arguments.start is not None:
        keywords["start"] = options.partition_of(game, arguments.start, arguments)
    with output.progress() as progress:
        result = run(algorithm, game, progress=progress, **keywords)
    if result.error is not None and not algorithm.built_in:
        raise InputError(f"{algorithm.name}: {result.error}")
    output.deliver(result, arguments, rows=output.agent_rows(game, result.partition))
    return console.UNDECIDED if result.stopped else output.verdict_code(result.answer is not None)
