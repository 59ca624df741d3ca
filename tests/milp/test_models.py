import runpy
from pathlib import Path

import pyomo.environ as pyomo
import pytest

import cpfl_opt as cp
from benchmarks.inputs import cloud, consortium
from cpfl_opt.limits import Limit
from cpfl_opt.milp.formulation import CONCEPTS, formulate
from tests.brute_force import Reference
from tests.brute_force_stability import holds
from tests.random_games import build, draw

LINE = cp.Hedonic(means=[1, 2, 4, 6], names=list("abcd"), sampling_variance=13, prior_variance=1)
CONJUNCTIONS = [(concept,) for concept in CONCEPTS] + [
    ("individual", "in-coalition-core"),
    ("core", "in-coalition-core"),
    ("nash", "strict-core", "in-coalition-core"),
]


def solved(model):
    pyomo.SolverFactory("highs").solve(model, options={"mip_rel_gap": 0})
    return model.partition(), pyomo.value(model.objective)


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
@pytest.mark.parametrize("seed", range(12))
def test_the_rows_admit_exactly_the_stable_partitions(kind, seed):
    instance = draw(kind, seed, 3 + seed % 3)
    game, reference = build(instance), Reference(instance)
    formulations = {concepts: formulate(game, concepts, Limit()) for concepts in CONJUNCTIONS}
    for partition, _ in reference.partitions():
        verdicts = {concept: holds(reference, partition, concept) for concept in CONCEPTS}
        named = game.partition(reference.named(partition))
        for concepts, formulation in formulations.items():
            assert formulation.admits(named) == all(map(verdicts.get, concepts)), (concepts, named)


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({}, 30.5),
        ({"worst": True}, 52.5),
        ({"coalitions": 1}, 30.75),
        ({"stable": "core"}, 30.75),
        ({"stable": ["Core", "individual"], "worst": True}, 98 / 3),
    ],
)
def test_the_objective_is_the_games_value(options, value):
    partition, objective = solved(cp.to_pyomo(LINE, **options))
    assert objective == pytest.approx(value)
    assert float(sum(map(LINE.value, partition))) == pytest.approx(value)


@pytest.mark.parametrize(
    ("constraint", "test"),
    [
        (lambda m: m.together("c", "b") == 1, lambda p: any({"b", "c"} <= set(c) for c in p)),
        (lambda m: m.formed("d", "a") == 1, lambda p: ["a", "d"] in p),
        (lambda m: m.total(lambda c: len(c) == 1) >= 1, lambda p: min(map(len, p)) == 1),
        (lambda m: m.outcome("d") <= 9, lambda p: all(LINE.outcomes(c).get("d", 0) <= 9 for c in p)),
        (lambda m: m.total(lambda c: len(c) > 9) == 0, lambda p: True),
    ],
)
def test_own_constraints_by_name(constraint, test):
    reference = Reference(LINE.to_dict())
    model = cp.to_pyomo(LINE).clone()
    model.own = pyomo.Constraint(expr=constraint(model))
    partition, objective = solved(model)
    assert test(partition.to_list())
    assert objective == pytest.approx(min(v for p, v in reference.partitions() if test(reference.named(p))))


def test_an_agent_without_a_coalition_makes_the_model_infeasible():
    model = cp.to_pyomo(consortium([100, 200], [0.1, 1]), stable="core")
    results = pyomo.SolverFactory("highs").solve(model, load_solutions=False)
    assert str(results.solver.termination_condition) == "infeasible"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.to_pyomo(LINE, stable="pareto"), "no MILP for 'pareto'"),
        (lambda: cp.to_pyomo(LINE, stable="cor"), "did you mean 'core'"),
        (lambda: cp.to_pyomo(LINE, coalitions=5), "from 1 to 4"),
        (lambda: cp.to_pyomo(LINE, objective="satisfaction"), "needs a silo game"),
        (lambda: cp.to_pyomo("game.json"), "needs a game"),
        (lambda: cp.to_pyomo(cloud(19, 0)), "262,144 columns"),
        (lambda: cp.to_pyomo(consortium([100] * 40, 0.5)), "262,144 columns"),
        (lambda: cp.to_pyomo(consortium([10**6] * 18), stable="core"), "5,000,000 nonzeros"),
        (lambda: cp.to_pyomo(cloud(151, 0), stable="core"), "150 agents"),
        (lambda: cp.to_pyomo(consortium(range(1, 16), 0.6, sharing="shapley")), "14 agents with Shapley"),
        (lambda: cp.to_pyomo(LINE).together("a", "e"), "unknown agent 'e'"),
        (lambda: cp.to_pyomo(LINE).partition(), "solve it first"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(cp.InputError, match=message):
        call()


def test_an_extreme_scale_draws_a_warning():
    with pytest.warns(UserWarning, match="may call a wrong partition optimal"):
        cp.to_pyomo(cp.Table({("a", "b"): 1e-9}))


SCRIPTS = {
    "set_partitioning.py": "[['a', 'b'], ['c', 'd']] social error 30.5000",
    "opcentral.py": "sizes [2, 2]",
    "stable_partitions.py": "worst core 32.6667",
    "own_constraints.py": "[['Aalst', 'Bern'], ['Cork', 'Delft'], ['Essen', 'Faro']]",
}


@pytest.mark.parametrize(
    "script", sorted((Path(__file__).parents[2] / "models").glob("*.py")), ids=lambda p: p.name
)
def test_the_example_scripts(script, capsys):
    runpy.run_path(str(script))
    assert SCRIPTS[script.name] in capsys.readouterr().out
