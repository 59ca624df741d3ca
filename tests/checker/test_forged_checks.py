"""Forged certificates of `check` must be refused."""

import copy

import numpy as np
import pytest

import cpfl_opt as cp
from benchmarks.inputs import cloud, consortium
from cpfl_opt.stability.concepts import CONCEPTS
from tests.soundness.mutations import leaves, replaced

LINE = cp.Hedonic(means=[0, 2, 3, 6, 7], sampling_variance=3)
UNSTABLE = "1,4|2|3|5"


def claiming_stability(certificate, concept, evidence=None):
    forged = copy.deepcopy(certificate)
    forged["result"]["concepts"][concept] = {"holds": True, "witness": None}
    forged["evidence"]["stable"][concept] = evidence
    return forged


@pytest.mark.parametrize("concept", CONCEPTS)
def test_a_failure_cannot_be_passed_off_as_stability(concept):
    certificate = cp.check(LINE, UNSTABLE, concept).certificate()
    assert cp.verify(certificate).claim.endswith(f"it fails {concept}")
    assert cp.verify(claiming_stability(certificate, concept)).reason == f"{concept}: it does not hold"


@pytest.mark.parametrize("concept", CONCEPTS)
def test_every_figure_and_name_is_checked(concept):
    certificate = cp.check(LINE, UNSTABLE, concept).certificate()
    for path, value in leaves(certificate["result"], ("result",)):
        if path[-1] != "text":
            others = [value * (1 + 1e-12)] if isinstance(value, float) else ["2" if value == "1" else "1"]
            for other in [*others, None, [], {"a": 1}]:
                assert cp.verify(replaced(certificate, path, other)).valid is False, path


@pytest.mark.parametrize(
    ("partition", "failing", "holding"),
    [
        ("1|2,3|4,5", "perfect", "nash"),
        ("1|2|3|4|5", "core", "in-coalition-core"),
        ("1|2|3|4|5", "nash", "rational"),
        ("1,2|3|4,5", "individual", "contractual"),
        ("1,2|3|4,5", "strict-core", "pareto"),
        ("1,2|3|4,5", "strict-core", "dhp-pareto"),
        ("1|2,3|4,5", "strict-dc", "dhp"),
    ],
)
def test_a_witness_serves_only_its_own_concept(partition, failing, holding):
    game = (
        LINE if failing not in ("perfect", "strict-dc") else cp.Hedonic([0, 2, 3, 4, 5], sampling_variance=3)
    )
    result = cp.check(game, partition, [failing, holding])
    assert (result[failing].holds, result[holding].holds) == (False, True)
    forged = result.certificate()
    forged["result"]["concepts"][holding] = forged["result"]["concepts"][failing]
    del forged["evidence"]["stable"][holding]
    assert cp.verify(forged).reason == f"{holding}: the witness does not break it"


def test_a_tie_is_no_witness_against_the_core():
    game = cp.Hedonic(means=[0, 1, 2], sampling_variance=1)
    forged = cp.check(game, "1,2|3", "strict-core").certificate()
    forged["query"]["concepts"] = ["core"]
    forged["result"]["concepts"] = {"core": forged["result"]["concepts"]["strict-core"]}
    assert cp.verify(forged).reason == "core: the witness does not break it"


def test_the_query_must_match_the_result():
    certificate = cp.check(LINE, "1|2,3|4,5", "rational").certificate()
    assert cp.verify(certificate).valid
    for path, value in [
        (("query", "partition"), [["1", "2", "3"], ["4", "5"]]),
        (("query", "concepts"), ["rational", "core"]),
        (("query", "concepts"), []),
        (("evidence", "stable"), {}),
        (("evidence", "stable", "rational"), {"optimum": []}),
    ]:
        assert cp.verify(replaced(certificate, path, value)).valid is False


def test_the_optimum_is_evidence_only_for_an_optimal_partition():
    game = cloud(18, 1, sampling_variance=5)
    best = cp.solve(game)
    certificate = cp.check(game, best, "pareto,dhp").certificate()
    proof = certificate["evidence"]["stable"]["pareto"]
    assert list(proof) == ["optimum"]
    assert cp.verify(certificate).valid
    assert cp.verify(replaced(certificate, ("evidence", "stable", "pareto", "optimum"), [])).valid is False
    alone = cp.check(game, np.arange(18), "pareto").certificate()
    assert cp.verify(claiming_stability(alone, "pareto", proof)).valid is False


def test_a_split_is_refuted_coalition_by_coalition():
    samples = np.arange(7000, 7020)
    certificate = cp.check(consortium(samples, 0.7), np.arange(20) // 10, "dhp").certificate()
    proof = certificate["evidence"]["stable"]["dhp"]
    assert [split["coalition"] for split in proof["splits"]] == [list(range(10)), list(range(10, 20))]
    assert cp.verify(certificate).valid
    elsewhere = ("evidence", "stable", "dhp", "splits", 0, "coalition")
    assert cp.verify(replaced(certificate, elsewhere, list(range(1, 11)))).valid is False
    splitting = cp.check(consortium(samples, 0.7, payoff="common"), np.arange(20) // 10, "dhp").certificate()
    assert cp.verify(splitting).claim.endswith("fails dhp")
    assert cp.verify(claiming_stability(splitting, "dhp", proof)).valid is False


def test_unions_of_many_organisations_are_screened():
    """A partner adds at most 8e-5 a sample to one's payoff, and takes 0.35 or more from it."""

    def for_dhp(certificate):
        claim = replaced(certificate, ("result", "concepts"), {"dhp": {"holds": True, "witness": None}})
        return replaced(claim, ("query", "concepts"), ["dhp"]) | {"evidence": {"stable": {"dhp": None}}}

    small = list(range(100, 160))
    honest = cp.check(
        consortium([*small, 700, 701], payoff="common"), np.arange(62), "rational"
    ).certificate()
    assert cp.verify(for_dhp(honest)).claim.endswith("meets dhp")
    gaining = cp.check(consortium([*small, 70_000, 70_001], payoff="common"), np.arange(62), "rational")
    assert cp.verify(for_dhp(gaining.certificate())).reason == "dhp: it does not hold"
