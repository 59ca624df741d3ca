import copy
import json
from fractions import Fraction

import pytest

import cpfl_opt as cp
from tests.checker.rejecting import rejection
from tests.random_games import build, cases
from tests.soundness.mutations import leaves, replaced

TEXTBOOK = {case["name"]: build(case["instance"]) for case in cases("transferable.jsonl")}
SILO = cp.Silo(
    [500, 7500, 7500, 90_000], [0.4, None, None, None], theta=10, lambda_=8e-6, alpha=0.05, beta=0.2
)
HEDONIC = cp.Hedonic([0, 1, 2, 9], [1, 2, 3, 1], sampling_variance=7, prior_variance=0.5)
HONEST = {
    "empty core": (TEXTBOOK["empty-core"], None),
    "four players": (TEXTBOOK["four-players"], None),
    "errors": (HEDONIC, "1,2,3|4"),
    "logarithms": (SILO, "1,4|2,3"),
}


def certificate(game, partition=None, **options):
    return json.loads(json.dumps(cp.shares(game, partition, **options).certificate()))


def nudged(path, entry):
    if isinstance(entry, bool):
        return not entry
    if isinstance(entry, int | float):
        return entry + (1 if isinstance(entry, int) else 1e-9)
    try:
        return str(
            Fraction(entry) + Fraction(1 if path[-1] == 0 else -1, 10**9)
        )  # an interval's ends move in
    except ValueError:
        return entry + "x"


@pytest.mark.parametrize("name", HONEST)
def test_no_stated_figure_can_be_changed(name):
    honest = certificate(*HONEST[name])
    assert cp.verify(honest).valid
    for path, entry in leaves(honest["result"], ("result",)):
        if entry is not None and "reasons" not in path:
            assert rejection(replaced(honest, path, nudged(path, entry))), path


def with_point(honest, part, key, point):
    """Consistent in result and evidence, so that only the proof can fail."""
    names = list(honest["result"][key])
    forged = replaced(copy.deepcopy(honest), ("evidence", "within", 0, part, "point"), point)
    forged["result"][key] = {name: float(Fraction(x)) for name, x in zip(names, point, strict=True)}
    forged["result"]["exact"][key] = dict(zip(names, point, strict=True))
    return forged


def test_another_division_is_not_the_nucleolus():
    honest = certificate(TEXTBOOK["talmud-200"])
    other = with_point(honest, "nucleolus", "nucleolus", ["50", "70", "80"])  # in the least core too
    assert rejection(other)
    stages = ("evidence", "within", 0, "nucleolus", "stages")
    first = {"weights": [[[0], 1], [[1, 2], 1]], "floors": []}
    assert "open" in rejection(replaced(replaced(other, stages, [first]), (*stages[:3], "twins"), []))
    lopsided = {"weights": [[[1], 1]], "floors": []}
    forged = replaced(replaced(other, stages, [first, lopsided]), (*stages[:3], "twins"), [])
    assert "not balanced" in rejection(forged)


def test_a_point_outside_the_least_core_is_caught():
    forged = with_point(certificate(TEXTBOOK["gloves"]), "core", "least_core_point", ["0", "1/2", "1/2"])
    assert "larger excess" in rejection(forged)


@pytest.mark.parametrize(
    ("weights", "reason"),
    [([[[0, 1], 1]], "once"), ([[[0, 1, 2], 1]], "grand"), ([[[0], 2], [[0], -1], [[1, 2], 1]], "positive")],
)
def test_bad_weights_are_caught(weights, reason):
    path = ("evidence", "within", 0, "core", "weights")
    assert reason in rejection(replaced(certificate(TEXTBOOK["empty-core"]), path, weights))


def test_false_twins_are_caught():
    honest = certificate(TEXTBOOK["ferguson"])
    assert "not twins" in rejection(replaced(honest, ("evidence", "within", 0, "twins"), [[0, 1]]))


def test_prices_that_a_coalition_beats_are_caught():
    honest = certificate(cp.Table({("a", "b"): 2, ("b", "c"): 2, ("a", "c"): 2}), "a,b|c")
    assert "larger excess" in rejection(replaced(honest, ("evidence", "payments", "point"), [1, 1, 0]))


def test_no_figure_may_rest_on_a_coalition_that_cannot_form():
    honest = certificate(TEXTBOOK["gloves"], only="shapley")
    honest["instance"]["values"] = [e for e in honest["instance"]["values"] if e["coalition"] != ["2", "3"]]
    assert "cannot form" in rejection(honest)


@pytest.mark.parametrize("path", [("shapley",), ("bills", "equal"), ("bills", "shapley")])
@pytest.mark.parametrize("everyone", [False, True])
def test_a_wide_interval_cannot_hide_a_false_figure(path, everyone):
    whole = path == ("shapley",)
    forged = certificate(HEDONIC) if whole else certificate(SILO, "1,4|2,3", only="bills")
    near, exact = forged["result"], forged["result"]["exact"]
    for key in path:
        near, exact = near[key], exact[key]
    for name in list(near) if everyone else ["1"]:
        near[name], exact[name] = 999, ["-1000", "1000"]
    forged["result"]["approximate"] = [path[0]]
    assert rejection(forged)
