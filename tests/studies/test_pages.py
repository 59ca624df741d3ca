import pytest

from tests.examples import ROOT, blocks_of, run_page


@pytest.mark.parametrize("page", ["families", "oracles", "hunt", "sweeps"])
def test_the_examples_run(page, tmp_path):
    run_page(f"docs/{page}.md", tmp_path)


def test_the_printed_example_is_the_file():
    assert ("py", (ROOT / "examples/test_my_algorithm.py").read_text()) in blocks_of("docs/oracles.md")
