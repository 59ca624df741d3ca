"""The quirks of Pyomo's solver interfaces, behind one call."""

import logging
import math
from dataclasses import dataclass
from typing import Any

import pyomo.environ as pyomo
from pyomo.common.log import LoggingIntercept

from cpfl_opt.errors import InputError, quoted, unknown
from cpfl_opt.limits import Limit

_OPTIONS = {
    "cbc": ("ratioGap", None),
    "cplex": ("mip_tolerances_mipgap", "timelimit"),
    "glpk": ("mipgap", None),
    "gurobi": ("MIPGap", "TimeLimit"),
    "mosek": ("dparam.mio_tol_rel_gap", "dparam.optimizer_max_time"),
    "scip": ("limits/gap", None),
    "xpress": ("miprelstop", "timelimit"),
}
"""For Pyomo's old interfaces: the option for the gap, and for the time where `timelimit` may be ignored."""


@dataclass(frozen=True)
class Answer:
    ending: str
    """Pyomo's termination condition."""
    solved: bool
    """Whether the model now holds a solution."""
    within_gap: bool
    """Whether the solver was given the gap, and says that it met it."""
    bound: float | None

    @property
    def infeasible(self) -> bool:
        return self.ending in ("infeasible", "infeasibleOrUnbounded")


def installed(name: str) -> str:
    """Pyomo's name for an installed solver. "scip" also finds "scip_direct", the Python package."""
    known = [entry for entry in pyomo.SolverFactory if not entry.startswith("_")]
    word = str(name).strip().casefold()
    if word not in known:
        raise unknown("solver", name, known)
    for entry in (word, f"{word}_direct"):
        with LoggingIntercept(module="pyomo", level=logging.CRITICAL):
            if entry in known and pyomo.SolverFactory(entry).available(exception_flag=False):
                return entry
    raise InputError(
        f"the solver {quoted(name)} is not installed, or Pyomo cannot find it; 'highs' always is"
    )


def minimise(name: str, model: Any, gap: float, limit: Limit) -> Answer:
    """Run a solver on a model that minimises, and load its best solution."""
    solver = pyomo.SolverFactory(name)
    try:
        with LoggingIntercept(module="pyomo", level=logging.CRITICAL):
            gap_is_set = _set_gap(solver, name, gap)
            results = solver.solve(model, load_solutions=False, **_prepare(solver, name, model, limit))
            if solved := len(results.solution) > 0 and len(results.solution[0].variable) > 0:
                results.solver.status = pyomo.SolverStatus.ok  # or Pyomo drops an interrupted run's solution
                model.solutions.load_from(results)
    except MemoryError:
        raise
    except Exception as error:  # each interface raises its own kinds
        limit.check()
        raise InputError(f"the solver {quoted(name)} failed: {str(error).strip()[:300]}") from error
    ending, bound = str(results.solver.termination_condition), results.problem.lower_bound
    finite = isinstance(bound, int | float) and math.isfinite(bound)
    finite &= name != "glpk"  # Pyomo states GLPK's best solution as its bound
    return Answer(ending, solved, gap_is_set and ending == "optimal", bound if finite else None)


def _set_gap(solver: Any, name: str, gap: float) -> bool:
    for key in ("rel_gap", "mip_gap"):
        if key in getattr(solver, "config", ()):
            solver.config[key] = gap
            return True
    if (options := _OPTIONS.get(_family(name))) is not None:
        solver.options[options[0]] = gap
    return options is not None


def _prepare(solver: Any, name: str, model: Any, limit: Limit) -> dict[str, float]:
    """Hand the model over where that is a step of its own, and only then measure the time that is left."""
    if hasattr(solver, "set_instance"):
        solver.set_instance(model)
    if name == "highs":  # it would hold Ctrl-C until it is done
        solver._solver_model.cbMipInterrupt.subscribe(lambda event: event.interrupt(limit.reached))
    limit.check()
    if limit.remaining > 1e9:
        return {}
    if hasattr(solver, "config"):
        return {"timelimit": limit.remaining}
    seconds = math.ceil(limit.remaining)  # GLPK takes whole seconds only
    if option := _OPTIONS.get(_family(name), (None, None))[1]:
        solver.options[option] = seconds
    return {"timelimit": seconds}


def _family(name: str) -> str:
    return name.removeprefix("appsi_").partition("_")[0]
