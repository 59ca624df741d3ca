import json
import subprocess
import sys

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.api import certificates
from cpfl_opt.numerics.reals import exact_text
from tests.brute_force import Reference
from tests.checker.rejecting import rejection
from tests.random_games import build, draw
from tests.soundness.mutations import replaced

LINE = cp.Hedonic(means=[1, 2, 4, 6], sampling_variance=13, prior_variance=1)
# Any two of three gain 2 together. The LP takes half of each pair, for 3.
TRIANGLE = cp.Table({("a", "b"): 2, ("a", "c"): 2, ("b", "c"): 2})
SCAN = {"method": "scan"}


def restate(result, game, partition):
    """Claim that another partition is optimal, with its true value."""
    exact = sum(game.value(coalition) for coalition in partition)
    result |= {"status": "optimal", "partition": partition, "gap": 0.0}
    result |= dict.fromkeys(["value", "bound"], float(exact)) | dict.fromkeys(
        ["exact", "exact_bound"], exact_text(exact)
    )


def with_steps(game, steps):
    return {**cp.solve(game).certificate(), "evidence": {"steps": steps}}


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
def test_no_worse_partition_passes_as_optimal(kind):
    forged = 0
    for seed in range(25):
        instance = draw(kind, f"forge {seed}", 5)
        game, reference = build(instance), Reference(instance)
        certificate, (_, ties) = cp.solve(game).certificate(), reference.optimum()
        ranked = sorted(reference.partitions(), key=lambda found: -reference.sense * found[1])
        for partition, _ in ranked[len(ties) :][:2]:
            restate(certificate["result"], game, reference.named(partition))
            assert "beats the claim" in (reason := rejection(certificate)) or "beyond the claimed" in reason
            forged += 1
    assert forged > 20


def test_lowered_prices():
    certificate = cp.solve(LINE).certificate()
    certificate["evidence"]["steps"][0]["prices"][0] = -100
    assert "the prices are too low for the coalition ['1']" in rejection(certificate)


def test_prices_too_high_for_a_bound():
    assert "the prices allow 4" in rejection(
        with_steps(TRIANGLE, [{"rule": "bound", "prices": [2, 1, 1], "list": SCAN}])
    )


PAIR_BRANCHES = [
    {"rule": "branch", "pair": [0, 1]},
    {"rule": "bound", "prices": [0, 0, 2], "list": SCAN},
    {"rule": "bound", "prices": [1, 1, 0], "list": SCAN},
]
COALITION_BRANCHES = [{"rule": "branch", "coalition": [0, 1]}, *PAIR_BRANCHES[1:]]
COUNT_BRANCHES = [
    {"rule": "branch", "size": 1, "at_most": 1},
    {"rule": "empty", "prices": [-1, -1, -1], "count_prices": {"1": 2}, "list": SCAN},
    {"rule": "bound", "prices": [2, 2, 2], "count_prices": {"1": -2}, "list": SCAN},
]


@pytest.mark.parametrize("steps", [PAIR_BRANCHES, COALITION_BRANCHES, COUNT_BRANCHES])
def test_branches(steps):
    branch, low, high = steps
    assert cp.verify(with_steps(TRIANGLE, steps)).valid
    assert "a branch is missing" in rejection(with_steps(TRIANGLE, [branch, low]))
    assert "step 2" in rejection(with_steps(TRIANGLE, [branch, high, low]))
    assert "closed already" in rejection(with_steps(TRIANGLE, [*steps, high]))
    assert "a branch is missing" in rejection(with_steps(TRIANGLE, []))


def test_another_instance():
    certificate = cp.solve(LINE).certificate()
    moved = cp.Hedonic(means=[1, 2, 4, "6.000000000000000000001"], sampling_variance=13, prior_variance=1)
    respelt = cp.Hedonic(
        means=["1.0", "4/2", 4.0, 6], sampling_variance="13", prior_variance=1, description="same"
    )
    assert cp.verify(certificate, respelt).valid
    assert "another instance" in rejection(certificate, moved)
    certificate["instance"] = moved.to_dict()
    assert "the exact value" in rejection(certificate)


def test_a_hash_stands_for_a_large_instance(monkeypatch):
    monkeypatch.setattr(certificates, "MOST_EMBEDDED", 10)
    values = np.random.default_rng(0).random(32)
    certificate = cp.solve(cp.Table(values)).certificate()
    assert list(certificate["instance"]) == ["sha256"]
    assert cp.verify(certificate, cp.Table(values.tolist())).valid
    assert "another instance" in rejection(certificate, cp.Table(values[::-1]))
    with pytest.raises(cp.InputError, match="give the instance"):
        cp.verify(certificate)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"objective": "satisfaction"}, "the value is"),
        ({"coalitions": 8}, "not 8"),
        ({"all": True}, "lacks 'partitions'"),
        ({"worst": True}, "step 1"),
        ({"stable": ["perfect"]}, "perfect"),
        ({"gap": -1}, "contradicts the gap"),
        ({"extra": 1}, "unknown key"),
    ],
)
def test_another_query(change, reason):
    game = cp.Silo([7500] * 8, theta=10, lambda_=8e-6, alpha=0.05, beta=0.2, payoff="common")
    certificate = cp.solve(game).certificate()
    certificate["query"] |= change
    assert reason in rejection(certificate)


def test_a_fixed_count_does_not_prove_the_free_optimum():
    certificate = cp.solve(LINE, coalitions=3).certificate()
    certificate["query"]["coalitions"] = None
    assert "step 1" in rejection(certificate)


