"""The manual's examples run, and its links lead somewhere."""

import doctest
import re
from importlib import import_module

import pytest

from tests.examples import ROOT, run_page, run_session

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in (ROOT / "cpfl_opt").rglob("*.py")
    if ">>> " in path.read_text("utf-8")
)


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, tmp_path):
    assert not re.search(r"^    (cpfl-opt|cp\.)", (ROOT / page).read_text("utf-8"), re.M), "fence it"
    run_page(page, tmp_path)


def test_a_wrong_excerpt_is_noticed():
    with pytest.raises(AssertionError, match="lacks"):
        run_session("--version", "cpfl-opt none\n")


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstrings(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted and not failed


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", (ROOT / page).read_text("utf-8"))
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in PAGES[1:] if f"({page})" not in readme] == []
