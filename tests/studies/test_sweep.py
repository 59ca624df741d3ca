import csv
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from fractions import Fraction
from functools import partial
from pathlib import Path

import pytest

import cpfl_opt as cp
from cpfl_opt.cli.main import main
from cpfl_opt.limits import Limit
from cpfl_opt.studies.sweep import cluster, isolation, open_sweep
from cpfl_opt.studies.sweep.plan import read_plan

sweep = partial(cp.sweep, plots=False)
HERE = Path(__file__).parent
OWN = HERE / "sweep_algorithms.py"
PLAN = {
    "seeds": 3,
    "algorithms": ["optimum", "biscan", f"{OWN}:dawdles"],
    "concepts": ["individual", "perfect"],
    "family": [{"name": "line", "agents": [4, 6]}, {"name": "cloud", "agents": 5}],
}


def table(folder, name="results.csv"):
    with open(folder / name, newline="") as stream:
        return list(csv.DictReader(stream))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return sweep(PLAN, tmp_path_factory.mktemp("local"), workers=2)


def test_rows_match_direct_calls(local):
    assert local.complete
    rows = list(local.rows())
    assert [row["row"] for row in rows] == list(range(1, 46))
    for row in rows:
        game = cp.generate(row["family"], row["agents"], seed=row["seed"])
        assert f"cpfl-opt {cp.__version__}" in row["versions"]
        if row["concept"]:
            assert row["price_of_anarchy"] == cp.price(game, row["concept"]).price_of_anarchy
        elif row["algorithm"] == "biscan" and row["family"] == "cloud":
            assert row["status"] == "not_applicable"
        elif row["algorithm"] != "optimum":
            result, best = cp.run(row["algorithm"], game, seed=row["seed"]), cp.solve(game).value
            assert (row["value"], row["optimum"]) == (result.value, best)
            assert row["gap"] == pytest.approx(1 - best / result.value, abs=1e-12)
            assert row["holds_individual"] == cp.check(game, result, "individual").holds


def test_undefined_prices_are_counted(local):
    missing = [row for row in local.rows() if row["price_status"] == "no stable partition exists"]
    assert missing
    assert sum(int(entry["undefined"] or 0) for entry in table(local.folder, "summary.csv")) == len(missing)
    assert "undefined" in str(local)
    assert open_sweep(local.folder).summary == local.summary


def test_another_plan_or_a_foreign_folder_is_refused(local, tmp_path):
    before = (local.folder / "results.csv").read_bytes()
    with pytest.raises(cp.InputError, match="another plan, with other seeds"):
        sweep(PLAN | {"seeds": 4}, local.folder)
    assert sweep(PLAN | {"title": "renamed"}, local.folder).complete
    assert (local.folder / "results.csv").read_bytes() == before
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(cp.InputError, match="other files"):
        sweep(PLAN, tmp_path)


@pytest.mark.parametrize(
    ("algorithm", "edited"),
    [
        ("mine.py:f", "mine.py"),
        ("mine.py:f", "deeper.py"),
        ("exec:./program", "program"),
        ("exec:program", "program"),
        ("exec:python3 mine.py", "deeper.py"),
        ("exec:sh program --settings=deeper.py", "deeper.py"),
    ],
)
def test_an_edited_algorithm_is_another_plan(algorithm, edited, tmp_path, monkeypatch):
    files = {
        "mine.py": "import helper\nf = max",
        "helper.py": "import deeper",
        "deeper.py": "",
        "program": "",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "program").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{Path(sys.executable).parent}", prepend=":")
    monkeypatch.chdir(tmp_path)
    plan = {"family": "line", "algorithms": algorithm}
    for _ in range(2):
        assert not sweep(plan, "out", time_limit=0).complete
    (tmp_path / edited).write_text(files[edited] + "\n# edited")
    with pytest.raises(cp.InputError, match="has changed since the sweep began"):
        sweep(plan, "out")


def test_a_log_that_grows_is_the_same_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in ("begun", "begun and continued"):
        Path("run.log").write_text(text)
        assert not sweep({"family": "line", "algorithms": "exec:tee run.log"}, "out", time_limit=0).complete


