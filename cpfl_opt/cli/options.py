"""The options that commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.files.instances import load
from cpfl_opt.files.partitions import read_partition, read_regions
from cpfl_opt.files.sources import STANDARD_INPUT
from cpfl_opt.games.game import Game

_PAIR = {"nargs": 2, "action": "append", "metavar": ("A", "B")}
_GAME_OPTIONS: dict[str, dict[str, Any]] = {
    "game": {"metavar": "KIND", "help": "hedonic, silo, table or density; the other options usually tell"},
    "sampling_variance": {"metavar": "S", "help": "hedonic, density: the variance of one sample"},
    "prior_variance": {"metavar": "V", "help": "hedonic, density: the variance of the prior (default 0)"},
    "theta": {"metavar": "X", "help": "silo: N samples give the satisfaction theta ln(1 + lambda N)"},
    "lambda": {"metavar": "X", "help": "silo: see --theta"},
    "alpha": {"metavar": "X", "help": "silo: m members cost alpha m^2 + beta m"},
    "beta": {"metavar": "X", "help": "silo: see --alpha"},
    "satisfaction": {"metavar": "RULE", "help": "silo: log (default) or linear"},
    "payoff": {"metavar": "RULE", "help": "silo: individual (default), common or transferable"},
    "sharing": {"metavar": "RULE", "help": "silo: equal (default), size, accuracy, shapley or inverse-size"},
    "samples": {"metavar": "N", "help": "the samples of every agent, or a density's total"},
    "apart": {**_PAIR, "help": "these two may not share a coalition (repeatable)"},
    "together": {**_PAIR, "help": "these two must share a coalition (repeatable)"},
    "description": {"metavar": "TEXT", "help": "a note that is saved with the instance"},
}
_COLUMN_OPTIONS: dict[str, dict[str, Any]] = {
    "name_column": {"metavar": "COLUMN", "help": "the agents' names (default: name)"},
    "samples_column": {"metavar": "COLUMN", "help": "their sample sizes (default: samples)"},
    "budget_column": {"metavar": "COLUMN", "help": "silo: their budgets (default: budget)"},
    "mean_columns": {
        "metavar": "COLUMN",
        "nargs": "+",
        "action": "extend",
        "help": "hedonic: their means (default: mean, or mean_1, ... or x1, ...)",
    },
}
_TABLE_OPTIONS: dict[str, dict[str, Any]] = {
    "sheet": {"metavar": "NAME", "help": "a workbook's sheet, by name or number"},
    "decimal": {"metavar": "MARK", "help": "point or comma, where a number such as 7,500 leaves it open"},
    "encoding": {"metavar": "NAME", "help": "such as cp1252; detected by default"},
}


def add_instance(parser: ArgumentParser, *, optional: bool = False) -> None:
    """The argument INSTANCE, and the options that complete or override it."""
    parser.add_argument(
        "instance",
        metavar="INSTANCE",
        nargs="?" if optional else None,
        help="a JSON, CSV, TSV, xlsx or .npy file, or - for standard input",
    )
    add_instance_options(parser)


def add_instance_options(parser: ArgumentParser) -> None:
    _add(parser, "the game (these override a JSON file's keys)", _GAME_OPTIONS)
    _add(parser, "a table with one agent a row", _COLUMN_OPTIONS | _TABLE_OPTIONS)


def add_table_options(parser: ArgumentParser) -> None:
    """--sheet, --decimal and --encoding alone, for a command that reads other rows than agents."""
    _add(parser, "reading the table", _TABLE_OPTIONS)


def instance_parameters(arguments: Namespace) -> dict[str, Any]:
    """The instance options that were given, as keywords of `load`."""
    return given(arguments, *_GAME_OPTIONS, *_COLUMN_OPTIONS, *_TABLE_OPTIONS)


def read_instance(arguments: Namespace) -> Any:
    """A finite game or a density."""
    return load(arguments.instance, **instance_parameters(arguments))


def partition_of(game: Any, text: str | None, arguments: Namespace) -> Any:
    """The partition, or a density's regions, that an argument spells or names."""
    if text is None:
        return None
    if text == STANDARD_INPUT == arguments.instance:
        raise InputError("standard input can hold the instance or the partition, not both")
    return read_partition(game, text) if isinstance(game, Game) else read_regions(text)


def given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options that the user gave, as keywords."""
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def add_objective(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--objective", metavar="NAME", help="welfare (default), or for a silo game satisfaction"
    )


def add_gap(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gap",
        metavar="G",
        help="the relative gap that counts as optimal (default 0, or 1e-6 in large games)",
    )


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_time_limit(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--time-limit", type=_seconds, metavar="SECONDS", help="stop after so long, as Ctrl-C does"
    )


def add_certificate(parser: ArgumentParser) -> None:
    parser.add_argument("--certificate", metavar="FILE", help="write a certificate, which `verify` checks")


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE.html", help="write a self-contained page with plots")


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write one agent a row (.csv, .tsv), or the result (.json)"
    )


def add_answer_options(parser: ArgumentParser) -> None:
    """What `solve`, `check` and `price` share: a time limit, and every way to deliver the answer."""
    for add in (add_time_limit, add_json, add_certificate, add_report, add_output):
        add(parser)


def _add(parser: ArgumentParser, title: str, options: dict[str, dict[str, Any]]) -> None:
    group = parser.add_argument_group(title)
    for key, settings in options.items():
        group.add_argument("--" + key.replace("_", "-"), **settings)


def _seconds(text: str) -> float:
    try:
        if (seconds := float(text)) >= 0:
            return seconds
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected 0 or more seconds, not {quoted(text)}")
