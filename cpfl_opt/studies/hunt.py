"""`hunt`: a small instance that breaks a claim."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np

from cpfl_opt.api.algorithms import Algorithm
from cpfl_opt.api.display import Readable, Rows, partition_text
from cpfl_opt.api.running import read_seed
from cpfl_opt.errors import InputError, Stopped, choice, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.heuristics.own import load_function
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.numerics.decimals import non_negative
from cpfl_opt.stability.concepts import read_concepts
from cpfl_opt.studies.families.recipe import Recipe, read_settings
from cpfl_opt.studies.families.settings import Settings, Span
from cpfl_opt.studies.hunting.goals import GOALS, Catch, Goal
from cpfl_opt.studies.hunting.search import Specimen, climb
from cpfl_opt.studies.hunting.shrinking import shrink
from cpfl_opt.studies.hunting.space import Space

DEFAULT_SECONDS = 60
DEFAULT_AGENTS = Span(2, 6, whole=True)

_SHARE_FOR_SEARCH = 0.85
"""Of the time limit. The rest is for shrinking."""
_ROUNDS_FOR_LARGEST = 4
_KEPT_IN_SHRINKING = 0.98
_FIRST_STEPS, _MOST_STEPS = 12, 400


@dataclass(frozen=True, repr=False)
class Hunt(Readable):
    """What a hunt found. Finding nothing proves nothing."""

    goal: str
    concepts: tuple[str, ...]
    algorithm: str | None
    catch: Catch | None
    family: str | None
    tried: int
    seconds: float
    stopped: str | None = None
    """Which limit ended the search, or the shrinking."""
    failures: int = 0
    failure: str | None = None
    """How often the algorithm gave no partition, and why it first did."""
    excluded: int = 0
    """Instances that the assumption ruled out. They are not among those `tried`."""

    @property
    def found(self) -> bool:
        return self.catch is not None

    @property
    def game(self) -> Game | None:
        return None if self.catch is None else self.catch.game

    instance = game

    @property
    def result(self) -> Any:
        """The exact result of `check`, `solve` or `price` that shows it."""
        return None if self.catch is None else self.catch.result

    @property
    def partition(self) -> Partition | None:
        """The algorithm's."""
        return None if self.catch is None else self.catch.partition

    @property
    def gap(self) -> float | None:
        return self.catch.size if self.catch is not None and self.goal == "gap" else None

    @property
    def price(self) -> float | None:
        return 1 + self.catch.size if self.catch is not None and self.goal == "price" else None

    def certificate(self) -> dict[str, Any]:
        """JSON values that `verify` checks."""
        if self.catch is None:
            raise InputError("nothing was found, so there is no certificate")
        return dict(self.result.certificate())

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        instance = None if self.game is None else self.game.to_dict()
        stated = {
            "goal": self.goal,
            "concepts": list(self.concepts),
            "algorithm": self.algorithm,
            "family": self.family,
            "partition": self.partition and self.partition.to_list(),
            "gap": self.gap,
            "price": self.price,
            "result": self.catch and self.result.to_dict(),
            "failures": self.failures,
            "failure": self.failure,
            "excluded": self.excluded,
            "stopped": self.stopped,
        }
        always = {"found": self.found, "instance": instance, "tried": self.tried, "seconds": self.seconds}
        return always | {key: entry for key, entry in stated.items() if entry}

    def blocks(self) -> list[str | Rows]:
        effort = f"{self.tried:,} instances in {self.seconds:.1f} s"
        if self.game is None:
            lines = [
                f"Nothing found among {effort}: {self.stopped or 'the search is over'}. That proves nothing."
            ]
        else:
            lines = [f"Found in the family {self.family}, with {self.game.size} agents, after {effort}."]
            lines += [f"Shrinking ended early: {self.stopped}."] * bool(self.stopped)
        if self.partition is not None:
            gap = f", with a gap of {self.gap:.6g}" if self.gap else ""
            lines.append(f"{self.algorithm} gives {partition_text(self.partition)}{gap}.")
        if self.failures:
            lines.append(f"{self.algorithm} gave no partition {self.failures:,} times: {self.failure}.")
        if self.excluded:
            lines.append(f"The assumption ruled out {self.excluded:,} other instances.")
        shown = [] if self.game is None else [json.dumps(self.game.to_dict()), *self.result.blocks()]
        return ["\n".join(lines), *shown]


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
    concepts, one = _read_question(name, concept, algorithm, worst)
    recipes = _recipes(family, read_settings(set, settings | {"agents": agents}), one)
    label = None if name in ("empty", "price") else "optimum" if one is None else one.name
    with (
        Limit.of(DEFAULT_SECONDS if time_limit is None else time_limit, progress) as limit,
        one or nullcontext(),
    ):
        searching = limit.within(_SHARE_FOR_SEARCH * limit.remaining)
        aim = GOALS[name](concepts, one, _assumption(assume), read_seed(seed), searching, worst)
        aim.bar = _read_bar(name, at_least)
        aim.description = ", ".join(filter(None, [f"hunt for {name}", label, *concepts, f"seed {seed}"]))
        rounds = _ROUNDS_FOR_LARGEST if aim.graded and not aim.bar and time_limit is None else None
        specimen, stopped = _pursue(aim, recipes, rounds, limit)
    catch, home = (None, None) if specimen is None else (specimen.catch, specimen.space.recipe.family.name)
    seconds, tally = time.perf_counter() - began, aim.tally
    skipped = tally["failed"], aim.failure, tally["excluded"]
    return Hunt(name, concepts, label, catch, home, tally["tried"], seconds, stopped, *skipped)


