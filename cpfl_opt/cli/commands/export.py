"""Write the MILP as .lp or .mps, or the instance as .json."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.cli import console, options, output
from cpfl_opt.files.export import export


def configure(parser: ArgumentParser) -> None:
    options.add_instance(parser)
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", required=True, help="a name that ends in .lp, .mps or .json")
    options.add_objective(parser)
    add(
        "--stable",
        action="append",
        metavar="CONCEPTS",
        help="any of rational, nash, individual, in-coalition-core, core and strict-core",
    )
    add("--worst", action="store_true", default=None, help="seek the worst partition instead of the best")
    add("--coalitions", type=int, metavar="M", help="demand exactly so many coalitions")


def execute(arguments: Namespace) -> int:
    game = options.read_instance(arguments)
    output.check_destinations(arguments)
    export(game, arguments.output, **options.given(arguments, "objective", "stable", "worst", "coalitions"))
    return console.ANSWERED
