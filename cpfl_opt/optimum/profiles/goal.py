"""How low a bound must be to close a branch, and how exact prices must be to get there."""

from cpfl_opt.optimum.problem import Finding
from cpfl_opt.optimum.profiles.model import Model

FINEST = 1e-9
"""The smallest relative gap that floats can be trusted to close."""


class Goal:
    def __init__(self, finding: Finding, model: Model) -> None:
        self._finding, self._agents = finding, model.agents
        self.step = finding.problem.game.step()
        self.scale = max(model.scale, abs(float(finding.worth or 0)) / model.agents)
        self.floor = -(model.heaviest_charge * 1.001 + self.scale) * model.agents
        """Every partition is worth more."""
        self.update()

    def update(self) -> None:
        """Follow the finding's best partition."""
        magnitude = self.scale * self._agents
        if self._finding.worth is None:
            self.best = self.cutoff = self.floor
            self.tolerance = 1e-6 * magnitude
            return
        self.best = float(self._finding.worth)
        step = float(self.step) if self.step > FINEST * abs(self.best) / 100 else 0.0
        room = 0.99 * max(min(float(self._finding.problem.gap), 1) * abs(self.best), step)
        self.cutoff = self.best + room
        self.tolerance = max(min(room, 1e-3 * magnitude), FINEST * magnitude / 100)

    def allowance(self, relaxed: float) -> float:
        """The surplus for each member that prices may leave, given the relaxation's worth."""
        distance = relaxed - self.cutoff
        return max(self.tolerance / 20, distance / 20, -distance / 2) / self._agents

    @property
    def headroom(self) -> float:
        """Added to every price, so that a checker's search has less to do than ours."""
        return self.tolerance / 100 / self._agents
