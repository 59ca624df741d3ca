"""Federated mean estimation and least squares, measured on held-out rows."""

from typing import Any

import numpy as np

from cpfl_opt.api.solution import Solution
from cpfl_opt.api.solving import solve
from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.learning.design import Design
from cpfl_opt.learning.fit import PILOT, draw_pilot, fit_split, pilot_share
from cpfl_opt.learning.observations import counted
from cpfl_opt.learning.trial import Scores, Split, Trial, repeat, with_baselines
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats

_FIGURES = (
    "held-out is the mean squared error, and measured is that less the noise floor: the error of the "
    "parameters, which the game predicts. Sites are weighted by their samples."
)


def federate(coefficients: Floats, weights: Floats, partition: Partition) -> Floats:
    """For each site, the weighted average of the local estimates in its coalition."""
    sums = np.zeros((len(partition), *coefficients.shape[1:]))
    np.add.at(sums, partition.labels, weights[:, None, None] * coefficients)
    return np.asarray(sums / np.bincount(partition.labels, weights)[:, None, None])[partition.labels]


def train_linear(
    design: Design,
    partition: Partition | None,
    limit: Limit,
    *,
    held_out: float,
    splits: int,
    seed: int,
    pilot: Any = None,
    with_pilot: bool = False,
) -> Trial:
    """Without a partition, each split draws a pilot of its own and trains the optimum of its own game.

    With one, the pilot is the one that `fit` draws with this seed, so no row that chose it is held out.
    """
    fraction = pilot_share(design.priors, pilot, PILOT)
    if fraction == 1:
        raise InputError("a pilot of 1 leaves no rows to train on")
    rng = np.random.default_rng(seed)
    first_pilot = draw_pilot(design, fraction, rng)
    notes = [_FIGURES, *design.omissions]
    if partition is None:
        notes.append(
            "Each split trains the optimum of its own game; the first split's coalitions are listed."
        )
    elif design.priors is None:
        notes.append(
            f"The pilot is that of seed {seed} and share {fraction:g}. If a fit with others gave the "
            "partition, pass those, or it is tested on rows that chose it."
        )
    if with_pilot:
        notes.append("The pilot's rows are trained on too, which the game does not describe.")

    def run(number: int) -> Split:
        pilot_rows = draw_pilot(design, fraction, rng) if number and partition is None else first_pilot
        test_rows = _hold_out(design, ~pilot_rows, held_out, rng)
        if number == 0 and (untested := np.setdiff1d(design.sites, design.sites[test_rows]).tolist()):
            sites = f"{counted(len(untested), 'site')} could spare no row"
            notes.append(f"{sites}, and took part without being measured: {design.names.braces(untested)}.")
        return _split(design, partition, pilot_rows, test_rows, with_pilot, limit)

    return repeat("least-squares" if design.feature_count else "mean", splits, run, notes, limit)


def _hold_out(design: Design, rows: Bools, fraction: float, rng: np.random.Generator) -> Bools:
    wanted = np.maximum(1, np.rint(design.all_rows.counts * fraction)).astype(np.int64)
    test_rows = design.set_aside(rows, wanted, False, rng)
    if not test_rows.any():
        raise InputError("no site has a row to spare for holding out")
    return test_rows


def _split(
    design: Design,
    partition: Partition | None,
    pilot: Bools,
    test_rows: Bools,
    with_pilot: bool,
    limit: Limit,
) -> Split:
    sample, test = design.fits(~pilot & ~test_rows), design.fits(test_rows)
    # A game that chooses the partition must not see the held-out rows, even through the variances.
    seen = design.fits(~test_rows) if partition is None else design.all_rows
    game = fit_split(design, pilot, sample, seen)
    trained = design.fits(~test_rows) if with_pilot else sample
    weights, tested = design.weights(trained), np.maximum(test.counts, 1)
    # The held-out rows' own residuals, plus what their own fit absorbs, are an unbiased noise floor that
    # cancels most of the noise in the error, as subtracting S would not.
    floor = (test.residuals.sum(axis=1) + test.ranks * float(game.sampling_variance)) / tested
    split = {}
    for scheme, chosen in with_baselines(design.names, partition or _optimum(game, limit)).items():
        models = federate(trained.coefficients, weights, chosen)
        errors = design.squared_errors(test_rows, models).sum(axis=1) / tested
        figures = {"held_out": errors, "measured": errors - floor}
        if not with_pilot:
            figures["predicted"] = _predicted(game, chosen)
        split[scheme] = Scores(chosen, trained.counts, weights * (test.counts > 0), figures)
    return split


def _optimum(game: Game, limit: Limit) -> Partition:
    solution: Solution = solve(game, time_limit=limit)
    if solution.status != "optimal" or solution.partition is None:
        raise Stopped(solution.stopped or "the optimum was not found")
    return solution.partition


def _predicted(game: Game, partition: Partition) -> Floats:
    errors = np.empty(game.size)
    for members in partition.coalitions:
        errors[list(members)] = [-float(utility) for utility in game.utilities(members)]
    return errors
