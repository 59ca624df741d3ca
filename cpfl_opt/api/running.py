"""`run`: one algorithm on one game."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

from cpfl_opt.api.algorithms import Algorithm
from cpfl_opt.api.display import Readable, Rows, partition_rows
from cpfl_opt.errors import InputError, Stopped, choice, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.heuristics.outcome import Failed, Options, Outcome
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.numerics.reals import Exact, exact_text

_MOST_NAMES = 12
"""Of one coalition, in a printed trace."""
_SHARE_FOR_OPTIMUM = 0.75
"""Of the time limit, where an algorithm starts from the optimum."""


@dataclass(frozen=True, repr=False)
class Run(Readable):
    """Where an algorithm ended. It claims no stability: `check` decides that."""

    algorithm: str
    game: Any
    outcome: Outcome
    seconds: float
    error: str | None = None
    """Why there is no partition, if the algorithm failed."""

    @property
    def partition(self) -> Partition | None:
        return self.outcome.partition

    @property
    def labels(self) -> Any:
        """Each agent's coalition, counted from 0."""
        return None if self.partition is None else self.partition.labels

    @property
    def regions(self) -> Any:
        """For a density, in place of a partition."""
        return self.outcome.regions

    @property
    def centroids(self) -> Any:
        return None if self.regions is None else self.regions.centroids

    @property
    def boundaries(self) -> Any:
        return None if self.regions is None else self.regions.boundaries

    @property
    def answer(self) -> Any:
        """The partition or the regions, or None."""
        return self.regions if self.partition is None else self.partition

    @property
    def details(self) -> dict[str, Any]:
        """The algorithm's own record, such as its `moves`, a `trace` or a `cycle`."""
        return self.outcome.details

    @property
    def stopped(self) -> str | None:
        """Which limit ended it early, if one did."""
        return self.outcome.stopped

    @cached_property
    def exact(self) -> "Exact | None":
        return None if self.partition is None else self.game.partition_worth(self.partition) * self.game.sense

    @property
    def value(self) -> float | None:
        value = self.exact if self.regions is None else self.regions.value
        return None if value is None else float(value)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        result: dict[str, Any] = {"algorithm": self.algorithm, "value": self.value, "partition": None}
        if self.partition is not None and self.exact is not None:
            result |= {"exact": exact_text(self.exact), "partition": self.partition.to_list()}
        if self.regions is not None:
            result |= self.regions.to_dict()
        remarks = {"note": self.outcome.note, "stopped": self.stopped, "error": self.error}
        return result | self.details | {key: remark for key, remark in remarks.items() if remark}

    def blocks(self) -> list[Any]:
        if self.answer is None:
            return [f"{self.algorithm} gave no partition: {self.error or self.stopped or self.outcome.note}."]
        count, finite = len(self.answer), isinstance(self.game, Game)
        measure = "welfare" if finite and self.game.sense > 0 else "social error"
        lines = [f"{self.algorithm}: {count:,} coalition{'s' * (count > 1)}, {measure} {self.value:.12g}."]
        lines += filter(None, [self.outcome.note, self.stopped and f"Stopped early: {self.stopped}."])
        if not finite and not self.game.integrable:
            lines.append(self.regions.sampling_note)
        table = partition_rows(self.game, self.answer) if finite else self.regions.rows()
        trace = self.details.get("trace")
        return ["\n".join(lines), table, *([_trace_rows(trace)] if trace else [])]


def _trace_rows(trace: list[dict[str, Any]]) -> Rows:
    def side(coalitions: list[list[str]]) -> str:
        return " | ".join(", ".join(c) if len(c) <= _MOST_NAMES else f"{len(c):,} agents" for c in coalitions)

    rows = [
        (n, s["step"], f"{side(s['before'])} -> {side(s['after'])}") for n, s in enumerate(trace, start=1)
    ]
    return [("step", "kind", "coalitions"), *rows]


def run(
    algorithm: str | Callable[..., Any] | Algorithm,
    game: Any,
    *,
    seed: int = 0,
    coalitions: int | None = None,
    order: str | None = None,
    start: Any = None,
    time_limit: Limited = None,
    progress: Progress | None = None,
) -> Run:
    """Run a published algorithm, ours or your own.

    - `algorithm`: "biscan", "settle", "merge-split", "lloyd-max", "spread", "lbg", the baselines "alone" and
      "together", a function `f(game, rng)`, "FILE.py:FUNCTION" or "exec:COMMAND". If your own raises or
      returns no partition, the result's `error` says so.
    - `coalitions`: how many, for lloyd-max and lbg.
    - `order`: "value" (default) or "pareto", for merge-split.
    - `start`: a partition or, for a density, a point or centroids.

    >>> from cpfl_opt import Hedonic
    >>> run("biscan", Hedonic(means=[0, 2, 3, 6], sampling_variance=3)).partition
    [['1', '2'], ['3'], ['4']]
    """
    game = read_game(game)
    algorithm = Algorithm.of(algorithm)
    if (cause := algorithm.obstacle(game)) is not None:
        raise InputError(f"{algorithm.name} does not apply: {cause}")
    for key, given in (("coalitions", coalitions), ("order", order), ("start", start)):
        if given is not None and key not in algorithm.options:
            raise InputError(f"{algorithm.name} does not take the option {key!r}")
    options = Options(
        read_seed(seed), coalitions, choice("order", order or "value", ("value", "pareto")), start
    )
    began, error = time.perf_counter(), None
    with Limit.of(time_limit, progress) as limit:
        try:
            outcome = _outcome(algorithm, game, options, limit)
        except Stopped as stop:
            outcome = Outcome(stopped=str(stop))
        except Failed as failure:
            outcome, error = Outcome(), str(failure)
    return Run(algorithm.name, game, outcome, time.perf_counter() - began, error)


def read_game(game: Any) -> Any:
    """A finite game, valued by welfare, or a density."""
    if isinstance(game, Game):
        return game.with_objective("welfare")
    if getattr(game, "kind", None) != "density":
        raise InputError(f"expected a game, such as `load` returns, not {quoted(game)}")
    return game


def read_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"the seed must be a whole number from 0 up, not {quoted(seed)}")
    return int(seed)


def starts_from_optimum(algorithm: Algorithm, game: Any) -> bool:
    """Whether it needs the optimum as its start, unless it is given another."""
    needs_start = getattr(algorithm.heuristic, "needs_start", None)
    return needs_start is not None and bool(needs_start(game))


def _outcome(algorithm: Algorithm, game: Any, options: Options, limit: Limit) -> Outcome:
    if options.start is not None or not starts_from_optimum(algorithm, game):
        return algorithm.heuristic.run(game, options, limit)
    from cpfl_opt.api.solving import solve

    best = solve(game, time_limit=limit.within(_SHARE_FOR_OPTIMUM * limit.remaining))
    if best.partition is None:
        if best.stopped:
            raise Stopped(best.stopped)
        raise Failed("the coalitions that can form make no partition")
    outcome = algorithm.heuristic.run(game, replace(options, start=best.partition), limit)
    if best.stopped and not outcome.stopped:
        return replace(outcome, stopped=f"{best.stopped} before its start was proven optimal")
    return outcome
