"""What only a real process shows: signals, terminals, pipes and imports."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cpfl_opt as cp

EXAMPLE = Path(__file__).parents[2] / "instances/optimum-not-stable.json"
COMMAND = [sys.executable, "-m", "cpfl_opt"]
UNCOMPILED = {**os.environ, "CPFL_OPT_COMPILE": "never"}


@pytest.fixture
def slow(tmp_path):
    """A game whose search, uncompiled, lasts far longer than these tests wait."""
    samples = np.random.default_rng(0).integers(7400, 7600, 20)
    game = cp.Silo(samples, theta=10, lambda_=8e-6, alpha=0.05, beta=0.2, payoff="common")
    cp.save(game, tmp_path / "slow.json")
    return ["solve", tmp_path / "slow.json", "--method", "enumeration", "--json"]


def run(*words, **options):
    return subprocess.run([*COMMAND, *map(str, words)], timeout=100, **options)


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM] * 2])
def test_a_signal_during_progress_on_a_terminal(slow, tmp_path, signals):
    screen, terminal = pty.openpty()
    words = [*COMMAND, *slow, "--certificate", tmp_path / "proof.json"]
    with subprocess.Popen(
        words,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=UNCOMPILED,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        assert b" s  " in os.read(screen, 1000)
        for number in signals:
            process.send_signal(number)
        result = json.loads(process.communicate(timeout=100)[0])
    assert os.read(screen, 100_000).endswith(b"\r\x1b[K")
    os.close(screen)
    assert (process.returncode, result["stopped"]) == (3, "interrupted")
    assert cp.verify(tmp_path / "proof.json").valid


def test_a_time_limit_is_undecided_and_silent_off_a_terminal(slow):
    done = run(*slow, "--time-limit", 0.2, capture_output=True, env=UNCOMPILED)
    assert (done.returncode, done.stderr) == (3, b"")
    assert json.loads(done.stdout)["status"] in ("feasible", "unknown")


def test_exit_does_not_wait_for_an_abandoned_thread():
    script = "import threading as t, cpfl_opt.cli.main as m; t.Thread(target=t.Event().wait).start(); m.run()"
    done = subprocess.run([sys.executable, "-c", script, "--version"], capture_output=True, timeout=100)
    assert (done.returncode, done.stdout.split()[0]) == (0, b"cpfl-opt")


def test_a_closed_pipe_loses_no_file(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = run("solve", EXAMPLE, "-o", tmp_path / "rows.csv", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 5


def test_standard_output_as_a_destination_is_appended_to(tmp_path):
    with (tmp_path / "log").open("w") as log:
        run("solve", EXAMPLE, "--json", "--certificate", "/dev/stdout", stdout=log, check=True)
    result, certificate = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert certificate["result"] == result


def test_the_overview_does_not_wait_for_numpy():
    done = run("--help", capture_output=True, text=True, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert "argparse" in done.stderr and "numpy" not in done.stderr


def test_a_small_game_loads_no_heavy_library():
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1", "CPFL_OPT_COMPILE": ""}
    lines = run("solve", EXAMPLE, capture_output=True, text=True, env=environment).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "numpy" in loaded
    assert not loaded & {"numba", "scipy", "pyomo", "networkx", "pandas"}
