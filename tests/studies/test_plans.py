"""The studies in the docs, with fewer seeds and only their smallest games."""

import tomllib

import pytest

import cpfl_opt as cp
from cpfl_opt.studies.sweep.plan import read_plan
from tests.brute_force import Reference
from tests.brute_force_stability import holds, stable_partitions
from tests.examples import ROOT


def reduced(name, folder, seeds, agents):
    """Each row, with its game."""
    path = ROOT / "benchmarks" / "plans" / f"{name}.toml"
    assert read_plan(path).size > 100
    plan = tomllib.loads(path.read_text())
    families = [family | {"agents": agents} for family in plan["family"]]
    result = cp.sweep(plan | {"seeds": seeds, "family": families}, folder, workers=1, plots=False)
    assert result.statuses["ok"] == result.plan.size
    for row in result.rows():
        settings = {key: row[key] for key in result.plan.parameters}
        yield row, cp.generate(row["family"], seed=row["seed"], **settings)


def test_biscan_fails_where_settle_does_not(tmp_path):
    unstable = set()
    for row, game in reduced("biscan", tmp_path, 30, 5):
        reference, partition = Reference(game.to_dict()), cp.run(row["algorithm"], game).partition
        assert row["holds_individual"] == holds(reference, tuple(partition.coalitions), "individual")
        assert row["gap"] == pytest.approx(1 - reference.optimum()[0] / row["value"], abs=1e-12)
        unstable |= set() if row["holds_individual"] else {row["algorithm"]}
    assert unstable == {"biscan"}


def test_prices_match_brute_force(tmp_path):
    for row, game in reduced("prices", tmp_path, 2, 4):
        reference = Reference(game.to_dict())
        best = reference.optimum()[0]
        ratios = [float(value / best) for _, value in stable_partitions(reference, [row["concept"]])]
        assert row["price_of_stability"] == pytest.approx(min(ratios))
        assert row["price_of_anarchy"] == pytest.approx(max(ratios))


def test_the_silo_study_covers_every_sharing_rule(tmp_path):
    rules = set()
    for row, game in reduced("silo", tmp_path, 1, 5):
        reference = Reference(game.to_dict())
        assert row["value"] <= row["optimum"] == pytest.approx(float(reference.optimum()[0]))
        if row["algorithm"] == "together":
            assert row["value"] == pytest.approx(float(reference.value(reference.everyone)))
        rules.add(row["sharing"])
    assert rules == {"equal", "size", "accuracy", "shapley", "inverse-size"}
