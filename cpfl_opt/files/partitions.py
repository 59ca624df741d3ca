"""Partitions as text and as files."""

import os
import re
import unicodedata
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.files.columns import is_missing
from cpfl_opt.files.documents import parse_one, read_json
from cpfl_opt.files.named_rows import spreadsheet_text, write_named_rows
from cpfl_opt.files.rows import Rows
from cpfl_opt.files.sources import STANDARD_INPUT, Location, decoded, kind_of, located, opened
from cpfl_opt.files.tables import Layout, rows_in
from cpfl_opt.games.game import Game
from cpfl_opt.games.hedonic.game import Hedonic
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.silo.game import Silo
from cpfl_opt.numerics.arrays import Floats, Ints

_BLOCK = 10_000
"""Agents."""
_FILE_NAME = re.compile(r".*\.(json|csv|tsv|txt|xlsx?|ods)", re.IGNORECASE)
_WHOLE = re.compile(r"^(\d+)[.,]00?$")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")


def read_partition(game: Game, given: Location) -> Partition:
    """From "a,b|c,d", or a file: JSON lists, a result or certificate, or a table with name and coalition."""
    if isinstance(given, str) and not _names_a_file(game, given):
        return game.partition(
            parse_one(given.encode(errors="replace"), "utf-8") if given.startswith("[[") else given
        )
    with opened(given) as stream:
        return game.partition(_in_stream(game, stream))


def read_regions(given: str) -> Any:
    """A density's boundaries or centroids: the text itself, or the JSON in the file that it names."""
    return read_json(given) if given == STANDARD_INPUT or os.path.exists(given) else given


def write_partition(path: Location, game: Game, partition: Any) -> None:
    """One agent a row: its name, its coalition from 1, its outcome there, and its outcome alone."""
    partition = game.partition(partition)
    outcomes = np.empty(game.size)
    outcomes[np.argsort(partition.labels, kind="stable")] = _outcomes(game, partition.coalitions)
    figures = zip((partition.labels + 1).tolist(), outcomes.tolist(), _outcomes_alone(game), strict=True)
    write_named_rows(path, ("name", "coalition", "outcome", "outcome_alone"), game.names, figures)


def _outcomes(game: Game, coalitions: list[Members]) -> Floats:
    """In blocks, since exact numbers take much memory."""
    blocks = np.cumsum(list(map(len, coalitions))) // _BLOCK
    cuts = [0, *np.flatnonzero(np.diff(blocks)) + 1, len(coalitions)]
    return np.concatenate([game.rounded_outcomes(coalitions[low:high]) for low, high in pairwise(cuts)]) + 0.0


def _outcomes_alone(game: Game) -> list[str | None]:
    """None for an agent that cannot stay alone."""
    able = np.flatnonzero(
        [game.forms((at,)) for at in range(game.size)] if game.restricted else [1] * game.size
    )
    # Alone, only the samples decide an outcome, and there may be millions of agents.
    samples = game.exact_samples if isinstance(game, Hedonic | Silo) else None
    traits = able if samples is None or samples.typed else samples.floats[able]
    _, firsts, kinds = np.unique(traits, return_index=True, return_inverse=True)
    texts = np.full(game.size, None)
    if len(able):
        outcomes = _outcomes(game, [(at,) for at in able[firsts].tolist()])
        texts[able] = np.array(list(map(repr, outcomes.tolist())), dtype=object)[kinds]
    return list(texts)


def _names_a_file(game: Game, text: str) -> bool:
    if game.size == 1 and text == game.names[0]:
        return False
    spelt_out = "," in text or "|" in text
    return (
        text == STANDARD_INPUT or os.path.exists(text) or (not spelt_out and bool(_FILE_NAME.fullmatch(text)))
    )


def _in_stream(game: Game, stream: BinaryIO) -> Any:
    if kind_of(stream) == "json":
        return _in_document(game, parse_one(stream.read()))
    if kind_of(stream) == "text":
        lines = decoded(stream.read()).strip().splitlines()
        if len(lines) == 1:
            return lines[0]
        stream.seek(0)
    return _in_rows(game, rows_in(stream, Layout(("name", "coalition"))))


def _in_document(game: Game, document: Any) -> Any:
    if not isinstance(document, Mapping) or document.keys() == set(game.names):
        return document
    result = document.get("result", document)
    if isinstance(result, Mapping) and "optimum" in result and "partition" not in result:
        raise InputError("this result holds several partitions; save the one that you mean as a JSON list")
    for part in (result, document.get("query")):
        if isinstance(part, Mapping) and part.get("partition") is not None:
            return part["partition"]
    raise InputError("it holds no partition")


def _labels(rows: Rows) -> Ints:
    """1, 1.0 and a full-width 1 are one label. Agents that share a mark for "none" are no coalition."""
    cells = rows.filled(rows.column("coalition")).tolist()
    numbers: dict[str, int] = {}
    labels = {}
    for cell in dict.fromkeys(cells):
        if is_missing(cell) or _SPREADSHEET_ERROR.fullmatch(cell):
            with located(rows.place(cells.index(cell))):
                raise InputError(f"{quoted(cell)} names no coalition; give a lone agent a label of its own")
        label = _WHOLE.sub(r"\1", unicodedata.normalize("NFKC", cell))
        labels[cell] = numbers.setdefault(label, len(numbers))
    return np.array([labels[cell] for cell in cells])


def _in_rows(game: Game, rows: Rows) -> Partition:
    cells, labels = rows.columns[rows.column("name")].tolist(), _labels(rows)
    written = list(map(spreadsheet_text, game.names))
    if cells == written:
        return Partition(game.names, labels)
    positions = {text: at for texts in (game.names, written) for at, text in enumerate(texts)}
    row_of: dict[int, int] = {}
    coalitions: dict[int, list[int]] = {}
    for row, (cell, label) in enumerate(zip(cells, labels.tolist(), strict=True)):
        if (at := positions.get(cell if cell in positions else cell.strip())) is None:
            with located(rows.place(row)):
                at = game.names.position(cell.strip())
        if row_of.setdefault(at, row) != row:
            raise InputError(
                f"{rows.place(row)}: {quoted(game.names[at])} is repeated from {rows.place(row_of[at])}"
            )
        coalitions.setdefault(label, []).append(at)
    return Partition.from_members(game.names, coalitions.values())
