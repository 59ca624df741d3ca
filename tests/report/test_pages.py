import base64
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.report.writing import report_html
from tests.report.reading import ODD_NAMES, Page

INSTANCES = Path(__file__).parents[2] / "instances"
SILO = {"theta": 10, "lambda_": 8e-6, "alpha": 0.05, "beta": 0.2}


def instance(name):
    return cp.load(INSTANCES / f"{name}.json")


def test_a_solution_shows_its_coalitions_and_gains():
    game = cp.Hedonic([1, 2, 4, 6], sampling_variance=13, prior_variance=1, names="abcd")
    page = Page.of(cp.solve(game, all=True), title="Our <deal>")
    assert "has 2 coalitions, with a social error of 30.5" in page.text
    assert "Proven. No such partition does better." in page.text
    assert page.row("2") == ["2", "2", "2", "16", "c, d"]
    assert page.row("c") == ["c", "2", "1", "13", "8", "5", ""]
    assert "Every agent is better off than alone." in page.text
    assert "1 partition reaches this value" in page.text
    assert "cpfl-opt solve INSTANCE --all --certificate certificate.json" in page.text
    assert page.text.count("Our <deal>") == page.count("svg") == 2


@pytest.mark.parametrize(
    "game",
    [
        cp.Hedonic(np.arange(16).reshape(8, 2), sampling_variance=30, names=ODD_NAMES, description="<b>x"),
        cp.Silo([9000] * 8, 0.3, names=ODD_NAMES, apart=[ODD_NAMES[:2]], **SILO),
    ],
)
def test_names_stay_text_and_nothing_is_fetched(game, recwarn):
    page = Page.of(cp.check(game, [0, 1, 2, 2, 3, 3, 4, 4], "nash,core"))
    assert not any(page.count(tag) for tag in ("script", "img", "b", "link", "a"))
    addresses = [v for _, given in page.elements for k, v in given.items() if k.endswith(("href", "src"))]
    assert addresses and all(address.startswith(("#", "data:")) for address in addresses)
    for name in ODD_NAMES[:6]:
        assert page.row(name) and name in page.labels
    assert page.row("red\\x1b[31m\\x00") and "\x1b" not in page.source
    assert max(map(len, page.labels)) < 60 and ODD_NAMES[-1][:200] not in page.text
    assert not recwarn.list


def test_only_a_proof_is_called_proven():
    game = instance("optimum-not-stable")
    stopped = Page.of(cp.solve(game, start="1|2|3|4", time_limit=0))
    assert "Stopped early." in stopped.text and "The best partition found has" in stopped.text
    on_word = Page.of(replace(cp.solve(game), proof="solver", method="highs"))
    assert "Solver's word." in on_word.text and "exact arithmetic" not in on_word.text
    undecided = Page.of(cp.check(game, "1,2|3,4", "core", time_limit=0))
    assert undecided.row("core")[1] == "undecided"
    unpriced = Page.of(cp.price(game, "core", time_limit=0))
    assert "Stopped early." in unpriced.text and "price of anarchyundecided" in unpriced.text
    numerical = Page.of(cp.solve(instance("density-normal")))
    assert "Numerical." in numerical.text and "has no certificate" in numerical.text
    assert not any("Proven" in page.text for page in (stopped, on_word, undecided, unpriced, numerical))


def test_a_gap_is_stated():
    solution = cp.solve(instance("optimum-not-stable"), gap=0.1)
    finding = replace(solution.finding, bound=solution.finding.worth * 95 / 100)
    text = Page.of(replace(solution, finding=finding)).text
    assert "Proven to within 5%. No such partition does better than 28.975" in text


def test_witnesses_are_spelt_out():
    page = Page.of(cp.check(instance("biscan-fails"), "1,2|3|4", "rational,individual"))
    assert "Stable under: rational. Not stable under: individual." in page.text
    assert "Agent '2' leaves {1, 2} and joins {3}" in page.text
    assert ["2", "2.5", "1.75", "gains"] in page.rows and ["3", "3", "1.75", "gains"] in page.rows


def test_prices_and_their_absence():
    page = Page.of(cp.price(instance("optimum-not-stable"), "individual", list=True))
    assert page.row("best stable")[1] == "30.75" and "The best stable partition is worse by 0.25" in page.text
    empty = Page.of(cp.price(instance("empty-core"), "core"))
    assert "No stable partition exists" in empty.text and "go round in a cycle" in empty.text
    assert "There is no stable partition" in Page.of(cp.solve(instance("empty-core"), stable="core")).text


def test_a_comparison_keeps_a_failed_algorithm():
    algorithms = {"biscan": "biscan", "$a$ <b>": lambda game, rng: 1 / 0}
    page = Page.of(cp.compare(instance("biscan-fails"), algorithms, "individual"))
    assert page.row("biscan")[1:4] == ["3", "11", "13.6"]
    assert "ZeroDivisionError" in page.row("$a$ <b>")[-1] and {"$a$ <b>", "no result"} <= set(page.labels)
    assert "biscan: the witness against individual" in page.text


def test_a_density_is_checked_on_a_grid():
    page = Page.of(cp.check(instance("density-normal"), "0", "in-coalition-core"))
    assert page.row("in-coalition-core")[1] == "fails" and page.row("agent at")
    assert "Numerical." in page.text
    square = cp.Density({"family": "uniform", "low": [0, 0], "high": [1, 1]}, 1000, sampling_variance=1e-3)
    assert Page.of(cp.check(square, [[0.5, 0.5]], "rational")).row("agent of the grid")


def test_losers_and_agents_who_cannot_stay_alone():
    game = cp.Table({("a", "b"): [5, -1], ("c", "d"): [1, 2]}, names=list("abcd"), together=[["c", "d"]])
    page = Page.of(cp.solve(game))
    assert page.row("b")[-2:] == ["-1", "loses"] and page.row("c")[-1] == "cannot stay alone"
    assert "1 is worse off than alone; 2 are unable to stay alone." in page.text


def test_the_attached_certificate_verifies():
    game = instance("eight-silos-common")
    solution = cp.solve(game)
    page = Page.of(solution, certificate=solution.certificate())
    (address,) = (given["href"] for tag, given in page.elements if tag == "a")
    assert cp.verify(json.loads(base64.b64decode(address.partition(",")[2])), game).valid
    assert "10 ln(1 + 8e-06 q)" in page.text and "0.05 m² + 0.2 m" in page.text
    with pytest.raises(cp.InputError, match="not this result's"):
        report_html(cp.solve(game, coalitions=1), certificate=solution.certificate())


def test_a_large_page_stays_small():
    means = np.random.default_rng(0).integers(0, 1000, (30_000, 2))
    game = cp.Hedonic(means, sampling_variance=900)
    page = Page.of(cp.check(game, means[:, 0] // 50 * 20 + means[:, 1] // 50, "rational"))
    assert len(page.source) < 1_500_000 and len(page.rows) < 100
    assert "the 15 largest of 400 coalitions" in page.text
    assert (
        sum(int(n.replace(",", "")) for n in re.findall(r"([\d,]+) (?:is|are) \w+ ?\w* off", page.text))
        == 30_000
    )


def test_other_things_are_refused():
    with pytest.raises(cp.InputError, match="expected a result of solve"):
        report_html(instance("empty-core"))
