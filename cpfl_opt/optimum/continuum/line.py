"""The optimum on the line: the interval DP on a grid bounds it, and Newton's method reaches it."""

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.line import Line
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.games.hedonic.line import Line as FiniteLine
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.decimals import Decimals
from cpfl_opt.optimum.continuum import corners
from cpfl_opt.optimum.continuum.standing import ROUNDING, Standing
from cpfl_opt.optimum.intervals.search import cheapest, with_count

MOST_NODES = 8_000_000
_FIRST_NODES_EACH = 24


def expected_count(game: Density) -> int:
    """The best number of coalitions if they are many (Panter and Dite). Too many are refused."""
    count = game.line.measure(1 / 3)[-1] / max(6 * game.charge, 1e-300) ** (1 / 3)
    if count > game.most_coalitions:
        raise InputError(
            f"the sampling_variance calls for about {count:.3g} coalitions: the limit is {game.most_coalitions:,}"
        )
    return int(count) + 1


def optimise(standing: Standing, limit: Limit) -> None:
    game, line = standing.game, standing.game.line
    count = standing.count or expected_count(game)
    standing.offer(Regions.between(game, line.spaced(np.arange(1, count) / count, 1 / 3)))
    standing.offer(Regions.between(game, np.zeros(0)))
    wanted = max(standing.wanted_gap, 10 * ROUNDING)
    size = _FIRST_NODES_EACH * (count + 4)
    while not standing.settled:
        limit.check()
        limit.report(f"{size:,} nodes, gap {standing.gap:.2g}")
        _solve_on_grid(standing, size, 1e-3 * wanted * standing.cost, limit)
        if size == MOST_NODES or standing.gap <= wanted:
            return
        # The gap falls with the square of the spacing.
        size = min(MOST_NODES, int(size * np.clip(1.2 * (standing.gap / wanted) ** 0.5, 1.5, 200)))


def _solve_on_grid(standing: Standing, size: int, negligible: float, limit: Limit) -> None:
    game, line = standing.game, standing.game.line
    ends = corners.trimmed(line, line.mesh, negligible)[[0, -1]]
    nodes = np.concatenate([line.spaced(np.linspace(0, 1, size), 1 / 3), *(law.edges for law in line.laws)])
    points, weights, added = corners.on_line(line, np.unique(np.clip(np.append(nodes, ends), *ends)))
    assert standing.regions is not None
    centroids = standing.regions.centroids
    errors = (points - centroids[np.searchsorted((centroids[:-1] + centroids[1:]) / 2, points)]) ** 2
    # Dust would force the DP into slow exact arithmetic. Leaving it out can only lower the bound.
    kept = (weights > 2.0**-60) | (weights * errors > negligible / len(weights))
    points = points[kept]
    cuts, least = _finite_optimum(
        standing, FiniteLine(Decimals(points[:, None]), Decimals(weights[kept])), limit
    )
    # Each corner is off by a rounding of its position.
    blur = 4 * float(weights[kept] @ (np.sqrt(errors[kept]) * np.spacing(np.abs(points))))
    standing.prove(least * (1 - ROUNDING) - added - blur)
    boundaries = (points[cuts[1:-1] - 1] + points[cuts[1:-1]]) / 2
    standing.offer(Regions.between(game, polished(line, boundaries, limit)))


def _finite_optimum(standing: Standing, finite: FiniteLine, limit: Limit) -> tuple[Ints, float]:
    """The best cuts of the corners, and a bound on their cost."""
    if standing.count is None:
        charge = standing.game.sampling_variance / standing.game.exact_samples
        split = cheapest(finite, charge, limit)
        return split.cuts, float(split.least_scatter(split.count) + charge * split.count)
    splits = list(with_count(finite, min(standing.count, finite.size), limit))
    bounds = [split.least_scatter(standing.count) for split in splits if split.penalty is not None]
    return splits[-1].cuts, float(max(bounds))


def polished(line: Line, boundaries: Floats, limit: Limit) -> Floats:
    """Boundaries that lie midway between their centroids, by Newton's steps where those do not lose."""
    for _ in range(30 if len(boundaries) else 0):
        cells = line.cells(boundaries)
        if limit.reached or not cells.mass.all():
            break
        midway = (cells.mean[:-1] + cells.mean[1:]) / 2
        if (abs(midway - boundaries) <= 1e-13 * np.diff(cells.mean) + 4 * np.spacing(abs(midway))).all():
            break
        # How fast each boundary moves the centroid on its left, and the one on its right.
        height = line.height(boundaries)
        left = height * (boundaries - cells.mean[:-1]) / cells.mass[:-1] / 2
        right = height * (cells.mean[1:] - boundaries) / cells.mass[1:] / 2
        trial = boundaries + _tridiagonal(-right[:-1], 1 - left - right, -left[1:], midway - boundaries)
        usable = np.isfinite(trial).all() and (np.diff(trial) > 0).all()
        after = line.cells(trial) if usable else None
        gains = after is not None and after.mass @ after.variance <= cells.mass @ cells.variance * (
            1 + ROUNDING
        )
        boundaries = trial if gains else midway
    return boundaries


def _tridiagonal(below: Floats, diagonal: Floats, above: Floats, target: Floats) -> Floats:
    """Thomas's algorithm. A zero pivot gives entries that are not finite."""
    pivots, solution = diagonal.copy(), target.copy()
    with np.errstate(all="ignore"):
        for at in range(1, len(pivots)):
            factor = below[at - 1] / pivots[at - 1]
            pivots[at] -= factor * above[at - 1]
            solution[at] -= factor * solution[at - 1]
        solution[-1] /= pivots[-1]
        for at in range(len(pivots) - 2, -1, -1):
            solution[at] = (solution[at] - above[at] * solution[at + 1]) / pivots[at]
    return solution
