import itertools
import json
import shlex
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.api.algorithms import Algorithm
from cpfl_opt.cli.main import main
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.heuristics import merge_split, processes, programs
from cpfl_opt.heuristics.outcome import Outcome
from cpfl_opt.heuristics.processes import Process

GAME = cp.Hedonic([0, 2, 3, 6], sampling_variance=3)
INSTANCES = Path(__file__).parents[2] / "instances"
INSTANCE = str(INSTANCES / "biscan-fails.json")


def program(code):
    return f"exec:{shlex.join([sys.executable, '-S', '-c', code])}"


def raises(game, rng):
    return 1 / 0


def cancels(game, rng):
    raise BaseException("cancelled")


def spins(game, rng):
    while True:
        try:  # noqa: SIM105
            sum(range(1000))
        except Exception:
            pass


@pytest.mark.parametrize(
    "algorithm",
    [
        lambda game, rng: [0, 1, 1, 2],
        lambda game, rng: np.array([7.0, 3, 3, 1]),
        lambda game, rng: [["1"], ["3", "2"], ["4"]],
        lambda game, rng: (part for part in [{1}, {2, 3}, {4}]),
        lambda game, rng: cp.solve(game),
        program("import json, sys; assert len(json.load(sys.stdin)['agents']) == 4; print([0, 1, 1, 2])"),
        program("""print('\\n{"partition": [["1"], ["2", "3"], ["4"]]}')"""),
    ],
)
def test_answers_in_every_form(algorithm):
    found = cp.run(algorithm, GAME)
    assert (found.error, found.partition, found.value) == (None, [["1"], ["2", "3"], ["4"]], 9.5)


@pytest.mark.parametrize(
    ("algorithm", "cause"),
    [
        (raises, "ZeroDivisionError: division by zero (test_compare.py, line"),
        (lambda game, rng: sys.exit(3), "SystemExit"),
        (cancels, "BaseException: cancelled"),
        (lambda game: [0] * 4, "TypeError"),
        (lambda game, rng: None, "no partition"),
        (lambda game, rng: [], "omits"),
        (lambda game, rng: [0, 1], "2 labels for 4 agents"),
        (lambda game, rng: [["1", "2"], ["2", "3", "4"]], "repeats"),
        (lambda game, rng: [["1", "2"], 3, 4], "no partition"),
        (lambda game, rng: [0, 1, float("nan"), 1], "missing"),
        (program("raise SystemExit('out of luck')"), "code 1: out of luck"),
        (program("print('hello')"), "no JSON"),
    ],
)
def test_a_failure_is_that_rows_result(algorithm, cause):
    result = cp.compare(GAME, {"mine": algorithm, "biscan": "biscan"}, "individual")
    assert cause in result["mine"].error and result["mine"].value is None and not result.stopped
    assert result["biscan"].value == 11 and "mine" in str(result)
    assert json.loads(json.dumps(result.to_dict()))["algorithms"]["mine"]["concepts"] == {}


@pytest.mark.parametrize(
    "algorithm", [spins, lambda game, rng: time.sleep(600), program("import time; time.sleep(600)")]
)
def test_a_hang_costs_only_its_row(algorithm):
    rows = {"mine": algorithm, "next": lambda game, rng: [0] * 4, "biscan": "biscan"}
    result = cp.compare(GAME, rows, "individual", time_limit=1.5)
    assert result.stopped and "time limit" in result["mine"].run.stopped
    assert result["next"].value == 21.75 and result["biscan"].concepts["individual"].holds is False


@pytest.mark.parametrize(
    ("code", "starts"),
    [
        ("for line in sys.stdin: print([0, 0, 1, 1], flush=True)", 1),
        ("input(); print([0, 0, 1, 1])", 3),
        ("sys.stdin.read(); print([0, 0, 1, 1])", 3),
    ],
)
def test_a_program_is_kept_where_it_can_be(code, starts, tmp_path):
    log = tmp_path / "starts"
    with Algorithm.of(program(f"import sys\nopen({str(log)!r}, 'a').write('x')\n{code}")) as mine:
        assert [cp.run(mine, GAME).value for _ in range(3)] == [12.5] * 3
    assert len(log.read_text()) == starts