def test_false_infeasibility():
    def silo(budget):
        return cp.Silo([7500] * 3, [budget, 1, 1], theta=10, lambda_=8e-6, alpha=0.05, beta=0.2)

    certificate = cp.solve(silo(0.2)).certificate()
    assert cp.verify(certificate).valid
    certificate["instance"] = silo(0.25).to_dict()
    assert "step 1" in rejection(certificate)


def test_false_twins():
    certificate = cp.solve(LINE).certificate()
    certificate["evidence"]["steps"][0]["twins"] = [[0, 1]]
    assert "are not twins" in rejection(certificate)


def test_a_tie_left_out_or_made_up():
    certificate = cp.solve(TRIANGLE, all=True).certificate()
    ties = certificate["result"]["partitions"]
    dropped = ties.pop()
    assert "2 ties are listed, but there are 3" in rejection(certificate)
    ties.append(ties[0])
    assert "listed twice" in rejection(certificate)
    ties[-1] = [["a"], ["b"], ["c"]]
    assert "another value" in rejection(certificate)
    ties[-1] = dropped
    assert cp.verify(certificate).valid


@pytest.mark.parametrize(
    "concept", ["rational", "nash", "individual", "in-coalition-core", "core", "strict-core", "pareto", "dhp"]
)
def test_only_the_true_extreme_passes_among_stable_partitions(concept):
    reference = Reference(LINE.to_dict())
    for worst in (False, True):
        found = cp.solve(LINE, stable=concept, worst=worst, all=True)
        certificate = cp.solve(LINE, stable=concept, worst=worst).certificate()
        for partition, _ in reference.partitions():
            restate(certificate["result"], LINE, named := reference.named(partition))
            assert cp.verify(certificate).valid is (named in found.partitions)


def test_false_emptiness_of_a_concept():
    game = cp.Hedonic(means=[0, 1, 2], sampling_variance=1)
    certificate = cp.solve(game, stable="strict-core").certificate()
    assert "have no partition that meets strict-core" in cp.verify(certificate).claim
    certificate["query"]["stable"] = ["core"]
    assert "refutes the claim" in rejection(certificate)


def test_false_prices_and_counts():
    honest = cp.price(LINE, "core", list=True).certificate()
    for change, reason in [
        ({"price_of_stability": 1.0}, "the price of stability is 1.008"),
        ({"price_of_anarchy": None}, "the price of anarchy"),
        ({"price_status": "no stable partition exists"}, "price_status is untrue"),
        ({"cost_of_anarchy": 0}, "the cost of anarchy"),
        ({"count": 1, "partitions": honest["result"]["partitions"][:1]}, "there are 2"),
        ({"count": 3, "truncated": True}, "there are 2"),
        ({"partitions": [honest["result"]["best"]["partition"], [["1", "4"], ["2", "3"]]]}, "not stable"),
        ({"worst": honest["result"]["best"]}, "refutes the claim"),
    ]:
        assert reason in rejection({**honest, "result": honest["result"] | change})


def test_the_work_limit_gives_no_verdict():
    assert cp.verify(cp.solve(LINE).certificate(), time_limit=0).valid is None


def test_the_checker_runs_alone(tmp_path):
    (path := tmp_path / "certificate.json").write_text(json.dumps(cp.solve(LINE).certificate()))
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cpfl_opt.checker", path], capture_output=True, text=True
    )
    assert ran.returncode == 0
    assert ran.stdout.startswith("Valid: the stated partition has social error 30.5")
    assert all("cpfl_opt.checker" in line for line in ran.stderr.splitlines() if "cpfl_opt." in line)


def test_a_size_that_is_not_text_is_refused():
    step = {"rule": "bound", "prices": [2, 2, 2], "count_prices": {1: -2}, "list": SCAN}
    assert "a size in count_prices" in rejection(with_steps(TRIANGLE, [step]))


def test_a_number_of_absurd_length_is_refused():
    certificate = cp.solve(LINE).certificate()
    certificate["instance"]["sampling_variance"] = "1e-9999"
    assert "too many digits" in rejection(certificate, LINE)


def test_budgets_that_differ_in_effect_are_not_twins():
    game = cp.Silo([1, 1, 2], [0.26, 0.3, 1], theta=10, lambda_=1, alpha=0.05, beta=0.2, sharing="size")
    certificate = cp.solve(game).certificate()
    certificate["evidence"]["steps"][0]["twins"] = [[0, 1]]
    assert "are not twins" in rejection(certificate)


def test_a_price_between_open_gaps_is_not_called_exact():
    certificate = cp.price(LINE, "core").certificate()
    assert "gaps" not in cp.verify(certificate).claim
    certificate["query"]["gap"] = 0.5
    certificate["result"]["optimum"] |= {"bound": 30, "exact_bound": "30", "gap": 1 / 61}
    assert "(price of stability 1.00819672131, up to those gaps)" in cp.verify(certificate).claim


def test_the_moves_shown_for_an_empty_concept_are_checked():
    game = cp.Hedonic([0, 0, 1, 5], [2, 3, 1, 29], sampling_variance=116)
    honest = cp.solve(game, stable="individual").certificate()
    moves = honest["result"]["instability"]["steps"]
    assert cp.verify(honest).valid
    for path, entry, reason in [
        (("steps",), moves[:-1], "leads elsewhere"),
        (("steps",), moves[::-1], "leads elsewhere"),
        (("steps",), [], "no moves"),
        (("kind",), "dead-end", "leads elsewhere"),
        (("steps", 0, "move"), moves[1]["move"], "does not break it"),
        (("steps", 0, "move", "after"), moves[0]["move"]["before"], "the outcome of"),
    ]:
        assert reason in rejection(replaced(honest, ("result", "instability", *path), entry))
    optimal = cp.solve(game).certificate()
    assert "only where" in rejection(
        replaced(optimal, ("result", "instability"), honest["result"]["instability"])
    )
