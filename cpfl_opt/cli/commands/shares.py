"""Divide value and cost: Shapley value, core, nucleolus, bills and side payments."""

from argparse import ArgumentParser, Namespace

from cpfl_opt.api.sharing import PARTS, shares
from cpfl_opt.cli import options, output
from cpfl_opt.files.named_rows import write_named_rows


def configure(parser: ArgumentParser) -> None:
    options.add_instance(parser)
    add = parser.add_argument
    add("partition", metavar="PARTITION", nargs="?", help='"a,b|c,d", or a file such as `solve` writes')
    add("--only", metavar="PARTS", help=f"some of {','.join(PARTS)}; by default all that apply")
    options.add_time_limit(parser)
    options.add_json(parser)
    options.add_certificate(parser)
    options.add_output(parser)


def execute(arguments: Namespace) -> int:
    game = options.read_instance(arguments)
    output.prepare(arguments, game, arguments.partition)
    partition = options.partition_of(game, arguments.partition, arguments)
    with output.progress() as progress:
        result = shares(game, partition, progress=progress, **options.given(arguments, "only", "time_limit"))

    def write_rows(path: str) -> None:
        header, *rows = result.rows()
        write_named_rows(path, header, result.game.names, (row[1:] for row in rows))

    output.deliver(result, arguments, rows=write_rows)
    return output.verdict_code(None if result.stopped else True)
