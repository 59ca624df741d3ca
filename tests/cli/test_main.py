import io
import json
import pkgutil
import re
from pathlib import Path

import pytest

from cpfl_opt.cli import commands
from cpfl_opt.cli.commands import solve
from cpfl_opt.cli.main import main

INSTANCES = Path(__file__).parents[2] / "instances"
EXAMPLE = INSTANCES / "optimum-not-stable.json"
SILO = ["--theta", "10", "--lambda", "8e-6", "--alpha", "0.05", "--beta", "0.2"]


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def cli(*words, stdin=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        return (main(list(map(str, words))), *capsys.readouterr())

    return cli


def test_solve_prints_writes_and_verifies(cli):
    code, out, err = cli("solve", EXAMPLE, "--json", "--certificate", "proof.json", "-o", "rows.csv")
    result = json.loads(out)
    assert (code, err, result["exact"], result["partition"]) == (0, "", "61/2", [["1", "2"], ["3", "4"]])
    assert json.loads(Path("proof.json").read_text())["result"] == result
    assert cli("verify", "proof.json", EXAMPLE)[0] == 0
    assert cli("verify", "-", stdin=Path("proof.json").read_text())[0] == 0
    assert "social error 30.5" in cli("solve", EXAMPLE, "--start", "rows.csv")[1]
    code, out, _ = cli("verify", "proof.json", "--sampling-variance", 14, EXAMPLE, "--json")
    assert (code, json.loads(out)["valid"]) == (1, False)
    code, out, _ = cli("verify", "proof.json", "--time-limit", 0, "--json")
    assert (code, json.loads(out)["valid"]) == (3, None)


def test_options_tell_the_game_of_standard_input(cli):
    words = ["--sampling-variance", 10, "--apart", "a", "b", "--apart", "c", "d", "-", "--json"]
    _, out, _ = cli("solve", *words, stdin="name,mean\na,0\nb,1\nc,2\nd,3\n")
    assert json.loads(out)["partition"] == [["a", "c"], ["b", "d"]]


def test_options_reach_the_solver(cli):
    _, out, _ = cli("solve", INSTANCES / "empty-strict-core.json", "--all", "--json")
    assert len(json.loads(out)["partitions"]) == 2
    _, out, _ = cli("solve", EXAMPLE, "--coalitions", 3, "--method", "enumeration", "--gap", 0, "--json")
    assert json.loads(out)["partition"] == [["1", "2"], ["3"], ["4"]]
    _, out, _ = cli("solve", INSTANCES / "not-largest-first.json", "--objective", "satisfaction", "--json")
    assert list(map(len, json.loads(out)["partition"])) == [2, 2]


def test_infeasible_is_a_proven_no(cli):
    table = "name,samples,budget\nrich,5,1\npoor,5,0.1\n"
    code, out, err = cli("solve", "-", *SILO, "-o", "rows.csv", "--certificate", "proof.json", stdin=table)
    assert code == 1
    assert "poor" in out
    assert "rows.csv was not written" in err
    assert cli("verify", "proof.json")[0] == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give a command"),
        (["slove"], "did you mean 'solve'"),
        (["solve"], "INSTANCE"),
        (["solve", "missing.json"], "missing.json: No such file"),
        (["solve", "."], "Is a directory"),
        (["solve", "\x1b[2J"], r"\x1b[2J"),
        (["solve", "-"], "standard input: it is empty"),
        (["solve", INSTANCES / "radon-20.csv"], "which game is this"),
        (["solve", EXAMPLE, "--time-limt", 1], "did you mean '--time-limit'"),
        (["solve", EXAMPLE, "--time-limit", "nan"], "0 or more seconds"),
        (["solve", EXAMPLE, "--sampling-variance", "-1e-3"], "must not be negative"),
        (["solve", EXAMPLE, "extra"], "unexpected arguments: extra"),
        (["solve", EXAMPLE, "--start", "1,2|3"], "omits {4}"),
        (["solve", EXAMPLE, "--certificate", EXAMPLE], "also an input"),
        (["solve", EXAMPLE, "-o", "missing/rows.csv"], "folder does not exist"),
        (["solve", EXAMPLE, "-o", "rows.xlsx"], "-o writes"),
        (["solve", EXAMPLE, "--solver", "highs", "--certificate", "proof.json"], "no certificate"),
        (["verify", INSTANCES / "radon-20.csv"], "not JSON"),
        (["verify", EXAMPLE, "--theta", 1], "INSTANCE, which is not given"),
    ],
)
def test_bad_usage_gets_one_line_and_no_search(cli, monkeypatch, words, message):
    monkeypatch.setattr(solve, "solve", None)
    code, out, err = cli(*words)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("failure", "code"), [(KeyboardInterrupt, 3), (MemoryError, 3), (ZeroDivisionError, 70)]
)
def test_no_failure_passes_for_a_proven_no(cli, monkeypatch, failure, code):
    def fail(*arguments, **keywords):
        raise failure

    monkeypatch.setattr(solve, "solve", fail)
    assert cli("solve", EXAMPLE)[:2] == (code, "")


def test_help(cli):
    listed = re.findall(r"^  (\w+) +[A-Z].*\.$", cli("--help")[1], re.MULTILINE)
    assert sorted(listed) == [module.name for module in pkgutil.iter_modules(commands.__path__)]
    assert cli("export", "--help")[1].startswith("usage: cpfl-opt export INSTANCE -o FILE [options]\n")
    code, out, _ = cli("solve", "--help")
    assert code == 0
    assert "--sampling-variance" in out
