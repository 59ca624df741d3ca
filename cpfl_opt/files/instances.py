"""`load` and `save`."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from cpfl_opt.errors import InputError, quoted, unknown
from cpfl_opt.files.agents import COLUMN_OPTIONS, expected_columns, read_agents
from cpfl_opt.files.arrays import read_values
from cpfl_opt.files.documents import parse_each, parse_one
from cpfl_opt.files.keys import PARAMETERS, from_document, kind_told_by, option, with_agents
from cpfl_opt.files.rows import Rows
from cpfl_opt.files.sources import Location, kind_of, located, opened
from cpfl_opt.files.tables import Layout, frame_rows, rows_in
from cpfl_opt.files.writing import write_text

_READING_OPTIONS = (*COLUMN_OPTIONS, "sheet", "decimal", "encoding")


def load(source: Any, **parameters: Any) -> Any:
    """A game from a file ("-" is standard input), a dict as in JSON, a data frame or an array.

    Parameters are named like the JSON keys (`lambda_` for `lambda`). They tell the game of a table, and
    override a JSON file's. `name_column`, `samples_column`, `budget_column`, `mean_columns`, `sheet`,
    `decimal` and `encoding` say how to read a table.

    >>> load({"game": "hedonic", "agents": [{"mean": 1}, {"mean": 2}]}, sampling_variance=13)
    <hedonic game of 2 agents>
    """
    keys, reading = _sorted_out(parameters)
    if isinstance(source, str | os.PathLike):
        with opened(source) as stream:
            return _from_stream(stream, keys, reading)
    if hasattr(source, "columns") and hasattr(source, "iloc"):
        return _from_rows(frame_rows(source, _layout(reading)), keys, reading)
    if isinstance(source, np.ndarray):
        return _from_document({"game": "table", "values": source}, keys, reading)
    if isinstance(source, Mapping):
        return _from_document(source, keys, reading)
    raise InputError(f"expected a file name, a dict, a data frame or an array, not {quoted(source)}")


def load_each(source: Location, **parameters: Any) -> Iterator[Any]:
    """The games in a file that holds one, or JSON instances one a line."""
    keys, reading = _sorted_out(parameters)
    with opened(source) as stream:
        if kind_of(stream) != "json":
            yield _from_stream(stream, keys, reading)
            return
        for line, document in parse_each(stream.read(), reading.get("encoding")):
            with located(f"line {line}"):
                game = _from_document(document, keys, reading)
            yield game


def save(game: Any, path: Location) -> None:
    """Write a game as JSON, which `load` reads back exactly."""
    if not hasattr(game, "to_dict") or hasattr(game, "iloc"):
        raise InputError(f"expected a game, not {quoted(game)}")
    if os.path.splitext(path)[1].lower() not in (".json", ""):
        raise InputError(f"{path}: an instance is saved as .json")
    entries = (f"  {json.dumps(key)}: {_laid_out(entry)}" for key, entry in game.to_dict().items())
    write_text(path, "{\n" + ",\n".join(entries) + "\n}\n")


def _laid_out(entry: Any) -> str:
    """One agent or coalition a line."""
    if isinstance(entry, list) and entry and isinstance(entry[0], dict):
        # No text can hold a key with its quotation marks, and one call is far quicker than one an entry.
        opening = "{" + json.dumps(next(iter(entry[0]))) + ": "
        lines = json.dumps(entry)[1:-1].replace("}, " + opening, "},\n    " + opening)
        return f"[\n    {lines}\n  ]"
    return json.dumps(entry)


def _sorted_out(parameters: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters that are keys of the instance, and those that say how to read it."""
    given = {key.removesuffix("_"): value for key, value in parameters.items() if value is not None}
    known = (*PARAMETERS, *_READING_OPTIONS)
    for key in given:
        if key not in known:
            raise unknown("parameter", key, known)
    reading = {key: given.pop(key) for key in _READING_OPTIONS if key in given}
    return given, reading


def _layout(reading: dict[str, Any]) -> Layout:
    return Layout(expected_columns(reading), *map(reading.get, ("sheet", "decimal", "encoding")))


def _from_stream(stream: BinaryIO, keys: dict[str, Any], reading: dict[str, Any]) -> Any:
    match kind_of(stream):
        case "json":
            return _from_document(parse_one(stream.read(), reading.get("encoding")), keys, reading)
        case "array":
            return _from_document({"game": "table", "values": read_values(stream)}, keys, reading)
    return _from_rows(rows_in(stream, _layout(reading)), keys, reading)


def _from_document(document: Any, keys: dict[str, Any], reading: dict[str, Any]) -> Any:
    for key in sorted(reading.keys() - {"encoding"}):
        raise InputError(f"{option(key)} applies only to a table with one agent a row")
    return from_document(document, keys)


def _from_rows(rows: Rows, keys: dict[str, Any], reading: dict[str, Any]) -> Any:
    kind = kind_told_by({}, keys)
    if kind not in ("hedonic", "silo"):
        raise InputError(f"one agent a row makes a hedonic or a silo game, not a {kind}")
    return with_agents(kind, read_agents(rows, kind, reading), {}, keys)
