"""What a hunt looks for. Rough scores steer it, and only an exact result counts as a catch."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from cpfl_opt.api.algorithms import Algorithm
from cpfl_opt.api.checking import check
from cpfl_opt.api.pricing import price
from cpfl_opt.api.running import run
from cpfl_opt.api.solving import solve
from cpfl_opt.errors import Stopped
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Floats, Ints
from cpfl_opt.optimum.problem import Problem
from cpfl_opt.studies.census.lattice import lattice_of
from cpfl_opt.studies.census.survey import Survey
from cpfl_opt.studies.census.threats import TIES_HOLD, Threats
from cpfl_opt.studies.families.family import Numbers
from cpfl_opt.studies.hunt.space import Space, pick, size_of

MOST_SCORED = 8
"""Agents, beyond which each instance is judged exactly and alone."""

TIE = 1e-11
"""A threat this near 0 may be a tie. It only decides what is worth an exact look."""


@dataclass(frozen=True)
class Catch:
    game: Game
    result: Any
    """Of `check`, `solve` or `price`: it has the certificate."""
    size: float = 1.0
    """The gap, or the price less 1."""
    partition: Partition | None = None
    """The algorithm's."""


@dataclass
class Goal(ABC):
    concepts: tuple[str, ...]
    algorithm: Algorithm | None
    """None for the optimum."""
    assume: Callable[[Game], bool] | None
    seed: int
    limit: Limit
    worst: bool = False
    bar: float = 0.0
    """The least size that counts."""
    description: str = ""
    tally: Counter[str] = field(default_factory=Counter)
    failure: str | None = None
    """Why the algorithm first gave no partition."""

    graded: ClassVar[bool] = False
    """Whether catches differ in size."""
    slips: ClassVar[float] = 0.0
    """How much score a search may give up in one step."""

    @abstractmethod
    def confirm(self, game: Game) -> Catch | None:
        """Exactly, leaving the bar and the assumption aside."""

    @abstractmethod
    def _rate(self, threats: Threats, rows: Ints) -> Floats:
        """For each game, given the row of the algorithm's partition."""

    def catch(self, space: Space, numbers: Numbers) -> Catch | None:
        game = space.game(numbers, self.description)
        found = self.confirm(game) if self.assume is None or self.assume(game) else None
        self.limit.check()
        return found if found is not None and found.size >= self.bar and found.size > 0 else None

    def promising(self, scores: Floats) -> Ints:
        """The positions of the scores that may be catches."""
        ties_count = not self.graded and not set(TIES_HOLD).issuperset(self.concepts)
        return np.flatnonzero(scores >= (-TIE if ties_count else max(TIE, self.bar - TIE)))

    def batch_size(self, space: Space) -> int:
        if space.agents > MOST_SCORED:
            return 4
        fast = self.algorithm is None and self.assume is None and space.recipe.family.rough
        most = min(256 if fast else 16, max(8, (1 << 17) // space.recipe.longest))
        return int(np.clip((1 << 21 >> space.agents) // lattice_of(space.agents).count, 8, most))

    def scores(self, space: Space, batch: Numbers) -> Floats:
        """More is nearer the goal. Minus infinity outside the assumption, or without a partition."""
        self.limit.check()
        kept, rows, games = np.arange(size_of(batch)), np.zeros(size_of(batch), dtype=np.int64), []
        scores, large = np.full(len(kept), -np.inf), space.agents > MOST_SCORED
        if self.assume or self.algorithm or large or not space.recipe.family.rough:
            games = [space.game(pick(batch, at)) for at in kept]
        if self.assume is not None:
            kept = kept[[self.assume(game) for game in games]]
            self.tally["excluded"] += len(games) - len(kept)
        self.tally["tried"] += len(kept)
        if large:
            scores[kept] = [getattr(self.confirm(games[at]), "size", -1) for at in kept]
            return scores
        if self.algorithm is not None:
            for at in kept:
                partition = self._partition(games[at])
                rows[at] = -1 if partition is None else lattice_of(space.agents).position(partition.labels)
            kept = kept[rows[kept] >= 0]
        if len(kept):
            threats = self._threats(space, pick(batch, kept), [games[at] for at in kept if games])
            rows = threats.values.argmax(axis=0) if self.algorithm is None else rows[kept]
            with np.errstate(invalid="ignore", divide="ignore"):  # games in which no partition can form
                rated = self._rate(threats, rows)
            scores[kept] = np.where(
                np.isfinite(rated) & (threats.values.max(axis=0) > -np.inf), rated, -np.inf
            )
        return scores

    def _threats(self, space: Space, batch: Numbers, games: list[Game]) -> Threats:
        if (rough := space.recipe.family.rough) is None:
            surveys = [Survey(game, self.limit) for game in games]
            tables = ([getattr(one, key) for one in surveys] for key in ("utilities", "worths", "forms"))
            utilities, worths, forms = (np.stack(table, axis=-1) for table in tables)
            return Threats(utilities, worths, forms, self.limit)
        utilities, weights = rough(batch, space.settings)
        utilities = utilities * lattice_of(space.agents).inside[:, :, None]
        utilities /= np.abs(utilities).max(axis=(0, 1), initial=UNDERFLOW)
        worths = np.einsum("kmg,kg->mg", utilities, weights / weights.sum(axis=0))
        return Threats(utilities, worths, np.ones(worths.shape, dtype=np.bool_), self.limit)

    def _strongest(self, threats: Threats, rows: Ints | None = None) -> Floats:
        strongest: Floats = np.stack([threats.under(concept, rows) for concept in self.concepts]).max(axis=0)
        return strongest.clip(-2, 2)

    def _partition(self, game: Game) -> Partition | None:
        assert self.algorithm is not None
        cause, partition = self.algorithm.obstacle(game), None
        if cause is None:
            result = run(self.algorithm, game, seed=self.seed, time_limit=self.limit)
            if result.stopped:
                raise Stopped(result.stopped)
            cause, partition = result.error or result.outcome.note, result.partition
        self.tally["failed" if partition is None else "ran"] += 1
        self.failure = self.failure or (cause if partition is None else None)
        return partition


class Unstable(Goal):
    """The algorithm's partition fails a concept. For the optimum, every optimal partition does."""

    def confirm(self, game: Game) -> Catch | None:
        if self.algorithm is None:
            optimum = solve(game, all=True, time_limit=self.limit)
            partitions = [] if optimum.truncated else optimum.partitions or []
        else:
            partitions = list(filter(None, [self._partition(game)]))
        catch = None
        for partition in reversed(partitions):
            verdicts = check(game, partition, self.concepts, time_limit=self.limit)
            if verdicts.holds is not False:
                return None
            catch = Catch(game, verdicts, partition=partition)
        return catch

    def _rate(self, threats: Threats, rows: Ints) -> Floats:
        distinct, which = np.unique(rows, return_inverse=True)
        return self._strongest(threats, distinct)[which, np.arange(len(rows))]


class Empty(Goal):
    """Partitions can form, but none meets all the concepts."""

    slips = 0.01

    def confirm(self, game: Game) -> Catch | None:
        stable = solve(game, stable=self.concepts, time_limit=self.limit)
        empty = stable.status == "infeasible" and solve(game, time_limit=self.limit).partition is not None
        return Catch(game, stable) if empty else None

    def _rate(self, threats: Threats, rows: Ints) -> Floats:
        # The least threat alone would lead to any border where one stable partition replaces another.
        # There the next threat is its opposite, and this ratio stays at -1/2.
        strongest = np.where(threats.values > -np.inf, self._strongest(threats), 2)
        least, second = np.partition(strongest, 1, axis=0)[:2]
        nearness: Floats = np.maximum(least / (second - least + TIE), least - 2)
        return np.where(least > -TIE, least, nearness)


class Gap(Goal):
    """The algorithm's value is far from the optimum."""

    graded = True

    def confirm(self, game: Game) -> Catch | None:
        partition, optimum = self._partition(game), solve(game, gap=0, time_limit=self.limit)
        if partition is None or optimum.status != "optimal" or optimum.finding.worth is None:
            return None
        gap = Problem(game, None).relative_gap(game.partition_worth(partition), optimum.finding.worth)
        return Catch(game, optimum, float(gap), partition)

    def _rate(self, threats: Threats, rows: Ints) -> Floats:
        best, own = threats.values.max(axis=0), threats.values[rows, np.arange(len(rows))]
        gaps: Floats = (best - own) / np.maximum(np.abs(best), np.abs(own))
        return gaps


class Price(Goal):
    """The price of stability, or with `worst` of anarchy, is large."""

    graded = True

    def confirm(self, game: Game) -> Catch | None:
        prices = price(game, self.concepts, gap=0, time_limit=self.limit)
        ratio = prices.price_of_anarchy if self.worst else prices.price_of_stability
        return None if ratio is None or not math.isfinite(ratio) else Catch(game, prices, ratio - 1)

    def _rate(self, threats: Threats, rows: Ints) -> Floats:
        ties_hold = set(TIES_HOLD).issuperset(self.concepts) or not self.worst
        stable = (self._strongest(threats) < (TIE if ties_hold else -TIE)) & (threats.values > -np.inf)
        direction, best = -1 if self.worst else 1, threats.values.max(axis=0)
        chosen = direction * np.where(stable, direction * threats.values, -np.inf).max(axis=0)
        ratios: Floats = np.where(best > 0, best / chosen, chosen / best)
        return ratios - 1


GOALS: dict[str, type[Goal]] = {"unstable": Unstable, "gap": Gap, "empty": Empty, "price": Price}
