"""`oracle`: the ground truth about an instance, for tests in any language."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from cpfl_opt.api.algorithms import Algorithm
from cpfl_opt.api.checking import check
from cpfl_opt.api.pricing import price
from cpfl_opt.api.running import read_game, read_seed, run
from cpfl_opt.api.solving import solve
from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.files.sources import located
from cpfl_opt.games.game import Game
from cpfl_opt.games.samples import is_list
from cpfl_opt.limits import Limit, Limited
from cpfl_opt.numerics.decimals import non_negative
from cpfl_opt.stability.concepts import read_concepts
from cpfl_opt.studies.census.lattice import MOST_AGENTS
from cpfl_opt.studies.census.survey import Findings, Survey

if TYPE_CHECKING:
    from cpfl_opt.games.density.game import Density

FORMAT = 1
Line = dict[str, Any]


@dataclass(frozen=True)
class _Question:
    concepts: tuple[str, ...]
    algorithms: list[Algorithm]
    verdicts: bool
    min_margin: float
    seed: int


@overload
def oracle(games: "Game | Density", concept: Any = ..., **options: Any) -> Line | None: ...


@overload
def oracle(games: "Iterable[Game | Density]", concept: Any = ..., **options: Any) -> list[Line]: ...


def oracle(games: Any, concept: Any = None, **options: Any) -> Any:
    """For one game its line, as JSON values, or None if `min_margin` drops it. For many, a list of lines.

    - `concept`: for each, the number of stable partitions, the best and the worst.
    - `algorithm`: one or several, as `run` takes them, with `seed`. Adds their expected output.
    - `verdicts`: adds every partition's value and verdicts.
    - `min_margin`: drops an instance that has a closer call, which a floating-point port could get wrong.
    - `time_limit`: in seconds, for each instance. A line that it cuts short says `stopped`.

    >>> from cpfl_opt import Hedonic
    >>> line = oracle(Hedonic(means=[1, 2, 4, 6], sampling_variance=13, prior_variance=1), "core")
    >>> line["optimum"]["exact"], line["stable"]["core"]["count"]
    ('61/2', 2)
    """
    many = isinstance(games, Iterable) and not isinstance(games, str | Mapping)
    found = list(filter(None, lines(games if many else [games], concept, **options)))
    return found if many else next(iter(found), None)


def lines(
    games: Iterable[Any],
    concept: Any = None,
    *,
    algorithm: Any = None,
    verdicts: bool = False,
    min_margin: Any = 0,
    seed: int = 0,
    time_limit: Limited = None,
) -> Iterator[Line | None]:
    """`oracle`, one game at a time, with None for each that is dropped."""
    named = [] if algorithm is None else algorithm if is_list(algorithm) else [algorithm]
    with ExitStack() as running:
        question = _Question(
            () if concept is None else read_concepts(concept),
            [running.enter_context(Algorithm.of(one)) for one in named],
            verdicts,
            float(non_negative(min_margin, "the least margin")),
            read_seed(seed),
        )
        for position, given in enumerate(games, start=1):
            game, limit = read_game(given), Limit.of(time_limit)
            with located(f"instance {position}"):
                line = _line(game, question, limit)
            yield line if "stopped" in line or (line["margin"] or 0) >= question.min_margin else None
            if line.get("stopped") == "interrupted":
                return


def _line(game: Any, question: _Question, limit: Limit) -> Line:
    line = {"format": FORMAT, "instance": game.to_dict()}
    try:
        limit.check()
        if isinstance(game, Game) and game.size <= MOST_AGENTS:
            return line | _surveyed(Survey(game, limit), question, limit)
        if question.verdicts or question.min_margin:
            raise InputError(f"margins and every partition's verdicts need at most {MOST_AGENTS} agents")
        return line | _searched(game, question, limit)
    except Stopped as cause:
        return line | {"margin": None, "stopped": str(cause)}


def _surveyed(survey: Survey, question: _Question, limit: Limit) -> Line:
    findings = {concept: survey.findings(concept, question.verdicts) for concept in question.concepts}
    ties = survey.extreme(survey.feasible)
    optimum = _figures(survey, ties[0]) if ties else {"value": None, "exact": None, "partition": None}
    optimum |= {"partitions": [_names(survey, row) for row in ties], "truncated": False}
    line: Line = {
        "optimum": optimum | {"margin": _margin(survey, survey.lead(survey.feasible))},
        "stable": {concept: _stable(survey, found) for concept, found in findings.items()},
    }
    if question.algorithms:
        line["algorithms"] = {
            one.name: _expected(survey, one, findings, question.seed, limit) for one in question.algorithms
        }
    ends = [entry[end] for entry in line["stable"].values() for end in ("best", "worst") if entry[end]]
    parts = [line["optimum"], *line["stable"].values(), *ends, *line.get("algorithms", {}).values()]
    if question.verdicts:
        line["verdicts"] = _every_partition(survey, findings, limit)
    return line | {"margin": min(part.get("margin", 1) for part in parts)}


def _stable(survey: Survey, found: Findings) -> Line:
    return {
        "count": int(found.holds.sum()),
        "best": _end(survey, found, 1),
        "worst": _end(survey, found, -1),
        "margin": _margin(survey, found.margins.min()),
    }


def _end(survey: Survey, found: Findings, direction: int) -> Line | None:
    if not (ties := survey.extreme(found.holds, direction)):
        return None
    return _figures(survey, ties[0]) | {"margin": _margin(survey, survey.lead(found.holds, direction))}


def _expected(
    survey: Survey, algorithm: Algorithm, findings: dict[str, Findings], seed: int, limit: Limit
) -> Line:
    entry, partition = _output(survey.game, algorithm, seed, limit)
    if partition is None:
        return entry
    row = survey.lattice.position(partition.labels)
    entry["concepts"] = {
        concept: {"holds": bool(found.holds[row]), "margin": _margin(survey, survey.margin_at(row, concept))}
        for concept, found in findings.items()
    }
    # Its own decisions are unknown here, so this covers every comparison of the kind that it may make.
    by_values = algorithm.name == "merge-split"
    closest = survey.closest_values if by_values else survey.closest_outcomes
    return entry | {"margin": _margin(survey, closest)}


def _output(game: Any, algorithm: Algorithm, seed: int, limit: Limit) -> tuple[Line, Any]:
    if (cause := algorithm.obstacle(game)) is not None:
        return {"value": None, "partition": None, "error": f"it does not apply: {cause}"}, None
    result = run(algorithm, game, seed=seed, time_limit=limit)
    if result.stopped:
        raise Stopped(result.stopped)
    kept = ("value", "exact", "partition", "centroids", "boundaries", "error")
    return {key: entry for key, entry in result.to_dict().items() if key in kept}, result.answer


def _every_partition(survey: Survey, findings: dict[str, Findings], limit: Limit) -> list[Line]:
    listed = []
    for row in np.flatnonzero(survey.feasible).tolist():
        limit.check()
        concepts = {
            concept: {"holds": bool(found.holds[row]), "margin": _margin(survey, found.margins[row])}
            for concept, found in findings.items()
        }
        listed.append(_figures(survey, row) | {"concepts": concepts})
    return listed


def _figures(survey: Survey, row: int) -> Line:
    value, exact = survey.stated(row)
    return {"value": value, "exact": exact, "partition": _names(survey, row)}


def _names(survey: Survey, row: int) -> list[list[str]]:
    return [survey.game.names.of(survey.lattice.members[mask]) for mask in survey.masks(row)]


def _margin(survey: Survey, own: float) -> float:
    """No more than that of the budgets, on which every verdict rests. Rounded down to three digits."""
    margin = min(float(own), survey.closest_budget)
    if margin == 0:
        return 0.0
    power = math.floor(math.log10(margin)) - 2
    return float(f"{math.floor(margin / 10.0**power)}e{power}")


def _searched(game: Any, question: _Question, limit: Limit) -> Line:
    """For a game with too many partitions to visit."""
    finite = isinstance(game, Game)
    if question.concepts and not finite:
        raise InputError("a density has no stable partitions to count")
    best = _finished(solve(game, all=finite, time_limit=limit))
    optimum = best.to_dict()
    if finite:
        _require_proven(best)
        optimum = {key: optimum[key] for key in ("value", "exact", "partition", "partitions", "truncated")}
    line: Line = {"optimum": optimum | {"margin": None}, "stable": {}}
    for concept in question.concepts:
        prices = _finished(price(game, concept, list=True, gap=0, time_limit=limit))
        _require_proven(prices.best, prices.worst)
        ends = {"best": prices.best.to_dict(), "worst": prices.worst.to_dict()}
        figures = {
            name: end["partition"]
            and {key: end[key] for key in ("value", "exact", "partition")} | {"margin": None}
            for name, end in ends.items()
        }
        line["stable"][concept] = {"count": prices.count, **figures, "margin": None}
    for one in question.algorithms:
        entry, answer = _output(game, one, question.seed, limit)
        if answer is not None:
            verdicts = check(game, answer, question.concepts, time_limit=limit) if question.concepts else {}
            limit.check()
            concepts = {name: {"holds": verdict.holds, "margin": None} for name, verdict in verdicts.items()}
            entry |= {"concepts": concepts, "margin": None}
        line.setdefault("algorithms", {})[one.name] = entry
    return line | {"margin": None}


def _finished(result: Any) -> Any:
    if result.stopped:
        raise Stopped(result.stopped)
    return result


def _require_proven(*solutions: Any) -> None:
    """A line has no status, so it states nothing that is only the best found."""
    if any(one.status not in ("optimal", "infeasible") or one.gap for one in solutions):
        raise Stopped("the search left a gap")
