"""A silo game's theta and lambda, from a measured learning curve."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cpfl_opt.api.display import Readable
from cpfl_opt.errors import InputError
from cpfl_opt.numerics.arrays import Floats

_LOG_RANGE = (-7.0, 60.0)
"""Of ln(lambda q) at the largest q: from a straight line to a nearly flat curve."""
_POINTS, _REFINEMENTS = 200, 5


@dataclass(frozen=True, repr=False)
class Curve(Readable):
    """worth * (accuracy - baseline) = theta ln(1 + lambda q) for q samples."""

    theta: float
    lambda_: float
    worth: float = 1
    """What one unit of accuracy is worth, in the unit of the costs."""
    baseline: float = 0
    """The accuracy without any data."""
    misfit: float | None = None
    """The root mean square difference from the measured accuracies."""
    notes: tuple[str, ...] = ()

    @property
    def parameters(self) -> dict[str, float]:
        """Keywords for `Silo` and `load`."""
        return {"theta": self.theta, "lambda_": self.lambda_}

    def accuracy(self, samples: Any) -> Floats:
        return np.asarray(
            self.baseline + self.theta * np.log1p(self.lambda_ * np.asarray(samples)) / self.worth
        )

    def to_dict(self) -> dict[str, Any]:
        given = {"worth": self.worth, "baseline": self.baseline}
        return {
            "theta": self.theta,
            "lambda": self.lambda_,
            **given,
            "misfit": self.misfit,
            "notes": list(self.notes),
        }

    def blocks(self) -> list[Any]:
        return [f"--theta {self.theta:.8g} --lambda {self.lambda_:.8g}", "\n".join(self.notes)]


def fit_curve(
    samples: Floats, accuracies: Floats, worth: float, baseline: float, omissions: list[str]
) -> Curve:
    """Least squares: theta has a closed form, and lambda is searched on ever finer grids."""
    if len(np.unique(samples[samples > 0])) < 2:
        raise InputError("a learning curve needs at least two different positive numbers of samples")
    gains, largest = accuracies - baseline, samples.max()
    low, high = _LOG_RANGE
    for _ in range(_REFINEMENTS):
        grid = np.linspace(low, high, _POINTS)
        best = int(np.argmin([_best_height(np.exp(at) / largest, samples, gains)[1] for at in grid]))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, _POINTS - 1)]
    rate = float(np.exp(grid[best]) / largest)
    height, misfit = _best_height(rate, samples, gains)
    if height <= 0 or (samples - samples.mean()) @ (gains - gains[0]) <= 0:
        raise InputError("the accuracy must lie above the baseline and rise with the samples")
    notes = [
        f"Satisfaction is {worth:g} times the accuracy above {baseline:g}. The curve misses the measured "
        f"accuracies by {misfit:.2g} (root mean square), and is not supported beyond {largest:,.0f} samples."
    ]
    if low == _LOG_RANGE[0] or high == _LOG_RANGE[1]:
        shape = "does not flatten" if low == _LOG_RANGE[0] else "is nearly flat; try a higher baseline"
        notes.append(f"Lambda is at the end of its range: the measured curve {shape}.")
    return Curve(worth * height, rate, worth, baseline, misfit, (*notes, *omissions))


def _best_height(rate: float, samples: Floats, gains: Floats) -> tuple[float, float]:
    shape = np.log1p(rate * samples)
    height = shape @ gains / (shape @ shape)
    return float(height), float(np.sqrt(np.mean((gains - height * shape) ** 2)))
