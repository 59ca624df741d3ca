"""Find the prices of stability and anarchy."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.api.pricing import price
from cpfl_opt.cli import options, output


def configure(parser: ArgumentParser) -> None:
    options.add_instance(parser)
    add = parser.add_argument
    add(
        "--concept",
        metavar="CONCEPTS",
        action="append",
        required=True,
        help="what must all hold, such as core,individual",
    )
    options.add_objective(parser)
    add("--list", action="store_true", default=None, help="count and list the stable partitions")
    options.add_gap(parser)
    options.add_answer_options(parser)


def execute(arguments: Namespace) -> int:
    game = options.read_instance(arguments)
    output.prepare(arguments, game)
    keywords = options.given(arguments, "concept", "objective", "list", "gap", "time_limit")
    with output.progress() as progress:
        result = price(game, progress=progress, **keywords)
    output.deliver(result, arguments, rows=output.agent_rows(game, result.best.partition))
    return output.verdict_code(None if result.stopped else result.best.status != "infeasible")