def test_a_stopped_sweep_leaves_no_program_behind(tmp_path):
    card, limit = tmp_path / "pid", Limit()
    plan = {"family": "line", "algorithms": f"exec:sh -c 'echo $$ >{card}; exec sleep 100'"}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(sweep, plan, tmp_path / "out", time_limit=limit)
        wait_until(lambda: card.exists() and card.read_text().endswith("\n"))
        limit._interrupt.set()
    assert running.result().stopped == "interrupted"
    with pytest.raises(ProcessLookupError):
        os.kill(int(card.read_text()), 0)


def test_a_plan_of_a_billion_rows_starts_and_stops(tmp_path):
    plan = {"family": "line", "seeds": 10**9, "algorithms": "alone", "optimum": False}
    limit = Limit()
    result = sweep(plan, tmp_path, workers=1, time_limit=limit, progress=lambda _: limit._interrupt.set())
    assert 0 < result.done == len(table(tmp_path)) < result.plan.size
    with pytest.raises(cp.InputError, match="may be a count"):
        read_plan(plan | {"seeds": range(10**30)})


def test_plots_that_cannot_be_written_cost_no_result(local, tmp_path):
    copy = shutil.copytree(local.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("plots"))
    (copy / "plots").touch()
    with pytest.warns(UserWarning, match="no plots were drawn"):
        assert cp.sweep(PLAN, copy).complete


def test_python_draws_the_plots_too(local):
    cp.sweep(PLAN, local.folder)
    assert {plot.stem for plot in (local.folder / "plots").iterdir()} == set(cp.plot_sweep(local)) != set()


