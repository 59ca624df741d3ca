"""The optimum on the line: the interval DP on a grid bounds it, and Newton's method reaches it."""

from collections.abc import Iterator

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
from cpfl_opt.optimum.continuum.bracket import ROUNDING, Bracket
from cpfl_opt.optimum.intervals.search import cheapest, with_count

MOST_NODES = 8_000_000
_FIRST_NODES_EACH = 24


def expected_count(game: Density) -> int:
    """The best number of coalitions if they are many (Panter and Dite). Too many are refused."""
    count = game.line.measure(1 / 3)[-1] / max(6 * game.charge, 1e-300) ** (1 / 3)
    if count > game.most_coalitions:
        raise InputError(
            f"the sampling_variance calls for about {count:.3g} coalitions: "
            f"the limit is {game.most_coalitions:,}"
        )
    return int(count) + 1


def optimise(bracket: Bracket, limit: Limit) -> None:
    game, line = bracket.game, bracket.game.line
    count = bracket.count or expected_count(game)
    bracket.offer(Regions.between(game, line.spaced(np.arange(1, count) / count, 1 / 3)))
    bracket.offer(whole := Regions.between(game, np.zeros(0)))
    if bracket.count is None:
        bracket.prove(min(bracket.cost_of(whole), 2 * bracket.charge))
    wanted = max(bracket.wanted_gap, 10 * ROUNDING)
    size = _FIRST_NODES_EACH * (count + 4)
    while not bracket.settled:
        limit.check()
        limit.report(f"{size:,} nodes, gap {bracket.gap:.2g}")
        before, cost = bracket.gap, bracket.cost
        _solve_on_grid(bracket, size, 1e-2 * wanted * cost, limit)
        if bracket.cost < cost / 2:  # far less is negligible than it seemed
            continue
        stalled = size > 1000 * count and bracket.gap > 0.8 * before
        if size == MOST_NODES or bracket.gap <= wanted or stalled:
            return
        # The gap falls with the square of the spacing.
        size = min(MOST_NODES, int(size * np.clip(1.2 * (bracket.gap / wanted) ** 0.5, 1.5, 200)))


def _solve_on_grid(bracket: Bracket, size: int, negligible: float, limit: Limit) -> None:
    game = bracket.game
    assert bracket.regions is not None
    points, weights, added = _corners(game.line, size, bracket.regions.centroids, negligible)
    finite = FiniteLine(Decimals(points[:, None]), Decimals(weights))
    limit.check()
    for cuts, least in _finite_optima(bracket, finite, limit):
        bracket.prove(least * (1 - ROUNDING) - added)
        if bracket.count in (None, len(cuts) - 1):
            boundaries = (points[cuts[1:-1] - 1] + points[cuts[1:-1]]) / 2
            bracket.offer(Regions.between(game, polished(game.line, boundaries, limit)))
        if bracket.settled:
            return


def _corners(line: Line, size: int, centroids: Floats, negligible: float) -> corners.Corners:
    """The best known centroids tell how much each corner matters."""
    ends = corners.trimmed(line, line.mesh, negligible)[[0, -1]]
    nodes = np.concatenate([line.spaced(np.linspace(0, 1, size), 1 / 3), *(law.edges for law in line.laws)])
    nodes = np.unique(np.clip(np.append(nodes, ends), *ends))
    # Nodes crowd around a pole of the density, closer than the DP can tell apart. Keep a crowd's outer two.
    apart = np.diff(np.floor((nodes - ends[0]) / min(negligible**0.5, 1e-6 * np.ptp(ends)))) > 0
    points, weights, added = corners.on_line(line, nodes[np.append(True, apart) | np.append(apart, True)])
    distances = np.abs(points - centroids[np.searchsorted((centroids[:-1] + centroids[1:]) / 2, points)])
    # Each corner is off by a rounding of its position.
    added += 4 * float(weights @ (distances * np.spacing(np.abs(points))))
    # Dust would force the DP into slow exact arithmetic. Leaving it out can only lower the bound.
    dust, losses = weights < 2.0**-63, weights * distances**2
    kept = ~dust if losses[dust].sum() <= 10 * negligible else ~dust | (losses > negligible / len(points))
    return corners.Corners(points[kept], weights[kept], added)


def _finite_optima(bracket: Bracket, finite: FiniteLine, limit: Limit) -> Iterator[tuple[Ints, float]]:
    """Cuts of the corners, each with a bound on the cost of the best admissible ones. The last are those."""
    if bracket.count is None:
        charge = bracket.game.sampling_variance / bracket.game.exact_samples
        split = cheapest(finite, charge, limit)
        yield split.cuts, float(split.least_scatter(split.count) + charge * split.count)
        return
    for split in with_count(finite, min(bracket.count, finite.size), limit):
        yield split.cuts, 0.0 if split.penalty is None else float(split.least_scatter(bracket.count))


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
