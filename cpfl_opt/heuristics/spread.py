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

_FIRST_ENDS = 256
_FEW_SAMPLES = "With under 2 samples in all, no boundary has one on both sides, so some or all are dropped."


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
    note = None if game.samples >= 2 else _FEW_SAMPLES
    return Outcome(
        regions=regions, details={"start": start, "dropped": dropped}, note=note, stopped=why_stopped(limit)
    )


def favourite_end(game: Density, agent: float, side: int) -> float:
    """The far end of the agent's favourite interval to its right (side 1) or left (-1).

    Her error falls with the end b while 2 F (H - a)(b - H) < S, so the end is a root of Lemma 4.5. A density
    with several peaks can have several, and the one with the least error counts.
    """
    # Ends are positions, since their distances from a far agent would all round to the same float.
    mesh = game.line.mesh
    ahead = mesh[mesh.searchsorted(agent, "right") :] if side > 0 else mesh[: mesh.searchsorted(agent)][::-1]
    ends, rising, final = _scan(game, agent, side, ahead)
    roots = [
        _root(game, agent, side, ends[at], ends[at + 1]) for at in np.flatnonzero(rising[1:] & ~rising[:-1])
    ]
    if not (rising[-1] or final):
        roots.append(_far_root(game, agent, side, ends[-1]))
    if len(roots) == 1:
        return roots[0]
    reached = _reached(game, agent, np.array(roots))
    means = reached.mean
    with np.errstate(over="ignore"):  # each error, less the first one's bias
        errors = np.exp(np.log(game.charge) - reached.log_mass) + (means - means[0]) * (
            means + means[0] - 2 * agent
        )
    return roots[int(errors.argmin())]


def _scan(game: Density, agent: float, side: int, ahead: Floats) -> tuple[Floats, Bools, bool]:
    """Ends along the mesh, whether each is past a root, and whether the bias alone rules out all beyond."""
    count = _FIRST_ENDS
    while True:
        ends = np.append(agent, ahead[:count])
        reached = _reached(game, agent, ends)
        rising, biases = _past_root(game, agent, side, ends, reached), (reached.mean - agent) ** 2
        with np.errstate(over="ignore"):
            least = (np.exp(np.log(game.charge) - reached.log_mass) + biases).min()
        if (final := bool(rising.any() and biases[-1] > 1.001 * least)) or count >= len(ahead):
            return ends, rising, final
        count *= 8


def _far_root(game: Density, agent: float, side: int, near: float) -> float:
    """The root beyond the mesh, or infinity if floats cannot hold it."""
    ends = np.append(near, near + side * 2.0 ** np.arange(np.log2(np.spacing(abs(near))), 800))
    first = int(_past_root(game, agent, side, ends).argmax())
    return _root(game, agent, side, ends[first - 1], ends[first]) if first else side * np.inf


def _root(game: Density, agent: float, side: int, near: float, far: float) -> float:
    for _ in range(40):
        if abs(far - near) <= 2 * np.spacing(abs(far)):
            break
        ends = np.linspace(near, far, 129)
        first = 1 + int(np.append(_past_root(game, agent, side, ends[1:-1]), True).argmax())
        near, far = ends[first - 1], ends[first]
    return float(far)


def _past_root(game: Density, agent: float, side: int, ends: Floats, reached: Moments | None = None) -> Bools:
    reached = reached or _reached(game, agent, ends)
    with np.errstate(all="ignore"):
        product = np.log(2 * side * (reached.mean - agent)) + np.log(side * (ends - reached.mean))
        return np.asarray(reached.log_mass + product >= np.log(game.charge))


def _reached(game: Density, agent: float, ends: Floats) -> Moments:
    return game.line.moments(np.minimum(agent, ends), np.maximum(agent, ends))


def _samples_beyond(game: Density, boundary: float, side: int) -> float:
    if np.isinf(boundary):
        return 0.0
    return game.samples * float(_reached(game, boundary, np.array([side * np.inf])).mass[0])


def _start(game: Density, options: Options) -> float:
    if options.start is None:
        return float(game.line.quantiles(1 - np.random.default_rng(options.seed).random(1))[0])
    _, points = read_points(options.start, 1, "centroids")
    if len(points) != 1:
        raise InputError(f"spread starts from one point, not {len(points)}")
    return float(points[0, 0])
