import json
import random

import pytest

import cpfl_opt as cp
from tests.brute_force import Reference
from tests.random_games import build, cases, draw
from tests.routes import force


def assert_certified(solution):
    verdict = cp.verify(json.loads(json.dumps(solution.certificate())), solution.game)
    assert verdict.valid, verdict.reason


def assert_matches_brute_force(instance, seed):
    rng = random.Random(seed)
    objective = rng.choice(["welfare", "satisfaction"]) if instance["game"] == "silo" else "welfare"
    count = rng.choice([None, None, rng.randint(1, len(instance["agents"]))])
    reference = Reference(instance, objective)
    value, ties = reference.optimum(count)
    ties = [reference.named(tie) for tie in ties]
    for every in (False, True):
        found = cp.solve(
            build(instance), objective=objective, coalitions=count, all=every, method="enumeration"
        )
        assert found.status == ("infeasible" if value is None else "optimal")
        assert value is None or (found.partition in ties and found.gap == 0)
        assert value is None or found.value == pytest.approx(float(value), rel=1e-15, abs=1e-140)
        assert not every or sorted(tie.to_list() for tie in found.partitions) == sorted(ties)
        assert_certified(found)


@pytest.mark.parametrize("case", cases(), ids=lambda case: case["name"])
def test_recorded_optima(case):
    game = build(case["instance"])
    found = cp.solve(game, all=True)
    assert_certified(found)
    if case["optimum"] is None:
        assert found.status == "infeasible"
        return
    assert found.value == pytest.approx(case["optimum"]["value"], rel=1e-14, abs=0)
    assert case["optimum"]["partition"] in found.partitions
    if "opcentral" in case:
        central = cp.solve(game, objective="satisfaction")
        assert central.value == pytest.approx(case["opcentral"], rel=1e-14)
        assert_certified(central)


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
@pytest.mark.parametrize("route", ["direct", "priced", "repriced", "compiled"])
def test_agrees_with_brute_force(kind, route, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", "always" if route == "compiled" else "never")
    force(monkeypatch, "enumeration", "priced" if route == "compiled" else route)
    for seed in range(60):
        assert_matches_brute_force(draw(kind, f"{route} {seed}", 1 + seed % 7), seed)
