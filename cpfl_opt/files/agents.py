"""Tables with one agent a row."""

import re
import warnings
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.files.rows import Rows, heading

COLUMN_OPTIONS = ("name_column", "samples_column", "budget_column", "mean_columns")

_LIKE_SAMPLES = re.compile(r"n|count|size|weight|.*sample.*")
_LIKE_BUDGETS = re.compile(r"budget|cost|spend")


def expected_columns(picked: Mapping[str, Any]) -> list[str]:
    chosen = [str(picked[option]) for option in COLUMN_OPTIONS[:3] if option in picked]
    means = [part for name in _listed(picked.get("mean_columns", [])) for part in (name, *name.split(","))]
    return ["name", "samples", "budget", "mean", "mean_1", "x1", *chosen, *means]


def read_agents(rows: Rows, kind: str, picked: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of a game's constructor that the columns give."""
    names, samples, budgets = (_column(rows, role, picked) for role in ("name", "samples", "budget"))
    names = _index_column(rows) if names is None else names
    if kind == "hedonic" and budgets is not None:
        raise InputError(
            f"the column {quoted(rows.header[budgets])} holds budgets, which only a silo game has"
        )
    if kind == "silo" and "mean_columns" in picked:
        raise InputError("--mean-columns needs a hedonic game")
    means = _mean_columns(rows, picked) if kind == "hedonic" else []
    if names is None and samples is None and budgets is None and not means:
        rows.column("samples")
    _check_unused(rows, {names, samples, budgets, *means}, samples is None, budgets is None)
    if kind == "silo" and samples is None:
        # A silo game is about its samples, so any other column may well be them.
        for other in (name for at, name in enumerate(rows.header) if at not in (names, budgets)):
            raise InputError(
                f"no column is called 'samples'; if {quoted(other)} holds them, pick it with --samples-column"
            )
    rows.refuse_totals(names)
    agents: dict[str, Any] = {"names": None if names is None else _names(rows, names)}
    agents["samples"] = np.ones(len(rows)) if samples is None else _samples(rows, samples)
    if names is None:
        _refuse_unlabelled_totals(rows, [column for column in (samples, *means) if column is not None])
    if kind == "hedonic":
        return agents | {"means": rows.matrix(means)}
    return agents | {"budgets": None if budgets is None else _budgets(rows, budgets)}


def _listed(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _column(rows: Rows, role: str, picked: Mapping[str, Any]) -> int | None:
    option = f"{role}_column"
    return rows.column(str(picked[option])) if option in picked else rows.find(role)


def _index_column(rows: Rows) -> int | None:
    """pandas and R save the rows' names first, without a heading. Their row numbers are not names."""
    cells = rows.texts(0) if not rows.header[0] else None
    return 0 if cells is not None and (cells != "").all() and not np.strings.isdecimal(cells).all() else None


def _refuse_unlabelled_totals(rows: Rows, numeric: list[int]) -> None:
    """A last row that sums a column, and lacks a label that all the others have."""
    others = (rows.texts(at) for at, cells in enumerate(rows.columns) if not cells[-1].strip())
    if len(rows) > 2 and any((cells[:-1] != "").all() for cells in others):
        for floats in map(rows.floats, numeric):
            if np.isclose(floats[:-1].sum(), floats[-1], atol=0):
                raise InputError(f"{rows.place(-1)} looks like a totals row; delete it, or name the agents")


def _mean_columns(rows: Rows, picked: Mapping[str, Any]) -> list[int]:
    if "mean_columns" in picked:
        names = _listed(picked["mean_columns"])
        parts = [part for name in names for part in (name.split(",") if rows.find(name) is None else [name])]
        columns = [rows.column(part.strip()) for part in parts]
        if not columns or len(set(columns)) < len(columns):
            raise InputError("--mean-columns must name one or more columns, each once")
        return columns
    single = rows.find("mean")
    families = [[] if single is None else [single], _numbered(rows, "mean"), _numbered(rows, "x")]
    found = [family for family in families if family]
    if len(found) > 1:
        firsts = " and ".join(quoted(rows.header[family[0]]) for family in found)
        raise InputError(f"both {firsts} could hold means; pick with --mean-columns")
    if not found:
        raise InputError(
            "no column holds the means: call it 'mean' (or 'mean_1', ... or 'x1', ...) or pick with "
            f"--mean-columns; the header has {', '.join(map(quoted, rows.header[:12]))}"
        )
    return found[0]


def _numbered(rows: Rows, stem: str) -> list[int]:
    matches = (re.fullmatch(stem + r"(\d{1,9})", heading(name)) for name in rows.header)
    found = sorted((int(match[1]), at) for at, match in enumerate(matches) if match)
    for expected, (number, at) in enumerate(found, start=0 if found and found[0][0] == 0 else 1):
        if number != expected:
            fault = "is repeated" if number < expected else f"is there, but coordinate {expected} is not"
            raise InputError(f"the column {quoted(rows.header[at])} {fault}; pick with --mean-columns")
    return [at for _, at in found]


def _check_unused(rows: Rows, used: set[int | None], lacks_samples: bool, lacks_budgets: bool) -> None:
    """A misspelt column must not quietly become the default."""
    lacking = ["samples"] * lacks_samples + ["budget"] * lacks_budgets
    for name in (name for at, name in enumerate(rows.header) if at not in used):
        bare = heading(re.sub(r"[(\[].*", "", name))
        for role in get_close_matches(bare, lacking, cutoff=0.8):
            raise InputError(
                f"the column {quoted(name)} is not {quoted(role)}; pick it with --{role}-column, or rename it"
            )
        if lacks_samples and _LIKE_SAMPLES.fullmatch(bare):
            warnings.warn(f"the column {quoted(name)} is not read; --samples-column picks it", stacklevel=2)
        elif lacks_budgets and _LIKE_BUDGETS.search(bare):
            warnings.warn(f"the column {quoted(name)} is not read; --budget-column picks it", stacklevel=2)


def _names(rows: Rows, column: int) -> list[str]:
    names: list[str] = rows.filled(column).tolist()
    if len(set(names)) < len(names):
        first: dict[str, int] = {}
        for row, name in enumerate(names):
            if first.setdefault(name, row) != row:
                raise InputError(
                    f"{rows.place(row)}: the name {quoted(name)} is repeated from {rows.place(first[name])}"
                )
    return names


def _samples(rows: Rows, column: int) -> Any:
    numbers = rows.numbers(column)
    floats = rows.floats(column) if numbers.dtype == object else numbers
    for row in np.flatnonzero(floats <= 0)[:1]:
        raise InputError(f"{rows.place(row, column)} must be positive, not {rows.texts(column)[row]}")
    return numbers


def _budgets(rows: Rows, column: int) -> list[Any]:
    """A blank cell is no budget."""
    stated = np.flatnonzero(rows.texts(column) != "")
    part = rows.where(stated)
    for row in np.flatnonzero(part.floats(column) < 0)[:1]:
        raise InputError(f"{part.place(row, column)} must not be negative, but is {part.texts(column)[row]}")
    budgets = np.full(len(rows), None)
    budgets[stated] = part.numbers(column)
    return list(budgets)
