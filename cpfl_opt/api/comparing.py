"""`compare`: every algorithm that applies, beside the optimum."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cpfl_opt.api.algorithms import BASELINES, BUILT_IN, Algorithm
from cpfl_opt.api.checking import SECONDS_AN_AGENT, check
from cpfl_opt.api.comparison import PROMISED, Comparison, Row
from cpfl_opt.api.running import Run, read_game, read_seed, run, starts_from_optimum
from cpfl_opt.api.solving import solve
from cpfl_opt.errors import InputError
from cpfl_opt.games.game import Game
from cpfl_opt.games.samples import is_list
from cpfl_opt.heuristics.outcome import Outcome
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.optimum.problem import Problem
from cpfl_opt.stability.concepts import read_concepts

_SECONDS_A_ROW = 5.0
"""For checking all concepts, if none is named."""
SECONDS_UNASKED = 10.0
"""For an algorithm that was not named, if there is no time limit and the optimum took less."""
_ROUNDING, _STANDARD_ERRORS = 1e-9, 4


def compare(
    game: Any,
    algorithms: Any = None,
    concepts: Any = None,
    *,
    algorithm: Any = None,
    concept: Any = None,
    seed: int = 0,
    coalitions: int | None = None,
    time_limit: Limited = None,
    progress: Progress | None = None,
) -> Comparison:
    """Each algorithm's value, gap to the optimum, time and stability.

    - `algorithms` (or `algorithm`): one, a list, or {name: algorithm}, each as `run` takes it. Your own join
      all the built-in ones that apply; naming built-in ones leaves out the others, except the baselines.
    - `concepts` (or `concept`): as in `check`. By default all, for about five seconds a row at most.
    - `coalitions`: demand so many of the optimum, and leave out the built-in algorithms that cannot oblige.
    - `time_limit`: in seconds, for everything. Each step gets a share, so one that hangs costs only its row.
      Without it, an algorithm that you did not name gets ten seconds, or as long as the optimum took.

    >>> from cpfl_opt import Hedonic
    >>> compare(Hedonic(means=[0, 2, 3, 6], sampling_variance=3))["biscan"].concepts["individual"].holds
    False
    """
    game, seed = read_game(game), read_seed(seed)
    wanted = _either("concept", concepts, concept)
    named = None if wanted is None else read_concepts(wanted)
    if not isinstance(game, Game):
        from cpfl_opt.api.continuum_checking import require_density_concepts

        require_density_concepts(named)
    asked = _named(_either("algorithm", algorithms, algorithm))
    chosen, skipped = _chosen(game, asked, coalitions)
    with Limit.of(time_limit, progress) as limit:
        began = time.perf_counter()
        optimum = solve(game, coalitions=coalitions, time_limit=limit.within(limit.remaining / 2))
        outcome = Outcome(optimum.partition, getattr(optimum, "regions", None), stopped=optimum.stopped)
        label = "optimum" if optimum.status == "optimal" else "best found"
        runs = [Run(label, game, outcome, time.perf_counter() - began)]
        # Gaps are worked out at once, since at size that takes time from the later shares.
        gaps = [gap_of(optimum, runs[0], coalitions)]
        for done, one in enumerate(chosen):
            limit.report(f"running {one.name}")
            share = limit.within(limit.remaining / (len(chosen) - done + 1))
            if share.remaining == math.inf and all(one.heuristic is not other.heuristic for other in asked):
                share = limit.within(max(SECONDS_UNASKED, runs[0].seconds))
            runs.append(_attempt(one, optimum, seed, coalitions, share))
            gaps.append(gap_of(optimum, runs[-1], coalitions))
        verdicts = _checked(game, runs, named, limit)
        best, *rows = map(Row, runs, gaps, verdicts)
        by_name = {row.run.algorithm: replace(row, lead=_lead(row, best)) for row in rows}
        return Comparison(optimum, best, by_name, skipped, named or PROMISED, limit.interrupted)


def _either(word: str, several: Any, one: Any) -> Any:
    if several is not None and one is not None:
        raise InputError(f"give `{word}s` or `{word}`, not both")
    return one if several is None else several


def _named(given: Any) -> list[Algorithm]:
    if isinstance(given, Mapping):
        return [replace(Algorithm.of(one), name=str(name)) for name, one in given.items()]
    return list(map(Algorithm.of, [] if given is None else given if is_list(given) else [given]))


def _chosen(
    game: Any, named: list[Algorithm], coalitions: int | None
) -> tuple[list[Algorithm], dict[str, str]]:
    """The algorithms to run, users' own last, and why others are left out."""
    narrowed = any(one.built_in and one.name not in BASELINES for one in named)
    defaults = [Algorithm.of(name) for name in (BASELINES if narrowed else BUILT_IN)]
    chosen, skipped = {}, {}
    for one in sorted(
        dict.fromkeys([*defaults, *named]), key=lambda one: (not one.built_in, one.name in BASELINES)
    ):
        cause = one.obstacle(game)
        if one.built_in and coalitions is not None and "coalitions" not in one.options:
            cause = cause or "it takes no number of coalitions"
        if cause is not None and one in named:
            raise InputError(f"{one.name} does not apply: {cause}")
        if cause is not None:
            skipped[one.name] = cause
            continue
        name = one.name
        while name in chosen or name in ("optimum", "best found"):
            name += "'"
        chosen[name] = replace(one, name=name)
    return list(chosen.values()), skipped


