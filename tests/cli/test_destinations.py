"""A full disk, a closed pipe or a signal costs no good file, and no result that has another way out."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

import pytest

import cpfl_opt as cp
from cpfl_opt.cli.main import main

INSTANCES = Path(__file__).parents[2] / "instances"
GAME = str(INSTANCES / "optimum-not-stable.json")
ROWS = [str(INSTANCES / "radon-homes.csv"), "--agent", "county", "--target", "log_radon"]
UNSTABLE = ["check", GAME, "1,2|3,4", "--concept", "individual"]
HUNT = ["hunt", "--algorithm", "alone", "--agents", "2"]
COMMAND = [sys.executable, "-m", "cpfl_opt"]
WRITERS = [
    ["solve", GAME, "-o", "old.csv"],
    ["solve", GAME, "-o", "old.json"],
    ["solve", GAME, "--certificate", "old.json"],
    ["solve", GAME, "--report", "old.html"],
    [*UNSTABLE, "--certificate", "old.json"],
    ["price", GAME, "--concept", "core", "-o", "old.tsv"],
    ["run", "biscan", GAME, "-o", "old.csv"],
    ["shares", GAME, "-o", "old.csv"],
    ["export", GAME, "-o", "old.json"],
    ["export", GAME, "-o", "old.lp"],
    ["export", GAME, "-o", "old.mps"],
    ["generate", "line", "-o", "old.jsonl"],
    ["oracle", GAME, "-o", "old.jsonl"],
    [*HUNT, "-o", "old.json"],
    [*HUNT, "--certificate", "old.json"],
    ["fit", *ROWS, "-o", "old.json"],
    ["train", *ROWS, "--splits", "1", "--time-limit", "0", "-o", "old.csv"],
]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("words", WRITERS, ids=lambda words: " ".join([words[0], *words[-2:]]))
def test_a_full_disk_keeps_the_old_file_and_the_printed_result(words, capsys):
    assert main(words) in (0, 1, 3)
    good, printed = Path(words[-1]).read_bytes(), capsys.readouterr().out
    with full_disk():
        code = main(words)
    out, err = capsys.readouterr()
    assert (code, err) == (2, f"cpfl-opt: error: {words[-1]}: cannot be written: File too large\n")
    assert (os.listdir(), Path(words[-1]).read_bytes(), bool(out)) == ([words[-1]], good, bool(printed))


def test_one_failed_destination_costs_no_other_and_is_rescued(capsys):
    assert main(["solve", GAME, "-o", "/dev/full", "--certificate", "proof.json"]) == 2
    (spare,) = Path.cwd().glob("cpfl-opt-*/full")
    assert capsys.readouterr().err.endswith(f"No space left on device; it is in {spare} instead\n")
    assert cp.read_partition(cp.load(GAME), spare) == [["1", "2"], ["3", "4"]]
    assert spare.parent.stat().st_mode & 0o077 == 0, "other users could read it"
    assert cp.verify("proof.json").valid


@pytest.mark.parametrize("also_errors", [False, True])
def test_a_full_standard_output_costs_no_file(also_errors):
    with open("/dev/full", "w") as full:
        errors = full if also_errors else subprocess.PIPE
        done = subprocess.run(
            [*COMMAND, "solve", GAME, "--certificate", "proof.json"], stdout=full, stderr=errors
        )
    assert done.returncode == 2 and cp.verify("proof.json").valid
    assert (
        also_errors
        or done.stderr == b"cpfl-opt: error: standard output: cannot be written: No space left on device\n"
    )


@pytest.mark.parametrize("words", [["--version"], ["--help"], ["solve", "--help"], ["schema", "verify"]])
def test_a_short_text_that_does_not_fit_is_an_error(words, capsys):
    with suppress(OSError), open("/dev/full", "w") as full, redirect_stdout(full):  # closing it fails too
        code = main(words)
    assert code == 2 and "standard output: cannot be written" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ([*UNSTABLE, "--certificate", "-"], 1),
        (["generate", "line", "--count", "1000000000", "-o", "/dev/stdout"], 0),
        (["schema", "oracle"], 0),
    ],
)
def test_a_closed_pipe_changes_no_verdict_and_ends_a_stream(words, code):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *words], stdout=writer, stderr=subprocess.PIPE, timeout=100)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_middle_of_a_file_keeps_the_old_one(number):
    Path("old.jsonl").write_text("good")
    with subprocess.Popen(
        [*COMMAND, "generate", "line", "--count", "1000000", "-o", "old.jsonl"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(
            draft.stat().st_size for draft in Path().glob(".*/old.jsonl")
        ):
            time.sleep(0.01)
        process.send_signal(number)
        assert process.communicate(timeout=100)[1] == b"cpfl-opt: interrupted\n"
    assert (process.returncode, os.listdir(), Path("old.jsonl").read_text()) == (3, ["old.jsonl"], "good")


def test_closed_standard_streams_are_no_fault():
    words = [*COMMAND, "solve", GAME, "-o", "result.json"]
    assert subprocess.run(words, preexec_fn=lambda: os.closerange(0, 3)).returncode == 0
    assert json.loads(Path("result.json").read_text())["status"] == "optimal"


def test_the_checker_alone_keeps_its_verdict_when_it_cannot_print():
    assert main(["solve", GAME, "--certificate", "proof.json"]) == 0
    with open("/dev/full", "w") as full:
        done = subprocess.run([sys.executable, "-m", "cpfl_opt.checker", "proof.json"], stdout=full)
    assert done.returncode == 0
