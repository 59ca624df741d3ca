"""The course of a hunt: searches of growing length, and then shrinking."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.limits import Limit
from cpfl_opt.studies.families.recipe import Recipe
from cpfl_opt.studies.hunt.goals import Goal
from cpfl_opt.studies.hunt.question import sizes_of
from cpfl_opt.studies.hunt.search import Specimen, climb
from cpfl_opt.studies.hunt.shrinking import shrink
from cpfl_opt.studies.hunt.space import Space

_KEPT_IN_SHRINKING = 0.98
_FIRST_STEPS, _MOST_STEPS = 12, 400


def pursue(
    aim: Goal, recipes: list[Recipe], rounds: int | None, limit: Limit
) -> tuple[Specimen | None, str | None]:
    rng = np.random.default_rng(aim.seed)
    best, effort, stopped = None, _FIRST_STEPS, None
    try:
        for space, effort in _stages(aim, recipes, rounds, rng):
            limit.report(
                f"{aim.tally['tried']:,} tried; now {space.agents} agents of {space.recipe.family.name}"
            )
            found = climb(aim, space, effort, rng)
            if found is not None and (best is None or found.catch.size > best.catch.size):
                best = found
                if aim.bar or not aim.graded:
                    break
    except Stopped as cause:
        stopped = str(cause)
    if best is None:
        return None, stopped
    aim.limit = limit
    if aim.graded and not aim.bar:
        aim.bar = _KEPT_IN_SHRINKING * best.catch.size
    try:
        limit.report("shrinking")
        for smaller in shrink(aim, best, sizes_of(best.space.recipe)[0], min(4 * effort, 100), rng):
            best = smaller
    except Stopped as cause:
        return best, str(cause)
    return best, None


def _stages(
    aim: Goal, recipes: list[Recipe], rounds: int | None, rng: np.random.Generator
) -> Iterator[tuple[Space, int]]:
    """Small games first, and each round with more steps than the last."""
    steps = _FIRST_STEPS
    for _ in islice(count(), rounds):
        for agents in sizes_of(recipes[0]):
            for recipe in recipes:
                yield Space(recipe, recipe.settle(rng) | {"agents": agents}), steps
        if aim.algorithm is not None and aim.failure and not aim.tally["ran"]:
            raise InputError(f"{aim.algorithm.name} gave no partition on any instance: {aim.failure}")
        steps = min(2 * steps, _MOST_STEPS)
