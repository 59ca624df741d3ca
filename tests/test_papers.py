"""Every command on the page about the papers prints what the page says."""

import pytest

from tests.examples import ROOT, blocks_of, run_session, sessions_in

SESSIONS = [session for _, block in blocks_of("docs/papers.md") for session in sessions_in(block)]


def test_every_command_is_found():
    assert len(SESSIONS) == (ROOT / "docs/papers.md").read_text().count("$ cpfl-opt") > 20
    assert all(excerpts for _, excerpts in SESSIONS)


@pytest.mark.parametrize(("command", "excerpts"), SESSIONS, ids=[command for command, _ in SESSIONS])
def test_the_page_is_true(command, excerpts, monkeypatch):
    monkeypatch.chdir(ROOT)
    run_session(command, excerpts)
