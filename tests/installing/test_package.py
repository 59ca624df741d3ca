"""What a user installs. `make check-install` goes further, in environments of their own."""

import os
import re
import site
import sys
import tarfile
import tomllib
import zipfile

import pytest

import cpfl_opt as cp
from cpfl_opt.cli.main import main
from cpfl_opt.extras import EXTRAS, require
from tests.examples import ROOT
from tests.installing.distributions import build, run, run_readme

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
INSTANCES = {file.name for file in (ROOT / "instances").glob("*.*")} - {"__init__.py"}


def test_the_wheel_is_whole_and_runs_the_readme(tmp_path):
    sdist, wheel = build(tmp_path)
    with tarfile.open(sdist) as archive:
        assert {"LICENSE", "CITATION.cff", "Makefile"} <= {
            name.partition("/")[2] for name in archive.getnames()
        }
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        shipped = set(archive.namelist())
    source = (file for file in (ROOT / "cpfl_opt").rglob("*.*") if "__pycache__" not in file.parts)
    assert {name for name in shipped if ".dist-info/" not in name} == {
        *(file.relative_to(ROOT).as_posix() for file in source),
        *(f"cpfl_opt/instances/{name}" for name in (*INSTANCES, "__init__.py")),
    }
    assert f"cpfl_opt-{cp.__version__}.dist-info/licenses/LICENSE" in shipped
    (tmp_path / "empty").mkdir()
    # Without `site`, the editable install cannot stand in for the wheel.
    python, paths = [sys.executable, "-S"], os.pathsep.join([str(tmp_path / "site"), *site.getsitepackages()])
    settings = {"PYTHONPATH": paths, "CPFL_OPT_COMPILE": "never"}  # the wheel has no cache of kernels
    options = {"cwd": tmp_path / "empty", "env": os.environ | settings}
    run_readme(python, [*python, "-m", "cpfl_opt"], **options)


def test_the_citation_names_this_version():
    assert f"\nversion: {cp.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_public_names_load_on_first_use():
    script = "import sys, cpfl_opt; print([m for m in sys.modules if m.startswith(('numpy', 'cpfl_opt.'))])"
    assert run(sys.executable, "-c", script).stdout == "[]\n"
    assert "solve" in cp.__all__ and [getattr(cp, name).__name__ for name in cp.__all__] == cp.__all__
    assert not hasattr(cp, "slove")


def test_examples_replace_nothing(tmp_path, capsys):
    folder = tmp_path / "new" / "folder"
    assert set(cp.examples(folder).written) == INSTANCES
    assert all((folder / name).read_bytes() == (ROOT / "instances" / name).read_bytes() for name in INSTANCES)
    (folder / "empty-core.json").write_text("mine")
    (folder / "radon-20.csv").unlink()
    assert main(["examples", str(folder)]) == 0
    assert re.search(r"1 written.*\nKept your own empty-core.json", capsys.readouterr().out)
    assert (folder / "empty-core.json").read_text() == "mine"
    with pytest.raises(cp.InputError, match=r"empty-core\.json"):
        cp.examples(folder / "empty-core.json")


@pytest.mark.parametrize("name", EXTRAS)
def test_a_missing_extra_names_a_command_that_installs_it(name, monkeypatch):
    monkeypatch.setitem(sys.modules, EXTRAS[name].module, None)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{name}\]"') as refusal:
        require(name)
    package = re.search(r"run pip install (\w+)", str(refusal.value))[1]
    assert package in " ".join(PROJECT["optional-dependencies"][name])


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("plot", f"solve {ROOT}/instances/empty-core.json --report page.html"),
        ("dask", f"sweep {ROOT}/examples/plan.toml -o rows --scheduler="),
        ("train", "examples --digits"),
    ],
    ids=["plot", "dask", "train"],
)
def test_a_missing_extra_is_refused_before_any_work(name, command, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, EXTRAS[name].module, None)
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    output = capsys.readouterr()
    assert f'".[{name}]"' in output.err and not output.out and not list(tmp_path.iterdir())
