import sys
from pathlib import Path

import pytest

from cpfl_opt.cli.main import main
from cpfl_opt.studies.sweep import open_sweep, sweep
from cpfl_opt.studies.sweep.charts import plot_sweep
from tests.report.reading import Page

GAME = str(Path(__file__).parents[2] / "instances/biscan-fails.json")
COMMANDS = {
    "solve": ([GAME], 0, "The best coalitions"),
    "check": ([GAME, "1,2|3|4", "--concept", "individual"], 1, "Not stable under: individual."),
    "price": ([GAME, "--concept", "core"], 0, "The price of stability"),
    "compare": ([GAME, "--algorithm", "biscan", "--concept", "core"], 0, "Algorithms beside the optimum"),
}
SWEEP = ["sweep", "plan.toml", "-o", "out", "--workers", "1"]
PLAN = """
title = "Costs in <$> and $"
seeds = 3
algorithms = ["biscan", "own.py:_small"]
prices = ["core"]

[[family]]
name = "line"
agents = [4, 6]
"""
OWN = """
def _small(game, rng):
    assert game.size < 5, "too large"
    return [0] * game.size
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plan.toml").write_text(PLAN)
    Path("own.py").write_text(OWN)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_writes_its_page(command):
    words, code, phrase = COMMANDS[command]
    certify = ["--certificate", "proof.json"] * (command != "compare")
    assert main([command, *words, *certify, "--report", "page.html"]) == code
    page = Page(Path("page.html").read_text("utf-8"))
    assert phrase in page.text and page.count("a") == bool(certify)


@pytest.mark.parametrize("words", [*([name, *case[0]] for name, case in COMMANDS.items()), SWEEP])
def test_what_cannot_be_written_is_refused_before_the_search(words, capsys, monkeypatch):
    def refusal(path):
        assert main([*words, "--report", path]) == 2
        printed = capsys.readouterr()
        assert not printed.out and not Path("out").exists()
        return printed.err

    assert "ends in .html" in refusal("page.pdf")
    assert "folder does not exist" in refusal("nowhere/page.html")
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert 'pip install ".[plot]"' in refusal("page.html")


def test_a_sweep_gets_its_plots_and_counts_what_they_leave_out(capsys, monkeypatch):
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "matplotlib.figure", None)
        assert main(SWEEP) == 0
    assert 'pip install ".[plot]"' in capsys.readouterr().err and not Path("out/plots").exists()

    assert main([*SWEEP, "--report", "out/page.html"]) == 0
    figures = plot_sweep("out")
    assert {path.stem for path in Path("out/plots").iterdir()} == set(figures) >= {"line-gap", "line-anarchy"}
    gaps = [100 * entry["mean_gap"] for entry in open_sweep("out").summary if entry["algorithm"] == "biscan"]
    assert figures["line-gap"].axes[0].lines[0].get_xydata().tolist() == [[4, gaps[0]], [6, gaps[1]]]
    page = Page(Path("out/page.html").read_text("utf-8"))
    assert "Costs in <$> and $" in page.text and "Finished, with 3 rows unanswered" in page.text
    assert "3 of 12 rows" in page.text and "too large" in page.row("3")[-1]
    assert "own.py:_small" in page.labels


def test_panels_name_every_setting_and_one_does_not_flatten_the_rest():
    grid = {"agents": [2, 3, 4, 5], "sampling_variance": [1, 2, 1000], "prior_variance": [0, 0.125]}
    panels = plot_sweep(sweep({"family": {"name": "line", **grid}}, "grid", workers=1, plots=False))[
        "line-value"
    ].axes
    assert panels[-1].get_title() == "sampling_variance = 1000\nprior_variance = 0.125"
    assert panels[0].get_ylim()[1] < 100 < panels[-1].get_ylim()[1]


def test_an_unfinished_sweep_says_so():
    assert main([*SWEEP, "--time-limit", "0", "--report", "out/page.html"]) == 3
    assert "Stopped early." in Page(Path("out/page.html").read_text("utf-8")).text
