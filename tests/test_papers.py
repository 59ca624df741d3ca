"""Every command on the page about the papers prints what the page says."""

import re
import shlex
from pathlib import Path

import pytest

from cpfl_opt.cli.main import main

ROOT = Path(__file__).parent.parent
SESSIONS = re.findall(r"^\$ cpfl-opt (.*)\n((?:[^$`].*\n)+)", (ROOT / "docs/papers.md").read_text(), re.M)


def test_every_command_is_found():
    assert len(SESSIONS) == (ROOT / "docs/papers.md").read_text().count("$ cpfl-opt") > 20


@pytest.mark.parametrize(("command", "excerpts"), SESSIONS, ids=[command for command, _ in SESSIONS])
def test_the_page_is_true(command, excerpts, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert main(shlex.split(command)) in (0, 1)
    printed = " ".join(capsys.readouterr().out.split())
    for excerpt in excerpts.splitlines():
        assert " ".join(excerpt.split()) in printed
