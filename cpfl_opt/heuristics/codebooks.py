"""What Lloyd-Max and LBG share: reading a start, and saying how they ended."""

from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.points import read_points
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.heuristics.outcome import Options
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats


def starting_centroids(game: Density, options: Options) -> Floats | None:
    if options.start is None:
        return None
    kind, points = read_points(options.start, game.dimension, "centroids")
    if kind == "boundaries":
        points = Regions.read(game, options.start).centroids[:, None]
    game.read_count(len(points))
    require_count(len(points), options)
    return points


def require_count(started: int, options: Options) -> None:
    if options.coalitions not in (None, started):
        raise InputError(f"the start has {started} coalitions, but {options.coalitions} are demanded")


def ending(started: int, left: int, rounds: int, most: float, limit: Limit) -> tuple[str | None, str | None]:
    """An outcome's `note` and `stopped`."""
    notes = []
    if left < started:
        notes.append(f"{started - left:,} of the {started:,} centroids attracted nobody and were dropped.")
    if rounds >= most:
        notes.append(f"It had not converged after {rounds:,} rounds.")
    return " ".join(notes) or None, why_stopped(limit)


def why_stopped(limit: Limit) -> str | None:
    try:
        limit.check()
    except Stopped as cause:
        return str(cause)
    return None
