"""What every method is asked, and what it answers. Worths are in the inner direction: more is better."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.numerics.reals import Exact, float_above, magnitude

MOST_TIES = 10_000
GAP_AT_SIZE = Fraction(1, 10**6)
"""The default gap of a method that does not enumerate all coalitions."""

Step = dict[str, Any]
"""One step of a refutation, as docs/certificates.md defines it."""


@dataclass(frozen=True)
class Problem:
    game: Game
    coalitions: int | None = None
    """The exact number of coalitions, if it is fixed."""
    start: Partition | None = None
    gap: Fraction = Fraction(0)
    ties: bool = False
    """Whether every optimal partition is wanted."""
    stable: tuple[str, ...] = ()
    """The concepts that an admissible partition satisfies. Only the stable search and solvers read this."""
    direction: int = 1
    """-1 seeks the worst stable partition. A finding's figures are worths times this."""

    @property
    def sense(self) -> int:
        """A finding's figure times this is a value."""
        return self.game.sense * self.direction

    def relative_gap(self, worth: Exact, bound: Exact) -> Exact:
        """|worth - bound| over their larger magnitude, once what all candidates share is taken out."""
        if worth == bound:
            return Fraction(0)
        shared = self.direction * self.game.shared_worth(self.coalitions or 0)
        return magnitude(bound - worth) / max(magnitude(worth - shared), magnitude(bound - shared))


@dataclass
class Finding:
    """The state of a search. A method updates it as it goes, so it is valid whenever `Stopped` is raised."""

    problem: Problem
    partition: Partition | None = None
    worth: "Exact | None" = None
    bound: "Exact | None" = None
    """No admissible partition is worth more. It is rational, unless it is `worth` itself."""
    infeasible: bool = False
    proof: Callable[[], list[Step]] | None = None
    """Builds the steps that prove `bound`, or `infeasible`. Called only when a certificate is wanted."""
    ties: list[Partition] = field(default_factory=list)
    all_ties: bool = False
    """Whether `ties` holds every optimal partition, which `proof` then shows too."""

    def offer(self, partition: Partition, worth: "Exact | None" = None) -> bool:
        """Keep an admissible partition if it beats the best so far."""
        if worth is None:
            worth = self.problem.game.partition_worth(partition) * self.problem.direction
        if self.worth is not None and worth <= self.worth:
            return False
        self.partition, self.worth = partition, worth
        return True

    def offer_if_admissible(self, partition: Partition) -> bool:
        game = self.problem.game
        right_count = self.problem.coalitions in (None, len(partition))
        return right_count and all(map(game.forms, partition.coalitions)) and self.offer(partition)

    def offer_plain_starts(self) -> None:
        """The user's start, and all alone or together as far as the number of coalitions allows."""
        game, count = self.problem.game, self.problem.coalitions
        if self.problem.start is not None:
            self.offer(self.problem.start)
        for coalitions in [count] if count else [game.size, 1]:
            with suppress(Stopped):
                self.offer_if_admissible(
                    Partition(game.names, np.minimum(np.arange(game.size), coalitions - 1))
                )

    def tighten(self, bound: Exact, proof: Callable[[], list[Step]]) -> None:
        if self.bound is None or bound < self.bound:
            self.bound, self.proof = bound, proof

    def close(self, proof: Callable[[], list[Step]]) -> None:
        """Record that nothing beats the best partition, or, without one, that none exists."""
        self.bound, self.infeasible, self.proof = self.worth, self.worth is None, proof

    def budget(self, ceiling: Fraction, step: Fraction, unit: Fraction = Fraction(1)) -> float:
        """What a cover's reduced costs may add up to, in units, if it is to beat the best by a step."""
        if self.worth is None:
            return np.inf
        budget = (ceiling - self.worth - step) / unit
        return -1.0 if budget < 0 else float_above(budget) if budget < 10**305 else np.inf

    def describe(self, activity: str) -> str:
        """A line of progress."""
        figures = {"best": self.worth, "bound": self.bound}
        sense = self.problem.sense
        return ", ".join(
            [activity, *(f"{k} {float(sense * x):.10g}" for k, x in figures.items() if x is not None)]
        )

    @property
    def settled(self) -> bool:
        """Whether the requested gap is met."""
        if self.worth is None or self.bound is None:
            return self.infeasible
        return self.problem.relative_gap(self.worth, self.bound) <= self.problem.gap

    @property
    def finished(self) -> bool:
        """Whether nothing more is asked for: ties are sought even once the gap is met."""
        return self.infeasible or (self.settled and not self.problem.ties)
