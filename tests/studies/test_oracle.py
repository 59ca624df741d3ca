import json
from fractions import Fraction
from itertools import pairwise

import pytest

import cpfl_opt as cp
from cpfl_opt.cli.main import main
from cpfl_opt.studies import oracle as oracles
from cpfl_opt.studies.census.lattice import lattice_of
from cpfl_opt.studies.census.ranks import resolution
from cpfl_opt.studies.census.threats import BY_RANKS
from tests.brute_force import Reference, compare
from tests.brute_force_stability import CONCEPTS, holds
from tests.random_games import build, cases, draw


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
def test_every_verdict_on_awkward_games_matches_brute_force(kind):
    for seed in range(20):
        instance = draw(kind, seed, 1 + seed % 4 + (seed % 10 == 3))
        reference, line = Reference(instance), cp.oracle(build(instance), CONCEPTS, verdicts=True)
        listed = {str(entry["partition"]): entry for entry in line["verdicts"]}
        assert len(listed) == len(list(reference.partitions()))
        for partition, value in reference.partitions():
            entry = listed[str(reference.named(partition))]
            assert entry["value"] == pytest.approx(float(value), rel=1e-12, abs=1e-140)
            for concept in CONCEPTS:
                assert entry["concepts"][concept]["holds"] == holds(reference, partition, concept)
        best, ties = reference.optimum()
        assert line["optimum"]["partitions"] == [reference.named(tie) for tie in sorted(ties)]
        if isinstance(line["optimum"]["exact"], str):
            assert compare(Fraction(line["optimum"]["exact"]), best) == 0


def test_the_recorded_cases():
    for case in cases():
        line = cp.oracle(build(case["instance"]), CONCEPTS)
        for concept, known in case.get("stable", {}).items():
            found = line["stable"][concept]
            assert found["count"] == known["count"], (case["name"], concept)
            for end in ("best", "worst") if known["count"] else ():
                assert found[end]["value"] == pytest.approx(known[end])


@pytest.mark.parametrize("family", ["cloud", "grid", "consortium", "uniform", "additive"])
def test_shortcuts_and_the_search_at_size_agree(family, monkeypatch):
    game, concepts = cp.generate(family, 7, seed=3), "core,strict-core,individual"
    quick, full = cp.oracle(game, concepts), cp.oracle(game, concepts, verdicts=True)
    assert quick["stable"] == full["stable"]
    assert quick["stable"]["core"]["margin"] == min(v["concepts"]["core"]["margin"] for v in full["verdicts"])
    monkeypatch.setattr(oracles, "MOST_AGENTS", 3)
    searched = cp.oracle(game, concepts)
    assert searched["margin"] is None
    assert searched["optimum"]["partitions"] == quick["optimum"]["partitions"]
    for concept, found in quick["stable"].items():
        assert searched["stable"][concept]["count"] == found["count"]
        for end in ("best", "worst") if found["count"] else ():
            assert searched["stable"][concept][end]["exact"] == found[end]["exact"]


def test_a_margin_worked_by_hand():
    # Alone 4, together 1 + 4/2 = 3. The scale is the largest error, 4.
    line = cp.oracle(cp.Hedonic([0, 2], sampling_variance=4), "core,nash")
    assert line["stable"]["core"]["margin"] == line["stable"]["nash"]["margin"] == 0.249


def test_no_verdict_changes_within_its_margin():
    for seed in range(5):
        game = cp.generate("uniform", 4, seed=seed)
        line, values = cp.oracle(game, CONCEPTS, verdicts=True), game.to_dict()["values"]
        assert line["margin"] > 0
        for shift in range(4):
            nudge = 0.49 * line["margin"] * max(v / max(1, m.bit_count()) for m, v in enumerate(values))
            nudged = [v + nudge * m.bit_count() * (-1) ** (m * 7 >> shift) for m, v in enumerate(values)]
            other = cp.oracle(cp.Table(nudged), CONCEPTS, verdicts=True)
            for old, new in zip(line["verdicts"], other["verdicts"], strict=True):
                assert all(old["concepts"][c]["holds"] == new["concepts"][c]["holds"] for c in CONCEPTS)


def test_close_calls_are_dropped():
    tie = cp.Hedonic([0, 1, 2], sampling_variance=1)
    on_budget = cp.Silo([7500, 3000], [0.3, 1], theta=10, lambda_=8e-6, alpha=0.05, beta=0.2)
    far_away = cp.Hedonic([1e12 + 0.1, 1e12 + 2.3], sampling_variance=4)
    clear = cp.generate("line", 5)
    kept = cp.oracle([tie, on_budget, far_away, clear], "core", min_margin=1e-9)
    assert [line["instance"] for line in kept] == [clear.to_dict()]


