"""`hunt`: a small instance that breaks a claim."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from cpfl_opt.api.running import read_seed
from cpfl_opt.errors import choice
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.studies.families.recipe import read_settings
from cpfl_opt.studies.hunt.goals import GOALS
from cpfl_opt.studies.hunt.pursuit import pursue
from cpfl_opt.studies.hunt.question import read_assumption, read_bar, read_question, read_recipes
from cpfl_opt.studies.hunt.result import Hunt

DEFAULT_SECONDS = 60

_SHARE_FOR_SEARCH = 0.85
"""Of the time limit. The rest is for shrinking."""
_ROUNDS_FOR_LARGEST = 4


def hunt(
    family: str | None = None,
    *,
    goal: str = "unstable",
    algorithm: Any = None,
    concept: Any = None,
    worst: bool = False,
    at_least: Any = None,
    agents: int | str | None = None,
    assume: str | Callable[[Any], Any] | None = None,
    seed: int = 0,
    set: Any = None,
    time_limit: Limited = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Hunt:
    """Search a family for an instance that meets a goal, and shrink it.

    - `goal`: "unstable" (the algorithm's partition fails `concept`), "gap" (it is far from optimal), "empty"
      (no partition meets `concept`) or "price" (of stability or, with `worst`, of anarchy).
    - `algorithm`: as `run` takes it, or "optimum".
    - `at_least`: the gap or price that suffices. By default the largest is sought.
    - `agents`: a number or a range, by default "2..6". `set` and other keywords are as in `generate`.
    - `assume`: a function of the game, or "FILE.py:FUNCTION". Only games for which it is true count.
    - `time_limit`: in seconds, by default 60.

    >>> hunt(algorithm="biscan", concept="individual").game
    <hedonic game of 4 agents>
    """
    name, began = choice("goal", goal, GOALS), time.perf_counter()
    concepts, one = read_question(name, concept, algorithm, worst)
    recipes = read_recipes(family, read_settings(set, settings | {"agents": agents}), one)
    label = None if name in ("empty", "price") else "optimum" if one is None else one.name
    with (
        Limit.of(DEFAULT_SECONDS if time_limit is None else time_limit, progress) as limit,
        one or nullcontext(),
    ):
        searching = limit.within(_SHARE_FOR_SEARCH * limit.remaining)
        aim = GOALS[name](concepts, one, read_assumption(assume, limit), read_seed(seed), searching, worst)
        aim.bar = read_bar(name, at_least)
        aim.description = ", ".join(filter(None, [f"hunt for {name}", label, *concepts, f"seed {seed}"]))
        rounds = _ROUNDS_FOR_LARGEST if aim.graded and not aim.bar and time_limit is None else None
        specimen, stopped = pursue(aim, recipes, rounds, limit)
    catch, home = (None, None) if specimen is None else (specimen.catch, specimen.space.recipe.family.name)
    seconds, tally = time.perf_counter() - began, aim.tally
    skipped = tally["failed"], aim.failure, tally["excluded"]
    return Hunt(name, concepts, label, catch, home, tally["tried"], seconds, stopped, *skipped)
