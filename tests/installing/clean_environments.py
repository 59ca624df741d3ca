"""Real installs outside the checkout. They download packages, so only `make check-install` runs this file."""

import os
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from tests.examples import ROOT
from tests.installing.distributions import build, run, run_readme

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
NOBODY = 65534


class Environment:
    def __init__(self, folder):
        self.folder, self.python, self.command = folder, folder / "bin/python", folder / "bin/cpfl-opt"
        run(os.environ.get("PYTHON", sys.executable), "-m", "venv", "--without-pip", folder)

    def install(self, *requirements):
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        run(*pip, "uninstall", "--yes", "cpfl-opt", cwd=self.folder)
        run(*pip, "install", "--no-compile", *requirements, cwd=self.folder)


@pytest.fixture(scope="module")
def scratch():
    """Unlike pytest's folders, open to another user."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def sources(scratch):
    sdist, wheel = build(scratch)
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{ROOT.as_uri()}"}


@pytest.fixture(scope="module")
def clean(scratch):
    return Environment(scratch / "clean")


@pytest.mark.parametrize("source", ["wheel", "sdist", "git"])
def test_the_readme_runs_on_the_base_install(clean, sources, source, tmp_path):
    clean.install(sources[source])
    run_readme([clean.python], [clean.command], cwd=tmp_path)
    homes = ["instances/radon-homes.csv", "--agent", "county", "--target", "log_radon", "--splits", "1"]
    assert "Trained the mean model" in run(clean.command, "train", *homes, cwd=tmp_path).stdout
    report = ["solve", "instances/empty-core.json", "--report", "page.html"]
    assert "pip install matplotlib" in run(clean.command, *report, codes=(2,), cwd=tmp_path).stderr


def test_mypy_understands_the_wheel(clean, sources, tmp_path):
    clean.install(sources["wheel"])
    script = shutil.copy(Path(__file__).with_name("typed_script.py"), tmp_path)
    run(sys.executable, "-m", "mypy", "--strict", "--python-executable", clean.python, script, cwd=tmp_path)
    run(clean.python, script, cwd=tmp_path)


def test_read_only_with_no_writable_home(clean, sources, scratch):
    """Permissions do not bind root, so root runs this as nobody, who must be able to run PYTHON."""
    clean.install(f"{sources['wheel']}[plot]")
    (work := scratch / "work").mkdir()
    work.chmod(0o777)
    settings = {"HOME": str(clean.folder), "PATH": os.environ["PATH"], "CPFL_OPT_COMPILE": "always"}
    settings["PYTHONPROFILEIMPORTTIME"] = "1"
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    options = {"cwd": work, "env": settings, **user}
    run("chmod", "-R", "a-w", clean.folder)
    try:
        run("touch", clean.folder / "trace", codes=(1,), **options)
        run(clean.command, "examples", **options)
        solve = "solve instances/optimum-not-stable.json --stable individual --certificate proof.json"
        solved = run(clean.command, *solve.split(), "--report", "page.html", **options)
        run(clean.command, "verify", "proof.json", **options)
    finally:
        run("chmod", "-R", "u+w", clean.folder)
    assert "numba.extending" in solved.stderr, "nothing was compiled"
    assert "<svg" in (work / "page.html").read_text("utf-8")


def test_the_lowest_versions_pass_the_tests(sources, scratch):
    stated = [
        *PROJECT["dependencies"],
        *(own for extra in PROJECT["optional-dependencies"].values() for own in extra),
    ]
    lowest = Environment(scratch / "lowest")
    lowest.install(
        "--editable",
        f"{scratch / 'source'}[dev]",
        *(own.replace(">=", "==") for own in stated if ">=" in own),
    )
    run(lowest.python, "-m", "pytest", "-q", "-n", "auto", cwd=scratch / "source")
