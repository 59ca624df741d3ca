"""Above one dimension, a density is judged as a finite game on a grid of agents."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from cpfl_opt.games.density.regions import Regions
from cpfl_opt.games.density.sampling import equal_masses
from cpfl_opt.games.hedonic.game import Hedonic
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.clustering import nearest
from cpfl_opt.stability.standing import Standing
from cpfl_opt.stability.verdicts import Verdict, verdict_on
from cpfl_opt.stability.witness import Witness

_AGENTS_EACH, _FEWEST_AGENTS, _MOST_AGENTS = 100, 1 << 10, 1 << 15


class Agents:
    """Equal masses at quasi-random points, each in the region that holds it, as a finite game."""

    def __init__(self, regions: Regions) -> None:
        assert regions.sites is not None
        density = regions.game
        count = min(_MOST_AGENTS, max(_FEWEST_AGENTS, 1 << (_AGENTS_EACH * len(regions)).bit_length()))
        points = equal_masses(density.components, density.shares, count)
        # In a continuum V adds the same to every error. Counting each agent as one sample rescales S.
        noise = density.sampling_variance * count / density.exact_samples
        self.game = Hedonic(points, sampling_variance=noise)
        partition = Partition(self.game.names, nearest(points, regions.sites))
        self._standing, self._prior = Standing(self.game, partition), float(density.prior_variance)
        each, missed = density.samples / count, len(regions) - len(partition)
        text = f"{count:,} agents of {each:.6g} samples each, at quasi-random points of the density"
        text += f"; {missed:,} of the regions are too light to hold one" * bool(missed)
        self.grid: dict[str, Any] = {"kind": "agents", "agents": count, "samples": each, "text": text}

    def verdict(self, concept: str, limit: Limit) -> Verdict:
        verdict = verdict_on(self._standing, concept, limit)
        if verdict.witness is None:
            return verdict
        return replace(verdict, witness=cast(Witness, GridWitness(verdict.witness, self.game, self._prior)))


@dataclass(frozen=True, repr=False)
class GridWitness:
    """A deviation by agents of the grid, who are named by number and stand at `positions`."""

    among_agents: Witness
    game: Hedonic
    prior_variance: float

    @property
    def coalitions(self) -> list[list[str]]:
        return self.among_agents.coalitions

    @property
    def before(self) -> dict[str, float]:
        return {name: error + self.prior_variance for name, error in self.among_agents.before.items()}

    @property
    def after(self) -> dict[str, float]:
        return {name: error + self.prior_variance for name, error in self.among_agents.after.items()}

    @property
    def positions(self) -> dict[str, list[float]]:
        return {self.game.names[at]: self.game.means[at].tolist() for at in self.among_agents.formed[0]}

    def to_dict(self) -> dict[str, Any]:
        data = {key: getattr(self, key) for key in ("coalitions", "before", "after", "positions")}
        mover = self.among_agents.mover
        return data | ({} if mover is None else {"mover": mover}) | {"text": str(self)}

    def __str__(self) -> str:
        formed, mover = self.among_agents.formed[0], self.among_agents.mover
        name = mover or next(name for name, change in self.among_agents.changes.items() if change > 0)
        others = self.game.means[[at for at in formed if self.game.names[at] != mover]]
        if mover is None:
            step = f"breaks away in a group of {len(formed):,} around {_point(others.mean(axis=0))}"
        else:
            step = (
                f"joins the coalition around {_point(others.mean(axis=0))}" if len(others) else "goes alone"
            )
        return (
            f"The agent at {_point(self.positions[name])} {step}: "
            f"its error goes from {self.before[name]:.8g} to {self.after[name]:.8g}."
        )

    __repr__ = __str__


def _point(coordinates: Any) -> str:
    shown = [f"{x:.4g}" for x in np.asarray(coordinates)[:6]] + ["..."] * (len(coordinates) > 6)
    return f"({', '.join(shown)})"
