"""The partition with the least social error: one binary variable a coalition, one row an agent."""

import pyomo.environ as pyomo

import cpfl_opt as cp

game = cp.Hedonic(means=[1, 2, 4, 6], names=["a", "b", "c", "d"], sampling_variance=13, prior_variance=1)
model = cp.to_pyomo(game)
pyomo.SolverFactory("highs").solve(model, options={"mip_rel_gap": 0})

print(model.partition(), f"social error {pyomo.value(model.objective):.4f}")
