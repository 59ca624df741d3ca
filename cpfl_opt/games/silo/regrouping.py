"""Unions and splits of organisations, in floats that err only towards letting one through."""

from collections.abc import Iterable, Iterator

import numpy as np

from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.names import Members
from cpfl_opt.games.silo.moves import Payoffs, has_fixed_stakes
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints

_TANGENTS = 12


class RegroupingScreen:
    """Follows a partition, in which a coalition goes by its first member.

    A change must raise the value or, with `pareto`, harm no member. Either way all must afford their bills.
    """

    def __init__(self, game: Pooled, coalitions: Iterable[Members], pareto: bool, limit: Limit) -> None:
        self._payoffs, self._pareto, self._limit = Payoffs(game), pareto, limit
        self._knows_bills, self._linear = has_fixed_stakes(game), game.satisfaction == "linear"
        self._shapley = self._linear and not self._knows_bills
        self._rate, self._steepest = float(game.lambda_), float(game.theta * game.lambda_)
        agents = len(self._payoffs.samples)
        # Shaded so that worths come out too high, by more than any sum of them can lose.
        self._error = 4 * self._payoffs.error
        self._weights = np.array([float(game.weight(size)) for size in range(agents + 1)])
        self._charges = np.array([float(game.charge(size)) for size in range(agents + 1)])
        self._homes, self._sizes = np.zeros((2, agents), dtype=np.int64)
        self._pooled, self._staked, self._worths, self._floors = np.zeros((4, agents))
        for members in coalitions:
            self.form(members)

    def form(self, members: Members) -> None:
        payoffs, inside, size, home = self._payoffs, list(members), len(members), members[0]
        pooled, staked = np.array(payoffs.samples[inside].sum()), payoffs.stakes[inside].sum()
        self._homes[inside], self._sizes[inside] = home, 0
        self._sizes[home], self._pooled[home], self._staked[home] = size, pooled, staked
        self._worths[home] = self._worth(size, pooled, -1)
        parts = self._parts(np.array(inside), np.array(size), pooled, staked)
        self._floors[inside] = payoffs.bound(pooled, np.array(float(size)), parts, -1)

    def partners(self, home: int) -> Ints:
        """The coalitions whose union with this one may gain."""
        others = np.flatnonzero(self._sizes)
        others = others[others != home]
        sizes, pooled, staked = (own[others] + own[home] for own in (self._sizes, self._pooled, self._staked))
        inside = np.flatnonzero(self._homes == home)[:, None]
        kept = self._content(inside, sizes, pooled, staked).all(axis=0) & self._all_content(
            others, sizes, pooled, staked
        )
        if not self._pareto:
            kept &= self._worth(sizes, pooled, 1) > self._worths[others] + self._worths[home]
        partners: Ints = others[kept]
        return partners

    def unions(self) -> Iterator[list[int]]:
        """Every choice of two or more coalitions whose union may gain, by ascending size."""
        for size in range(2, len(self._homes) + 1):
            self._limit.check()
            if len(homes := self._hopeful(size)) > 1:
                yield from self._unions_of(size, homes)

    def may_split(self, members: Members) -> bool:
        agents, payoffs = np.array(members), self._payoffs
        sizes = np.arange(1, len(agents))
        pooled, staked = (_best_with_each(own[agents]) for own in (payoffs.samples, payoffs.stakes))
        content = self._content(agents[:, None], sizes, pooled, staked)
        # Some part has no more samples a head than the whole, and parts of other sizes must make up the rest.
        poorest = np.minimum(pooled, sizes * payoffs.samples[agents].mean() * (1 + self._error))
        poor = self._content(agents[:, None], sizes, poorest, staked).sum(axis=0) >= sizes
        rests = _sums_of(sizes[content.sum(axis=0) >= sizes], len(agents))
        if not (content.any(axis=1).all() and rests[len(agents) - sizes[poor]].any()):
            return False
        return self._pareto or bool(self._split_ceiling(agents) > self._worths[members[0]])

    def _worth(self, sizes: Ints | int, pooled: Floats, side: int) -> Floats:
        """From above (1) or below (-1)."""
        gains, charges = self._weights[sizes] * self._payoffs.gains(pooled), self._charges[sizes]
        worths: Floats = gains - charges + side * (self._error * (gains + charges) + UNDERFLOW)
        return worths

    def _tangents(self, sizes: Ints | int, anchors: Floats) -> tuple[Floats, Floats]:
        """Intercepts and slopes of lines above the worth, which is concave in the samples."""
        slopes = self._weights[sizes] * self._steepest / (1 + self._rate * anchors * (not self._linear))
        return self._worth(sizes, anchors, 1) - slopes * anchors, slopes * (1 + self._error)

    def _content(self, agents: Ints, sizes: Ints, pooled: Floats, staked: Floats) -> Bools:
        """Whether agents may accept coalitions with these sizes, and at most these samples and stakes."""
        payoffs = self._payoffs
        parts, counts = self._parts(agents, sizes, pooled, staked), sizes.astype(np.float64)
        content: Bools = payoffs.least_bills(counts, parts) <= payoffs.budgets[agents]
        if self._pareto:
            content &= payoffs.bound(pooled, counts, parts) >= self._floors[agents]
        return content | (not self._knows_bills and not self._shapley)

    def _parts(self, agents: Ints, sizes: Ints, pooled: Floats, staked: Floats) -> Floats:
        """Of the cost. Under linear satisfaction, a Shapley value is theta (1/m + lambda d)."""
        if self._shapley:
            return (1 / sizes + self._rate * self._payoffs.samples[agents]) / (1 + self._rate * pooled)
        return self._payoffs.stakes[agents] / staked

    def _all_content(self, homes: Ints, sizes: Ints, pooled: Floats, staked: Floats) -> Bools:
        """For each of the coalitions, whether all its members may accept its own figures."""
        place = np.full(len(self._homes), -1)
        place[homes] = np.arange(len(homes))
        agents = np.flatnonzero(place[self._homes] >= 0)
        own = place[self._homes[agents]]
        refusing = own[~self._content(agents, sizes[own], pooled[own], staked[own])]
        unanimous: Bools = np.bincount(refusing, minlength=len(homes)) == 0
        return unanimous

    def _hopeful(self, size: int) -> Ints:
        """The coalitions that may be in a union of this size, if others could join them in part."""
        homes = np.flatnonzero((self._sizes > 0) & (self._sizes < size))
        while (sizes := self._sizes[homes]).sum() >= size:
            terms = self._terms(size, homes)
            shares = np.sort(np.repeat(terms[:-1] / sizes[:, None], sizes, axis=0), axis=0)[::-1]
            best = np.cumsum(shares[:size], axis=0)
            kept = self._may_gain(size, homes, terms[-1] + terms[:-1] + best[size - sizes - 1])
            if kept.all():
                return homes
            homes = homes[kept]
        return homes[:0]

    def _terms(self, size: int, homes: Ints) -> Floats:
        """A row for each coalition: its samples, its stakes and its profit under each tangent.

        A last row holds the constants. A union's rows add up to ceilings on those two and on its gain.
        """
        sizes, pooled = self._sizes[homes], self._pooled[homes]
        shares = np.sort(np.repeat(pooled / sizes, sizes))
        anchors = np.geomspace(shares[:size].sum(), shares[-size:].sum(), 0 if self._pareto else _TANGENTS)
        intercepts, slopes = self._tangents(size, anchors)
        profits = np.outer(pooled, slopes) - self._worths[homes, None]
        return np.vstack([np.column_stack([pooled, self._staked[homes], profits]), [0, 0, *intercepts]])

    def _may_gain(self, size: int, homes: Ints, ceilings: Floats) -> Bools:
        content = self._all_content(homes, np.full(len(homes), size), ceilings[:, 0], ceilings[:, 1])
        return content & (ceilings[:, 2:] > 0).all(axis=1)

    def _unions_of(self, size: int, homes: Ints) -> Iterator[list[int]]:
        """Depth first. `best[i, r]` is the most that coalitions from i on add with exactly r members.

        The best off come first: with equal bills, whatever they accept, the later ones accept too.
        """
        homes = homes[np.argsort(-self._floors[homes], kind="stable")]
        sizes, terms = self._sizes[homes], self._terms(size, homes)
        best = np.full((len(homes) + 1, size + 1, terms.shape[1]), -np.inf)
        best[:, 0] = 0
        for at, own in reversed(list(enumerate(sizes.tolist()))):
            best[at] = best[at + 1]
            best[at, own:] = np.maximum(best[at, own:], best[at + 1, :-own] + terms[at])
        pending: list[tuple[list[int], int, Floats]] = [([], size, terms[-1])]
        while pending:
            self._limit.check()
            chosen, missing, sums = pending.pop()
            if missing == 0:
                yield homes[chosen].tolist()
                continue
            later = np.arange(chosen[-1] + 1 if chosen else 0, len(homes))
            later = later[sizes[later] <= missing]
            ceilings = sums + terms[later] + best[later + 1, missing - sizes[later]]
            later, ceilings = later[ceilings[:, 0] > 0], ceilings[ceilings[:, 0] > 0]
            inside = np.flatnonzero(np.isin(self._homes, homes[chosen]))[:, None]
            kept = self._content(inside, np.array(size), ceilings[:, 0], ceilings[:, 1]).all(axis=0)
            for at in later[kept & self._may_gain(size, homes[later], ceilings)][::-1].tolist():
                pending.append(([*chosen, at], missing - sizes[at], sums + terms[at]))

    def _split_ceiling(self, agents: Ints) -> float:
        """Put a price on samples, and let each part buy any amount that so many of the agents could have."""
        count, samples = len(agents), np.sort(self._payoffs.samples[agents])
        sizes = np.arange(1, count)[:, None]
        least, most = np.cumsum(samples)[:-1, None], np.cumsum(samples[::-1])[:-1, None]
        prices = np.linspace(0, self._tangents(count, np.array(samples.sum()))[1] * 1.25, 2 * _TANGENTS)
        with np.errstate(all="ignore"):
            wanted = self._weights[sizes] * self._steepest / prices - 1
            anchors = np.clip(np.nan_to_num(wanted / self._rate), least, most)
        intercepts, slopes = self._tangents(sizes, anchors)
        margins = slopes - prices * (1 - self._error)
        parts = intercepts + np.maximum(margins * least, margins * most)
        best = np.zeros((count + 1, len(prices)))
        for total in range(1, count + 1):
            largest = min(total, count - 1)
            best[total] = (parts[:largest] + best[total - largest : total][::-1]).max(axis=0)
        return float((best[count] + prices * samples.sum()).min())


def _sums_of(sizes: Ints, end: int) -> Bools:
    """Which totals below the end the sizes can make, each used as often as needed."""
    reached: Bools = np.arange(end) == 0
    for total in range(1, end):
        reached[total] = reached[total - sizes[sizes <= total]].any()
    return reached


def _best_with_each(amounts: Floats) -> Floats:
    """For each agent a row: the largest sums over 1, 2, ... agents, short of all, that include it."""
    best = np.sort(amounts)[::-1][:-1]
    sums: Floats = np.append(0, np.cumsum(best)[:-1]) + np.minimum(amounts[:, None], best)
    return sums
