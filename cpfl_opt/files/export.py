"""`export`: a game's MILP as an LP or MPS file, or the game itself as JSON.

Variables and rows are named by position, never by an agent's name. Names stand only in the opening comment,
as ASCII JSON on short lines, since some readers take the rest of a long line for a line of its own.
"""

import json
import shutil
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cpfl_opt.errors import InputError
from cpfl_opt.files.instances import save
from cpfl_opt.files.sources import Location
from cpfl_opt.files.writing import check_destinations, replacing

_COMMENT_MARKS = {".lp": "\\", ".mps": "*"}
_LONGEST_LINE = 100


def export(
    game: Any,
    path: Location,
    *,
    objective: str | None = None,
    stable: Any = None,
    worst: bool = False,
    coalitions: int | None = None,
) -> None:
    """Write the model of `to_pyomo` to a .lp or .mps file, or the instance to a .json file.

    The variable x_1_3 is the coalition of the first and third agents.
    """
    suffix = Path(path).suffix.lower()
    if suffix == ".json":
        if objective is not None or stable or worst or coalitions is not None:
            raise InputError(f"{path}: objective, stable, worst and coalitions apply only to .lp and .mps")
        save(game, path)
        return
    if suffix not in _COMMENT_MARKS:
        raise InputError(f"{path}: export writes .lp, .mps or .json")
    check_destinations([path])
    from cpfl_opt.milp.models import to_pyomo

    objective = "welfare" if objective is None else objective
    _write(
        to_pyomo(game, objective=objective, stable=stable, worst=worst, coalitions=coalitions), path, suffix
    )


def _write(model: Any, path: Location, suffix: str) -> None:
    numbers = {name: str(at) for at, name in enumerate(model.game.names, start=1)}
    spelt = ["_".join(["x", *(numbers[name] for name in members)]) for members in model.members]
    labels = _labels(model, spelt)
    with replacing(path) as draft:
        body = draft.with_name(f"{draft.name}.body")
        model.write(str(body), format=suffix[1:], io_options={"labeler": lambda part: labels[id(part)]})
        with draft.open("w", encoding="ascii") as stream, body.open(encoding="ascii") as written:
            stream.writelines(f"{_COMMENT_MARKS[suffix]} {line}\n" for line in _legend(numbers, spelt))
            shutil.copyfileobj(written, stream)


def _labels(model: Any, spelt: list[str]) -> dict[int, str]:
    """A name for each variable and row, by its `id`."""
    labels = {id(model.objective): "objective", id(model.zero): "zero"}
    for at, (variable, name) in enumerate(zip(model.chosen.values(), spelt, strict=True)):
        labels[id(variable)] = _fitting(name, at)
    for family in ("placed", "counted", "reaches", "levels", "stable"):
        parts = getattr(model, family, {}).values()
        labels |= {id(part): f"{family}_{at}" for at, part in enumerate(parts, start=1)}
    return labels


def _fitting(name: str, column: int) -> str:
    return name if len(name) <= _LONGEST_LINE else f"column_{column + 1}"


def _legend(numbers: dict[str, str], spelt: list[str]) -> Iterator[str]:
    yield "x_1_3 is 1 if agents 1 and 3 are a coalition. A line that starts with + continues the one above."
    entries = [f"agent {number}: {json.dumps(name)}" for name, number in numbers.items()]
    entries += [f"{label}: {name}" for at, name in enumerate(spelt) if (label := _fitting(name, at)) != name]
    for entry in entries:
        yield from textwrap.wrap(entry, _LONGEST_LINE, subsequent_indent="+", drop_whitespace=False)
