"""A silo game's coalitions by reduced cost, whatever its bills and budgets."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.gain import Gain
from cpfl_opt.games.names import Members
from cpfl_opt.games.pricing import (
    Coalitions,
    Estimate,
    Pricer,
    Prices,
    Rules,
    as_members,
    labelled,
    sizes_of,
    stacked,
)
from cpfl_opt.games.silo.pricing_size import SizeSearch, Terms
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints, slack

_BEAM = 40
_MOST_KEPT = 20_000
_ROOM = 1e-9
"""The share by which plain prices stay clear of every coalition, so that the checker need not search."""


class SiloPricer(Pricer):
    list_method = "agents"
    sizes_matter = True

    def __init__(
        self, samples: Floats, gain: Gain, terms: list[Terms], forms: Callable[[Members], bool]
    ) -> None:
        """`terms` has each size from 1 up. `forms` settles a budget that floats leave open."""
        self._samples, self._gain, self._terms, self._forms = samples, gain, terms, forms
        self._weights, self._charges = np.array([(0, 0), *((t.weight, t.charge) for t in terms)]).T
        self._usable = list(filter(self._may_form, terms))

    @classmethod
    def of(cls, game: Pooled, forms: Callable[[Members], bool]) -> "SiloPricer":
        samples, caps = game.exact_samples.floats, game.size_caps()
        gain = Gain.of(game)
        budgets, terms = np.array([np.inf if b is None else float(b) for b in game.budgets]), []
        for size in range(1, len(samples) + 1):
            if caps is None:
                by_rule = {"size": samples, "inverse-size": 1 / samples, "accuracy": gain(samples)}
                stakes, cost = (
                    by_rule.get(game.sharing, 1 / size + gain.rate * samples),
                    float(game.cost(size)),
                )
                with np.errstate(divide="ignore"):
                    needs = stakes * (cost / budgets if cost else 0)
            else:
                stakes, needs = np.ones(len(samples)), np.where(np.array(caps) < size, np.inf, 0)
            terms.append(Terms(size, float(game.weight(size)), float(game.charge(size)), stakes, needs))
        return cls(samples, gain, terms, forms)

    def worths(self, coalitions: Coalitions) -> Floats:
        sizes = sizes_of(coalitions)
        return np.asarray(
            self._weights[sizes] * self._gain(coalitions @ self._samples) - self._charges[sizes]
        )

    def promising(self, prices: Prices, rules: Rules, seeds: Coalitions, limit: Limit) -> Coalitions:
        parts = [rules.blocks[np.array(list(map(self._forms, as_members(rules.blocks))), dtype=np.bool_)]]
        for terms, found, costs in self._found(prices, rules, np.full(1, 1e300), _BEAM, limit):
            parts.append(self._affordable(terms, found, costs, _BEAM)[0])
        return stacked(parts, rules.agents)

    def least(self, prices: Prices, rules: Rules, tolerance: float, limit: Limit) -> tuple[float, Coalitions]:
        floor, kept = np.full(1, -tolerance - UNDERFLOW), 0
        parts: list[Coalitions] = []
        for terms, found, costs in self._found(prices, rules, floor, None, limit):
            found, costs = self._affordable(terms, found[costs <= floor], costs[costs <= floor], len(costs))
            floor[0] = min(floor[0], 1.1 * costs.min(initial=0))
            if (kept := kept + len(costs)) < _MOST_KEPT or not parts:
                parts.append(found)
        return float(floor[0]), stacked(parts, rules.agents)

    def within(self, prices: Prices, rules: Rules, threshold: float, most: int, limit: Limit) -> Coalitions:
        reach, parts, kept = np.full(1, min(threshold, 1e300)), [], 0
        for terms, found, costs in self._found(prices, rules, reach, None, limit):
            parts.append(self._affordable(terms, found[costs <= reach], costs[costs <= reach], len(costs))[0])
            if (kept := kept + parts[-1].shape[0]) > most:
                break
        return stacked(parts, rules.agents)

    def plain_prices(self) -> tuple[Prices, float]:
        """The best equal share that any size could give, to the largest agents."""
        sizes = np.arange(1, len(self._samples) + 1)
        gains = self._weights[1:] * self._gain(np.cumsum(np.sort(self._samples)[::-1]))
        shares = (gains * (1 + _ROOM) - self._charges[1:] * (1 - _ROOM)) / sizes + 1e-150
        usable = [terms.size - 1 for terms in self._usable]
        return Prices(np.full(len(sizes), shares[usable].max(initial=shares.min()))), 0.0

    def estimate(self, labels: Ints | None, limit: Limit) -> Estimate:
        coalitions = labelled(np.arange(len(self._samples)) if labels is None else labels)
        shares = coalitions.T @ (self.worths(coalitions) / sizes_of(coalitions))
        spread = float(np.abs(shares).mean() + np.abs(self.plain_prices()[0].agents - shares).mean())
        return Estimate(Prices(shares), np.full(len(shares), spread if spread > 1e-140 else 1.0))

    def worthless(self) -> "SiloPricer":
        terms = [replace(terms, weight=0.0, charge=0.0) for terms in self._terms]
        return SiloPricer(self._samples, self._gain, terms, self._forms)

    def _found(
        self, prices: Prices, rules: Rules, threshold: Floats, beam: int | None, limit: Limit
    ) -> Iterator[tuple[Terms, Coalitions, Floats]]:
        for terms in self._usable:
            limit.check()
            search = SizeSearch(terms, self._gain, self._samples, prices, rules)
            yield from ((terms, *found) for found in search.finished(threshold, beam, limit))

    def _may_form(self, terms: Terms) -> bool:
        """The stakes must cover each need. Then stake / need is at least a member's share of the bill."""
        margin = 1 + slack(4 * len(self._samples) + 64)
        content = terms.needs <= np.sort(terms.stakes)[-terms.size :].sum() * margin
        with np.errstate(all="ignore"):
            shares = np.sort(terms.stakes[content] / terms.needs[content])
            return len(shares) >= terms.size and not shares[-terms.size :].sum() * margin < 1

    def _affordable(
        self, terms: Terms, found: Coalitions, costs: Floats, most: int
    ) -> tuple[Coalitions, Floats]:
        """Those of the cheapest so many that keep every budget."""
        cheapest = np.argsort(costs)[:most]
        found, costs = found[cheapest], costs[cheapest]
        needs = terms.needs[found.indices].reshape(-1, terms.size).max(axis=1)
        kept: Bools = needs * (1 + slack(4 * len(self._samples) + 64)) < found @ terms.stakes
        doubtful = np.flatnonzero(~kept)
        kept[doubtful] = list(map(self._forms, as_members(found[doubtful])))
        return found[kept], costs[kept]