def test_a_stray_line_never_answers_the_next_instance():
    code = """import json, sys
for line in sys.stdin:
    size = json.loads(line)["sampling_variance"]
    print("thinking\\n" * (size == 1) + str([at // size for at in range(4)]), flush=True)"""
    with Algorithm.of(program(code)) as mine:
        runs = [cp.run(mine, cp.Hedonic([0, 2, 3, 6], sampling_variance=size)) for size in (1, 2, 4)]
    assert "no JSON" in runs[0].error
    assert [len(one.partition) for one in runs[1:]] == [2, 1]


def test_a_flood_fills_nothing(monkeypatch):
    for module in (processes, programs):
        monkeypatch.setattr(module, "LONGEST_LINE", 1 << 20)
    assert "more than 1 MiB" in cp.run(program("while True: print(end='1' * 9999)"), GAME).error
    assert cp.run(program("while True: print([0, 0, 1, 1])"), GAME).value == 12.5
    assert cp.run(program("while True: print()"), GAME, time_limit=0.2).stopped
    assert cp.run(
        program("import os; os.write(2, b'-\\n' * 10**7); raise SystemExit('end')"), GAME
    ).error.endswith(": end")
    assert "no partition" in cp.run(lambda game, rng: itertools.count(), GAME).error


def test_functions_in_other_threads_are_timed_out_too():
    stdout, threads, released = sys.stdout, [], threading.Event()

    def busy(game, rng):
        threads.append(threading.current_thread())
        while True:
            pass

    functions = [busy, lambda game, rng: released.wait(), raises, lambda game, rng: [0, 0, 1, 1]]
    with ThreadPoolExecutor(4) as pool:
        *hung, raised, fine = pool.map(lambda function: cp.run(function, GAME, time_limit=0.3), functions)
    released.set()
    threads[0].join(60)
    assert all(one.stopped for one in hung) and not threads[0].is_alive()
    assert "test_compare.py, line" in raised.error and fine.value == 12.5 and sys.stdout is stdout


def test_the_seed_reaches_a_function():
    game = cp.Hedonic(range(30), sampling_variance=1)
    drawn = [
        cp.run(lambda g, rng: rng.integers(0, 3, g.size), game, seed=seed).partition for seed in (1, 1, 2)
    ]
    assert drawn[0] == drawn[1] != drawn[2]


def test_every_algorithm_is_run_or_explained():
    result = cp.compare(GAME, raises)
    assert list(result) == ["biscan", "settle", "merge-split", "lbg", "alone", "together", "raises"]
    assert list(result.skipped) == ["lloyd-max", "spread"]
    assert result["biscan"].gap == pytest.approx(1.5 / 11) and result["settle"].gap == 0
    assert result["biscan"].concepts["individual"].witness.coalitions == [["2", "3"]]
    assert "<table>" in result._repr_html_()


def test_coalitions_that_cannot_form():
    game = cp.Hedonic([0, 2, 3, 6], sampling_variance=3, apart=[[2, 3]])
    result = cp.compare(game, {"mine": lambda game, rng: [0, 1, 1, 2]}, "rational")
    assert "must be apart" in result["mine"].error and "must be apart" in result.skipped["together"]


def test_a_game_without_any_partition():
    result = cp.compare(cp.Hedonic([0, 2], sampling_variance=3, apart=[[1, 2]], together=[[1, 2]]))
    assert result.optimum.status == "infeasible" and "infeasible" in str(result)
    assert all(row.value is None for row in result.values())


