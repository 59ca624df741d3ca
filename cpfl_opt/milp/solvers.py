"""`solve --solver NAME`: the optimum on an outside solver's word."""

from fractions import Fraction

import pyomo.environ as pyomo

from cpfl_opt.errors import InputError, Stopped, quoted
from cpfl_opt.limits import Limit
from cpfl_opt.milp import backends
from cpfl_opt.milp.formulation import Formulation, formulate, require_possible
from cpfl_opt.milp.losses import losses_of
from cpfl_opt.milp.program import CoalitionModel, build
from cpfl_opt.numerics.reals import enclose, magnitude
from cpfl_opt.optimum.problem import Finding

_LARGEST_COST = 1 << 20
_LARGEST_CONSTANT = 1 << 40
_WORTH_RESCALING = 1 << 10
"""Solve again if a partition shows that the costs that matter are this much smaller than the largest."""
_GAP_MARGIN = Fraction(99, 100)
"""The solver gets a little less than the gap, so that its rounding cannot exceed it."""


def optimise_with(solver_name: str, finding: Finding, limit: Limit) -> None:
    """Fill in a finding. Its partition's value and stability are exact; its bound is the solver's word."""
    problem = finding.problem
    if problem.ties:
        raise InputError("an outside solver cannot tell ties from near-ties: ask for all without a solver")
    require_possible(problem.game, problem.stable)
    solver = backends.installed(solver_name)
    if not problem.stable:
        finding.offer_plain_starts()
    limit.report("listing the columns")
    formulation = formulate(problem.game, problem.stable, limit)
    if len({agent for members in formulation.columns for agent in members}) < problem.game.size:
        finding.close(list)
        return
    if problem.start is not None and formulation.admits(problem.start):
        finding.offer(problem.start)
    _Run(solver, finding, formulation, limit).optimise()


class _Run:
    def __init__(self, solver: str, finding: Finding, formulation: Formulation, limit: Limit) -> None:
        self._solver, self._finding, self._formulation, self._limit = solver, finding, formulation, limit
        problem = finding.problem
        self._ceiling, self._losses = losses_of(problem, formulation.columns, limit)
        self._shared = problem.direction * problem.game.shared_worth(problem.coalitions or 0)
        self._gap = problem.gap * _GAP_MARGIN
        finding.tighten(self._ceiling, list)
        self._model: CoalitionModel = build(formulation, problem.coalitions, limit)

    def optimise(self) -> None:
        finding = self._finding
        while not finding.settled:
            cap = self._cap()
            answer, bound = self._solve(cap)
            if answer.infeasible and finding.partition is None:
                finding.close(list)
                return
            if answer.solved:
                self._accept(answer)
            too_coarse = self._cap() * _WORTH_RESCALING < cap
            if answer.ending != "optimal" or not too_coarse:
                self._conclude(answer, None if too_coarse else bound)
                return

    def _cap(self) -> Fraction:
        """No column with a larger loss is in a partition that beats the best, so costs are cut off here."""
        largest = max(self._losses) or Fraction(1)
        if self._finding.worth is None:
            return largest
        return min(largest, 2 * (self._ceiling - enclose(self._finding.worth)[0])) or largest

    def _solve(self, cap: Fraction) -> tuple[backends.Answer, Fraction | None]:
        model, scale = self._model, _LARGEST_COST / cap
        # A relative gap needs the objective's constant. A smaller one than the true only makes it stricter.
        constant = (self._shared - self._ceiling) * scale if self._gap else 0
        constant = round(max(-_LARGEST_CONSTANT, min(constant, _LARGEST_CONSTANT)))
        costs = (float(min(loss, cap) * scale) for loss in self._losses)
        model.del_component("objective")
        model.objective = pyomo.Objective(expr=model.weighted(costs) + constant)
        self._limit.report(self._finding.describe(f"running {self._solver}"))
        answer = backends.minimise(self._solver, model, float(self._gap), self._limit)
        bound = None if answer.bound is None else self._ceiling - (Fraction(answer.bound) - constant) / scale
        return answer, bound

    def _accept(self, answer: backends.Answer) -> None:
        try:
            partition = self._model.partition()
            counted = self._finding.problem.coalitions in (None, len(partition))
            if not counted or not self._formulation.admits(partition):
                raise InputError("its partition breaks a constraint")
        except InputError as error:
            if answer.ending == "optimal":
                raise InputError(f"the solver {quoted(self._solver)} answered wrongly: {error}") from None
        else:  # without an integer solution, a solver that was stopped may hand back its relaxation
            self._finding.offer(partition)

    def _conclude(self, answer: backends.Answer, bound: Fraction | None) -> None:
        finding, worth = self._finding, self._finding.worth
        if worth is not None and answer.within_gap and answer.solved:
            allowance = magnitude(worth - self._shared) * self._gap
            finding.tighten(enclose(worth + allowance)[1] if allowance else worth, list)
            if bound is not None and bound < worth:  # by the solver's rounding
                finding.tighten(worth, list)
        if bound is not None and not answer.infeasible and (worth is None or bound >= worth):
            finding.tighten(bound, list)
        if not finding.settled:
            self._limit.check()
            if answer.ending == "maxTimeLimit":
                raise Stopped("the time limit was reached")
            raise Stopped(f"{self._solver} ended as {answer.ending!r} without closing the gap")