def test_the_folders_of_release_0_1_open_and_resume_whole(tmp_path):
    """That release wrote both folders from the plan beside them. Never edit any of these files."""
    saved = HERE / "saved-0.1"
    copy = shutil.copytree(saved, tmp_path / "copy")
    assert [open_sweep(copy / name).done for name in ("finished", "unfinished")] == [30, 12]
    before = list(open_sweep(copy / "unfinished").rows())
    assert sweep(copy / "plan.toml", copy / "finished").complete
    for name in ("results.csv", "summary.csv", "timings.csv"):
        assert (copy / "finished" / name).read_bytes() == (saved / "finished" / name).read_bytes()
    resumed = sweep(copy / "plan.toml", copy / "unfinished", workers=1)
    assert list(resumed.rows())[:12] == before
    assert table(resumed.folder, "summary.csv") == table(saved / "finished", "summary.csv")
    for new, old in zip(table(resumed.folder), table(saved / "finished"), strict=True):
        assert new | {"versions": ""} == old | {"versions": ""}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seeds = ", "not TOML"),
        ('family = "line"\nseed = 3', "did you mean 'seeds'"),
        ('[[family]]\nname = "line"\nagents = [3, 0]', "family 1: agents must be"),
        ('[[family]]\nname = "line"\nseeds = 3', "above the first [[family]]"),
        ('[[family]]\nname = "line"\nwidth = 3', "unknown setting"),
        ('[[family]]\nname = "line"\nprior-variance = 1\nprior_variance = 2', "set twice"),
        ('family = [{name = "line", agents = [4, 6]}, {name = "line", agents = 6}]', "grid point twice"),
        pytest.param(f'family = "line"\nseeds = {"9" * 5000}', "not TOML", id="long"),
        ('family = "line"\ntime_limit = 1e99999999999999999999', "not TOML"),
        ('family = "line"\ntime_limit = nan', "must be finite"),
        ('family = "line"\nalgorithms = ["gone.py:f"]', "no such Python file"),
        ('family = "line"\nalgorithms = [{name = "biscan", order = "value"}]', "does not take"),
        ('family = "line"\nseeds = [1, 1]', "twice"),
        ('family = "line"\nseeds = 0', "0 rows"),
        ('family = "line"\nformat = 2', "reads format 1"),
    ],
)
def test_a_bad_plan_makes_no_folder(text, cause, tmp_path, capsys):
    (tmp_path / "plan.toml").write_text(text)
    assert main(["sweep", str(tmp_path / "plan.toml"), "-o", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_plans_number_is_the_decimal_that_was_typed(tmp_path):
    typed = "0.10000000000000000001"
    (tmp_path / "plan.toml").write_text(f'[family]\nname = "line"\nsampling_variance = [0.1, {typed}]')
    values = read_plan(tmp_path / "plan.toml").families[0]["grid"]["sampling_variance"]
    assert [Fraction(str(value)) for value in values] == [Fraction(1, 10), Fraction(typed)]


def test_each_mishap_costs_one_row(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "GRACE_SECONDS", 1)
    expected = {
        "raises": "error",
        "crashes": "crashed",
        "sleeps": "time_out",
        "ignores_the_limit": "time_out",
    }
    plan = {"family": "line", "seeds": 3, "time_limit": 1, "optimum": False}
    result = sweep(plan | {"algorithms": [f"{OWN}:{name}" for name in expected]}, tmp_path, workers=2)
    troubled = [row for row in result.rows() if row["status"] != "ok"]
    assert [(row["seed"], row["status"]) for row in troubled] == [(1, status) for status in expected.values()]
    assert "code 7" in troubled[1]["message"]
    assert "killed" in troubled[3]["message"]
    assert [entry["ok"] for entry in result.summary] == [2] * 4


def test_a_killed_sweep_resumes(tmp_path):
    plan, out = tmp_path / "plan.toml", tmp_path / "out"
    plan.write_text(f'family = "line"\nseeds = 60\noptimum = false\nalgorithms = ["{OWN}:dawdles"]')
    command = [sys.executable, "-m", "cpfl_opt", "sweep", plan, "-o", out, "--workers", "1"]
    with subprocess.Popen(command) as process:
        wait_until(
            lambda: out.exists() and b'"status"' in b"".join(map(Path.read_bytes, out.glob("*.sqlite")))
        )
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(cp.InputError, match="another sweep is using it"):
                sweep(plan, out)
        finally:
            process.kill()
    assert open_sweep(out).done < 60
    assert main(["sweep", str(plan), "-o", str(out)]) == 0
    sweep(plan, tmp_path / "whole")
    assert table(out) == table(tmp_path / "whole")
    assert [int(row["seed"]) for row in table(out)] == list(range(60))


@pytest.fixture
def dask_cluster(tmp_path, monkeypatch):
    """A real scheduler and two workers, on loopback only."""
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    card = tmp_path / "scheduler.json"
    private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as running:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, *private]
            process = running.enter_context(subprocess.Popen(command))
            running.callback(process.terminate)
            return process

        head = start("scheduler", "--port", "0", "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("\n}"))
        address = json.loads(card.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1")
        with pytest.importorskip("distributed").Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, head


def test_a_cluster_gives_the_same_tables_and_survives_lost_workers(local, dask_cluster, tmp_path):
    scheduler, head = dask_cluster
    sweep(PLAN, tmp_path / "same", scheduler=scheduler, time_limit=120)
    for name in ("results.csv", "summary.csv"):
        assert (tmp_path / "same" / name).read_bytes() == (local.folder / name).read_bytes()
    plan = {"family": "line", "seeds": 6, "algorithms": f"{OWN}:ends_its_dask_worker"}
    result = sweep(plan, tmp_path / "lost", scheduler=scheduler, time_limit=120)
    assert [row["status"] for row in result.rows()] == ["ok", "lost", "ok", "ok", "ok", "ok"]
    cut = sweep(PLAN, tmp_path / "cut", scheduler=scheduler, progress=lambda _: head.terminate())
    assert "the cluster failed" in cut.stopped
    assert sweep(PLAN, tmp_path / "cut").summary == local.summary


def test_a_silent_scheduler_is_bad_input(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours, pytest.raises(cp.InputError, match="no scheduler answers"):
        ours.bind(("127.0.0.1", 0))
        sweep({"family": "line"}, tmp_path, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
