"""`solve`: the optimal partition."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from numbers import Integral
from typing import Any

from cpfl_opt.api import methods
from cpfl_opt.api.solution import Solution
from cpfl_opt.errors import InputError, Stopped, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.numerics.decimals import non_negative
from cpfl_opt.optimum.diagnosis import why_infeasible
from cpfl_opt.optimum.problem import GAP_AT_SIZE, Finding, Problem


def solve(
    game: Game,
    *,
    objective: str = "welfare",
    all: bool = False,
    coalitions: int | None = None,
    start: Any = None,
    gap: Any = None,
    method: str | None = None,
    solver: str | None = None,
    time_limit: Limited = None,
    progress: Progress | None = None,
) -> Solution:
    """The partition with the best value, and a proof.

    - `objective`: "welfare", the sum of values, or for a silo game "satisfaction" (OPCENTRAL).
    - `all`: list every optimal partition, up to 10,000.
    - `coalitions`: demand exactly so many.
    - `start`: a partition to improve on.
    - `gap`: the relative gap that counts as optimal. By default 0 where all coalitions are enumerated
      and with `all`, and otherwise 1e-6.
    - `method`: force one of the exact methods. `solver`: use this Pyomo solver instead, and take its word.
    - `time_limit`: in seconds. Like Ctrl-C, it returns the best partition so far with a valid bound.
    - `progress`: called with a line of text now and then.

    >>> from cpfl_opt import Hedonic
    >>> solve(Hedonic(means=[1, 2, 4, 6], sampling_variance=13, prior_variance=1)).partition
    [['1', '2'], ['3', '4']]
    """
    if not isinstance(game, Game):
        raise InputError(f"expected a game, such as `load` returns, not {quoted(game)}")
    game = game.with_objective(objective)
    problem = Problem(game, _read_count(game, coalitions), ties=bool(all))
    problem = replace(problem, start=_read_start(problem, start), gap=_read_gap(problem, gap))
    if solver is not None and method is not None:
        raise InputError("give a method or a solver, not both")
    with Limit.of(time_limit, progress) as limit:
        if solver is not None:
            from cpfl_opt.milp.solvers import optimise_with

            return _search(problem, solver, "solver", lambda finding: optimise_with(solver, finding, limit))
        name, module = methods.pick(
            problem if gap is not None or all else replace(problem, gap=GAP_AT_SIZE), method
        )
        if gap is None and not all:
            problem = replace(problem, gap=module.DEFAULT_GAP)
        return _search(problem, name, "exact", lambda finding: module.optimise(finding, limit))


def _search(problem: Problem, method: str, proof: str, optimise: Callable[[Finding], None]) -> Solution:
    finding, stopped = Finding(problem), None
    try:
        optimise(finding)
    except Stopped as cause:
        stopped = str(cause) if problem.ties or not finding.settled else None
    return Solution(finding, method, proof, stopped, why_infeasible(problem) if finding.infeasible else None)


def _read_count(game: Game, coalitions: Any) -> int | None:
    if coalitions is None:
        return None
    if (
        isinstance(coalitions, bool)
        or not isinstance(coalitions, Integral)
        or not 1 <= int(coalitions) <= game.size
    ):
        raise InputError(
            f"coalitions must be a whole number from 1 to {game.size:,}, not {quoted(coalitions)}"
        )
    return int(coalitions)


def _read_start(problem: Problem, start: Any) -> Partition | None:
    if start is None:
        return None
    partition = problem.game.partition(start)
    if problem.coalitions not in (None, len(partition)):
        raise InputError(f"the start has {len(partition)} coalitions, but {problem.coalitions} are demanded")
    return partition


def _read_gap(problem: Problem, gap: Any) -> Fraction:
    exact = Fraction(0) if gap is None else non_negative(gap, "the gap")
    if exact and problem.ties:
        raise InputError("listing all ties needs a gap of 0")
    return exact
