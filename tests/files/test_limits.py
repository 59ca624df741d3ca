"""Past a limit comes a refusal or a stated truncation, within a memory cap. docs/limits.md states them."""

import io
import json
import os
import re
import resource
import subprocess
import sys
import zipfile
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from importlib import import_module
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import cpfl_opt as cp

_DRIVER = """
import contextlib, io, json, sys
from cpfl_opt.cli.main import main
for words in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        code = main(words)
    print(json.dumps([code, out.getvalue(), err.getvalue()]))
"""
S = ["--sampling-variance", "1"]


def capped(commands, folder, mebibytes, **options):
    """Each command's exit code, output and messages, from one process."""
    done = subprocess.run(
        [sys.executable, "-c", _DRIVER, json.dumps(commands)],
        cwd=folder,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "CPFL_OPT_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (mebibytes << 20,) * 2),
        capture_output=True,
        timeout=300,
        **options,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return list(map(json.loads, done.stdout.splitlines()))


def write_workbook(path, old=b"", new=b"", declared=None):
    """A small sheet with some XML replaced, and perhaps a false size in the archive's index."""
    book = openpyxl.Workbook()
    for row in (["mean"], [1], [2]):
        book.active.append(row)
    book.save(data := io.BytesIO())
    with zipfile.ZipFile(data) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
        if declared is not None:
            target.getinfo("xl/worksheets/sheet1.xml").file_size = declared


def test_files_past_the_limits_are_refused(tmp_path):
    hedonic = '{"sampling_variance": 1, "agents": [{"mean": %s}]}'
    texts = {
        "exponent.json": (hedonic % "1e999999999", "outside the range"),
        "exponent.csv": ("mean\n1e-999999999\n", "outside the range"),
        "digits.json": (hedonic % ("0." + "1" * 10**6), "digits"),
        "whole.json": (hedonic % ("1" * 10**6), "digits"),
        "digits.csv": ("mean\n0." + "1" * 10**5, "digits"),
        "cell.csv": ("name,mean\n" + "a" * 10**6 + ",1\n", "131072"),
        "lists.json": ("[" * 10**6, "nested too deeply"),
        "objects.json": ('{"instance":' * 10**5, "nested too deeply"),
        "wide.csv": ("mean" + ",c" * 10**5 + "\n1" * 10**5, "cells"),
        "forty.json": (json.dumps({"agents": list(range(40)), "values": [0, 1]}), "2^40 values"),
    }
    for name, (text, _) in texts.items():
        (tmp_path / name).write_text(text)
    with (tmp_path / "forty.npy").open("wb") as stream:
        np.lib.format.write_array_header_1_0(
            stream, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)}
        )
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(2**30 + 1)  # a hole, which takes no room
    write_workbook(tmp_path / "inflates.xlsx", declared=2**31 - 1)
    write_workbook(tmp_path / "lies.xlsx", b"<sheetData>", b"<sheetData>" + b" " * 10**7, declared=500)
    cells = b'<row><c t="s"><v>0</v></c></row>' * 10**4
    write_workbook(tmp_path / "repeats.xlsx", b"</sheetData>", cells + b"</sheetData>")
    with zipfile.ZipFile(tmp_path / "repeats.xlsx", "a") as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'a' * 10**6}</t></si></sst>")
    write_workbook(tmp_path / "corner.xlsx", b'r="A3"', b'r="XFD1048576"')
    write_workbook(tmp_path / "far.xlsx", b'r="A3"', b'r="A4000000000"')
    expected = {name: message for name, (_, message) in texts.items()} | {
        "forty.npy": "too many agents: 40",
        "huge.csv": "1 GiB",
        "inflates.xlsx": "1 GiB",
        "repeats.xlsx": "1 GiB",
        "lies.xlsx": "as a workbook",
        "corner.xlsx": "spans more",
        "far.xlsx": "spans more",
        "/dev/zero": "not enough memory",
    }
    commands = [["solve", name, *S * (not name.startswith("forty"))] for name in expected]
    for (name, message), (code, out, err) in zip(
        expected.items(), capped(commands, tmp_path, 300), strict=True
    ):
        assert (code, out, err.count("\n")) == (2, "", 1), name
        assert f"{name}: " in err and message in err


def test_endless_input_huge_options_and_endless_ties(tmp_path):
    np.save(tmp_path / "ties.npy", np.zeros(2**19))  # all 5.8 trillion partitions are optimal
    commands = [
        ["solve", "-"],
        ["solve", "ties.npy", "--gap", "1e999999999"],
        ["generate", "uniform", "--agents", "40"],
        ["solve", "ties.npy", "--all", "--json"],
    ]
    with open("/dev/zero", "rb") as endless:
        *refusals, (_, out, _) = capped(commands, tmp_path, 1600, stdin=endless)
    assert [code for code, _, _ in refusals] == [2, 2, 2]
    assert "standard input: it is too large: the limit is 1 GiB" in refusals[0][2]
    ties = json.loads(out)
    assert (ties["status"], ties["truncated"], len(ties["partitions"])) == ("optimal", True, 10_000)


@pytest.mark.parametrize(
    "number",
    [
        *("1e999999999", "1/1e999999999", Decimal("1e999999999"), Decimal("1e-999999999"), "0." + "1" * 5000),
        *(10**5000, Fraction(1, 10**5000), reduce(lambda inner, _: [inner], range(5000), 1)),
    ],
    ids=range(8),
)
def test_python_refuses_them_too(number):
    game = cp.Hedonic([0, 1], sampling_variance=1)
    for attempt in (
        lambda: cp.Hedonic([0, number], sampling_variance=1),
        lambda: cp.Hedonic([0, 1], [1, number], sampling_variance=1),
        lambda: cp.Hedonic([0, 1], sampling_variance=number),
        lambda: cp.Silo([1, 2], [1, number], theta=1, lambda_=1, alpha=1, beta=1),
        lambda: cp.Table([0, 1, 2, number]),
        lambda: cp.Table({("a", "b"): number}),
        lambda: cp.load({"sampling_variance": 1, "agents": [{"mean": number}]}),
        lambda: cp.solve(game, gap=number),
        lambda: cp.solve(game, coalitions=number),
    ):
        with pytest.raises(cp.InputError):
            attempt()


def test_the_manual_states_the_constants():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    links = re.findall(r"\[([\d,e-]+)( GiB)?\]\(\.\./([\w/]+?)(?:/__init__)?\.py#(\w+)\)", page)
    assert len(links) == page.count(".py#") > 0
    stated = {
        (path, name): float(text.replace(",", "")) * (2**30 if unit else 1)
        for text, unit, path, name in links
    }
    assert stated == {
        (path, name): getattr(import_module(path.replace("/", ".")), name) for path, name in stated
    }


@pytest.mark.parametrize(
    "use",
    [
        lambda game, given: cp.check(game, [[given]]),
        lambda game, given: game.partition({"1": given, "2": 1}),
        lambda game, given: cp.check(game, "1,2", [given]),
        lambda game, given: cp.solve(game, method=given),
        lambda game, given: cp.load({"game": given}),
    ],
)
def test_what_python_cannot_spell_is_no_name(use):
    deep = []
    for _ in range(100_000):
        deep = [deep]
    for given in (deep, 10**5000):
        with pytest.raises(cp.InputError, match="enormous"):
            use(cp.Hedonic([1, 2], sampling_variance=1), given)
