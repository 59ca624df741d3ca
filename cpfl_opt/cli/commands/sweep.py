"""Run a plan over many instances, in parallel and resumably."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.cli import console, options, output
from cpfl_opt.studies.sweep import sweep


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("plan", metavar="PLAN", help="a TOML file")
    add("-o", "--output", dest="folder", metavar="DIR", required=True, help="a new folder, or one to resume")
    add("--workers", type=int, metavar="N", help="local processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead")
    options.add_time_limit(parser)
    options.add_json(parser)


def execute(arguments: Namespace) -> int:
    keywords = options.given(arguments, "workers", "scheduler", "time_limit")
    with output.progress() as progress:
        result = sweep(arguments.plan, arguments.folder, progress=progress, **keywords)
    output.show(result, arguments)
    return console.ANSWERED if result.complete else console.UNDECIDED
