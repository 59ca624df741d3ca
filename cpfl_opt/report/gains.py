"""Each agent's gain over staying alone. The figures are floats, but who gains and who loses is exact."""

from dataclasses import dataclass

import numpy as np

from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.game import Game
from cpfl_opt.games.hedonic.moves import HedonicMoves
from cpfl_opt.games.partition import Partition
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
    free = np.array([standing.forms((at,)) for at in range(game.size)]) if game.restricted else True
    doubtful = np.ones(game.size, np.bool_)
    if isinstance(game, Located):
        now, alone, error = _estimates(game, partition)
        lone = np.bincount(partition.labels)[partition.labels] == 1
        alone = np.where(free, alone, np.nan)
        amounts = np.where(lone, 0, now - alone)
        signs = np.sign(amounts)
        doubtful = ~lone & (np.abs(amounts) <= 1e6 * error)  # the rest have six digits right
    for at in np.flatnonzero(doubtful).tolist():
        utility = standing.utility(at)
        now[at] = float(utility)
        if standing.forms((at,)):
            own = game.utilities((at,))[0]
            alone[at], amounts[at], signs[at] = float(own), float(utility - own), sign(utility - own)
    return Gains(game.sense * now + 0.0, game.sense * alone + 0.0, amounts, signs)


def _estimates(game: Located, partition: Partition) -> tuple[Floats, Floats, Floats]:
    """The utilities in the partition and alone, and a bound on the error of their difference."""
    now = HedonicMoves(game, partition.labels).floors
    alone = -float(game.sampling_variance) / game.exact_samples.floats
    error = 4 * (slack(game.exact_means.floats.shape[1] + 16) * -(now + alone) + UNDERFLOW)
    return np.where(now < -2 * UNDERFLOW, now, 0), alone, error
