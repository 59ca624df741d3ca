"""Decide whether a partition is stable, with a witness where it is not."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.api.checking import check
from cpfl_opt.cli import console, options, output
from cpfl_opt.stability.concepts import CONCEPTS, read_concepts


def configure(parser: ArgumentParser) -> None:
    options.add_instance(parser)
    parser.add_argument(
        "partition", metavar="PARTITION", help='"a,b|c,d" or a file; for a density, boundaries or centroids'
    )
    parser.add_argument(
        "--concept",
        metavar="CONCEPTS",
        action="append",
        help=f"any of {', '.join(CONCEPTS)}; by default all, each under a short time limit",
    )
    options.add_answer_options(parser)


def execute(arguments: Namespace) -> int:
    concepts = None if arguments.concept is None else read_concepts(arguments.concept)
    game = options.read_instance(arguments)
    output.prepare(arguments, game, arguments.partition)
    partition = options.partition_of(game, arguments.partition, arguments)
    with output.progress() as progress:
        result = check(game, partition, concepts, time_limit=arguments.time_limit, progress=progress)
    output.deliver(result, arguments, rows=output.agent_rows(game, partition))
    if concepts is not None:
        return output.verdict_code(result.holds)
    cut_short = arguments.time_limit is not None and any(each.holds is None for each in result.values())
    return console.UNDECIDED if cut_short or result.interrupted else console.ANSWERED
