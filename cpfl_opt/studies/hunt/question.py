"""Reading what a hunt is to find, and where."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cpfl_opt.api.algorithms import Algorithm
from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.heuristics.functions import call, load_function
from cpfl_opt.heuristics.outcome import Failed
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.decimals import non_negative
from cpfl_opt.stability.concepts import read_concepts
from cpfl_opt.studies.families.recipe import Recipe
from cpfl_opt.studies.families.settings import Settings, Span
from cpfl_opt.studies.hunt.goals import GOALS
from cpfl_opt.studies.hunt.space import Space

MOST_AGENTS, MOST_ENTRIES = 1000, 1 << 16
DEFAULT_AGENTS = Span(2, 6, whole=True)


def sizes_of(recipe: Recipe) -> range:
    given = recipe.given.get("agents", DEFAULT_AGENTS)
    low, high = (given.low, given.high) if isinstance(given, Span) else (given, given)
    if not 2 <= high <= MOST_AGENTS:
        raise InputError(f"a hunt needs 2 to {MOST_AGENTS:,} agents")
    return range(max(2, int(low)), int(high) + 1)


def read_question(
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


def read_bar(goal: str, at_least: Any) -> float:
    if at_least is None:
        return 0.0
    if not GOALS[goal].graded:
        raise InputError("`at_least` applies to the goals 'gap' and 'price'")
    least = int(goal == "price")
    if (bar := float(non_negative(at_least, "at_least")) - least) <= 0:
        raise InputError(f"at_least must exceed {least}, which every {goal} reaches")
    return bar


def read_recipes(family: str | None, settings: Settings, one: Algorithm | None) -> list[Recipe]:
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
    if recipe.longest > MOST_ENTRIES:
        raise InputError(
            f"{quoted(recipe)} draws {recipe.longest:,} entries, and a hunt at most {MOST_ENTRIES:,}"
        )
    rng = np.random.default_rng(0)
    space = Space(recipe, recipe.settle(rng) | {"agents": sizes_of(recipe)[-1]})
    if all(domain.per == "game" for domain in space.domains.values()):
        raise InputError(f"a hunt has no agents to vary in {quoted(recipe)}")
    if one is not None and all(causes := [one.obstacle(recipe.game(0, index)) for index in range(8)]):
        raise InputError(f"{one.name} does not apply to the family {recipe.family.name}: {causes[0]}")
    return recipe


def read_assumption(assume: str | Callable[[Any], Any] | None, limit: Limit) -> Callable[[Game], bool] | None:
    if assume is None:
        return None
    if not callable(assume) and ":" not in str(assume):
        raise InputError(f"an assumption is a function or FILE.py:FUNCTION, not {quoted(assume)}")
    function = assume if callable(assume) else load_function(assume)

    def holds(game: Game) -> bool:
        try:
            return bool(call(lambda: bool(function(game)), limit))
        except Failed as failure:
            raise InputError(f"the assumption{str(failure).removeprefix('it')}") from failure

    return holds
