"""`solve`: the optimal partition, among all or among the stable ones."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from cpfl_opt.api.solution import Solution
from cpfl_opt.errors import InputError, Stopped, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.numerics.decimals import non_negative
from cpfl_opt.optimum import methods
from cpfl_opt.optimum.count import read_count
from cpfl_opt.optimum.diagnosis import why_infeasible
from cpfl_opt.optimum.problem import Finding, Problem
from cpfl_opt.stability.concepts import read_concepts
from cpfl_opt.stability.instability import explain_instability
from cpfl_opt.stability.search.strategy import StableSearch

if TYPE_CHECKING:
    from cpfl_opt.api.continuum import DensitySolution
    from cpfl_opt.games.density.game import Density


class _SharedOptions(TypedDict, total=False):
    coalitions: int | None
    start: Any
    gap: Any
    time_limit: Limited
    progress: Progress | None


class _FiniteOptions(_SharedOptions, total=False):
    objective: str
    stable: str | Iterable[str] | None
    worst: bool
    all: bool
    method: str | None
    solver: str | None


@overload
def solve(game: Game, **options: Unpack[_FiniteOptions]) -> Solution: ...
@overload
def solve(game: "Density", **options: Unpack[_SharedOptions]) -> "DensitySolution": ...
@overload
def solve(game: "Game | Density", **options: Unpack[_FiniteOptions]) -> "Solution | DensitySolution": ...
def solve(
    game: Any,
    *,
    objective: str = "welfare",
    stable: str | Iterable[str] | None = None,
    worst: bool = False,
    all: bool = False,
    coalitions: int | None = None,
    start: Any = None,
    gap: Any = None,
    method: str | None = None,
    solver: str | None = None,
    time_limit: Limited = None,
    progress: Progress | None = None,
) -> "Solution | DensitySolution":
    """The partition with the best value, and a proof, as a `Solution`.

    - `objective`: "welfare", the sum of values, or for a silo game "satisfaction" (OPCENTRAL).
    - `stable`: concepts that must all hold. With `worst`, the worst such partition is sought.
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
    with Limit.of(time_limit, progress) as limit:
        if getattr(game, "kind", None) == "density":
            from cpfl_opt.api.continuum import solve_density

            finite_only = {"objective": objective != "welfare", "stable": stable, "worst": worst, "all": all}
            for option, used in (finite_only | {"method": method, "solver": solver}).items():
                if used:
                    raise InputError(f"{option} applies to finite games, not to a density")
            return solve_density(game, coalitions=coalitions, start=start, gap=gap, limit=limit)

        problem = pose(game, objective, stable, worst, bool(all), coalitions, start, gap, method)
        if solver is not None:
            if method is not None:
                raise InputError("give a method or a solver, not both")
            from cpfl_opt.milp.solvers import optimise_with

            problem = problem if gap is not None else replace(problem, gap=Fraction(0))
            return _answer(problem, solver, lambda finding: optimise_with(solver, finding, limit), "solver")
        if problem.stable:
            search = StableSearch(problem.game, problem.stable, problem.coalitions, limit)
            return solve_stable(problem, search, cache(partial(solve_freely, problem, method, limit)), limit)
        return solve_freely(problem, method, limit)


def pose(
    game: Any,
    objective: str = "welfare",
    stable: str | Iterable[str] | None = None,
    worst: bool = False,
    ties: bool = False,
    coalitions: Any = None,
    start: Any = None,
    gap: Any = None,
    method: str | None = None,
) -> Problem:
    """Validate the options of `solve`."""
    if not isinstance(game, Game):
        raise InputError(f"expected a finite game, such as `load` returns, not {quoted(game)}")
    concepts = () if stable is None else read_concepts(stable)
    if worst and not concepts:
        raise InputError("the worst partition is sought among stable ones: name a concept with `stable`")
    game = game.with_objective(objective)
    count = read_count(game, coalitions)
    first, allowed = _read_start(game, count, start), _read_gap(game, ties, gap, method)
    return Problem(game, count, first, allowed, ties, concepts, -1 if worst else 1)


def solve_freely(problem: Problem, method: str | None, limit: Limit) -> Solution:
    """The optimum among all partitions."""
    problem = replace(problem, stable=(), direction=1, ties=problem.ties and not problem.stable)
    name, module = methods.pick(problem, method)
    return _answer(problem, name, lambda finding: module.optimise(finding, limit))


def solve_stable(
    problem: Problem, search: StableSearch, optimum: Callable[[], Solution], limit: Limit
) -> Solution:
    solution = _answer(
        problem, "stable search", lambda finding: search.optimise(finding, lambda: optimum().finding)
    )
    if solution.status != "infeasible":
        return solution
    if problem.coalitions is None and (
        moves := explain_instability(problem.game, problem.stable, limit.within(2))
    ):
        return replace(solution, instability=moves)
    # A game in which all may stand in their smallest groups has a partition, so the concepts are the cause.
    if problem.coalitions is None and all(map(problem.game.forms, problem.game.smallest_groups)):
        return solution
    return replace(solution, reason=optimum().reason)


def _answer(
    problem: Problem, method: str, optimise: Callable[[Finding], None], proof: str = "exact"
) -> Solution:
    finding, stopped = Finding(problem), None
    try:
        optimise(finding)
    except Stopped as cause:
        stopped = str(cause)
    except MemoryError:
        stopped = "memory ran out"
    if finding.finished:
        stopped = None
    reason = why_infeasible(problem) if finding.infeasible and not problem.stable else None
    return Solution(finding, method, proof, stopped, reason)


def _read_start(game: Game, count: int | None, start: Any) -> Partition | None:
    if start is None:
        return None
    partition = game.partition(start)
    if count not in (None, len(partition)):
        raise InputError(f"the start has {len(partition)} coalitions, but {count} are demanded")
    return partition


def _read_gap(game: Game, ties: bool, gap: Any, method: str | None) -> Fraction:
    if gap is None:
        return Fraction(0) if ties else methods.default_gap(game, method)
    exact = non_negative(gap, "the gap")
    if exact and ties:
        raise InputError("listing all ties needs a gap of 0")
    return exact
