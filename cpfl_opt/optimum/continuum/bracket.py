"""The best regions of a density so far, and the best bound: its optimum lies between them."""

from dataclasses import dataclass, field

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
    _floors: list[float] = field(default_factory=list)

    @property
    def floor(self) -> float:
        """No admissible partition costs less. A bound that the best one refutes was lost to rounding."""
        return max((floor for floor in self._floors if floor <= self._most_cost), default=0.0)

    @property
    def _most_cost(self) -> float:
        """Even if a sampled value is well off."""
        error = 0.0 if self.regions is None else self.regions.standard_error
        return self.cost + _STANDARD_ERRORS * error / self.game.samples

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
        """Whether the gap is met."""
        return self.regions is not None and self._most_cost - self.floor <= self.wanted_gap * self._most_cost

    def offer(self, regions: Regions) -> None:
        if self.count in (None, len(regions)) and self.cost_of(regions) < self.cost:
            self.regions = regions

    def prove(self, floor: float) -> None:
        self._floors.append(max(0.0, floor * (1 - ROUNDING)))
