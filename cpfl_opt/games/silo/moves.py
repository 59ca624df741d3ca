"""Single moves of many organisations at once, in floats that err only towards allowing a move."""

from collections.abc import Iterator

import numpy as np

from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.gain import Gain
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints, slack


def has_fixed_stakes(game: Pooled) -> bool:
    """Whether the bills that matter are in proportion to a number that each organisation has."""
    return game.sharing != "shapley" or _bills_play_no_part(game) or _alike(game)


def _bills_play_no_part(game: Pooled) -> bool:
    return game.payoff != "individual" and all(budget is None for budget in game.budgets)


def _alike(game: Pooled) -> bool:
    return not game.exact_samples.typed and bool(np.ptp(game.exact_samples.floats) == 0)


class Payoffs:
    """Bounds for a game with fixed stakes. A *part* is a member's stake over the coalition's."""

    def __init__(self, game: Pooled) -> None:
        self._game = game
        self.gains = Gain.of(game)
        self._alpha = float((game.cost(2) - 2 * game.cost(1)) / 2)
        self._beta = float((4 * game.cost(1) - game.cost(2)) / 2)
        self.samples = game.exact_samples.floats
        self.error = slack(4 * len(self.samples) + 32)
        self.budgets = np.array([np.inf if budget is None else float(budget) for budget in game.budgets])
        by_rule = {
            "size": self.samples,
            "inverse-size": 1 / self.samples,
            "accuracy": self.gains(self.samples),
        }
        equal = game.sharing not in by_rule or _bills_play_no_part(game) or _alike(game)
        self.stakes = np.ones(len(self.samples)) if equal else by_rule[game.sharing]
        self.likes_samples = equal or game.sharing != "inverse-size" or game.payoff != "individual"
        """Whether, at one size, no member loses when another is replaced by one with more samples."""
        by_samples = (
            sorted(range(len(self.samples)), key=game.exact_samples.__getitem__)
            if game.exact_samples.typed
            else np.argsort(self.samples)
        )
        self.ranks: Ints = np.argsort(by_samples)
        """In the exact order of the samples."""

    def least_bills(self, sizes: Floats, parts: Floats) -> Floats:
        return (self._alpha * sizes + self._beta) * sizes * parts * (1 - self.error)

    def bound(self, samples: Floats, sizes: Floats, parts: Floats, side: int = 1) -> Floats:
        """Above (1) or below (-1) a utility. It rises with the samples and falls with the size and part."""
        gains, costs = self.gains(samples), (self._alpha * sizes + self._beta) * sizes
        if self._game.payoff == "individual":
            costs = costs * parts
        elif self._game.payoff == "transferable":
            gains, costs = gains / sizes, costs / sizes
        return gains - costs + side * (self.error * (gains + costs) + UNDERFLOW)


class SiloMoves:
    """The moves from one partition. `labels` count coalitions from 0."""

    def __init__(self, game: Pooled, labels: Ints) -> None:
        self._labels = labels
        self._payoffs = payoffs = Payoffs(game)
        self._sizes = np.bincount(labels).astype(np.float64)
        self._pooled, self._staked = (
            np.bincount(labels, terms).astype(np.float64) for terms in (payoffs.samples, payoffs.stakes)
        )
        parts = payoffs.stakes / self._staked[labels]
        self.floors = payoffs.bound(self._pooled[labels], self._sizes[labels], parts, -1)
        """Floats below the agents' utilities."""
        # A newcomer is refused first by whoever has the largest stake or the least budget for its stake.
        largest, poorest = self._least(-payoffs.stakes), self._least(payoffs.budgets / payoffs.stakes)
        room = payoffs.budgets[poorest] / payoffs.stakes[poorest]
        self.features = np.column_stack(
            [self._pooled, self._sizes, self._staked, room, payoffs.stakes[largest], self.floors[largest]]
        )
        spreads = [np.unique(key, return_inverse=True)[1] for key in (self._pooled, room)]
        self.places = np.column_stack([2 * self._sizes, *(ranks / (ranks.max() + 1) for ranks in spreads)])

    def may_gain_alone(self, movers: Ints) -> Ints:
        payoffs, one = self._payoffs, np.ones(len(movers))
        gains = payoffs.bound(payoffs.samples[movers], one, one) >= self.floors[movers]
        affords = payoffs.least_bills(one, one) <= payoffs.budgets[movers]
        return movers[gains & affords & (self._sizes[self._labels[movers]] > 1)]

    def may_be_released(self, movers: Ints, limit: Limit) -> Iterator[Ints]:
        payoffs, homes = self._payoffs, self._labels[movers]
        smallest = self._least(payoffs.stakes)[homes]  # it is the last to profit from a lower bill
        pooled = self._pooled[homes] * (1 + payoffs.error) - payoffs.samples[movers]
        staked = self._staked[homes] * (1 + payoffs.error) - payoffs.stakes[movers]
        left = payoffs.bound(pooled, np.maximum(1, self._sizes[homes] - 1), payoffs.stakes[smallest] / staked)
        yield movers[(smallest == movers) | (left >= self.floors[smallest])]

    def may_join(
        self, movers: Ints, targets: Ints, consent: bool, limit: Limit
    ) -> Iterator[tuple[Ints, Ints]]:
        yield movers, targets  # `may_reach` has done all that floats can

    def may_reach(self, movers: Ints, low: Floats, high: Floats, consent: bool) -> Bools:
        """False only if the mover can join no coalition whose features are in its box."""
        payoffs = self._payoffs
        stakes = payoffs.stakes[movers]
        pooled, sizes, staked = high[:, 0] + payoffs.samples[movers], low[:, 1] + 1, high[:, 2] + stakes
        reaches = payoffs.bound(pooled, sizes, stakes / staked) >= self.floors[movers]
        reaches &= payoffs.least_bills(sizes, 1 / staked) <= np.minimum(
            high[:, 3], payoffs.budgets[movers] / stakes
        )
        if consent:
            reaches &= payoffs.bound(pooled, sizes, low[:, 4] / staked) >= low[:, 5]
        return reaches

    def _least(self, keys: Floats) -> Ints:
        """Each coalition's member with the least key."""
        starts = (np.cumsum(self._sizes) - self._sizes).astype(np.int64)
        return np.lexsort((keys, self._labels))[starts]
