"""Working out one row."""

import json
import platform
from contextlib import ExitStack
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any

from cpfl_opt import __version__
from cpfl_opt.api.algorithms import Algorithm
from cpfl_opt.api.checking import check
from cpfl_opt.api.comparing import gap_of
from cpfl_opt.api.pricing import price
from cpfl_opt.api.running import Run, run, starts_from_optimum
from cpfl_opt.api.solving import solve
from cpfl_opt.games.game import Game
from cpfl_opt.heuristics.outcome import Outcome
from cpfl_opt.limits import Limit
from cpfl_opt.studies.sweep.plan import Job, beside, recipe_of
from cpfl_opt.studies.sweep.rows import PRICES, Row, row_for

kept = ExitStack()
"""Users' programs, which live from row to row."""


def measure(job: Job) -> Row:
    try:
        game, optima = _instance(job["base"], job["family"], json.dumps(job["settings"]), job["seed"])
        if "method" in job:
            entries = _algorithm_entries(job, game, optima)
        else:
            entries = _price_entries(game, job["concept"], Limit(job["time_limit"]))
    except Exception as error:
        entries = {"status": "error", "message": f"{type(error).__name__}: {error}"}
    return row_for(job, **entries, versions=_versions())


@lru_cache(maxsize=1)
def _instance(base: str, family: str, settings: str, seed: int) -> tuple[Any, dict[int | None, Any]]:
    """The game, and a place for its optima, which the next rows share."""
    return recipe_of(base, family, json.loads(settings)).game(seed), {}


@cache
def _algorithm(name: str) -> Algorithm:
    return kept.enter_context(Algorithm.of(name))


@cache
def _versions() -> str:
    libraries = (f"{name} {version(name)}" for name in ("numpy", "highspy", "numba"))
    return "; ".join([f"cpfl-opt {__version__}", f"python {platform.python_version()}", *libraries])


def _algorithm_entries(job: Job, game: Any, optima: dict[int | None, Any]) -> Row:
    name, options = job["method"]["name"], job["method"]["options"]
    algorithm = None if name == "optimum" else _algorithm(beside(job["base"], name))
    limit, count = Limit(job["time_limit"]), options.get("coalitions")

    def optimum() -> Any:
        best = optima.get(count) or solve(game, coalitions=count, time_limit=limit)
        if not best.stopped:
            optima[count] = best
        return best

    if algorithm is None:
        best = optimum()
        if best.status == "infeasible":
            return {"status": "infeasible", "message": best.reason}
        result = Run(
            name, game, Outcome(best.partition, getattr(best, "regions", None), stopped=best.stopped), 0
        )
    elif (cause := algorithm.obstacle(game)) is not None:
        return {"status": "not_applicable", "message": cause}
    else:
        shares = starts_from_optimum(algorithm, game) and count is None and None in optima
        start = optima[None].partition if shares else None
        result = run(algorithm, game, seed=job["seed"], start=start, time_limit=limit, **options)
    if result.stopped:
        return _timed_out(name, result.stopped)
    if result.answer is None:
        return {"status": "error", "message": result.error or result.outcome.note}
    entries: Row = {"status": "ok", "value": result.value, "coalitions": len(result.answer)}
    if job["concepts"]:
        for concept, verdict in check(game, result.answer, job["concepts"], time_limit=limit).items():
            entries[f"holds_{concept}"] = verdict.holds
            if verdict.holds is None:
                entries |= _timed_out(f"checking {concept}", verdict.stopped)
    if job["optimum"] or algorithm is None:
        best = optimum()
        if best.status != "optimal":
            return entries | _timed_out("the optimum", best.stopped or "it is not proven")
        entries |= {"optimum": best.value, "gap": gap_of(best, result, count)}
    return entries


def _price_entries(game: Any, concept: str, limit: Limit) -> Row:
    if not isinstance(game, Game):
        return {"status": "not_applicable", "message": "a density has no prices"}
    prices = price(game, concept, time_limit=limit)
    parts = {"optimum": prices.optimum, "best_stable": prices.best, "worst_stable": prices.worst}
    entries = {key: part.value for key, part in parts.items() if part.status == "optimal"}
    entries |= {key: getattr(prices, key) for key in (*PRICES, "price_status")}
    if prices.stopped:
        return entries | _timed_out("the prices", prices.stopped)
    return entries | {"status": "infeasible" if prices.optimum.status == "infeasible" else "ok"}


def _timed_out(step: str, cause: str) -> Row:
    return {"status": "time_out", "message": f"{step}: {cause}"}