def _attempt(algorithm: Algorithm, optimum: Any, seed: int, coalitions: int | None, limit: Limit) -> Run:
    game = optimum.game
    start = optimum.partition if starts_from_optimum(algorithm, game) else None
    count = coalitions if "coalitions" in algorithm.options else None
    try:
        return run(algorithm, game, seed=seed, coalitions=count, start=start, time_limit=limit)
    except InputError as error:
        return Run(algorithm.name, game, Outcome(), 0.0, str(error))


def _checked(game: Any, runs: list[Run], concepts: tuple[str, ...] | None, limit: Limit) -> list[Any]:
    """Each run's verdicts. Equal partitions are checked once."""
    answers = {_identity(one): one.answer for one in runs if one.answer is not None}
    most = math.inf if concepts else _SECONDS_A_ROW + SECONDS_AN_AGENT * getattr(game, "size", 0)
    verdicts = {}
    for done, (key, answer) in enumerate(answers.items()):
        share = limit.within(min(most, limit.remaining / (len(answers) - done)))
        verdicts[key] = check(game, answer, concepts, time_limit=share)
    return [verdicts.get(_identity(one)) for one in runs]


def _identity(one: Run) -> Any:
    return id(one) if one.partition is None else one.partition


def _lead(row: Row, best: Row) -> str | None:
    """An algorithm can pass a search that left a gap, or seem to where values are sampled."""
    one, first = row.run, best.run
    if row.gap is None or one.value is None or first.value is None:
        return None
    lead = one.game.sense * (one.value - first.value)
    if lead <= _ROUNDING * abs(first.value):
        return None
    if one.regions is not None:
        error = math.hypot(one.regions.standard_error, first.regions.standard_error)
        if lead <= _STANDARD_ERRORS * error:
            return f"level with the {first.algorithm}, within the sampling error"
    return f"better than the {first.algorithm}, within that one's gap"


def gap_of(optimum: Any, one: Run, coalitions: int | None) -> float | None:
    """As `solve` measures its own. None for a result with another number of coalitions than was demanded."""
    game, proven = optimum.game, optimum.status == "optimal"
    if one.answer is None or optimum.bound is None or coalitions not in (None, len(one.answer)):
        return None
    if isinstance(game, Game):
        assert one.exact is not None
        worth, best = one.exact * game.sense, optimum.finding.worth if proven else optimum.finding.bound
        return float(Problem(game, coalitions).relative_gap(min(worth, best), best))
    excess = one.regions.value - (optimum.value if proven else optimum.bound)
    return float(excess / (one.regions.value - game.social_error(coalitions or 0, 0))) if excess > 0 else 0.0