def test_a_tie_for_the_best_or_worst_stable_partition_is_a_close_call():
    # Pairs have 1 a head; {1, 2} and {3, 4} have 2. The two other matchings tie, and are Nash stable.
    values = [{2: 2, 3: -3, 4: -4}.get(mask.bit_count(), 0) for mask in range(16)]
    values[0b0011] = values[0b1100] = 4
    line = cp.oracle(cp.Table(values), "nash")
    nash = line["stable"]["nash"]
    assert nash["count"] == 3
    assert min(line["optimum"]["margin"], nash["margin"], nash["best"]["margin"]) > 0.1
    assert nash["worst"]["margin"] == 0
    assert cp.oracle(cp.Table(values), "nash", min_margin=1e-9) is None


def test_a_refusal_names_its_instance():
    with pytest.raises(cp.InputError, match="instance 2: margins"):
        cp.oracle([cp.generate("line", 3), cp.generate("line", 11)], min_margin=1e-9)


def test_an_algorithms_expected_output():
    line = cp.oracle(
        cp.Hedonic([0, 2, 3, 6], sampling_variance=3), "individual", algorithm=["biscan", "spread"]
    )
    assert line["algorithms"]["biscan"]["partition"] == [["1", "2"], ["3"], ["4"]]
    assert line["algorithms"]["biscan"]["concepts"]["individual"]["holds"] is False
    assert "does not apply" in line["algorithms"]["spread"]["error"]


def test_a_time_limit_claims_nothing():
    assert cp.oracle(cp.generate("cloud"), "core", time_limit=0).keys() == {
        "format",
        "instance",
        "margin",
        "stopped",
    }


def test_generate_feeds_oracle_on_the_command_line(tmp_path, capsys):
    games = str(tmp_path / "games.jsonl")
    assert main(["generate", "grid", "--agents", "5", "--count", "20", "-o", games]) == 0
    assert main(["oracle", games, "--concept", "core", "--min-margin", "1e-9"]) == 0
    printed = capsys.readouterr()
    kept = [json.loads(line) for line in printed.out.splitlines()]
    assert 0 < len(kept) < 20
    assert f"dropped {20 - len(kept)} of 20" in printed.err
    assert cp.solve(cp.load(kept[0])).value == kept[0]["optimum"]["value"]
    assert main(["oracle", games, "-o", games]) == 2


@pytest.mark.parametrize("family", ["additive", "fractional", "grid"])
def test_ties_settled_by_ranks_match_brute_force(family):
    settings = {"width": 1} if family == "grid" else {"heaviest": 1, "directed": True}
    for game in cp.generate(family, 5, count=6, **settings):
        reference, line = Reference(game.to_dict()), cp.oracle(game, BY_RANKS, verdicts=True)
        listed = {str(entry["partition"]): entry["concepts"] for entry in line["verdicts"]}
        for partition, _ in reference.partitions():
            for concept, verdict in listed[str(reference.named(partition))].items():
                assert verdict["holds"] == holds(reference, partition, concept)


@pytest.mark.parametrize("excess", [-1, 0, 1])
def test_payoffs_that_round_to_one_float_are_told_apart(excess):
    game = cp.Table({"a": 1, "b": 0, ("a", "b"): [1 + Fraction(excess, 10**30), 5]})
    counts = {concept: found["count"] for concept, found in cp.oracle(game, BY_RANKS)["stable"].items()}
    assert (counts["rational"], counts["core"], counts["individual"]) == (
        1 + (excess >= 0),
        1 + (excess == 0),
        1,
    )


def test_unequal_utilities_differ_by_the_resolution():
    settings = {"samples": "1/3", "sampling_variance": "5/7", "prior_variance": "1/2", "dimension": 2}
    games = [
        *cp.generate("grid", 5, count=4, **settings),
        *cp.generate("fractional", 6, count=4),
        cp.Hedonic([0, 0.1, 0.3, 0.4], [1, 2.5, 1, 3], sampling_variance=0.3, prior_variance=0.01),
    ]
    for game in games:
        coalitions = lattice_of(game.size).members[1:]
        distinct = sorted({0, *(utility for members in coalitions for utility in game.utilities(members))})
        assert min(high - low for low, high in pairwise(distinct)) >= resolution(game) > 0
