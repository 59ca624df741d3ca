"""Exact verdicts on every partition of one small game, each with its margin.

Floats decide wherever a threat exceeds its rounding error. The rest is judged exactly.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import Grid
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints, slack
from cpfl_opt.numerics.reals import Exact, exact_text, total
from cpfl_opt.stability.verdicts import Judge, judge
from cpfl_opt.studies.census.lattice import lattice_of
from cpfl_opt.studies.census.ranks import exact_ranks, resolution, rounded_ranks
from cpfl_opt.studies.census.threats import BY_RANKS, NARROWING, Threats

_FEW_TIES = 10
"""Partitions that are judged one by one faster than the exact tables are built."""
_PROBES = 16
"""Coalitions that are tried on every partition, before all are tried on those that survive."""


@dataclass(frozen=True)
class Findings:
    """Under one concept, by partition."""

    holds: Bools
    margins: Floats
    """From below, and 1 where the partition cannot form."""


class Survey:
    """Margins are relative to the size of the numbers that a port would compute with, and at most 1."""

    def __init__(self, game: Game, limit: Limit) -> None:
        self.game, self.lattice, self._limit = game, lattice_of(game.size), limit
        self.forms = np.ones(1 << game.size, dtype=np.bool_)
        if game.restricted:
            grid = Grid([(at,) for at in range(game.size)])
            self.forms[1:] = game.ceilings(grid, limit).reshape(-1)[1:] > -np.inf
        self._formable = np.flatnonzero(self.forms)[1:]
        self._inside = np.ascontiguousarray(self.lattice.inside.T[self._formable])
        low, high = (np.where(self._inside, ends, 0) for ends in game.utility_bounds(self._inside))
        weights = game.exact_samples.floats if isinstance(game, Located) else np.ones(game.size)
        self.scale = max(np.abs(low).max(initial=UNDERFLOW), np.abs(high).max(initial=0), _cancelled(game))
        self.utilities = np.zeros(self.lattice.inside.shape)
        self.utilities[:, self._formable] = (low + high).T / (2 * self.scale)
        self.worths = weights / weights.sum() @ self.utilities
        # Each utility is off by at most half this, and so is each partition's value: it is their mean.
        self._error = (high - low).max(initial=0) / self.scale + slack(8 * game.size)
        self.threats = Threats(self.utilities[:, :, None], self.worths[:, None], self.forms[:, None], limit)
        self.values = self.threats.values[:, 0]
        self.feasible = self.values > -np.inf
        self._worth = cache(lambda mask: game.worth(self.lattice.members[mask]))
        self._totals: dict[int, Exact] = {}
        self._stated: dict[int, tuple[float, Any]] = {}
        self._judge = Judge(game)

    def masks(self, row: int) -> list[int]:
        return [mask for mask in self.lattice.blocks[:, row].tolist() if mask]

    def partition(self, row: int) -> Partition:
        return Partition(self.game.names, self.lattice.labels[row])

    def worth(self, row: int) -> Exact:
        if row not in self._totals:
            self._limit.check()
            self._totals[row] = total(map(self._worth, self.masks(row)))
        return self._totals[row]

    def stated(self, row: int) -> tuple[float, Any]:
        """The value, rounded and as exact text. With logarithms that is slow, and rows recur."""
        if row not in self._stated:
            value = self.worth(row) * self.game.sense
            self._stated[row] = float(value), exact_text(value)
        return self._stated[row]

    def extreme(self, among: Bools, direction: int = 1) -> list[int]:
        """The partitions that are exactly the best among these, or with direction -1 the worst."""
        rough = np.where(among, direction * self.values, -np.inf)
        rows = np.flatnonzero(among & (rough >= rough.max() - self._error)).tolist()
        if len(rows) > 1:
            top = (max if direction > 0 else min)(map(self.worth, rows))
            rows = [row for row in rows if self.worth(row) == top]
            rows = np.array(rows)[np.lexsort(self.lattice.places[self.lattice.blocks[::-1, rows]])].tolist()
        return list(rows)

    def findings(self, concept: str, every_margin: bool = False) -> Findings:
        """Without `every_margin`, only the least margin and those of stable partitions are tight."""
        if concept in ("core", "strict-core") and not every_margin and self.game.size > 5:
            threats = self._threats_to_core()
        else:
            threats = self.threats.under(concept)[:, 0]
        margins = np.where(self.feasible, self._margins(threats), 1)
        holds = self.feasible & (threats < 0)
        if len(tied := np.flatnonzero(margins == 0)):
            holds[tied] = self._hold_exactly(tied, concept)
        return Findings(holds, margins)

    def margin_at(self, row: int, concept: str) -> float:
        return float(self._margins(self.threats.under(concept, np.array([row])))[0, 0])

    def lead(self, among: Bools, direction: int = 1) -> float:
        """The margin by which the `extreme` of these partitions differs from the next."""
        values = direction * self.values[among]
        return self._least_step(np.partition(values, -2)[-2:]) if len(values) > 1 else 1.0

    @cached_property
    def closest_outcomes(self) -> float:
        """The margin of the closest choice that one agent has between two coalitions."""
        own = (
            utilities[self.forms & inside]
            for utilities, inside in zip(self.utilities, self.lattice.inside, strict=True)
        )
        return min(map(self._least_step, own))

    @cached_property
    def closest_values(self) -> float:
        return self._least_step(self.values[self.feasible])

    @cached_property
    def closest_budget(self) -> float:
        """The margin of the closest decision whether a coalition is affordable."""
        game = self.game
        if not isinstance(game, Pooled) or all(budget is None for budget in game.budgets):
            return 1.0
        from cpfl_opt.games.silo.screen import SiloScreen

        coalitions = self.lattice.inside.T[1:]
        budgets = np.array([np.inf if budget is None else float(budget) for budget in game.budgets])
        bills, error = SiloScreen(game).bills(coalitions)
        excess = np.where(coalitions, bills - budgets, -np.inf).max(axis=1)
        room = np.abs(excess) - np.where(coalitions, error, 0).max(axis=1)
        return float(np.clip(room / max(float(game.cost(game.size)), UNDERFLOW), 0, 1).min())

    def _hold_exactly(self, rows: Ints, concept: str) -> Bools:
        many = len(rows) > _FEW_TIES
        if concept in BY_RANKS and (many or self.game.kind == "table" or self._floats_show_ties):
            return self._ranked.hold_by_ranks(concept, rows)[:, 0]
        return np.array([self._holds_exactly(row, concept, many) for row in rows.tolist()])

    @cached_property
    def _floats_show_ties(self) -> bool:
        return bool(float(resolution(self.game)) / self.scale > 4 * self._error)

    @cached_property
    def _ranked(self) -> Threats:
        if self._floats_show_ties:
            ranks = rounded_ranks(self.utilities, self._error)
        else:
            ranks = exact_ranks(self.game, self.forms, self._limit)
        return Threats(ranks[:, :, None], self.worths[:, None], self.forms[:, None], self._limit)

    def _holds_exactly(self, row: int, concept: str, tabulate: bool) -> bool:
        self._limit.check()
        if tabulate:
            return self._judge.holds_for_masks(self.masks(row), concept, self._limit)
        verdict = judge(self.game, self.partition(row), concept, self._limit)
        if verdict.holds is None:
            raise Stopped(verdict.stopped)
        return verdict.holds

    def _threats_to_core(self) -> Floats:
        """Tight where they are small. A few attractive coalitions show that most are not."""
        sizes = np.maximum(1, self.lattice.inside.sum(axis=0))
        usual = self.utilities.sum(axis=1, keepdims=True) / np.maximum(1, self._inside.sum(axis=0))[:, None]
        appeal = np.where(self.lattice.inside, self.utilities - usual, np.inf).min(axis=0) / sizes
        probes = np.argsort(np.where(self.forms, -appeal, np.inf)[1:])[:_PROBES] + 1
        threats = self.threats.from_coalitions(probes)[:, 0].astype(np.float64)
        waiting, bar = self.feasible.copy(), 2 * self._error
        for _ in range(2):
            rows = np.flatnonzero(waiting & (threats <= bar))
            threats[rows], waiting[rows] = self.threats.under("core", rows)[:, 0], False
            bar = np.abs(threats[rows]).min(initial=np.inf)
        return threats

    def _margins(self, threats: Floats) -> Floats:
        margins: Floats = np.abs(threats, dtype=np.float64) * (1 - NARROWING) - self._error
        return margins.clip(0, 1)

    def _least_step(self, numbers: Floats) -> float:
        return float(self._margins(np.diff(np.sort(numbers))).min(initial=1))


def _cancelled(game: Game) -> float:
    """The size of the terms that cancel in the plain formula for an outcome."""
    if isinstance(game, Located):
        means = game.exact_means.floats
        return float(np.abs(means).max(axis=0) @ np.ptp(means, axis=0))
    return float(game.cost(game.size)) if isinstance(game, Pooled) else 0.0
