"""Each site's own least-squares estimate. Mean estimation is regression on the intercept alone.

Features are whitened over all rows, so a squared distance between coefficients is a mean squared difference
between predictions.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.games.names import Names
from cpfl_opt.learning.observations import Observations, counted, omit_sites
from cpfl_opt.numerics.arrays import Bools, Floats, Ints

WEIGHTS = ("gaussian", "observed")
MOST_MOMENTS = 100_000_000
"""Sites x regressors x (regressors + targets). Fitting holds a few arrays of that size."""
_SINGULAR = 1e-10
"""An eigenvalue this far below the largest counts as zero."""


@dataclass(frozen=True)
class LocalFits:
    """One entry a site."""

    counts: Ints
    coefficients: Floats
    """By site, regressor and target."""
    variances: Floats
    """The diagonal of (X'X)^-1: each coefficient's variance for a unit of noise."""
    ranks: Ints
    residuals: Floats
    """The residual sum of squares for each target."""

    def noise(self) -> Floats:
        """Each target's variance within sites, pooled and unbiased."""
        if (freedom := (self.counts - self.ranks).sum()) == 0:
            raise InputError("the sampling variance cannot be estimated: no site has two rows to compare")
        return np.asarray(self.residuals.sum(axis=0) / freedom)


class Design:
    """The rows of the sites that can estimate their own coefficients, ordered by site."""

    def __init__(self, observations: Observations, intercept: bool = True, weights: str = "gaussian") -> None:
        self.feature_count = observations.features.shape[1]
        if not intercept and not self.feature_count:
            raise InputError("a model without an intercept needs features")
        self.intercept, self.weighting = intercept, choice("weights", weights, WEIGHTS)
        self.width = self.feature_count + intercept
        self.fewest_rows = self.width + 2 if self.feature_count else 1
        self.omissions = list(observations.omissions)
        counts = np.bincount(observations.sites, minlength=len(observations.names))
        self._require_size(counts, observations.targets.shape[1])
        regressors, basis = _whitened(observations, intercept)
        order = _by_site(observations.sites, len(observations.names))
        self.names, self.sites = observations.names, observations.sites[order]
        self.regressors, self.targets = regressors.take(order, 0), observations.targets.take(order, 0)
        self.priors = None if observations.priors is None else self._in_basis(observations.priors, basis)
        too_few = f"fewer than {self.fewest_rows} complete rows" if self.feature_count else "no complete row"
        self._keep(counts >= self.fewest_rows, f"with {too_few}")
        self.all_rows = self.fits(np.ones(len(self.sites), dtype=np.bool_))
        if self._keep(self.all_rows.ranks == self.width, "whose features are constant or collinear"):
            self.all_rows = self.fits(np.ones(len(self.sites), dtype=np.bool_))

    def fits(self, rows: Bools) -> LocalFits:
        """Least squares on the marked rows; the shortest solution where there are many."""
        counts, moments = self._moments(rows)
        values, vectors = np.linalg.eigh(moments[:, :, : self.width])
        kept = values > _SINGULAR * values[:, -1:]
        inverses = (vectors * (kept / np.where(kept, values, 1))[:, None]) @ vectors.transpose(0, 2, 1)
        coefficients = inverses @ moments[:, :, self.width :]
        residuals = self.squared_errors(rows, coefficients)
        return LocalFits(counts, coefficients, inverses.diagonal(0, 1, 2), kept.sum(axis=1), residuals)

    def squared_errors(self, rows: Bools, coefficients: Floats) -> Floats:
        """For each site and target, the sum over the marked rows, predicted by that site's coefficients."""
        sites = self.sites[rows]
        regressors, targets = (part.compress(rows, axis=0) for part in (self.regressors, self.targets))
        errors = targets - np.einsum("rc,rct->rt", regressors, coefficients.take(sites, axis=0))
        return np.column_stack([np.bincount(sites, error**2, len(self.names)) for error in errors.T])

    def weights(self, fits: LocalFits) -> Floats:
        """The game's samples: 1 / tr E[(X'X)^-1], which for a mean is the count."""
        counts, features = fits.counts.astype(np.float64), self.feature_count
        if not features:
            return counts
        if self.weighting == "observed":
            return np.asarray(1 / fits.variances.sum(axis=1))
        slopes = features / (counts - self.width - 1)
        return np.asarray(1 / (slopes + (1 + slopes) / counts * self.intercept))

    def set_aside(self, rows: Bools, wanted: Ints, usable: bool, rng: np.random.Generator) -> Bools:
        """Draw up to so many of each site's marked rows.

        A site gives none if the rest, or with `usable` the drawn rows, could not estimate its coefficients.
        """
        spare = np.bincount(self.sites[rows], minlength=len(self.names)) - self.fewest_rows
        wanted = np.minimum(wanted, spare)
        drawn = draw(self.sites, rows, wanted * (wanted >= (self.fewest_rows if usable else 1)), rng)
        if self.feature_count:
            for part in (rows & ~drawn, drawn)[: 1 + usable]:
                values = np.linalg.eigvalsh(self._moments(part)[1][:, :, : self.width])
                drawn = drawn & (values[:, 0] > _SINGULAR * values[:, -1])[self.sites]
        return drawn

    def _require_size(self, counts: Ints, targets: int) -> None:
        """Before whitening, which takes time cubic in the features."""
        if self.feature_count and counts.max() < self.fewest_rows:
            raise InputError(
                f"there are only sites with fewer than {self.fewest_rows:,} complete rows, "
                f"which {counted(self.width, 'coefficient')} need"
            )
        if (
            moments := int((counts >= self.fewest_rows).sum()) * self.width * (self.width + targets)
        ) > MOST_MOMENTS:
            raise InputError(
                f"too many sites and coefficients: {moments:,} moments, where the limit is {MOST_MOMENTS:,}"
            )

    def _moments(self, rows: Bools) -> tuple[Ints, Floats]:
        """Each site's number of marked rows, and their X'X beside X'Y."""
        counts = np.bincount(self.sites[rows], minlength=len(self.names))
        both = np.hstack([part.compress(rows, axis=0) for part in (self.regressors, self.targets)])
        spans = pairwise([0, *np.cumsum(counts).tolist()])
        return counts, np.array([both[start:end, : self.width].T @ both[start:end] for start, end in spans])

    def _keep(self, kept: Bools, cause: str) -> bool:
        """Leave the other sites out, and say whether there were any."""
        if kept.all():
            return False
        lost = np.flatnonzero(~kept).tolist()
        if not kept.any():
            raise InputError(f"there are only sites {cause}: {self.names.braces(lost)}")
        omit_sites(self.omissions, self.names.of(lost), cause)
        rows = kept[self.sites]
        self.names = Names(self.names.of(np.flatnonzero(kept).tolist()), int(kept.sum()))
        self.sites = (np.cumsum(kept) - 1)[self.sites[rows]]
        self.regressors, self.targets = self.regressors[rows], self.targets[rows]
        self.priors = None if self.priors is None else self.priors[kept]
        return True

    def _in_basis(self, priors: Floats, basis: Floats) -> Floats:
        targets = self.targets.shape[1]
        if priors.shape[1] != self.width * targets:
            each = "coefficient of each target, the intercept first" if self.feature_count else "target"
            raise InputError(
                f"the prior needs {counted(self.width * targets, 'column')}: one for each {each}"
            )
        return basis @ priors.reshape(len(priors), targets, self.width).transpose(0, 2, 1)


def draw(sites: Ints, rows: Bools, wanted: Ints, rng: np.random.Generator) -> Bools:
    """So many of each site's marked rows, at random."""
    shuffled = rng.permutation(np.flatnonzero(rows))
    shuffled = shuffled[_by_site(sites[shuffled], len(wanted))]
    counts = np.bincount(sites[shuffled], minlength=len(wanted))
    drawn = np.zeros(len(sites), dtype=np.bool_)
    drawn[shuffled] = np.arange(len(shuffled)) < np.repeat(np.cumsum(counts) - counts + wanted, counts)
    return drawn


def _by_site(sites: Ints, count: int) -> Ints:
    """NumPy sorts short integers in linear time."""
    return np.argsort(sites.astype(np.min_scalar_type(count)), kind="stable")


def _whitened(observations: Observations, intercept: bool) -> tuple[Floats, Floats]:
    """Regressors whose second moments are the identity, and the matrix that takes coefficients to them."""
    features, count = np.asfortranarray(observations.features), len(observations.features)
    centre = features.mean(axis=0) * intercept
    features = features - centre
    spread = np.sqrt((features**2).mean(axis=0))
    for at in np.flatnonzero(np.ptp(features, axis=0) == 0 if intercept else spread == 0):
        raise InputError(f"the feature {quoted(observations.feature_names[at])} is constant")
    features /= spread
    values, vectors = np.linalg.eigh(features.T @ features / count)
    if len(values) and values[0] <= _SINGULAR * values[-1]:
        guilty = [observations.feature_names[at] for at in np.flatnonzero(np.abs(vectors[:, 0]) > 1e-3)]
        raise InputError(f"the features {', '.join(map(quoted, guilty[:12]))} are collinear; drop one")
    white = features @ (vectors / np.sqrt(values)) @ vectors.T
    basis = (vectors * np.sqrt(values)) @ vectors.T * spread
    if not intercept:
        return white, basis
    with_intercept = np.block([[np.ones((1, 1)), centre[None]], [np.zeros((len(basis), 1)), basis]])
    return np.column_stack([np.ones(count), white]), with_intercept
