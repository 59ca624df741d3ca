"""The optimum of a silo game whose budgets are size caps."""

from cpfl_opt.optimum.problem import GAP_AT_SIZE, Problem

DEFAULT_GAP = GAP_AT_SIZE


def obstacle(problem: Problem) -> str | None:
    return "it is not available yet"
