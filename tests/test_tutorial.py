"""The tutorial runs from its first line to its last, and prints what it quotes."""

import pytest

from tests.examples import blocks_of, run_page, run_session
from tests.report.reading import Page


def test_the_tutorial_is_true(tmp_path):
    assert {language for language, _ in blocks_of("docs/tutorial.md")} == {"console", "pycon"}
    run_page("docs/tutorial.md", tmp_path)
    for name in ("deal.html", "stability.html", "radon.html"):
        assert Page((tmp_path / name).read_text("utf-8")).row("Hennepin")


def test_a_wrong_excerpt_is_noticed():
    with pytest.raises(AssertionError, match="lacks"):
        run_session("--version", "cpfl-opt none\n")
