"""SPREAD (Algorithm 2 of the hedonic paper): outwards from a point, by favourite coalitions.

As published it never ends on an unbounded density. So the first boundary on a side that has less than one
sample beyond it is dropped, and the last coalition runs to the end. That one can lose individual stability.
"""

from typing import Any

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.moments import Moments
from cpfl_opt.games.density.points import read_points
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.heuristics.codebooks import why_stopped
from cpfl_opt.heuristics.outcome import Options, Outcome
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats
from cpfl_opt.optimum.continuum.line import expected_count


def obstacle(game: Any) -> str | None:
    if not isinstance(game, Density) or game.dimension > 1:
        return "it needs a density in one dimension"
    return None if game.sampling_variance else "with a sampling_variance of 0 everyone prefers to be alone"


def run(game: Density, options: Options, limit: Limit) -> Outcome:
    """From the given point, or else from an agent drawn with the seed. It chooses its own count."""
    expected_count(game)
    start = _start(game, options)
    boundaries, dropped = set(), []
    both_sides = all(_samples_beyond(game, start, side) >= 1 for side in (-1, 1))
    for side in (-1, 1):
        boundary = start
        while _samples_beyond(game, boundary, side) >= 1 and not limit.reached:
            if boundary != start or both_sides:
                boundaries.add(boundary)
            boundary = favourite_end(game, boundary, side)
        dropped.append(boundary if np.isfinite(boundary) and not limit.reached else None)
    regions = Regions.between(game, np.array(sorted(boundaries)))
    return Outcome(regions=regions, details={"start": start, "dropped": dropped}, stopped=why_stopped(limit))


def favourite_end(game: Density, agent: float, side: int) -> float:
    """The far end of the agent's favourite interval to its right (side 1) or left (-1).

    Her error falls with the end b while 2 F (H - a)(b - H) < S, so the end is a root of Lemma 4.5. A density
    with several peaks can have several, and the one with the least error counts.
    """
    distances = side * (game.line.mesh - agent)
    distances = np.concatenate([[0], np.sort(distances[distances > 0])])
    rising = _past_root(game, agent, side, distances)
    brackets = np.flatnonzero(rising[1:] & ~rising[:-1])
    roots = [_root(game, agent, side, distances[at], distances[at + 1]) for at in brackets]
    if not rising[-1]:
        roots.append(_far_root(game, agent, side, distances[-1]))
    reached = _reached(game, agent, side, np.array(roots))
    log_errors = np.logaddexp(
        np.log(game.charge) - reached.log_mass, 2 * np.log(np.abs(reached.mean - agent) + 1e-300)
    )
    return agent + side * roots[int(log_errors.argmin())]


def _far_root(game: Density, agent: float, side: int, low: float) -> float:
    """The root beyond the mesh, or infinity if floats cannot hold it."""
    distances = np.append(low, low + 2.0 ** np.arange(np.log2(np.spacing(abs(agent) + low)), 800))
    first = int(_past_root(game, agent, side, distances).argmax())
    return _root(game, agent, side, distances[first - 1], distances[first]) if first else np.inf


def _root(game: Density, agent: float, side: int, low: float, high: float) -> float:
    for _ in range(40):
        if high - low <= 2 * np.spacing(abs(agent) + high):
            break
        distances = np.linspace(low, high, 129)
        first = 1 + int(np.append(_past_root(game, agent, side, distances[1:-1]), True).argmax())
        low, high = distances[first - 1], distances[first]
    return float(high)


def _past_root(game: Density, agent: float, side: int, distances: Floats) -> Bools:
    reached = _reached(game, agent, side, distances)
    near = side * (reached.mean - agent)
    with np.errstate(all="ignore"):
        return np.asarray(
            reached.log_mass + np.log(2 * near) + np.log(distances - near) >= np.log(game.charge)
        )


def _reached(game: Density, agent: float, side: int, distances: Floats) -> Moments:
    ends = agent + side * distances
    return game.line.moments(np.minimum(agent, ends), np.maximum(agent, ends))


def _samples_beyond(game: Density, boundary: float, side: int) -> float:
    if np.isinf(boundary):
        return 0.0
    return game.samples * float(_reached(game, boundary, side, np.array([np.inf])).mass[0])


def _start(game: Density, options: Options) -> float:
    if options.start is None:
        return float(game.line.quantiles(1 - np.random.default_rng(options.seed).random(1))[0])
    _, points = read_points(options.start, 1, "centroids")
    if len(points) != 1:
        raise InputError(f"spread starts from one point, not {len(points)}")
    return float(points[0, 0])
