"""OPCENTRAL: the highest mean satisfaction that the budgets allow. Here 2 + 2 beats 3 + 1."""

import pyomo.environ as pyomo

import cpfl_opt as cp

game = cp.Silo(
    samples=[500, 500, 500, 15000],
    budgets=[0.35, 0.35, 0.35, 0.3],
    theta=10,
    lambda_=8e-6,
    alpha=0.05,
    beta=0.2,
)
model = cp.to_pyomo(game, objective="satisfaction")
pyomo.SolverFactory("highs").solve(model, options={"mip_rel_gap": 0})

sizes = [len(coalition) for coalition in model.partition()]
print(f"sizes {sizes}, mean satisfaction {pyomo.value(model.objective):.4f}")
