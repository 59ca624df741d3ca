import json
import re
from pathlib import Path

import highspy
import pyscipopt
import pytest

import cpfl_opt as cp
from benchmarks.inputs import consortium
from cpfl_opt.cli.main import main
from tests.random_games import build, cases

CASES = {case["name"]: case for case in cases()}
INSTANCE = str(Path(__file__).parents[2] / "instances" / "optimum-not-stable.json")


def by_highs(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("mip_rel_gap", 0)
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    highs.run()
    if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return None, None
    levels = zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True)
    return highs.getObjectiveValue(), [name for name, level in levels if level > 0.5]


def by_scip(path):
    scip = pyscipopt.Model()
    scip.hideOutput()
    scip.readProblem(str(path))
    scip.optimize()
    if scip.getStatus() == "infeasible":
        return None, None
    return scip.getObjVal(), [variable.name for variable in scip.getVars() if scip.getVal(variable) > 0.5]


@pytest.fixture(params=["model.lp", "model.mps"])
def path(request, tmp_path):
    return tmp_path / request.param


@pytest.fixture(params=[by_highs, by_scip])
def read(request):
    return request.param


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("awkward-plane", {}, lambda case: case["optimum"]["value"]),
        ("awkward-negative", {}, lambda case: case["optimum"]["value"]),
        ("not-largest-first", {"objective": "satisfaction"}, lambda case: case["opcentral"]),
        ("costly-core", {"stable": "core"}, lambda case: case["stable"]["core"]["best"]),
        ("awkward-ties", {"stable": "nash", "worst": True}, lambda case: case["stable"]["nash"]["worst"]),
        ("empty-strict-core", {"stable": "strict-core"}, lambda case: None),
        ("budget-too-small", {}, lambda case: None),
    ],
)
def test_files_read_back_to_the_published_value(name, options, expected, path, read):
    cp.export(build(CASES[name]["instance"]), path, **options)
    assert read(path)[0] == pytest.approx(expected(CASES[name]))


def test_a_game_without_any_column(path, read):
    cp.export(consortium([100, 200], 0.1), path)
    assert read(path)[0] is None


def test_names_stay_text_and_columns_map_back(path, read):
    names = ["a b", "a_b", "x\nend\nENDATA\r", "*\\ Zürich \u2028", "y" * 3000 + " + 9 x_1 >= 1"]
    game = cp.Hedonic(means=[0, 10, 1, 11, 50], names=names, sampling_variance=5)
    cp.export(game, path)
    text = path.read_text(encoding="ascii")
    assert max(map(len, text.splitlines())) < 255
    legend = dict(re.findall(r"^. agent (\d+): (.*)$", re.sub(r"\n[\\*] \+", "", text), re.MULTILINE))
    chosen = [[json.loads(legend[number]) for number in name.split("_")[1:]] for name in read(path)[1]]
    assert game.partition(chosen) == cp.solve(game).partition


def test_a_coalition_too_long_to_spell(path, read):
    cp.export(cp.Table({tuple(range(1, 101)): 7}, 100), path)
    assert read(path) == (7, ["column_101"])
    assert "column_101: x_1_2_3_" in path.read_text()


def test_the_command(tmp_path):
    assert main(["export", INSTANCE, "--stable", "core", "--worst", "-o", str(tmp_path / "m.lp")]) == 0
    assert by_highs(tmp_path / "m.lp")[0] == pytest.approx(98 / 3)
    assert main(["export", INSTANCE, "--sampling-variance", "1/3", "-o", str(tmp_path / "g.json")]) == 0
    assert cp.load(tmp_path / "g.json").to_dict() == cp.load(INSTANCE, sampling_variance="1/3").to_dict()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["g.json", "m.lp"]


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("m.txt", [], "writes .lp, .mps or .json"),
        ("m.json", ["--stable", "core"], "only to .lp and .mps"),
        ("m.lp", ["--stable", "dc"], "no MILP for 'dc'"),
    ],
)
def test_a_refusal_leaves_the_old_file(file, options, message, tmp_path, capsys):
    (tmp_path / file).write_text("old")
    assert main(["export", INSTANCE, "-o", str(tmp_path / file), *options]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / file).read_text() == "old"
