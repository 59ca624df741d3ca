"""`price`, `solve --stable` and `solve --worst` on the command line."""

import csv
import json
from fractions import Fraction
from pathlib import Path

import pytest

from cpfl_opt.cli.main import main
from tests.brute_force import Reference
from tests.brute_force_stability import stable_partitions

INSTANCES = Path(__file__).parents[2] / "instances"
EXAMPLE = INSTANCES / "optimum-not-stable.json"
EMPTY = INSTANCES / "empty-strict-core.json"


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())


def stable_errors(concepts):
    """By brute force: the optimum, and each stable partition after its social error, best first."""
    reference = Reference(json.loads(EXAMPLE.read_text()))
    stable = stable_partitions(reference, concepts.split(","))
    optimum = min(value for _, value in reference.partitions())
    return optimum, sorted((value, reference.named(partition)) for partition, value in stable)


@pytest.mark.parametrize("concepts", ["rational", "core", "individual,in-coalition-core", "pareto"])
def test_price_prints_writes_and_verifies(cli, concepts):
    optimum, stable = stable_errors(concepts)
    files = ["--certificate", "proof.json", "-o", "rows.csv"]
    code, out, err = cli("price", EXAMPLE, "--concept", concepts, "--list", "--json", *files)
    result = json.loads(out)
    assert (code, err, result["price_status"], result["count"]) == (0, "", "defined", len(stable))
    assert sorted(result["partitions"]) == sorted(partition for _, partition in stable)
    assert result["price_of_stability"] == float(stable[0][0] / optimum)
    assert result["price_of_anarchy"] == float(stable[-1][0] / optimum)
    rows = csv.DictReader(Path("rows.csv").read_text().splitlines())
    assert all(row["name"] in result["best"]["partition"][int(row["coalition"]) - 1] for row in rows)
    assert json.loads(Path("proof.json").read_text())["result"] == result
    assert cli("verify", "proof.json", EXAMPLE)[0] == 0


@pytest.mark.parametrize(("options", "end"), [([], 0), (["--worst"], -1)])
def test_solve_finds_both_ends(cli, options, end):
    words = ["--stable", "rational", *options, "--json", "--certificate", "proof.json"]
    code, out, _ = cli("solve", EXAMPLE, *words)
    result = json.loads(out)
    assert (code, result["status"], result["proof"]) == (0, "optimal", "exact")
    assert Fraction(result["exact"]) == stable_errors("rational")[1][end][0]
    assert cli("verify", "proof.json", EXAMPLE)[0] == 0


@pytest.mark.parametrize("words", [("price", "--concept"), ("solve", "--stable")])
def test_no_stable_partition_is_a_proven_no_with_its_cycle(cli, words):
    code, out, _ = cli(words[0], EMPTY, words[1], "strict-core", "--certificate", "proof.json")
    assert code == 1
    assert "Improving moves go round in a cycle:" in out
    assert "That leads back to 1." in out
    assert cli("verify", "proof.json", EMPTY)[0] == 0


def test_each_move_of_the_cycle_leads_to_the_next_partition(cli):
    result = json.loads(cli("price", EMPTY, "--concept", "strict-core", "--list", "--json")[1])
    assert (result["price_of_stability"], result["price_of_anarchy"], result["count"]) == (None, None, 0)
    assert result["price_status"] == "no stable partition exists"
    steps = result["best"]["instability"]["steps"]
    assert len(steps) > 1
    for step, following in zip(steps, [*steps[1:], steps[0]], strict=True):
        (formed,) = step["move"]["coalitions"]
        assert formed in following["partition"] and formed not in step["partition"]


@pytest.mark.parametrize("words", [("price", "--concept"), ("solve", "--stable")])
def test_a_repeated_option_adds_its_concepts(cli, words):
    assert cli(words[0], EMPTY, words[1], "rational")[0] == 0
    assert cli(words[0], EMPTY, words[1], "strict-core", words[1], "rational")[0] == 1


def test_a_repeated_option_adds_its_concepts_to_a_model(cli):
    assert cli("export", EMPTY, "--stable", "strict-core", "--stable", "rational", "-o", "apart.lp")[0] == 0
    assert cli("export", EMPTY, "--stable", "strict-core,rational", "-o", "joined.lp")[0] == 0
    assert cli("export", EMPTY, "--stable", "rational", "-o", "last.lp")[0] == 0
    assert Path("apart.lp").read_text() == Path("joined.lp").read_text() != Path("last.lp").read_text()


def test_a_limit_leaves_the_prices_undecided(cli):
    code, out, _ = cli("price", EXAMPLE, "--concept", "core", "--list", "--time-limit", 0, "--json")
    result = json.loads(out)
    assert (code, result["price_of_stability"], result["count"]) == (3, None, None)
    assert result["price_status"].startswith("undecided")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["price", "--concept", "cor"], "did you mean 'core'"),
        (["price", "--concept", "core", "--objective", "satisfaction"], "needs a silo game"),
        (["solve", "--stable", "nsah"], "did you mean 'nash'"),
    ],
)
def test_bad_usage_gets_one_message(cli, words, cause):
    code, out, err = cli(words[0], EXAMPLE, *words[1:])
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err
