"""Estimate a game from rows of data, summaries or a learning curve."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.cli import console, data_options, options, output
from cpfl_opt.files.learning import fit


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a CSV, TSV or xlsx file, or - for standard input")
    data_options.add_data_options(parser)
    add = parser.add_argument_group("summaries, one site a row").add_argument
    add("--count", metavar="COLUMN", help="the number of samples (for a learning curve, default: samples)")
    add("--variance", **data_options.COLUMNS, help="each target's sample variance; --target is then its mean")
    parser.add_argument("-o", "--output", metavar="FILE.json", help="save the instance, or the curve")


def execute(arguments: Namespace) -> int:
    output.check_destinations(arguments, arguments.data)
    output.check_suffix(arguments, ".json")
    fitted = fit(arguments.data, **options.given(arguments, *data_options.KEYWORDS, "count", "variance"))
    output.deliver(fitted, arguments, instance=fitted)
    return console.ANSWERED
