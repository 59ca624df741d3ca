"""A sweep's plan: reading it, and the rows that it calls for."""

import os
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import chdir
from dataclasses import asdict, dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import combinations, product
from math import prod
from pathlib import Path
from typing import Any

from cpfl_opt.api.algorithms import BUILT_IN, Algorithm
from cpfl_opt.api.running import read_seed
from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.files.documents import record
from cpfl_opt.files.sources import decoded, located, opened
from cpfl_opt.numerics.decimals import non_negative
from cpfl_opt.stability.concepts import read_concepts
from cpfl_opt.studies.families.recipe import Recipe, setting_key
from cpfl_opt.studies.families.settings import Span, number
from cpfl_opt.studies.sweep.digests import digests_of, files_of_command

FORMAT = 1
MOST_POINTS = 100_000
MOST_LISTED = 1_000_000
MOST_ROWS = 10**9

_KEYS = ("format", "title", "family", "seeds", "algorithms", "concepts", "prices", "optimum", "time_limit")
_OPTIONS = ("order", "coalitions")

Job = dict[str, Any]
"""All that a worker needs for one row, as JSON values."""


@dataclass(frozen=True)
class Plan:
    """Its fields are JSON values, which a sweep's folder keeps."""

    families: list[dict[str, Any]]
    """Each has a `name`, and `grid`: a list of values for each setting."""
    seeds: int | list[int]
    methods: list[dict[str, Any]]
    """Each algorithm's `label`, `name` and `options`."""
    concepts: list[str]
    prices: list[str]
    optimum: bool
    time_limit: float
    digests: dict[str, str] = field(compare=False)
    """Of the files that its rows depend on."""
    title: str = field(compare=False)
    base: str = field(compare=False)
    """The folder in which those files are."""

    @property
    def algorithms(self) -> list[str]:
        return [method["label"] for method in self.methods]

    @cached_property
    def parameters(self) -> list[str]:
        """The settings that have a column."""
        return list(dict.fromkeys(key for family in self.families for key in family["grid"]))

    @property
    def varied(self) -> list[str]:
        """The parameters that have several values in some family."""
        return [key for key in self.parameters if any(len(f["grid"].get(key, ())) > 1 for f in self.families)]

    @property
    def points(self) -> int:
        return sum(prod(map(len, family["grid"].values())) for family in self.families)

    @property
    def size(self) -> int:
        """The number of rows."""
        seeds = self.seeds if isinstance(self.seeds, int) else len(self.seeds)
        return self.points * seeds * (len(self.methods) + len(self.prices))

    def jobs(self) -> Iterator[Job]:
        """By family, point of its grid, seed, and algorithm or price. Saved folders rely on this order."""
        tasks = [{"method": one} for one in self.methods] + [{"concept": one} for one in self.prices]
        shared = {key: getattr(self, key) for key in ("concepts", "optimum", "time_limit", "base")}
        row = 0
        for family in self.families:
            for values in product(*family["grid"].values()):
                point = {"family": family["name"], "settings": dict(zip(family["grid"], values, strict=True))}
                for seed in range(self.seeds) if isinstance(self.seeds, int) else self.seeds:
                    for task in tasks:
                        row += 1
                        yield {"row": row, **point, "seed": seed, **task, **shared}

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def read_plan(source: Any) -> Plan:
    """From a TOML file, or a mapping with the same keys."""
    if isinstance(source, Mapping):
        return _from_document(source, Path.cwd())
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a plan is a TOML file or a dict, not {quoted(source)}")
    with opened(source) as stream:
        text = decoded(stream.read())
        try:
            document = tomllib.loads(text, parse_float=Decimal)
        except (ValueError, ArithmeticError, RecursionError) as error:
            raise InputError(f"it is not TOML: {error}") from None
        return _from_document(document, Path(source).absolute().parent)


def beside(base: str | Path, name: str) -> str:
    """An algorithm's name, with its file found from the plan's folder."""
    return str(Path(base, name)) if _names_file(name) else name


def recipe_of(base: str | Path, family: str, settings: dict[str, Any]) -> Recipe:
    graph = {"graph": str(Path(base, str(settings["graph"])))} if "graph" in settings else {}
    return Recipe.of(family, settings | graph)


def _names_file(algorithm: str) -> bool:
    return ":" in algorithm and not algorithm.startswith("exec:")


def _files_of(algorithm: str) -> list[str]:
    if algorithm.startswith("exec:"):
        return files_of_command(shlex.split(algorithm.removeprefix("exec:")))
    return [algorithm.rpartition(":")[0]] * _names_file(algorithm)


