"""Optional structure that special methods hang on. Test for it with `isinstance(game, Located)`."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from cpfl_opt.games.names import Members
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.decimals import Decimals
from cpfl_opt.numerics.reals import Exact


@runtime_checkable
class Located(Protocol):
    """Agents are weighted points, with the errors of the hedonic game."""

    exact_samples: Decimals
    exact_means: Decimals
    """One row an agent."""
    sampling_variance: Fraction
    prior_variance: Fraction

    if TYPE_CHECKING:  # or `isinstance` would compute it

        @property
        def squared_distances(self) -> Floats:
            """Between all pairs of means, each correctly rounded."""


@runtime_checkable
class Pooled(Protocol):
    """A coalition's worth is `weight(m) * gain(q) - charge(m)` for m members with q samples in all."""

    exact_samples: Decimals
    budgets: Sequence[Fraction | None]
    theta: Fraction
    lambda_: Fraction
    satisfaction: str
    payoff: str
    sharing: str

    def gain(self, samples: Fraction) -> Exact: ...

    def cost(self, size: int) -> Fraction: ...

    def weight(self, size: int) -> Fraction: ...

    def charge(self, size: int) -> Fraction: ...

    def bills(self, members: Members) -> list[Exact]: ...

    def size_caps(self) -> list[int] | None:
        """The largest coalition that each agent can afford, where budgets mean no more than that."""


def least_pair_loss(game: Located) -> Fraction:
    """V min n - S. From 0 up, no two agents gain by pooling, and staying alone is perfect."""
    samples = game.exact_samples
    fewest = min(samples) if samples.typed else samples[int(samples.floats.argmin())]
    return game.prior_variance * fewest - game.sampling_variance
