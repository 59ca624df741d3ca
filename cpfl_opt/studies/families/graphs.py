"""Additively separable and fractional hedonic games, from a weighted graph."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, pairwise, repeat
from pathlib import Path
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.files.sources import decoded, opened
from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import membership
from cpfl_opt.games.names import Members, Names
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, slack
from cpfl_opt.numerics.decimals import plain, rational
from cpfl_opt.numerics.reals import Exact
from cpfl_opt.studies.families.family import Domain, Family, Numbers
from cpfl_opt.studies.families.settings import Settings, as_float, flag, number

MOST_AGENTS = 18

# Small whole weights make the same few payoffs again and again.
_ratio = lru_cache(1 << 12)(Fraction)


@lru_cache(1 << 12)
def _plain_ratio(total: int, divisor: int) -> int | float | str:
    return plain(Fraction(total, divisor))


class GraphGame(Game):
    """Agent i gets the sum of `weights[i][j]` over its partners j; if fractional, over the coalition's size.

    It is saved and certified as its table.
    """

    def __init__(
        self, names: Names, weights: Sequence[Sequence[Fraction]], fractional: bool, description: str
    ) -> None:
        super().__init__(names, description=description)
        self.fractional = fractional
        self.unit = math.lcm(*(weight.denominator for row in weights for weight in row))
        self._whole = [[int(weight * self.unit) for weight in row] for row in weights]
        self.weights = np.array(weights, dtype=np.float64)

    @property
    def restricted(self) -> bool:
        return False

    def utilities(self, members: Members) -> list[Exact]:
        totals, divisor = self._totals(members)
        return [_ratio(total, divisor) for total in totals]

    def worth(self, members: Members) -> Exact:
        totals, divisor = self._totals(members)
        return _ratio(sum(totals), divisor)

    def utility_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        shares = coalitions / (coalitions.sum(axis=1, keepdims=True) if self.fractional else 1)
        sums = shares @ self.weights.T
        error = slack(2 * self.size) * (shares @ np.abs(self.weights.T)) + UNDERFLOW
        return sums - error, sums + error

    def _totals(self, members: Members) -> tuple[list[int], int]:
        """The members' payoffs, over one divisor."""
        divisor = self.unit * (len(members) if self.fractional else 1)
        return [sum(map(self._whole[at].__getitem__, members)) for at in members], divisor

    def _data(self, arrays: bool) -> dict[str, Any]:
        named: list[list[str]] = [[]]
        fits = max(abs(weight) for row in self._whole for weight in row) * self.size < 1 << 63
        totals = np.zeros((1, self.size), dtype=np.int64 if fits else object)
        for name, column in zip(self.names, np.array(self._whole, dtype=totals.dtype).T, strict=True):
            named += [[*names, name] for names in named]
            totals = np.vstack([totals, totals + column])
        inside = membership(np.arange(len(named)), self.size)
        payoffs = totals[inside].tolist()
        if self.fractional or self.unit > 1:
            sizes = inside.sum(axis=1)
            divisors = (
                (self.unit * size for size in sizes.repeat(sizes).tolist())
                if self.fractional
                else repeat(self.unit)
            )
            payoffs = list(map(_plain_ratio, payoffs, divisors))
        runs = pairwise(accumulate(map(len, named)))
        values = [
            {"coalition": names, "payoffs": payoffs[start:end]}
            for names, (start, end) in zip(named[1:], runs, strict=True)
        ]
        return {"agents": list(self.names), "values": values}


