"""The least core and the nucleolus. A coalition's excess is its worth less its members' shares."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from cpfl_opt.games.grid import members_of
from cpfl_opt.games.names import Members
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.reals import Exact, fraction_text
from cpfl_opt.optimum.columns import GridColumns
from cpfl_opt.sharing.figures import NoNumber, spelt_out
from cpfl_opt.sharing.generation import Generation, coalition_row
from cpfl_opt.sharing.simplex import Basis, Row, Simplex, dot
from cpfl_opt.sharing.worths import Worths

Weights = dict[Members, Fraction]


@dataclass(frozen=True)
class LeastCore:
    excess: "Exact | None"
    """The least possible largest excess. None for one agent, who has no other coalition."""
    point: list[Exact]
    weights: Weights
    """They cover each agent once, and show that no division does better."""

    @property
    def empty(self) -> bool:
        return self.excess is not None and self.excess > 0

    def evidence(self) -> dict[str, Any]:
        return {"point": spelt_out(self.point), "weights": stated_weights(self.weights.items())}


@dataclass(frozen=True)
class Nucleolus:
    point: list[Exact]
    stages: list[list[tuple[Row, Fraction]]]

    def evidence(self) -> dict[str, Any]:
        def stated(stage: list[tuple[Row, Fraction]], allowance: int) -> list[Any]:
            return stated_weights((members_of(r.mask), w) for r, w in stage if r.vector[-1] == allowance)

        stages = [{"weights": stated(stage, 1), "floors": stated(stage, 0)} for stage in self.stages]
        return {"point": spelt_out(self.point), "stages": stages}


def least_core(worths: Worths) -> LeastCore:
    """For two or more agents, over the coalitions that can form: all together and each alone must."""
    worths.require(tuple(range(worths.game.size)))
    for at in range(worths.game.size):
        worths.require((at,))
    generation = Generation(worths, worths.columns(with_everyone=False), 1)
    settled = _efficiency(worths)
    rows = [*settled.slots.values(), *(coalition_row(worths, 1 << first, 1) for first, *_ in worths.classes)]
    simplex = Simplex(_allowance(worths), rows)
    *point, excess = generation.solve(simplex)
    return LeastCore(excess, worths.by_agent(point), balanced(worths, simplex.weights()))


def nucleolus(worths: Worths) -> Nucleolus:
    """The imputation whose excesses, largest first, are least.

    Each stage minimises the largest excess that can still change, and settles the rows with a positive
    multiplier, with all their combinations. So there are fewer stages than agents.
    """
    worths.require_all()
    grid = worths.grid
    settled = _efficiency(worths)
    floors = [coalition_row(worths, 1 << first, 0) for first, *_ in worths.classes]
    if dot(worths.sizes, (row.side for row in floors)) > worths.of(worths.everyone):
        raise NoNumber("there is no imputation: the members do better each alone than all together")
    point = [worths.of(worths.everyone) / worths.game.size]
    stages: list[list[tuple[Row, Fraction]]] = []
    while len(settled.slots) < len(worths.classes):
        worths.limit.report(f"nucleolus: stage {len(stages) + 1}")
        columns = GridColumns(grid, _unsettled(worths, settled))
        simplex = Simplex(_allowance(worths), _first_rows(worths, settled))
        point = Generation(worths, columns, 1, point).solve(simplex, floors)
        stages.append(simplex.weights())
        for row, _ in stages[-1]:
            settled.add(Row((*row.vector[:-1], 0), row.side - point[-1] * row.vector[-1], equality=True))
    return Nucleolus(worths.by_agent(point), stages)


def balanced(worths: Worths, multipliers: Sequence[tuple[Row, Fraction]]) -> Weights:
    """From weights that cover each class evenly to weights that cover each agent once: twins take turns."""
    turns = sorted({Fraction(turn, size) for size in worths.sizes for turn in range(size + 1)})
    cover = sum(weight * sum(row.vector[:-1]) for row, weight in multipliers) / Fraction(worths.game.size)
    weights: Any = Counter()
    for row, weight in multipliers:
        for start, end in pairwise(turns):
            taken = (
                members[(int(start * len(members)) + step) % len(members)]
                for members, count in zip(worths.classes, row.vector, strict=False)
                for step in range(count)
            )
            weights[tuple(sorted(taken))] += weight * (end - start) / cover
    return dict(sorted(weights.items()))


def stated_weights(weights: Iterable[tuple[Members, Fraction]]) -> list[Any]:
    return [[list(members), fraction_text(weight)] for members, weight in weights]


def _allowance(worths: Worths) -> list[int]:
    return [0] * len(worths.classes) + [1]


def _efficiency(worths: Worths) -> Basis:
    row = Row((*worths.sizes, 0), worths.of(worths.everyone), equality=True)
    return Basis(len(row.vector), [row])


def _first_rows(worths: Worths, settled: Basis) -> list[Row]:
    """Single agents complete the basis. One of them and all the others bound the allowance from below."""
    classes = [worths.classes[slot] for slot in settled.empty[:-1]]
    masks = [*(1 << members[0] for members in classes), worths.everyone ^ 1 << classes[0][-1]]
    return [*settled.slots.values(), *(coalition_row(worths, mask, 1) for mask in masks)]


def _unsettled(worths: Worths, settled: Basis) -> Floats:
    """The ceilings, without the coalitions whose counts are a combination of the settled rows."""
    normals = settled.normals[:-1].astype(np.int64)  # minors of counts, which Hadamard keeps below 2^60
    grid = worths.grid
    halves = np.vstack([worths.counts(grid.rows) @ normals, -worths.counts(grid.columns) @ normals])
    by_row, by_column = np.split(np.unique(halves, axis=0, return_inverse=True)[1].ravel(), [len(grid.rows)])
    ceilings = worths.ceilings
    return grid.tabulate(
        lambda block: np.where(by_row[block, None] == by_column, -np.inf, ceilings[block]), worths.limit
    )
