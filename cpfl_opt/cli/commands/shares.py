"""Divide value and cost: Shapley value, core, nucleolus, bills and side payments."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cpfl_opt.api.sharing import PARTS, shares
from cpfl_opt.cli import options, output
from cpfl_opt.files import writing
from cpfl_opt.files.partitions import write_named_rows
from cpfl_opt.games.game import Game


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
    game, partition = options.read_instance(arguments), None
    output.prepare(arguments, game, arguments.partition)
    if arguments.partition is not None and isinstance(game, Game):
        partition = options.partition_of(game, arguments.partition, arguments)
    with output.progress() as progress:
        result = shares(game, partition, progress=progress, **options.given(arguments, "only", "time_limit"))
    output.show(result, arguments)
    if arguments.output is not None and Path(arguments.output).suffix.lower() == ".json":
        writing.write_json(arguments.output, result.to_dict())
    elif arguments.output is not None:
        header, *rows = result.rows()
        write_named_rows(arguments.output, header, result.game.names, (row[1:] for row in rows))
    if arguments.certificate is not None:
        writing.write_json(arguments.certificate, result.certificate())
    return output.verdict_code(None if result.stopped else True)