@dataclass(frozen=True)
class Graphs(Family):
    def draw(self, rng: np.random.Generator, agents: int, settings: Settings) -> Numbers:
        if (domain := self.domains(agents, settings).get("weights")) is None:
            return {}
        weights = rng.integers(domain.low, domain.high, (agents, agents), endpoint=True)
        return {"weights": weights * 1.0 * (rng.random(weights.shape) < as_float(settings["density"]))}

    def build(self, numbers: Numbers, settings: Settings, description: str) -> GraphGame:
        if (graph := settings["graph"]) is not None:
            names, weights = Names([str(node) for node in graph], len(graph)), _weights_of(graph)
        else:
            matrix = _matrix(numbers["weights"], settings)
            names, weights = Names(None, len(matrix)), [list(map(Fraction, row)) for row in matrix.tolist()]
        return GraphGame(names, weights, self.name == "fractional", description)

    def domains(self, agents: int, settings: Settings) -> dict[str, Domain]:
        if settings["graph"] is not None:
            return {}
        most = settings["heaviest"]
        return {"weights": Domain("pair", -most * settings["negative"], most, whole=True, powers=(1, 0))}

    def utilities(self, batch: Numbers, settings: Settings) -> tuple[Floats, Floats]:
        weights, agents = _matrix(batch["weights"], settings), settings["agents"]
        shares = membership(np.arange(1 << agents), agents).astype(np.float64)
        if self.name == "fractional":
            shares[1:] /= shares[1:].sum(axis=1, keepdims=True)
        return shares @ weights.transpose(1, 2, 0), np.ones((agents, len(weights)))


def _matrix(weights: Floats, settings: Settings) -> Floats:
    upper = np.triu(weights, 1)
    return upper + (np.tril(weights, -1) if settings["directed"] else upper.swapaxes(-1, -2))


def _weights_of(graph: Any) -> list[list[Fraction]]:
    """Parallel edges add up, an edge without a weight has 1, and a loop counts for nothing."""
    position = {node: at for at, node in enumerate(graph)}
    weights = [[Fraction(0)] * len(graph) for _ in graph]
    for tail, head, given in graph.edges(data="weight", default=1):
        weight = rational(given, f"the weight from {quoted(tail)} to {quoted(head)}", 1e100) * (tail != head)
        weights[position[tail]][position[head]] += weight
        if not graph.is_directed():
            weights[position[head]][position[tail]] += weight
    return weights


def _read_graph(given: Any, key: str) -> Any:
    import networkx as nx

    graph = given
    if isinstance(given, str | os.PathLike):
        readers = {".graphml": nx.read_graphml, ".gml": nx.read_gml}
        reader = readers.get(Path(given).suffix.lower())
        with opened(given) as stream:
            try:
                graph = reader(stream) if reader else _read_edges(decoded(stream.read()), nx.MultiGraph())
            except (ValueError, SyntaxError, KeyError, RecursionError, nx.NetworkXError) as error:
                raise InputError(str(error)) from None
    if not isinstance(graph, nx.Graph):
        raise InputError(f"{key} must be a NetworkX graph or a file, not {quoted(given)}")
    if not 1 <= len(graph) <= MOST_AGENTS:
        raise InputError(f"the graph has {len(graph):,} nodes, but 1 to {MOST_AGENTS} are allowed")
    return graph


def _read_edges(edges: str, graph: Any) -> Any:
    """Unlike NetworkX's reader, this keeps a lone node, and a weight as the decimal that was typed."""
    for line, text in enumerate(edges.splitlines(), start=1):
        words = text.partition("#")[0].split()
        if len(words) > 3 or any("," in word for word in words):
            raise InputError(f"line {line}: expected two names and perhaps a weight, between spaces")
        graph.add_nodes_from(words[:2])
        if len(graph) > MOST_AGENTS:
            raise InputError(f"line {line}: the graph has more than {MOST_AGENTS} nodes")
        if len(words) > 1:
            graph.add_edge(*words[:2], weight=rational((*words, 1)[2], f"line {line}: the weight"))
    return graph


FAMILIES = tuple(
    Graphs(
        name,
        f"table: an agent gets {payoff}",
        {
            "graph": (None, _read_graph),
            "density": (1, number(0, 1)),
            "heaviest": (10, number(1, 1_000_000, whole=True)),
            "negative": (name == "additive", flag),
            "directed": (False, flag),
        },
        MOST_AGENTS,
    )
    for name, payoff in (
        ("additive", "the sum of its edges to its partners"),
        ("fractional", "that sum over its coalition's size"),
    )
)
