"""Deviations from intervals of a density on the line, by slices whose ends lie on a grid.

When a group's mass and centroid change, an agent's gain is linear in her position. So the first and the last
agent of an interval decide for all of it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.stability.verdicts import Verdict
from cpfl_opt.stability.witness import Witness

STEPS = 256
_FINEST = 16
GRID = (
    f"each coalition is cut into {STEPS} slices of about equal mass and {STEPS // 4} of equal length, "
    f"and towards its ends into slices down to 1/{2**_FINEST:,} of its mass"
)
_SHARES = np.concatenate(
    [2.0 ** -np.arange(9, _FINEST + 1), np.arange(1, STEPS) / STEPS, 1 - 2.0 ** -np.arange(9, _FINEST + 1)]
)
_SMALLEST_SHARE = 2.0 ** -(_FINEST + 1)
_LIGHTEST = 1e-100
_FAR = 1e100
"""Stands for the last agent of an unbounded interval."""


@dataclass(frozen=True, repr=False)
class SliceWitness:
    """A slice that leaves its coalition. `before` and `after` hold errors, by the agent's position."""

    slice: tuple[float, float]
    joins: tuple[float, float] | None
    before: dict[str, float]
    after: dict[str, float]

    @property
    def coalitions(self) -> list[list[list[float | None]]]:
        """The coalition that forms, as intervals. None is an infinite end."""
        intervals = sorted([self.slice] + ([self.joins] if self.joins else []))
        return [[[end if np.isfinite(end) else None for end in interval] for interval in intervals]]

    def to_dict(self) -> dict[str, Any]:
        return {"coalitions": self.coalitions, "before": self.before, "after": self.after, "text": str(self)}

    def __str__(self) -> str:
        step = "break away" if self.joins is None else "join [{:.8g}, {:.8g}]".format(*self.joins)
        agent = next(iter(self.before))
        return (
            f"The agents in [{self.slice[0]:.8g}, {self.slice[1]:.8g}] {step}: all gain. "
            f"The error at {agent} goes from {self.before[agent]:.8g} to {self.after[agent]:.8g}."
        )

    __repr__ = __str__


class _Groups(NamedTuple):
    """Intervals, with their first and last agents."""

    first: Floats
    last: Floats
    mass: Floats
    mean: Floats

    def at(self, which: Any) -> "_Groups":
        return _Groups(*(field[which] for field in self))


