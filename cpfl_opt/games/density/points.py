"""Reading the boundaries or centroids that users give."""

import json
from collections.abc import Mapping
from typing import Any

from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.games.density.components import LARGEST
from cpfl_opt.games.samples import is_list
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.decimals import Decimals

_KINDS = ("boundaries", "sites", "centroids")


def read_points(given: Any, dimension: int, bare: str) -> tuple[str, Floats]:
    """What the given numbers are, and the numbers with one point a row."""
    given = getattr(given, "regions", given)
    if isinstance(given, str):
        given = _parsed(given, dimension, bare)
    elif hasattr(given, "centroids"):
        given = {kind: getattr(given, kind, None) for kind in _KINDS}
    kind = bare
    if isinstance(given, Mapping):
        result = given["result"] if isinstance(given.get("result"), Mapping) else given
        kind = next((kind for kind in _KINDS if result.get(kind) is not None), "")
        if not kind:
            raise InputError("a partition of a density needs 'boundaries' or 'centroids'")
        given = result[kind]
    if kind == "boundaries" and dimension > 1:
        raise InputError("boundaries need a density in one dimension; give centroids")
    numbers = Decimals.read(
        given if is_list(given) else [given], lambda at: f"each of the {kind}", LARGEST
    ).floats
    if numbers.ndim == 1 and (dimension == 1 or len(numbers) == dimension):
        numbers = numbers.reshape(-1, dimension)
    if numbers.ndim != 2 or numbers.shape[1] != dimension:
        raise InputError(f"each of the {kind} needs {dimension} coordinate{'s' * (dimension > 1)}")
    return kind, numbers


def _parsed(text: str, dimension: int, bare: str) -> Any:
    if text.lstrip().startswith(("[", "{")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise InputError(f"{quoted(text)} is not valid JSON") from None
    word, _, numbers = text.replace("=", ":").rpartition(":")
    kind = choice("kind of points", word, _KINDS) if word else bare
    points = [point.split(",") for point in numbers.split("|")] if numbers.strip() else []
    if dimension > 1 and any(len(point) != dimension for point in points):
        raise InputError(f"each of the {kind} needs {dimension} coordinates, with '|' between points")
    return {kind: points if dimension > 1 else [number for point in points for number in point]}
