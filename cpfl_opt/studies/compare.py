"""`compare`: every algorithm that applies, beside the optimum."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from cpfl_opt.api.algorithms import BASELINES, BUILT_IN, Algorithm
from cpfl_opt.api.checking import SECONDS_AN_AGENT, check
from cpfl_opt.api.display import Readable, Rows
from cpfl_opt.api.running import Run, read_game, read_seed, run, starts_from_optimum
from cpfl_opt.api.solving import solve
from cpfl_opt.errors import InputError
from cpfl_opt.games.game import Game
from cpfl_opt.games.samples import is_list
from cpfl_opt.heuristics.outcome import Outcome
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.optimum.problem import Problem
from cpfl_opt.stability.concepts import read_concepts

PROMISED = ("individual", "in-coalition-core", "dhp")
"""What the papers promise of their algorithms. Unless concepts are named, only these print a witness."""

_SECONDS_A_ROW = 5.0
"""For checking all concepts, if none is named."""
_WORDS = {True: "holds", False: "FAILS", None: "?"}


@dataclass(frozen=True)
class Row:
    """One algorithm's result, and how it stands."""

    run: Run
    gap: float | None = None
    """Relative to the optimum or, if that is not proven, to its bound."""
    concepts: Any = None
    """As `check` returns them."""

    @property
    def value(self) -> float | None:
        return self.run.value

    @property
    def partition(self) -> Any:
        return self.run.partition

    @property
    def seconds(self) -> float:
        return self.run.seconds

    @property
    def error(self) -> str | None:
        return self.run.error

    def to_dict(self) -> dict[str, Any]:
        result = {
            key: entry for key, entry in self.run.to_dict().items() if key not in ("algorithm", "trace")
        }
        return result | {"gap": self.gap, "seconds": self.seconds, "concepts": _verdicts_in(self.concepts)}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Readable, Mapping[str, Row]):
    """Each algorithm's row, by name."""

    optimum: Any
    """As `solve` returns it."""
    best: Row
    """The optimum's own row."""
    algorithms: dict[str, Row]
    skipped: dict[str, str]
    """Why each of the other algorithms does not apply."""
    witnessed: tuple[str, ...] = PROMISED
    interrupted: bool = False

    @property
    def stopped(self) -> bool:
        """Whether a limit cut short the optimum or an algorithm."""
        return self.interrupted or any(row.run.stopped for row in (self.best, *self.values()))

    def __getitem__(self, name: str) -> Row:
        return self.algorithms[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.algorithms)

    def __len__(self) -> int:
        return len(self.algorithms)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        figures = {"seconds": self.best.seconds, "concepts": _verdicts_in(self.best.concepts)}
        return {
            "optimum": self.optimum.to_dict() | figures,
            "algorithms": {name: row.to_dict() for name, row in self.items()},
            "skipped": self.skipped,
        }

    def blocks(self) -> list[str | Rows]:
        rows = [self.best, *self.values()]
        measure = "welfare" if getattr(self.optimum.game, "sense", -1) > 0 else "social error"
        blocks: list[str | Rows] = [
            [("algorithm", "coalitions", measure, "gap", "seconds", "remark"), *map(_figures, rows)]
        ]
        if self.optimum.status != "optimal":
            bound = self.optimum.bound
            gaps = "" if bound is None else f" Gaps are measured to the bound {bound:.12g}."
            blocks.append(f"The search for the optimum ended as {self.optimum.status}.{gaps}")
        if judged := {row.run.algorithm: row.concepts for row in rows if row.concepts is not None}:
            blocks += _stability(judged, self.witnessed)
        return blocks + [[("not run", "why"), *self.skipped.items()]] * bool(self.skipped)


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

    >>> from cpfl_opt import Hedonic
    >>> compare(Hedonic(means=[0, 2, 3, 6], sampling_variance=3))["biscan"].concepts["individual"].holds
    False
    """
    game, seed = read_game(game), read_seed(seed)
    wanted = _either("concept", concepts, concept)
    named = None if wanted is None else read_concepts(wanted)
    chosen, skipped = _chosen(game, _either("algorithm", algorithms, algorithm), coalitions)
    with Limit.of(time_limit, progress) as limit:
        began = time.perf_counter()
        optimum = solve(game, coalitions=coalitions, time_limit=limit.within(limit.remaining / 2))
        outcome = Outcome(optimum.partition, getattr(optimum, "regions", None), stopped=optimum.stopped)
        label = "optimum" if optimum.status == "optimal" else "best found"
        runs = [Run(label, game, outcome, time.perf_counter() - began)]
        for done, one in enumerate(chosen):
            limit.report(f"running {one.name}")
            share = limit.within(limit.remaining / (len(chosen) - done + 1))
            runs.append(_attempt(one, optimum, seed, coalitions, share))
        verdicts = _checked(game, runs, named, limit)
        best, *rows = (Row(r, gap_of(optimum, r, coalitions), v) for r, v in zip(runs, verdicts, strict=True))
        by_name = {row.run.algorithm: row for row in rows}
        return Comparison(optimum, best, by_name, skipped, named or PROMISED, limit.interrupted)


def _either(word: str, several: Any, one: Any) -> Any:
    if several is not None and one is not None:
        raise InputError(f"give `{word}s` or `{word}`, not both")
    return one if several is None else several


def _chosen(game: Any, given: Any, coalitions: int | None) -> tuple[list[Algorithm], dict[str, str]]:
    """The algorithms to run, users' own last, and why others are left out."""
    if isinstance(given, Mapping):
        named = [replace(Algorithm.of(one), name=str(name)) for name, one in given.items()]
    else:
        named = list(map(Algorithm.of, [] if given is None else given if is_list(given) else [given]))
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


def _verdicts_in(verdicts: Any) -> dict[str, Any]:
    return {} if verdicts is None else {name: verdict.to_dict() for name, verdict in verdicts.items()}


def _figures(row: Row) -> tuple[Any, ...]:
    one = row.run
    gap = None if row.gap is None else f"{round(100 * row.gap, 6):.3g}%"
    remark = (
        one.error or (one.stopped and f"stopped: {one.stopped}") or "it cycles" * ("cycle" in one.details)
    )
    count = None if one.answer is None else len(one.answer)
    return one.algorithm, count, one.value, gap, round(one.seconds, 3), remark


def _stability(judged: dict[str, Any], witnessed: tuple[str, ...]) -> list[str | Rows]:
    concepts = list(next(iter(judged.values())))
    table = [(concept, *(_WORDS[each[concept].holds] for each in judged.values())) for concept in concepts]
    failures = [
        (name, concept, str(verdict.witness))
        for name, verdicts in judged.items()
        for concept, verdict in verdicts.items()
        if concept in witnessed and verdict.witness is not None
    ]
    blocks: list[str | Rows] = [[("concept", *judged), *table]]
    return blocks + [[("algorithm", "fails", "witness"), *failures]] * bool(failures)
