"""The dynamic program over intervals."""

from cpfl_opt.limits import Limit
from cpfl_opt.optimum.problem import GAP_AT_SIZE, Finding, Problem

DEFAULT_GAP = GAP_AT_SIZE


def obstacle(problem: Problem) -> str | None:
    return "it is not built yet"


def optimise(finding: Finding, limit: Limit) -> None:
    raise NotImplementedError
