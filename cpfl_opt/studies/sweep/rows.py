"""What a row holds, whatever became of its job."""

from typing import Any

from cpfl_opt.studies.sweep.plan import Job, Plan

STATUSES = ("ok", "infeasible", "not_applicable", "time_out", "error", "crashed", "lost")
PRICES = ("price_of_stability", "price_of_anarchy")

Row = dict[str, Any]


def columns(plan: Plan) -> list[str]:
    identity = ["row", "family", *plan.parameters, "seed", "algorithm", "concept", "status"]
    figures = ["value", "optimum", "gap", "coalitions", *(f"holds_{concept}" for concept in plan.concepts)]
    prices = ["best_stable", "worst_stable", *PRICES, "price_status"] * bool(plan.prices)
    return [*identity, *figures, *prices, "message", "versions"]


def row_for(job: Job, **entries: Any) -> Row:
    task = {"algorithm": job["method"]["label"]} if "method" in job else {"concept": job["concept"]}
    return (
        {"row": job["row"], "family": job["family"], **job["settings"], "seed": job["seed"]} | task | entries
    )
