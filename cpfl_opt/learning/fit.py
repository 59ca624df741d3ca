"""A hedonic game from rows or from summaries. No row serves both as a prior mean and as the sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cpfl_opt.api.display import MOST_ROWS, Readable
from cpfl_opt.errors import InputError
from cpfl_opt.games.hedonic.game import Hedonic
from cpfl_opt.games.names import Names
from cpfl_opt.learning import moments
from cpfl_opt.learning.design import Design, LocalFits
from cpfl_opt.learning.moments import Prior
from cpfl_opt.learning.observations import counted, share, whole
from cpfl_opt.numerics.arrays import Bools, Floats

PILOT = 0.25

_GIVEN = "The prior means are the given ones, which must not have been computed from these data."
_COMMON = "All sites share one prior mean, so V is the variance between sites, and only sizes matter."
_NEXT_ROUND = (
    "The prior means are the sites' estimates, shrunk towards the overall one. So the game describes a "
    "further round in which each site has as many new rows, not training on these rows."
)


class FittedGame(Readable, Hedonic):
    """A hedonic game that says how it was estimated. Its description holds the notes."""

    def __init__(self, names: Names, weights: Floats, noise: Floats, prior: Prior, notes: list[str]) -> None:
        self.unclipped_prior_variance = prior.variance
        """The estimate of V before a negative one is set to 0."""
        clipped = [f"The estimate of V, {prior.variance:.3g}, was raised to 0."] * (prior.variance < 0)
        self.notes = notes + clipped
        """What was assumed, and what was left out."""
        super().__init__(
            prior.means.transpose(0, 2, 1).reshape(len(names), -1),
            weights,
            sampling_variance=float(noise.sum()),
            prior_variance=max(prior.variance, 0.0),
            names=names,
            description=" ".join(self.notes),
        )

    def blocks(self) -> list[Any]:
        headline = (
            f"A hedonic game of {counted(self.size, 'site')}: sampling variance "
            f"{float(self.sampling_variance):.6g}, prior variance {float(self.prior_variance):.6g}."
        )
        rows: list[Sequence[Any]] = [("site", "samples", "prior mean")]
        for at in range(min(self.size, MOST_ROWS)):
            mean = ", ".join(f"{coordinate:.6g}" for coordinate in self.means[at])
            rows.append((self.names[at], float(self.samples[at]), mean))
        return [headline, "\n".join(self.notes), rows + [("", "", "")] * (self.size - MOST_ROWS)]


def fit_rows(design: Design, pilot: Any = None, seed: Any = 0) -> FittedGame:
    fraction = pilot_share(design.priors, pilot, PILOT)
    if fraction == 1:
        fits, weights = design.all_rows, design.weights(design.all_rows)
        notes = [*_model_notes(design), _NEXT_ROUND, *design.omissions]
        return FittedGame(design.names, weights, fits.noise(), moments.shrunk(fits, fits, weights), notes)
    pilot_rows = draw_pilot(design, fraction, np.random.default_rng(whole(seed, "the seed", 0)))
    return fit_split(design, pilot_rows, design.fits(~pilot_rows), design.all_rows)


def pilot_share(priors: Floats | None, pilot: Any, default: float) -> float:
    if pilot is None:
        return default if priors is None else 0
    if priors is not None:
        raise InputError("give prior columns or a pilot, not both")
    return share(pilot, "the pilot", ends=True)


def draw_pilot(design: Design, fraction: float, rng: np.random.Generator) -> Bools:
    wanted = np.rint(design.all_rows.counts * fraction).astype(np.int64)
    rows = design.set_aside(np.ones(len(design.sites), dtype=np.bool_), wanted, True, rng)
    if fraction and not rows.any():
        raise InputError(
            f"no site can spare a pilot of {counted(design.fewest_rows, 'row')} or more; "
            "give prior columns, a larger pilot, or a pilot of 0"
        )
    return rows


def fit_split(design: Design, pilot_rows: Bools, sample: LocalFits, seen: LocalFits) -> FittedGame:
    """The game of training on `sample`, which holds none of the pilot's rows. `seen` gives the variances."""
    noise, weights = seen.noise(), design.weights(sample)
    if design.priors is not None:
        prior, note = moments.around(design.priors, sample, noise), _GIVEN
    elif pilot_rows.any():
        pilot = design.fits(pilot_rows)
        prior, note = moments.shrunk(pilot, seen, weights), _pilot_note(pilot)
    else:
        prior, note = moments.common(sample, noise), _COMMON
    notes = [*_model_notes(design), note, *design.omissions]
    return FittedGame(design.names, weights, noise, prior, notes)


def fit_summaries(
    names: Names, summaries: Floats, priors: Floats | None, pilot: Any, omissions: list[str]
) -> FittedGame:
    """A row holds a site's count, its means, and as many sample variances, which are NaN where unknown."""
    counts, (means, variances) = summaries[:, 0], np.hsplit(summaries[:, 1:], 2)
    known = ~np.isnan(variances.sum(axis=1))
    fits = LocalFits(
        counts.astype(np.int64),
        means[:, None],
        1 / counts[:, None],
        np.where(known, 1, counts).astype(np.int64),
        np.where(known[:, None], variances, 0) * (counts[:, None] - 1),
    )
    noise, fraction = fits.noise(), pilot_share(priors, pilot, 1)
    if priors is not None:
        if priors.shape != means.shape:
            raise InputError(f"the prior needs {counted(means.shape[1], 'column')}: one for each target")
        prior, note = moments.around(priors[:, None], fits, noise), _GIVEN
    elif fraction == 1:
        prior, note = moments.shrunk(fits, fits, counts), _NEXT_ROUND
    elif fraction == 0:
        prior, note = moments.common(fits, noise), _COMMON
    else:
        raise InputError("summaries cannot be split, so the pilot must be 0 or 1")
    model = "Mean estimation from summaries, with one S and one V for all sites, estimated by moments."
    return FittedGame(names, counts, noise, prior, [model, note, *omissions])


def _model_notes(design: Design) -> list[str]:
    rows = counted(len(design.sites), "independent row")
    shared = f"from {rows}, with one S and one V for all sites, estimated by moments."
    if not design.feature_count:
        return [f"Mean estimation {shared}"]
    origin = "a Gaussian design" if design.weighting == "gaussian" else "each site's own features"
    return [
        f"Linear regression with {counted(design.width, 'coefficient')} {shared}",
        "Means are coefficients of whitened features, taken to be distributed alike at all sites. "
        f"Samples are the weights 1 / tr E[(X'X)^-1] of {origin}.",
    ]


def _pilot_note(pilot: LocalFits) -> str:
    note = (
        f"The prior means come from a random pilot of {counted(int(pilot.counts.sum()), 'row')}, shrunk "
        "towards the overall mean. These rows do not count as samples."
    )
    without = int((pilot.counts == 0).sum())
    return note + f" The overall mean stands in at {counted(without, 'site')} with no pilot." * bool(without)