def _pursue(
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
        for smaller in shrink(aim, best, _sizes(best.space.recipe)[0], min(4 * effort, 100), rng):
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
        for agents in _sizes(recipes[0]):
            for recipe in recipes:
                yield Space(recipe, recipe.settle(rng) | {"agents": agents}), steps
        if aim.algorithm is not None and aim.failure and not aim.tally["ran"]:
            raise InputError(f"{aim.algorithm.name} gave no partition on any instance: {aim.failure}")
        steps = min(2 * steps, _MOST_STEPS)


def _sizes(recipe: Recipe) -> range:
    given = recipe.given.get("agents", DEFAULT_AGENTS)
    low, high = (given.low, given.high) if isinstance(given, Span) else (given, given)
    if not 2 <= high <= 1000:
        raise InputError("a hunt needs 2 to 1,000 agents")
    return range(max(2, int(low)), int(high) + 1)


def _read_question(
    goal: str, concept: Any, algorithm: Any, worst: bool
) -> tuple[tuple[str, ...], Algorithm | None]:
    if (algorithm is None) == (goal in ("unstable", "gap")):
        hint = "needs an algorithm, such as biscan, optimum or your own; or choose another goal"
        raise InputError(f"the goal {goal!r} {hint if algorithm is None else 'takes no algorithm'}")
    if goal == "gap" and (concept is not None or algorithm == "optimum"):
        raise InputError("the goal 'gap' takes no concept, and an algorithm other than the optimum")
    if worst and goal != "price":
        raise InputError("`worst` asks for the price of anarchy, so it needs the goal 'price'")
    usual = "individual" if goal == "unstable" else "core"
    concepts = () if goal == "gap" else read_concepts(usual if concept is None else concept)
    return concepts, None if algorithm in (None, "optimum") else Algorithm.of(algorithm)


def _read_bar(goal: str, at_least: Any) -> float:
    if at_least is None:
        return 0.0
    if not GOALS[goal].graded:
        raise InputError("`at_least` applies to the goals 'gap' and 'price'")
    least = int(goal == "price")
    if (bar := float(non_negative(at_least, "at_least")) - least) <= 0:
        raise InputError(f"at_least must exceed {least}, which every {goal} reaches")
    return bar


def _recipes(family: str | None, settings: Settings, one: Algorithm | None) -> list[Recipe]:
    """Without a family: the usual ones that take the settings and suit the algorithm."""
    usual = ["line", "skewed", "cloud", "consortium"]
    if one is not None and one.name == "merge-split":
        usual.reverse()
    recipes, causes = [], []
    for name in usual if family is None else [family]:
        try:
            recipes.append(_suitable(Recipe.of(name, settings), one))
        except InputError as cause:
            causes.append(cause)
    if not recipes:
        raise causes[0]
    hedonic = [recipe for recipe in recipes if recipe.family.name != "consortium"]
    return recipes[:1] if one is not None else hedonic or recipes


def _suitable(recipe: Recipe, one: Algorithm | None) -> Recipe:
    rng = np.random.default_rng(0)
    space = Space(recipe, recipe.settle(rng) | {"agents": _sizes(recipe)[-1]})
    if all(domain.per == "game" for domain in space.domains.values()):
        raise InputError(f"a hunt has no agents to vary in {quoted(recipe)}")
    if one is not None and all(causes := [one.obstacle(recipe.game(0, index)) for index in range(8)]):
        raise InputError(f"{one.name} does not apply to the family {recipe.family.name}: {causes[0]}")
    return recipe


def _assumption(assume: str | Callable[[Any], Any] | None) -> Callable[[Game], bool] | None:
    if assume is None:
        return None
    if not callable(assume) and ":" not in str(assume):
        raise InputError(f"an assumption is a function or FILE.py:FUNCTION, not {quoted(assume)}")
    function = assume if callable(assume) else load_function(assume)

    def holds(game: Game) -> bool:
        try:
            with redirect_stdout(sys.stderr):
                return bool(function(game))
        except (Exception, SystemExit) as error:
            raise InputError(f"the assumption raised {type(error).__name__}: {error}") from error

    return holds
