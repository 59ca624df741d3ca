"""Partitions that tie with a given one, reached by moving one agent at a time."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.pricing import Pricer, as_rows
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.problem import Problem

_MOST_VISITED = 500


def nearby_ties(problem: Problem, pricer: Pricer, first: Partition, limit: Limit) -> Iterator[Partition]:
    """Breadth first. Floats pick the moves to try, and exact worths decide."""
    game, seen, found = problem.game, {first}, [first]
    worth = cache(game.worth)
    alone = as_rows([(at,) for at in range(game.size)], game.size)

    def keeps_worth(before: list[Members], after: list[Members]) -> bool:
        after = [members for members in after if members]
        return all(map(game.forms, after)) and sum(map(worth, after)) == sum(map(worth, before))

    for partition in islice(found, _MOST_VISITED):  # it grows on the way
        coalitions, labels = partition.coalitions, partition.labels
        rows = as_rows(coalitions, game.size)
        worths, has_company = pricer.worths(rows), np.bincount(labels)[labels] > 1
        losses = worths[labels]
        losses[has_company] -= pricer.worths((rows[labels] - alone)[has_company])
        for label, joined in enumerate(coalitions):
            limit.check()
            movers = np.flatnonzero((labels != label) & (has_company | (not problem.coalitions)))
            grown = pricer.worths(rows[np.full(len(movers), label)] + alone[movers])
            known = np.isfinite(grown) & np.isfinite(losses[movers])  # a table may not list them
            changes = np.abs(grown[known] - worths[label] - losses[movers[known]])
            for mover in movers[known][changes <= 1e-9 * changes.max(initial=0)].tolist():
                left = coalitions[labels[mover]]
                after = [tuple(sorted((*joined, mover))), tuple(at for at in left if at != mover)]
                moved = Partition(game.names, np.where(np.arange(game.size) == mover, label, labels))
                if moved not in seen and keeps_worth([joined, left], after):
                    seen.add(moved)
                    found.append(moved)
                    yield moved
