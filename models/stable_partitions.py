"""The best and the worst partition under each concept that has a MILP, and under a conjunction."""

import pyomo.environ as pyomo

import cpfl_opt as cp

game = cp.Hedonic(means=[1, 2, 4, 6], names=["a", "b", "c", "d"], sampling_variance=13, prior_variance=1)
for concepts in ("rational", "nash", "individual", "in-coalition-core", "core", "strict-core", "nash,core"):
    for worst in (False, True):
        model = cp.to_pyomo(game, stable=concepts, worst=worst)
        pyomo.SolverFactory("highs").solve(model, options={"mip_rel_gap": 0})
        print(
            "worst" if worst else "best", concepts, f"{pyomo.value(model.objective):.4f}", model.partition()
        )
