"""Each agent's gain over staying alone. The figures are floats, but who gains and who loses is exact."""

from dataclasses import dataclass

import numpy as np

from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.games.hedonic.moves import HedonicMoves
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.silo.moves import Payoffs, has_fixed_stakes
from cpfl_opt.numerics.arrays import UNDERFLOW, Floats, slack
from cpfl_opt.numerics.reals import sign
from cpfl_opt.stability.standing import Standing


@dataclass(frozen=True)
class Gains:
    """One entry an agent. All but `outcomes` are NaN for an agent who cannot stay alone."""

    outcomes: Floats
    alone: Floats
    amounts: Floats
    """Positive where the coalition serves the agent better."""
    signs: Floats


def gains_of(game: Game, partition: Partition) -> Gains:
    standing = Standing(game, partition)
    now, alone, amounts, signs = np.full((4, game.size), np.nan)
    doubtful = np.arange(game.size)
    if (estimates := _estimates(game, partition)) is not None:
        now, alone, error = estimates
        if game.restricted:
            alone[[not game.forms((at,)) for at in range(game.size)]] = np.nan
        lone = np.bincount(partition.labels)[partition.labels] == 1
        amounts = np.where(lone, 0, now - alone)
        signs = np.sign(amounts)
        # The others have their signs and six digits right.
        small = np.abs([now, alone, np.where(lone, np.inf, amounts)]) <= 1e6 * error
        doubtful = np.flatnonzero(small.any(axis=0))
    for at in doubtful.tolist():
        utility = standing.utility(at)
        now[at] = float(utility)
        if standing.forms((at,)):
            own = game.utilities((at,))[0]
            alone[at], amounts[at], signs[at] = float(own), float(utility - own), sign(utility - own)
    return Gains(game.sense * now + 0.0, game.sense * alone + 0.0, amounts, signs)


def _estimates(game: Game, partition: Partition) -> tuple[Floats, Floats, Floats] | None:
    """The utilities in the partition and alone, and a bound on the sum of their errors."""
    labels = partition.labels
    if isinstance(game, Located):
        now = HedonicMoves(game, labels).floors
        alone = -float(game.sampling_variance) / game.exact_samples.floats
        return now, alone, 4 * (slack(game.exact_means.floats.shape[1] + 16) * -(now + alone) + UNDERFLOW)
    if isinstance(game, Pooled) and has_fixed_stakes(game):
        payoffs, ones = Payoffs(game), np.ones(len(labels))
        pooled, sizes, stakes = (
            np.bincount(labels, terms).astype(np.float64)[labels]
            for terms in (payoffs.samples, ones, payoffs.stakes)
        )
        places = ((pooled, sizes, payoffs.stakes / stakes), (payoffs.samples, ones, ones))
        low, high = (np.array([payoffs.bound(q, m, part, side) for q, m, part in places]) for side in (-1, 1))
        now, alone = (low + high) / 2
        return now, alone, (high - low).sum(axis=0)
    return None