class Slices:
    def __init__(self, regions: Regions) -> None:
        assert regions.boundaries is not None
        self.game, self.line = regions.game, regions.game.line
        self.grid: dict[str, Any] = {"kind": "slices", "text": GRID}
        edges = np.concatenate([[-np.inf], regions.boundaries, [np.inf]])
        self.coalitions = self._groups(edges[:-1], edges[1:])
        self.deviations = np.sqrt(self.line.cells(regions.boundaries).variance)
        self.tolerances = 1e-9 + 64 * np.spacing(np.abs(regions.centroids)) / np.maximum(
            self.deviations, 1e-300
        )
        """For each coalition, the relative gain below which floats cannot tell it from a loss."""

    def verdict(self, concept: str, limit: Limit) -> Verdict:
        try:
            holds, witness = self._judge(concept, limit)
        except Stopped as cause:
            return Verdict(concept, None, stopped=str(cause))
        too_close = "a deviation is too close to a tie for floating point" if holds is None else None
        return Verdict(concept, holds, cast(Witness, witness), too_close)

    def _judge(self, concept: str, limit: Limit) -> tuple[bool | None, SliceWitness | None]:
        """None if the best deviation is too close to call. Raises `Stopped` if it cannot judge."""
        if self.coalitions.mass.min() < _LIGHTEST:
            raise Stopped(f"a coalition holds less than {_LIGHTEST:g} of the samples, too little to judge")
        holds: bool | None = True
        for home in range(len(self.deviations)):
            limit.check()
            found = self._splits(home) if concept == "in-coalition-core" else self._moves(home, concept)
            for slices, target, margins in found:
                best = int(margins.argmax())
                tolerance = self.tolerances[[home, home if target is None else target]].max()
                if margins[best] > tolerance:
                    clear = margins > max(tolerance, margins[best] / 2)
                    return False, self._witness(slices.at((slices.mass * clear).argmax()), home, target)
                if not margins[best] < -tolerance:
                    holds = None
        return holds, None

    def _moves(self, home: int, concept: str) -> Iterator[tuple[_Groups, int | None, Floats]]:
        """The slices at both ends, a coalition to join or None, and each slice's least relative gain."""
        own, cuts = self.coalitions.at(home), self._cuts(home)
        low, high = np.full(len(cuts) - 1, cuts[0]), np.full(len(cuts) - 1, cuts[-1])
        slices = self._groups(np.append(low, cuts[:-1]), np.append(cuts[1:], high))
        slices = slices.at(slices.mass >= _SMALLEST_SHARE * own.mass)
        yield from self._breaking_away(slices, own)
        for target in [] if concept == "rational" else self._within_reach(slices, home):
            other = self.coalitions.at(target)
            mass = other.mass + slices.mass
            shift = (slices.mean - other.mean) * slices.mass / mass
            margins = self._margins(slices, own, mass - own.mass, other.mean - own.mean + shift)
            if concept == "individual":
                margins = np.minimum(margins, self._margins(other, other, slices.mass, shift))
            yield slices, target, margins

    def _splits(self, home: int) -> Iterator[tuple[_Groups, None, Floats]]:
        """Intervals suffice: the interval of equal mass from a blocking set's innermost agent blocks too."""
        own, cuts = self.coalitions.at(home), self._cuts(home)
        # A smaller group is noisier, so it must move the centroid towards each member: it lies on one side.
        for side in (cuts[cuts <= own.mean], cuts[cuts >= own.mean]):
            if len(side) > 1:
                steps = self._groups(side[:-1], side[1:])
                steps = steps.at(steps.mass > 0)
                first, last = np.triu_indices(len(steps.mass))
                later = np.triu(np.tile(steps.mass, (len(steps.mass), 1)))
                mass = later.cumsum(axis=1)[first, last]
                offset = (later * (steps.mean - own.mean)).cumsum(axis=1)[first, last] / mass
                subsets = _Groups(steps.first[first], steps.last[last], mass, own.mean + offset)
                yield from self._breaking_away(subsets, own)

    def _breaking_away(self, slices: _Groups, own: _Groups) -> Iterator[tuple[_Groups, None, Floats]]:
        proper = slices.at((slices.mass < own.mass * (1 - _SMALLEST_SHARE)) & (slices.mass > _LIGHTEST**2))
        if len(proper.mass):
            yield proper, None, self._margins(proper, own, proper.mass - own.mass, proper.mean - own.mean)

    def _within_reach(self, slices: _Groups, home: int) -> list[int]:
        """The others whose centroid is near enough for the agent at a slice's own centroid to gain there."""
        own, others = self.coalitions.at(home), self.coalitions
        error = self.game.charge / own.mass + ((slices.mean - own.mean) ** 2).max()
        distance = np.maximum(others.mean - slices.mean.max(), slices.mean.min() - others.mean)
        near = distance * others.mass / (others.mass + own.mass) <= 1.001 * np.sqrt(error)
        return [int(target) for target in np.flatnonzero(near) if target != home]

    def _margins(self, agents: _Groups, now: _Groups, growth: Floats, shift: Floats) -> Floats:
        """The least gain among the agents, over the size of its terms, if their group grows and shifts so."""
        quieter = self.game.charge * (growth / now.mass) / np.maximum(now.mass + growth, _LIGHTEST**2)
        margins = []
        for agent in (agents.first, agents.last):
            offset = np.clip(agent, -_FAR, _FAR) - now.mean
            size = np.abs(quieter) + np.abs(shift) * (2 * np.abs(offset) + np.abs(shift))
            margins.append((quieter + shift * (2 * offset - shift)) / np.maximum(size, 1e-300))
        return np.asarray(np.minimum(*margins))

    def _cuts(self, home: int) -> Floats:
        own, reach, mesh = self.coalitions.at(home), 20 * self.deviations[home], self.line.mesh
        even = np.linspace(max(own.first, own.mean - reach), min(own.last, own.mean + reach), STEPS + 1)
        nodes = np.union1d(even, mesh[(own.first <= mesh) & (mesh <= own.last)])
        running = np.append(0, self.line.moments(nodes[:-1], nodes[1:]).mass.cumsum())
        inner = np.interp(_SHARES * running[-1], running, nodes)
        return np.unique(np.concatenate([[own.first, own.last], inner, even[::4]]))

    def _groups(self, low: Floats, high: Floats) -> _Groups:
        moments = self.line.moments(low, high)
        return _Groups(*self.line.hull(low, high), moments.mass, moments.mean)

    def _witness(self, moving: _Groups, home: int, target: int | None) -> SliceWitness:
        parties = [(moving, self.coalitions.at(home))]
        if target is not None:
            parties.append((self.coalitions.at(target),) * 2)
        mass = sum(group.mass for group, _ in parties)
        mean = sum(group.mass * group.mean for group, _ in parties) / mass
        before: dict[str, float] = {}
        after: dict[str, float] = {}
        for group, now in parties:
            for agent in (group.mean, group.first, group.last):
                if np.isfinite(agent) and (name := f"{agent:.12g}") not in before:
                    before[name], after[name] = (
                        self._error(agent, now.mass, now.mean),
                        self._error(agent, mass, mean),
                    )
        intervals = [(float(group.first), float(group.last)) for group, _ in parties]
        return SliceWitness(intervals[0], None if target is None else intervals[1], before, after)

    def _error(self, agent: Any, mass: Any, mean: Any) -> float:
        return float(self.game.charge / mass + (agent - mean) ** 2) + float(self.game.prior_variance)
