import csv
import json
import subprocess
import sys

import pytest

SILO = ("--theta", "10", "--lambda", "8e-6", "--alpha", "0.05", "--beta", "0.2")


@pytest.fixture
def run(tmp_path):
    (tmp_path / "agents.csv").write_text("name,samples\n=a,7500\nb,2500\nc,500\n")
    command = [sys.executable, "-m", "cpfl_opt"]
    return lambda *words: subprocess.run([*command, *words], cwd=tmp_path, capture_output=True, text=True)


def test_result_rows_and_certificate(run, tmp_path):
    done = run("shares", "agents.csv", "=a,b|c", *SILO, "--json", "-o", "out.csv", "--certificate", "c.json")
    result = json.loads(done.stdout)
    assert done.returncode == 0 and result["bills"]["size"] == {"=a": 0.45, "b": 0.15, "c": 0.25}
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["name"] for row in rows] == ["'=a", "b", "c"]
    assert [float(row["payment"]) for row in rows] == list(result["payments"].values())
    assert run("verify", "c.json").returncode == 0


def test_exit_codes(run):
    stopped = run("shares", "agents.csv", *SILO, "--time-limit", "0")
    assert stopped.returncode == 3 and "time limit" in stopped.stdout
    refused = run("shares", "agents.csv", *SILO, "--only", "payments")
    assert refused.returncode == 2 and "need a partition" in refused.stderr