def _from_document(document: Mapping[str, Any], base: Path) -> Plan:
    record(document, _KEYS, ["family"])
    if document.get("format", FORMAT) != FORMAT:
        raise InputError(
            f"the format is {quoted(document['format'])}, but this release reads format {FORMAT}"
        )
    families = [_family(entry, at, base) for at, entry in enumerate(_listed(document["family"]), start=1)]
    methods = [_method(entry, base) for entry in _listed(document.get("algorithms", "optimum"))]
    concepts = list(read_concepts(document["concepts"])) if document.get("concepts") else []
    prices = [",".join(read_concepts(entry)) for entry in _listed(document.get("prices", concepts))]
    if not isinstance(optimum := document.get("optimum", True), bool):
        raise InputError(f"optimum must be true or false, not {quoted(optimum)}")
    with chdir(base):
        files = [file for method in methods for file in _files_of(method["name"])]
        digests = digests_of(files + [graph for one in families for graph in one["grid"].get("graph", ())])
    plan = Plan(
        _disjoint(families),
        _seeds(document.get("seeds", 1)),
        _distinct("algorithms", methods),
        concepts,
        _distinct("prices", prices),
        optimum,
        float(non_negative(document.get("time_limit", 60), "time_limit", 1e6)),
        digests,
        str(document.get("title", "")),
        str(base),
    )
    if not 0 < plan.size <= MOST_ROWS or plan.points > MOST_POINTS:
        raise InputError(
            f"the plan has {plan.size:,} rows at {plan.points:,} grid points; "
            f"1 to {MOST_ROWS:,} rows at up to {MOST_POINTS:,} points are allowed"
        )
    return plan


def _listed(given: Any) -> list[Any]:
    if not (isinstance(given, list | tuple | range) or getattr(given, "ndim", False)):
        return [given]
    if len(given[: MOST_LISTED + 1]) > MOST_LISTED:
        raise InputError(f"a list in a plan has at most {MOST_LISTED:,} entries; `seeds` may be a count")
    return list(given)


def _distinct(key: str, entries: list[Any]) -> list[Any]:
    if len(set(map(repr, entries))) < len(entries):
        raise InputError(f"{key} lists an entry twice")
    return entries


def _disjoint(families: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A shared grid point would put the same games into its summary twice."""
    for (first, one), (second, other) in combinations(enumerate(families, start=1), 2):
        alike = one["name"] == other["name"] and one["grid"].keys() == other["grid"].keys()
        if alike and all(set(values) & set(other["grid"][key]) for key, values in one["grid"].items()):
            raise InputError(f"families {first} and {second} list a grid point twice")
    return families


def _seeds(given: Any) -> int | list[int]:
    if isinstance(given, list | tuple | range):
        return _distinct("seeds", list(map(read_seed, _listed(given))))
    with located("seeds is a count or a list"):
        return read_seed(given)


def _family(entry: Any, position: int, base: Path) -> dict[str, Any]:
    with located(f"family {position}"):
        entry = {"name": entry} if isinstance(entry, str) else entry
        if not isinstance(entry, Mapping) or "name" not in entry:
            raise InputError("a [[family]] needs a name")
        name, grid = Recipe.of(entry["name"], {}).family.name, {}
        for given, values in entry.items():
            if (key := setting_key(given)) in _KEYS:
                raise InputError(f"{key} is a key of the whole plan: put it above the first [[family]]")
            if key in grid:
                raise InputError(f"{key} is set twice")
            if key != "name":
                grid[key] = _distinct(key, [_setting(base, name, key, value) for value in _listed(values)])
                if not grid[key]:
                    raise InputError(f"{key} has no value")
        recipe_of(base, name, {key: values[0] for key, values in grid.items()})
        return {"name": name, "grid": grid}


def _setting(base: Path, family: str, key: str, value: Any) -> Any:
    if key == "graph" and not isinstance(value, str):
        raise InputError("in a plan, a graph is the name of a file")
    read = recipe_of(base, family, {key: value}).given[key]
    return value if key == "graph" else str(read) if isinstance(read, Span) else read


def _method(entry: Any, base: Path) -> dict[str, Any]:
    with located("algorithms"):
        entry = record(
            entry if isinstance(entry, Mapping) else {"name": entry}, ("name", *_OPTIONS), ["name"]
        )
        if not isinstance(name := entry["name"], str):
            raise InputError("workers load an algorithm by its name: give FILE.py:FUNCTION, not a function")
        name = (
            name if ":" in name or name.endswith(".py") else choice("algorithm", name, ["optimum", *BUILT_IN])
        )
        with chdir(base):  # as in the workers, so that "exec:./program" is found
            takes = ("coalitions",) if name == "optimum" else Algorithm.of(beside(base, name)).options
        options = {key: entry[key] for key in _OPTIONS if key in entry}
        for key in options.keys() - set(takes):
            raise InputError(f"{name} does not take the option {key!r}")
        if "order" in options:
            options["order"] = choice("order", options["order"], ("value", "pareto"))
        if "coalitions" in options:
            options["coalitions"] = number(1, whole=True)(options["coalitions"], "coalitions")
            if isinstance(options["coalitions"], Span):
                raise InputError("coalitions is one number")
        label = " ".join([name, *(f"{key}={value}" for key, value in options.items())])
        return {"label": label, "name": name, "options": options}
