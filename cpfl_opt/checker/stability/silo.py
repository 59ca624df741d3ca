"""Deviations in a large silo game whose bills are in proportion to a stake that each organisation has."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.reading import UNDERFLOW, Bools, Floats, Ints, Members


def has_fixed_stakes(game: Silo) -> bool:
    return game.sharing != "shapley" or not _stakes_matter(game)


def _stakes_matter(game: Silo) -> bool:
    return not game.equal_bills and (game.payoff == "individual" or game.caps is None)


class SiloBounds:
    """Float tests that fail only where the exact ones would. No sum here has a negative term."""

    def __init__(self, game: Silo, labels: Ints) -> None:
        self._game, self._labels, self._margin = game, labels, 2 * game.relative_error
        self._data = data = game.samples.floats
        self._stakes = game.estimate_stakes(1) if _stakes_matter(game) else np.ones(game.size)
        self._most_rate = game.budget_floats / self._stakes * (1 + self._margin)
        pooled, sizes, staked = (
            np.bincount(labels, terms).astype(np.float64)
            for terms in (data, np.ones(game.size), self._stakes)
        )
        self.floors = self._utility(pooled[labels], sizes[labels], self._stakes / staked[labels], -1)
        most_rate, spokesman = self._most_rate[self._least(self._most_rate)], self._least(-self._stakes)
        self.features = np.column_stack(
            [pooled, sizes, staked, most_rate, self._stakes[spokesman], self.floors[spokesman]]
        )
        ranks = [np.searchsorted(np.sort(key), key) / len(key) for key in (pooled, most_rate)]
        self.places = np.column_stack([sizes, *ranks])

    def data(self) -> Iterable[Hashable]:
        limits: list[Any] = self._game.caps or self._game.budgets
        return zip(self._game.data, limits, strict=True)

    def going_alone(self, movers: Ints) -> Ints:
        able = self._able(movers, self._data[movers], 1, self._stakes[movers])
        return movers.compress(able & (self.features[self._labels[movers], 1] > 1))

    def released(self, movers: Ints) -> Iterator[Ints]:
        homes = self._labels[movers]
        other, (pooled, sizes, staked) = self._least(self._stakes)[homes], self.features[homes, :3].T
        pooled, staked = (
            pooled * (1 + self._margin) - self._data[movers],
            staked * (1 + self._margin) - self._stakes[movers],
        )
        yield movers[(other == movers) | self._able(other, pooled, np.maximum(sizes - 1, 1), staked)]

    def joining(self, movers: Ints, targets: Ints, consent: bool) -> Iterator[tuple[Ints, Ints]]:
        yield movers, targets

    def near(self, movers: Ints, low: Floats, high: Floats, consent: bool) -> Bools:
        """False only if the mover joins no coalition with features in its box."""
        pooled, sizes, staked = (
            high[:, 0] + self._data[movers],
            low[:, 1] + 1,
            high[:, 2] + self._stakes[movers],
        )
        able = self._able(movers, pooled, sizes, staked) & (self._cost(sizes) / staked <= high[:, 3])
        if consent:
            able &= self._utility(pooled, sizes, low[:, 4] / staked, 1) >= low[:, 5]
        return np.asarray(able)

    def narrowed(self, size: int, inside: list[int], free: list[int], waived: Bools) -> list[int] | None:
        """Those of the free who may complete a coalition of this size to which all but the waived agree."""
        while 0 <= (wanted := size - len(inside)) <= len(free):
            self._game.work.tick()
            agents = np.array(inside + free if wanted else inside)
            sums = []
            for terms in (self._data, self._stakes):
                best = np.sort(terms[free])[::-1][:wanted]
                last = np.minimum(terms[agents], best[-1]) if wanted else np.zeros(len(agents))
                last[: len(inside)] = best[-1] if wanted else 0
                sums.append(terms[inside].sum() + best[:-1].sum() + last)
            able = self._able(agents, sums[0], size, sums[1], waived[agents])
            if not able[: len(inside)].all():
                return None
            free = list(agents[able][len(inside) :].tolist())
            if able.all():
                return free
        return None

    def coalitions(
        self,
        size: int,
        inside: list[int],
        free: list[int],
        waived: Bools,
        objectors: Callable[[Members], set[int]],
    ) -> Iterator[Members]:
        """Every coalition of this size that adds some of `free` to `inside`, and has no objector."""
        # Unless bills fall as one's own samples rise, a member's best company of a size has the most samples.
        richest_is_best = self._game.equal_bills or (self._game.sharing, self._game.payoff) != (
            "inverse-size",
            "individual",
        )
        pending = [(inside, sorted(free, key=self._ranks.__getitem__, reverse=True))]
        while pending:
            inside, pool = pending.pop()
            if (rest := self.narrowed(size, inside, pool, waived)) is None:
                continue
            wanted = size - len(inside)
            against = objectors(richest := tuple(sorted(inside + rest[:wanted])))
            if not against:
                yield richest
            if not (against and richest_is_best):
                pending += [(inside + rest[:kept], rest[kept + 1 :]) for kept in range(wanted)]
            elif against.isdisjoint(inside):
                pending.append((inside, [at for at in rest if at not in against]))
            self._game.work.hold(len(pending) * self._game.size, "agents in open branches", 1 << 27)

    @cached_property
    def _ranks(self) -> list[int]:
        return list(np.argsort(sorted(range(self._game.size), key=self._game.data.__getitem__)).tolist())

    def _cost(self, sizes: Any) -> Any:
        return float(self._game.alpha) * sizes**2 + float(self._game.beta) * sizes

    def _utility(self, pooled: Floats, sizes: Any, parts: Floats, side: int) -> Floats:
        """From above (1) or below (-1). It rises with the samples, and falls with the size and the part."""
        gains, costs = self._game.estimate_gains(pooled), self._cost(sizes)
        if self._game.payoff == "transferable":
            gains, costs = gains / sizes, costs / sizes
        elif self._game.payoff == "individual":
            costs = costs * parts
        bound: Floats = gains - costs + side * ((gains + costs) * self._margin + UNDERFLOW)
        return bound

    def _able(self, agents: Ints, pooled: Floats, sizes: Any, staked: Floats, waived: Any = False) -> Bools:
        """Whether each may afford its bill and agree."""
        agrees = self._utility(pooled, sizes, self._stakes[agents] / staked, 1) >= self.floors[agents]
        able: Bools = (agrees | waived) & (self._cost(sizes) / staked <= self._most_rate[agents])
        return able

    def _least(self, keys: Floats) -> Ints:
        order = np.lexsort((keys, self._labels))
        return order[np.flatnonzero(np.diff(self._labels[order], prepend=-1))]
