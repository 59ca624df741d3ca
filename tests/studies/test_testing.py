import json
import runpy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cpfl_opt as cp
from cpfl_opt import testing
from tests.brute_force import Reference, compare
from tests.brute_force_stability import holds
from tests.examples import ROOT, blocks_of

EXAMPLES = Path(__file__).parents[2] / "examples"


def passes(assertion, *arguments):
    try:
        assertion(*arguments)
    except AssertionError:
        return False
    return True


@settings(deadline=None, max_examples=60, derandomize=True, database=None)
@given(testing.games(st.integers(1, 4)) | testing.family_games("grid", 4), st.data())
def test_assertions_agree_with_brute_force(game, data):
    partition, reference = data.draw(testing.partitions(game)), Reference(game.to_dict())
    value = sum(map(reference.value, partition.coalitions))
    assert passes(testing.assert_optimal, game, partition) == (compare(value, reference.optimum()[0]) == 0)
    stable = holds(reference, tuple(partition.coalitions), "core")
    assert passes(testing.assert_stable, game, partition, "core") == stable


def test_a_failure_shows_the_witness_and_the_instance():
    game = cp.Hedonic([0, 2, 3, 6], sampling_variance=3)
    with pytest.raises(AssertionError, match="Agent '2' leaves") as failure:
        testing.assert_stable(game, "1,2|3|4", "individual")
    assert cp.load(json.loads(str(failure.value).splitlines()[-1])).to_dict() == game.to_dict()
    with pytest.raises(AssertionError, match="omits"):
        testing.assert_optimal(game, "1,2")


def test_the_gap_is_exact_and_undecided_fails():
    game = cp.Hedonic([0, 2, 3, 6], sampling_variance=3)  # 11 against 9.5
    assert passes(testing.assert_within_gap, game, "1,2|3|4", "3/22")
    assert not passes(testing.assert_within_gap, game, "1,2|3|4", "0.13636363636363636")
    with pytest.raises(AssertionError, match="undecided"):
        testing.assert_stable(game, "1|2,3|4", "core", time_limit=0)


def test_a_wide_gap_needs_no_exact_optimum(monkeypatch):
    aims = []

    def solve(game, **options):
        aims.append(options["gap"])
        return cp.solve(game, **options)

    monkeypatch.setattr(testing.assertions, "solve", solve)
    testing.assert_within_gap(cp.Hedonic([0, 2, 3, 6], sampling_variance=3), "1,2|3|4", 0.5)
    assert min(aims) > 0


def test_the_examples(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(EXAMPLES)
    runpy.run_path(str(EXAMPLES / "test_my_algorithm.py"))["test_intervals_are_optimal"]()
    assert cp.sweep(EXAMPLES / "plan.toml", tmp_path, time_limit=0, plots=False).plan.size == 120


def test_the_printed_example_is_the_file():
    assert ("py", (ROOT / "examples/test_my_algorithm.py").read_text()) in blocks_of("docs/oracles.md")
