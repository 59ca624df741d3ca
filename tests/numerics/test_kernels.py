"""Compiled kernels in fresh processes, with a cache on disk."""

import os
import resource
import subprocess
import sys

import pytest

from tests.examples import ROOT

KERNEL = """
from cpfl_opt.numerics.kernels import Kernel
from constants import SHIFT
from helpers import scaled

@Kernel
def compute(number):
    return scaled(number) + SHIFT

print(compute.sized(1e9)(5), sum(compute._compiled.stats.cache_hits.values()))
"""
HELPERS = """
from cpfl_opt.numerics.kernels import inner

@inner
def scaled(number):
    return {} * number
"""


@pytest.fixture
def run(tmp_path):
    """The kernel's answer and its cache hits, with this factor and shift in other files."""
    (tmp_path / "kernel.py").write_text(KERNEL)

    def run(factor, shift, before=None, **variables):
        (tmp_path / "helpers.py").write_text(HELPERS.format(factor))
        (tmp_path / "constants.py").write_text(f"SHIFT = {shift}")
        own = {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": "", "CPFL_OPT_COMPILE": "always", **variables}
        command = [sys.executable, "-B", tmp_path / "kernel.py"]
        return subprocess.check_output(command, env=os.environ | own, text=True, preexec_fn=before).split()

    return run


def test_the_cache_follows_other_files(run, tmp_path):
    assert run(2, 0) == ["10", "0"]
    assert run(2, 0) == ["10", "1"]
    assert run(3, 0) == ["15", "0"]
    assert run(3, 1) == ["16", "0"]
    for index in tmp_path.rglob("*.nbi"):
        index.write_bytes(index.read_bytes()[:40])
    assert run(3, 1) == ["16", "0"]


def test_no_folder_is_writable(run, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    assert run(2, 0, HOME=os.devnull, XDG_CACHE_HOME=os.devnull) == ["10", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_the_disk_is_full(run):
    assert run(2, 0, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))) == ["10", "0"]
