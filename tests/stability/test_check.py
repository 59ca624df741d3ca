"""`check` as users meet it."""

import csv
import json
import time
from contextlib import suppress

import pytest

import cpfl_opt as cp
from cpfl_opt.api import checking
from cpfl_opt.cli.main import main
from cpfl_opt.errors import Stopped
from cpfl_opt.numerics import kernels
from cpfl_opt.stability.concepts import CONCEPTS

GAME = cp.Hedonic(means=[0, 2, 3, 6], sampling_variance=3)


@pytest.fixture
def instance(tmp_path):
    cp.save(GAME, tmp_path / "game.json")
    return str(tmp_path / "game.json")


def test_the_published_algorithms_result_is_not_individually_stable():
    result = cp.check(GAME, "1,2|3|4")
    witness = result["individual"].witness
    assert list(result) == list(CONCEPTS)
    assert (witness.mover, witness.coalitions) == ("2", [["2", "3"]])
    assert (witness.before, witness.after) == ({"2": 2.5, "3": 3}, {"2": 1.75, "3": 1.75})
    assert result["in-coalition-core"] and not result
    assert "Agent '2' leaves {1, 2} and joins {3}: its error goes from 2.5 to 1.75." in str(witness)


def test_a_tie_in_logarithms_is_a_tie():
    # Alone, an organisation with 1 sample gets ln 2. With one that has 2, it gets half of ln 4.
    game = cp.Silo([1, 2], theta=1, lambda_=1, alpha=0, beta=0, payoff="transferable")
    assert cp.check(game, "1|2", "nash,perfect").holds
    richer = cp.Silo(
        [1, "2.000000000000000000001"], theta=1, lambda_=1, alpha=0, beta=0, payoff="transferable"
    )
    assert cp.check(richer, "1|2", "nash")["nash"].witness.mover == "1"


@pytest.mark.parametrize(
    ("partition", "cause"),
    [
        ("1,2|3", "omits {4}"),
        ("1,2|2,3,4", "repeats '2'"),
        ("1,2|3,x", "unknown agent 'x'"),
        ("1,2,3|4", "must be apart"),
    ],
)
def test_a_bad_partition_is_refused(partition, cause):
    with pytest.raises(cp.InputError, match=cause.replace("{", r"\{")):
        cp.check(cp.Hedonic(means=[0, 2, 3, 6], sampling_variance=3, apart=[["1", "3"]]), partition)


def test_a_misspelt_concept_gets_a_suggestion():
    with pytest.raises(cp.InputError, match="did you mean 'strict-core'"):
        cp.check(GAME, "1|2|3|4", "nash,strictcore")


def test_a_limit_gives_null_and_a_certificate_that_claims_no_verdict():
    result = cp.check(GAME, "1|2,3|4", "core", time_limit=0)
    assert result.to_dict()["concepts"] == {
        "core": {"holds": None, "witness": None, "stopped": "the time limit was reached"}
    }
    assert "core" not in cp.verify(result.certificate()).claim


def test_compiling_does_not_use_up_the_short_limit(monkeypatch):
    kernel, verdict_on = kernels.Kernel(lambda: None), checking.verdict_on

    def needing_the_kernel(standing, concept, limit):
        with suppress(Stopped):
            kernel.sized(1, limit)()
        return verdict_on(standing, concept, limit)

    monkeypatch.setenv("CPFL_OPT_COMPILE", "always")
    monkeypatch.setattr(kernels, "_compile", lambda function, arguments: time.sleep(0.8) or function)
    monkeypatch.setattr(checking, "verdict_on", needing_the_kernel)
    monkeypatch.setattr(checking, "SECONDS_EACH", 0.5)
    assert cp.check(GAME, "1,2|3|4")["rational"].holds


def test_a_larger_game_gives_more_time_only_where_that_helps(monkeypatch):
    monkeypatch.setattr(checking, "SECONDS_EACH", 0)
    monkeypatch.setattr(checking, "SECONDS_AN_AGENT", 100)
    decided = [name for name, verdict in cp.check(GAME, "1,2|3|4").items() if verdict.holds is not None]
    assert decided == ["rational", "nash", "individual", "contractual", "in-coalition-core"]


def test_beyond_the_reach_of_a_method_the_verdict_is_null():
    game = cp.Silo(range(1000, 1040), theta=10, lambda_=8e-6, alpha=5, beta=0.2, sharing="shapley")
    assert "only among 28 agents" in cp.check(game, range(40), "core")["core"].stopped


def test_the_objective_does_not_change_what_is_stable():
    game = cp.Silo([7500] * 4, theta=10, lambda_=8e-6, alpha=0.05, beta=0.2, payoff="transferable")
    assert cp.check(game.with_objective("satisfaction"), "1|2|3|4", "dhp").holds


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ([], 0),
        (["--concept", "rational,in-coalition-core"], 0),
        (["--concept", "rational", "--concept", "nash"], 1),
        (["--concept", "nsah"], 2),
        (["--concept", "rational", "--time-limit", "0"], 3),
        (["--time-limit", "0"], 3),
        (["--time-limit", "600"], 0),
    ],
)
def test_exit_codes(instance, options, code):
    assert main(["check", instance, "1,2|3|4", *options]) == code


def test_the_command_writes_what_it_prints(instance, tmp_path, capsys):
    rows, certificate = tmp_path / "rows.csv", tmp_path / "proof.json"
    main(["check", instance, "1,2|3|4", "--json", "-o", str(rows), "--certificate", str(certificate)])
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads(certificate.read_text())["result"] == cp.check(GAME, "1,2|3|4").to_dict()
    assert [row["coalition"] for row in csv.DictReader(rows.read_text().splitlines())] == ["1", "1", "2", "3"]
    assert main(["verify", str(certificate), instance]) == 0


def test_dhp_is_decided_among_many_hedonic_coalitions_that_are_not_optimal():
    means = [100 * group + mean for group in range(15) for mean in (0, 2, 3, 5)]
    game = cp.Hedonic(means, sampling_variance=3)
    pairs = [at // 2 for at in range(60)]
    assert cp.solve(game).value < sum(game.value(coalition) for coalition in game.partition(pairs))
    verdicts = cp.check(game, pairs, "dhp")
    assert verdicts.holds is True
    assert cp.verify(verdicts.certificate()).valid
