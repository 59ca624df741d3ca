"""`solve` on a density."""

from dataclasses import dataclass
from typing import Any, NoReturn

from cpfl_opt.api.display import Readable
from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.decimals import non_negative
from cpfl_opt.optimum.continuum.bracket import Bracket
from cpfl_opt.optimum.continuum.method import optimise

DEFAULT_GAP = 1e-6
DEFAULT_SECONDS = 60.0
"""Above one dimension, where the default gap is seldom in reach, if there is no time limit."""


@dataclass(frozen=True, repr=False)
class DensitySolution(Readable):
    """The best regions found, and a lower bound that rests on floating-point integration."""

    bracket: Bracket
    stopped: str | None = None
    """Which limit ended the search, if one did."""
    proof = "numerical"
    partition = None
    """A density has `regions` in its place."""

    @property
    def game(self) -> Density:
        return self.bracket.game

    @property
    def regions(self) -> Regions | None:
        return self.bracket.regions

    @property
    def status(self) -> str:
        """ "optimal" if the gap is met, else "feasible", or "unknown" if there are no regions."""
        return "unknown" if self.regions is None else "optimal" if self.bracket.settled else "feasible"

    @property
    def value(self) -> float | None:
        return None if self.regions is None else self.regions.value

    @property
    def bound(self) -> float:
        """No partition has a lower social error."""
        bound = self.game.social_error(self.bracket.count or 0, self.game.samples * self.bracket.floor)
        return bound if self.value is None else min(bound, self.value)

    @property
    def gap(self) -> float | None:
        """Relative, without what all partitions share: V times the samples, and S times a demanded count."""
        return None if self.regions is None else self.bracket.gap

    @property
    def centroids(self) -> Floats | None:
        return None if self.regions is None else self.regions.centroids

    @property
    def boundaries(self) -> Floats | None:
        """Between the intervals, in one dimension."""
        return None if self.regions is None else self.regions.boundaries

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        result = {
            key: getattr(self, key) for key in ("status", "proof", "value", "bound", "gap", "partition")
        }
        result |= {"centroids": None} if self.regions is None else self.regions.to_dict()
        return result | ({"stopped": self.stopped} if self.stopped else {})

    def certificate(self) -> NoReturn:
        raise InputError("a density's result is numerical, so it has no certificate")

    def blocks(self) -> list[Any]:
        if self.regions is None:
            return [f"Unknown: no partition was found{f' ({self.stopped})' * bool(self.stopped)}."]
        count = len(self.regions)
        lines = [
            f"{self.status.capitalize()}: social error {self.value:.10g} "
            f"with {count:,} coalition{'s' * (count > 1)}.",
            f"No partition is below {self.bound:.10g} (gap {self.gap:.2g}). "
            "This bound is numerical, not an exact certificate.",
        ]
        if not self.game.integrable:
            lines.append(self.regions.sampling_note)
        if self.status != "optimal":
            cause = self.stopped or "the method can prove no more"
            lines.append(f"The gap of {self.bracket.wanted_gap:g} is not met: {cause}.")
        return ["\n".join(lines), self.regions.rows()]


def solve_density(
    game: Density, *, coalitions: Any = None, start: Any = None, gap: Any = None, limit: Limit
) -> DensitySolution:
    """`start` holds centroids, or anything else that `Regions.read` takes."""
    wanted = DEFAULT_GAP if gap is None else float(non_negative(gap, "the gap"))
    bracket = Bracket(game, game.read_count(coalitions), wanted)
    if start is not None:
        regions = Regions.read(game, start, bare="centroids")
        if bracket.count not in (None, len(regions)):
            raise InputError(f"the start has {len(regions)} coalitions, but {bracket.count} are demanded")
        bracket.offer(regions)
    if game.dimension > 1 and limit.remaining == float("inf"):
        limit = limit.within(DEFAULT_SECONDS)
    try:
        optimise(bracket, limit)
    except Stopped as cause:
        return DensitySolution(bracket, None if bracket.settled else str(cause))
    return DensitySolution(bracket)
