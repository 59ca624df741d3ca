"""Run a plan over many instances, in parallel and resumably."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cpfl_opt.cli import console, options, output
from cpfl_opt.studies.sweep import sweep


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("plan", metavar="PLAN", help="a TOML file")
    add("-o", "--output", dest="folder", metavar="DIR", required=True, help="a new folder, or one to resume")
    add("--workers", type=int, metavar="N", help="local processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead")
    add("--no-plots", dest="plots", action="store_false", help="do not draw DIR/plots")
    options.add_time_limit(parser)
    options.add_json(parser)
    options.add_report(parser)


def execute(arguments: Namespace) -> int:
    inside = arguments.report and Path(arguments.report).resolve().parent == Path(arguments.folder).resolve()
    if inside and not Path(arguments.folder).exists():
        output.check_report(arguments)  # the sweep is about to make its folder
    else:
        output.check_destinations(arguments, arguments.plan)
    keywords = options.given(arguments, "workers", "scheduler", "time_limit")
    with output.progress() as progress:
        result = sweep(arguments.plan, arguments.folder, plots=arguments.plots, progress=progress, **keywords)
    output.deliver(result, arguments)
    return console.ANSWERED if result.complete else console.UNDECIDED
