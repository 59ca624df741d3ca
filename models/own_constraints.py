"""Rules that a game cannot state, added to its model by agents' names."""

import pyomo.environ as pyomo

import cpfl_opt as cp

game = cp.Hedonic(
    names=["Aalst", "Bern", "Cork", "Delft", "Essen", "Faro"],
    means=[1, 2, 2.5, 4, 5, 7],
    samples=[4, 2, 6, 3, 2, 5],
    sampling_variance=30,
    prior_variance=0.5,
)
servers = {"Aalst", "Delft", "Faro"}
model = cp.to_pyomo(game, stable="rational")

# Whoever trains with others needs a member that has a server, and nobody wants more than two partners.
model.hosted = pyomo.Constraint(expr=model.total(lambda c: len(c) > 1 and servers.isdisjoint(c)) == 0)
model.small = pyomo.Constraint(expr=model.total(lambda c: len(c) > 3) == 0)
# Cork works with Aalst only if Delft does.
model.deal = pyomo.Constraint(expr=model.together("Cork", "Aalst") <= model.together("Delft", "Aalst"))
# Essen was promised an error of at most 7.
model.promise = pyomo.Constraint(expr=model.outcome("Essen") <= 7)

pyomo.SolverFactory("highs").solve(model, options={"mip_rel_gap": 0})
print(model.partition(), f"social error {pyomo.value(model.objective):.4f}")
print(f"without these rules {cp.solve(game).value:.4f}")
