"""Steps that speak of stable partitions only."""

from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

from cpfl_opt.checker import stability
from cpfl_opt.checker.games.base import Game, whole_numbers
from cpfl_opt.checker.lists.scan import as_members
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import Bools, Ints, Members, array, positions, record, word
from cpfl_opt.checker.reals import bounds
from cpfl_opt.checker.refutation import Goal, budget_of, listed, read_twins, value_text
from cpfl_opt.checker.region import Region
from cpfl_opt.checker.search.cliques import read_cliques
from cpfl_opt.checker.search.covers import BUDGET, covers
from cpfl_opt.checker.search.pool import Alone, as_rows, batches, whole_pool
from cpfl_opt.checker.search.rules import NATIVE, OUTSIDE, Rules
from cpfl_opt.checker.work import Invalid, require


class StablePartitions:
    """The partitions of one game that satisfy some concepts."""

    def __init__(self, game: Game, concepts: Any) -> None:
        self.names = [
            word(concept, "a concept", stability.CONCEPTS) for concept in array(concepts, "the concepts")
        ]
        require(self.names, "no concept is named")
        self._game, self._concepts = game, set(self.names)
        self._worth = cache(game.worth)
        self._whole: dict[tuple[Members, ...], Rules] = {}

    def require_stable(self, partition: list[Members]) -> None:
        """Where a step has listed the whole pool, that decides the native concepts soonest."""
        undecided = self._concepts
        for rules in self._whole.values():
            rows = np.array([rules.row_of(members) for members in partition])
            alone = covers(rules, rows, np.zeros_like(rows), self._game.work)
            require(np.isin(rows, rules.options).all() and list(alone), "a stated partition is not stable")
            undecided = undecided - NATIVE
        for concept in sorted(undecided):
            stability.require_stable(self._game, partition, concept)

    def exhaust(self, goal: Goal, region: Region, step: dict[str, Any]) -> int:
        game = self._game
        whole = word(step["among"], "among", ("pool", "list")) == "pool"
        record(
            step,
            "it",
            ["rule", "among", *["list", "deviations"] * (not whole)],
            ["prices", "count_prices", "twins", "reprice"],
        )
        twins = read_twins(game, region, step.get("twins", []))
        pricing = Pricing.read(step, game, region, goal.direction, [])
        if whole:
            rules = self._whole_rules(twins)
        else:
            if goal.bar is None:
                raise Invalid("a list does not show that no stable partition exists")
            budget = budget_of(goal, pricing, game.step())[0]
            rows = as_rows(game, list(listed(pricing, max(budget, Fraction(0)), step["list"])))
            rules = Rules(game, self._concepts, self._rational(rows), self._deviations(step), twins)
        groups = game.work.each(as_members(rules.ranks[rules.options] < OUTSIDE))
        members = dict(zip(rules.options.tolist(), groups, strict=True))
        options = np.array(
            [row for row, group in game.work.each(members.items()) if region.admits(group)], dtype=np.int64
        )
        options, costs, cliques = self._afford(goal, pricing, members, options, [])
        for again in array(step.get("reprice", []), "reprice"):
            record(again, "a repricing", ["prices"], ["count_prices", "cliques"])
            tolls = read_cliques(game, rules, options, again.get("cliques", []))
            pricing = Pricing.read(again, game, region, goal.direction, [])
            options, costs, cliques = self._afford(goal, pricing, members, options, tolls)
        undecided = self._concepts - NATIVE if whole else self._concepts
        merged = set() if goal.count_ties else {at for group in twins for at in group}
        ties = 0

        def hopeless(rows: tuple[int, ...]) -> bool:
            """Coalitions that fail a concept among themselves fail it in every partition."""
            return not self._holds([members[row] for row in rows], self._concepts - NATIVE)

        prune = hopeless if self._concepts - NATIVE and game.size <= stability.MOST_TABULATED else None
        for cover in covers(rules, options, costs, game.work, merged, goal.coalitions, prune, cliques):
            partition = sorted(members[row] for row in cover)
            worth = game.partition_worth(partition) * goal.direction if goal.direction else Fraction(0)
            beats = goal.bar is None or worth > goal.bar
            if (beats or (goal.count_ties and worth == goal.bar)) and self._holds(partition, undecided):
                if beats:
                    raise Invalid(f"a stable partition of value {value_text(goal, worth)} refutes the claim")
                ties += 1
        return ties

    def _afford(
        self,
        goal: Goal,
        pricing: Pricing,
        members: dict[int, Members],
        options: Ints,
        tolls: list[tuple[Bools, Fraction]],
    ) -> tuple[Ints, Ints, list[Bools]]:
        """The options within the budget, their reduced costs rounded down in its units, and the cliques.

        A clique's price adds to the total. One of its options pays it, or else it is a cost of its own.
        """
        game, each = self._game, self._game.work.each
        if goal.bar is None or pricing.direction == 0:
            return options, np.zeros_like(options), []
        groups = [members[row] for row in options.tolist()]
        costs = [bounds(pricing.reduced_cost(group, self._worth(group)))[0] for group in each(groups)]
        if tolls:
            tops, under = whole_numbers((price for _, price in tolls), game.work)
            game.work.reserve(max(under, *tops).bit_length(), len(options))
            paid = np.zeros(len(options), dtype=object)
            for (clique, _), top in each(zip(tolls, tops, strict=True)):
                paid[clique] += top
            costs = [cost + Fraction(top, under) for cost, top in each(zip(costs, paid, strict=True))]
        # Any prices will do here: raising them all leaves no cost negative.
        lift = max(
            (-cost / len(g) for cost, g in each(zip(costs, groups, strict=True)) if cost < 0), default=0
        )
        if lift:
            costs = [cost + lift * len(group) for cost, group in each(zip(costs, groups, strict=True))]
        budget = sum(
            (price for _, price in tolls), budget_of(goal, pricing, game.step())[0] + lift * game.size
        )
        units = np.array(
            [
                BUDGET + 1 if cost > budget else cost * BUDGET // budget if cost else 0
                for cost in each([*costs, *(price for _, price in tolls)])
            ],
            dtype=np.int64,
        )
        kept = units[: len(options)] <= BUDGET
        return options[kept], np.delete(units, np.flatnonzero(~kept)), [clique[kept] for clique, _ in tolls]

    def _holds(self, partition: list[Members], concepts: set[str]) -> bool:
        return all(stability.holds(self._game, partition, concept) for concept in sorted(concepts))

    def _deviations(self, step: dict[str, Any]) -> Bools:
        deviations = [
            positions(d, "a deviation", self._game.size) for d in array(step["deviations"], "deviations")
        ]
        require(all(map(self._game.forms, self._game.work.each(deviations))), "a deviation cannot form")
        return as_rows(self._game, deviations)

    def _rational(self, rows: Bools) -> Bools:
        if self._alone is None:
            return rows
        return np.concatenate([rows[:0], *(b[self._alone.rational(b)] for b in batches(self._game, rows))])

    @cached_property
    def _alone(self) -> Alone | None:
        return Alone(self._game) if self._concepts & {*NATIVE, "perfect"} else None

    def _whole_rules(self, twins: list[Members]) -> Rules:
        if tuple(twins) not in self._whole:
            self._whole = {
                tuple(twins): Rules(
                    self._game, self._concepts, whole_pool(self._game, self._alone), None, twins
                )
            }
        return self._whole[tuple(twins)]
