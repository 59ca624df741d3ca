import itertools
import json
import signal
from pathlib import Path

import pyomo.environ as pyomo
import pytest

import cpfl_opt as cp
from benchmarks.inputs import cloud
from cpfl_opt.cli.main import main
from cpfl_opt.milp import backends
from cpfl_opt.milp.formulation import CONCEPTS
from tests.brute_force import Reference
from tests.random_games import build, cases, draw

SOLVERS = ["highs", "scip"]
LINE = cp.Hedonic(means=[1, 2, 4, 6], sampling_variance=13, prior_variance=1)


def agrees(solution, value):
    if value is None:
        return solution.status == "infeasible"
    return solution.status == "optimal" and solution.value == pytest.approx(value, rel=1e-13, abs=0)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("case", cases(), ids=lambda case: case["name"])
def test_published_optima(case, solver):
    game = build(case["instance"])
    assert agrees(cp.solve(game, solver=solver), (case["optimum"] or {}).get("value"))
    if "opcentral" in case:
        assert agrees(cp.solve(game, objective="satisfaction", solver=solver), case["opcentral"])


@pytest.mark.parametrize(
    "case", [case for case in cases() if "stable" in case], ids=lambda case: case["name"]
)
def test_published_best_and_worst_stable_partitions(case):
    game = build(case["instance"])
    for concept, end in itertools.product(CONCEPTS, ("best", "worst")):
        solution = cp.solve(game, stable=concept, worst=end == "worst", solver="highs")
        assert agrees(solution, case["stable"][concept].get(end)), (concept, end)


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
@pytest.mark.parametrize("seed", range(15))
def test_offsets_and_mixed_scales_against_brute_force(kind, seed):
    instance, count = draw(kind, seed, 5), [None, None, 2][seed % 3]
    best = Reference(instance).optimum(count)[0]
    solution = cp.solve(build(instance), coalitions=count, solver=SOLVERS[seed % 2])
    assert agrees(solution, None if best is None else float(best))


def test_a_common_offset_does_not_hide_the_differences():
    values = [10**24 * mask.bit_count() + mask * mask % 11 for mask in range(64)]
    assert cp.solve(cp.Table(values), solver="highs").exact == cp.solve(cp.Table(values)).exact


@pytest.mark.parametrize("concepts", ["core", "individual,in-coalition-core", "nash", "strict-core"])
@pytest.mark.parametrize("seed", range(2))
def test_agreement_with_the_search(concepts, seed):
    game = cloud(8, seed)
    for worst in (False, True):
        searched = cp.solve(game, stable=concepts, worst=worst)
        solved = cp.solve(game, stable=concepts, worst=worst, solver=SOLVERS[seed])
        assert (solved.status, solved.exact) == (searched.status, searched.exact)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_gap_keeps_the_bound_valid(solver):
    game = cloud(8, 1)
    solution = cp.solve(game, gap=0.05, solver=solver)
    assert solution.status == "optimal"
    assert solution.gap <= 0.05
    assert solution.bound <= cp.solve(game).value <= solution.value


def test_the_result_says_whose_word_it_is(capsys):
    instance = str(Path(__file__).parents[2] / "instances" / "optimum-not-stable.json")
    assert main(["solve", instance, "--solver", "HiGHS", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["status"], result["proof"], result["exact"]) == ("optimal", "solver", "61/2")


def test_no_time_leaves_a_start():
    solution = cp.solve(cloud(8, 0), solver="highs", time_limit=0)
    assert (solution.status, solution.stopped) == ("feasible", "the time limit was reached")


def test_ctrl_c_reaches_highs(monkeypatch):
    prepare = backends._prepare

    def interrupt_once_running(*arguments):
        options = prepare(*arguments)
        signal.raise_signal(signal.SIGINT)
        return options

    monkeypatch.setattr(backends, "_prepare", interrupt_once_running)
    solution = cp.solve(cloud(10, 1), stable="individual", worst=True, solver="highs")
    assert solution.stopped == "interrupted"
    assert solution.status in ("feasible", "unknown")


def test_an_unstable_answer_is_not_passed_on(monkeypatch):
    minimise = backends.minimise

    def careless(name, model, *more):
        model.stable.deactivate()
        return minimise(name, model, *more)

    monkeypatch.setattr(backends, "minimise", careless)
    with pytest.raises(cp.InputError, match="answered wrongly: its partition breaks a constraint"):
        cp.solve(LINE, stable="core", solver="highs")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "hihgs"}, "did you mean 'highs'"),
        ({"solver": "scipy.root"}, "the solver 'scipy.root' failed"),
        ({"solver": "highs", "all": True}, "cannot tell ties"),
        ({"solver": "highs", "stable": "dhp"}, "no MILP for 'dhp'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cp.InputError, match=message):
        cp.solve(LINE, **options)


def test_a_missing_solver(monkeypatch):
    monkeypatch.setattr(type(pyomo.SolverFactory("glpk")), "available", lambda *_, **__: False)
    with pytest.raises(cp.InputError, match="'glpk' is not installed"):
        cp.solve(LINE, solver="glpk")
