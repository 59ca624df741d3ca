"""How far the search for a density's optimum has got."""

from dataclasses import dataclass

from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.regions import Regions

ROUNDING = 1e-11
"""The share of a bound that is given up for the errors of quadrature and rounding."""
_STANDARD_ERRORS = 4


@dataclass
class Bracket:
    """Costs here are per unit of mass, and leave out what all candidates share."""

    game: Density
    count: int | None
    wanted_gap: float
    regions: Regions | None = None
    floor: float = 0.0
    """No admissible partition costs less."""

    @property
    def charge(self) -> float:
        return self.game.charge if self.count is None else 0.0

    def cost_of(self, regions: Regions) -> float:
        return self.charge * len(regions) + regions.distortion / self.game.samples

    @property
    def cost(self) -> float:
        return float("inf") if self.regions is None else self.cost_of(self.regions)

    @property
    def counts(self) -> range:
        """The numbers of coalitions that an optimum may have."""
        if self.count is not None:
            return range(self.count, self.count + 1)
        return range(1, int(self.cost / self.charge) + 2)

    @property
    def gap(self) -> float:
        return max(0.0, 1 - self.floor / self.cost) if self.cost else 0.0

    @property
    def settled(self) -> bool:
        """Whether the gap is met, even if a sampled value is well off."""
        if self.regions is None:
            return False
        cost = self.cost + _STANDARD_ERRORS * self.regions.standard_error / self.game.samples
        return cost - self.floor <= self.wanted_gap * cost

    def offer(self, regions: Regions) -> None:
        if self.count in (None, len(regions)) and self.cost_of(regions) < self.cost:
            self.regions = regions

    def prove(self, floor: float) -> None:
        self.floor = max(self.floor, floor * (1 - ROUNDING))