def test_a_density():
    result = cp.compare(cp.load(INSTANCES / "density-normal.json"), {"mine": lambda game, rng: [0.0]})
    assert list(result) == ["lloyd-max", "spread", "lbg", "together", "mine"]
    assert result["mine"].value == pytest.approx(20 + 1000 * (1 - 2 / np.pi))
    assert result["lloyd-max"].gap < 1e-6 < result["spread"].gap
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("algorithm", "options", "cause"),
    [
        ("biscam", {}, "did you mean 'biscan'"),
        ("biscan", {"coalitions": 2}, "does not take"),
        ("settle", {"seed": -1}, "seed"),
        ("merge-split", {"order": "size"}, "order"),
        ("missing.py:f", {}, "no such Python file"),
        ("mine.py", {}, "name the function"),
        ("exec:", {}, "no program"),
        (3, {}, "a name or a function"),
    ],
)
def test_bad_usage(algorithm, options, cause):
    with pytest.raises(cp.InputError, match=cause):
        cp.run(algorithm, GAME, **options)


def test_the_command_line(tmp_path, capsys):
    script = tmp_path / "mine.py"
    script.write_text(
        "def pairs(game, rng):\n    print('chatter')\n    return [0, 0, 1, 1]\n\nbad = divmod\n"
    )
    assert main(["compare", INSTANCE, "--algorithm", f"{script}:pairs", "--concept", "nash", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["algorithms"][f"{script}:pairs"]["value"] == 12.5
    assert main(["run", "settle", INSTANCE, "--start", "1,2|3|4", "-o", str(tmp_path / "out.csv")]) == 0
    assert "social error 9.5" in capsys.readouterr().out and (tmp_path / "out.csv").exists()
    for name, cause in (("bad", "TypeError"), ("pair", "did you mean 'pairs'")):
        assert main(["run", f"{script}:{name}", INSTANCE]) == 2
        assert cause in capsys.readouterr().err


def test_regions_that_cannot_be_judged_cost_only_their_verdicts():
    normal = cp.load(INSTANCES / "density-normal.json")
    result = cp.compare(normal, {"lbg": "lbg", "mine": lambda game, rng: [50.0]})
    assert result["mine"].concepts.holds is None and result["lbg"].concepts.holds
    assert "hold on a grid" in str(result) and result.to_dict()["optimum"]["grid"]["kind"] == "slices"


def test_a_concept_is_refused_before_anything_runs():
    calls = []
    with pytest.raises(cp.InputError, match="not checked on a density"):
        cp.compare(cp.load(INSTANCES / "density-normal.json"), lambda *given: calls.append(given), "core")
    assert not calls


@pytest.mark.parametrize(("stretch", "remark"), [(1.001, "sampling error"), (2, "better than")])
def test_a_row_that_passes_the_best_found_is_explained(stretch, remark, monkeypatch):
    game = cp.Density({"family": "normal", "mean": 0, "sd": [2, 1, 1]}, sampling_variance=0)
    sites = cp.run("lbg", game, coalitions=3).centroids
    worse = cp.solve(game, coalitions=3, start=sites, time_limit=0)
    offered = Regions.around(game, worse.regions.sites * stretch)
    worse.bracket.regions, best = sorted([offered, worse.regions], key=lambda found: -found.value)
    monkeypatch.setattr("cpfl_opt.api.comparing.solve", lambda *given, **options: worse)
    result = cp.compare(game, {"lbg": "lbg", "mine": lambda game, rng: best}, "rational", coalitions=3)
    assert remark in result["mine"].to_dict()["remark"] and "standard errors" in str(result)


def test_the_trace_of_merge_split_is_printed():
    assert "1, 2, 3 -> 1 | 2, 3" in str(cp.run("merge-split", GAME, start="1,2,3|4"))


def test_only_unnamed_algorithms_get_a_default_limit(monkeypatch):
    def seconds_given(game, options, limit):
        return Outcome(details={"seconds": limit.remaining})

    monkeypatch.setattr(merge_split, "run", seconds_given)
    assert cp.compare(GAME)["merge-split"].run.details["seconds"] < np.inf
    assert cp.compare(GAME, "merge-split")["merge-split"].run.details["seconds"] == np.inf


def test_a_program_that_fails_before_it_is_asked_is_heard():
    process = Process([sys.executable, "-S", "-c", "raise SystemExit('out of luck')"])
    assert process.exit_code(60) == 1 and process.last_words() == ": out of luck"
    process.send("{}")
    assert process.last_words() == ": out of luck"
    process.end()
