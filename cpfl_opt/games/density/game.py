"""The density game."""

from collections.abc import Mapping
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.games.density.components import read_components, require_keys
from cpfl_opt.games.density.line import Line
from cpfl_opt.games.density.sampling import Cloud, draw
from cpfl_opt.games.game import FORMAT
from cpfl_opt.games.samples import FEWEST_SAMPLES, MOST_SAMPLES
from cpfl_opt.numerics.decimals import non_negative, plain

LARGEST_VARIANCE = 1e100
MOST_INTERVALS = 10_000
MOST_CELLS = 1_000
"""The most coalitions on the line, and in more dimensions."""


class Density:
    """A continuum of agents with `samples` in all. Lower errors are better.

    An agent at t, in a region of mass F and centroid H, has the error S / F + |t - H|^2 + V.

    `density` is a component or a list of them, whose weights count in proportion. A component is a
    dictionary as in an instance file, a continuous SciPy distribution, a list of such distributions for
    independent coordinates, or `{"distribution": ..., "weight": ...}`.

    >>> Density({"family": "normal", "mean": [0, 0], "sd": 1}, samples=1000, sampling_variance=30)
    <density game in 2 dimensions>
    """

    kind: ClassVar[str] = "density"
    sense: ClassVar[int] = -1
    objective = "welfare"

    def __init__(
        self,
        density: Any,
        samples: Any = 1,
        *,
        sampling_variance: Any,
        prior_variance: Any = 0,
        description: str = "",
    ) -> None:
        self.sampling_variance = non_negative(sampling_variance, "sampling_variance", LARGEST_VARIANCE)
        self.prior_variance = non_negative(prior_variance, "prior_variance", LARGEST_VARIANCE)
        self.exact_samples = non_negative(samples, "samples", MOST_SAMPLES)
        self.samples = float(self.exact_samples)
        if self.samples < FEWEST_SAMPLES:
            raise InputError(
                f"samples must be positive, and at least {FEWEST_SAMPLES:g}, not {self.samples:g}"
            )
        if not isinstance(description, str):
            raise InputError(f"description must be text, not {quoted(description)}")
        self.description = description
        self._stated = read_components(density)
        total = sum(component.weight for component in self._stated)
        self.components = [component for component in self._stated if component.weight / total > 0]
        self.shares = np.array([component.weight / total for component in self.components])
        self.dimension = self.components[0].dimension

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Density":
        """The game of an instance."""
        optional = ("format", "game", "prior_variance", "description")
        require_keys(document, ("density", "samples", "sampling_variance"), optional)
        choice("game", document.get("game", cls.kind), [cls.kind])
        return cls(**{key: entry for key, entry in document.items() if key not in ("format", "game")})

    def to_dict(self, arrays: bool = False) -> dict[str, Any]:
        """The instance as JSON values."""
        if any(component.document is None for component in self._stated):
            raise InputError("a SciPy distribution cannot be saved; use the families of an instance file")
        return {
            "format": FORMAT,
            "game": self.kind,
            "sampling_variance": plain(self.sampling_variance),
            "prior_variance": plain(self.prior_variance),
            "samples": plain(self.exact_samples),
            "density": [dict(component.document or {}) for component in self._stated],
            **({"description": self.description} if self.description else {}),
        }

    def __repr__(self) -> str:
        return f"<density game in {self.dimension} dimension{'s' * (self.dimension > 1)}>"

    def social_error(self, coalitions: int, distortion: float) -> float:
        return (
            float(coalitions * self.sampling_variance + self.prior_variance * self.exact_samples) + distortion
        )

    @property
    def charge(self) -> float:
        """What one more coalition costs, per unit of the total mass."""
        return float(self.sampling_variance / self.exact_samples)

    @property
    def integrable(self) -> bool:
        """Whether regions are measured by closed forms and quadrature, and not by sampling."""
        return self.dimension <= 2 and all(component.laws for component in self.components)

    @cached_property
    def line(self) -> Line:
        """The density along the first axis."""
        return Line([component.laws[0] for component in self.components], self.shares)

    @cached_property
    def cloud(self) -> Cloud:
        """The points that measure regions where the game is not `integrable`."""
        return draw(self.components, self.shares, min(1 << 18, (1 << 23) // self.dimension), seed=0)

    @property
    def most_coalitions(self) -> int:
        return MOST_INTERVALS if self.dimension == 1 else MOST_CELLS

    def read_count(self, coalitions: Any) -> int | None:
        """The demanded number of coalitions, or None to search for the best."""
        if coalitions is None:
            if not self.sampling_variance:
                raise InputError(
                    "with a sampling_variance of 0 more coalitions are always better: give their number"
                )
            return None
        whole = isinstance(coalitions, Integral) and not isinstance(coalitions, bool)
        if not whole or not 1 <= coalitions <= self.most_coalitions:
            raise InputError(
                f"coalitions must be a whole number from 1 to {self.most_coalitions:,}, "
                f"not {quoted(coalitions)}"
            )
        return int(coalitions)
