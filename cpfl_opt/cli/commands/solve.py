"""Find the best partition, with a proof."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.api.solving import solve
from cpfl_opt.cli import options, output
from cpfl_opt.errors import InputError
from cpfl_opt.optimum.methods import METHODS
from cpfl_opt.optimum.problem import MOST_TIES

_KEYWORDS = ("objective", "stable", "worst", "all", "coalitions", "gap", "method", "solver")


def configure(parser: ArgumentParser) -> None:
    options.add_instance(parser)
    add = parser.add_argument
    options.add_objective(parser)
    add(
        "--stable",
        metavar="CONCEPTS",
        action="append",
        help="only partitions that meet all these, such as core,individual",
    )
    add("--worst", action="store_true", default=None, help="the worst such partition instead of the best")
    add("--all", action="store_true", default=None, help=f"list every optimal partition, up to {MOST_TIES:,}")
    add("--coalitions", type=int, metavar="M", help="demand exactly so many coalitions")
    add("--start", metavar="PARTITION", help='a partition to improve on: "a,b|c,d" or a file')
    options.add_gap(parser)
    add("--method", metavar="NAME", help=f"force one of: {', '.join(METHODS)}")
    add("--solver", metavar="NAME", help="use this Pyomo solver, and take its word")
    options.add_answer_options(parser)


def execute(arguments: Namespace) -> int:
    if arguments.solver is not None and arguments.certificate is not None:
        raise InputError("an outside solver's word gives no certificate: drop --solver or --certificate")
    game = options.read_instance(arguments)
    output.prepare(arguments, game)
    keywords = options.given(arguments, *_KEYWORDS, "time_limit")
    keywords["start"] = options.partition_of(game, arguments.start, arguments)
    with output.progress() as progress:
        solution = solve(game, progress=progress, **keywords)
    output.deliver(solution, arguments, rows=output.agent_rows(game, getattr(solution, "partition", None)))
    return output.solution_code(solution)
