from fractions import Fraction
from math import comb

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.limits import Limit
from cpfl_opt.sharing import shapley
from cpfl_opt.sharing.figures import Interval
from cpfl_opt.sharing.worths import Worths
from tests.sharing.test_shares import certified

RNG = np.random.default_rng(0)
POINTS = RNG.normal(size=(11, 2))
SILO = {"samples": RNG.integers(500, 15000, 11), "theta": 10, "lambda_": 8e-6, "alpha": 0.05, "beta": 0.2}
LONG_SAMPLES = [1 + Fraction(1 << at, 10**31) for at in range(11)]
GAMES = {
    "integers": (cp.Table(RNG.integers(-9, 99, 2048)), True),
    "floats": (cp.Table(RNG.normal(size=2048) * 10.0 ** RNG.integers(-9, 20, 2048)), True),
    "thirds": (cp.Table([Fraction(10**20 + int(n), 3) for n in RNG.integers(0, 9, 2048)]), True),
    "moments": (
        cp.Hedonic(POINTS, RNG.integers(1, 9, 11) / 2, sampling_variance=3, prior_variance=0.3),
        True,
    ),
    "wide samples": (cp.Hedonic(POINTS, SILO["samples"], sampling_variance=3, prior_variance=0.3), True),
    "long samples": (cp.Hedonic(POINTS, LONG_SAMPLES, sampling_variance=3, prior_variance=0.3), False),
    "linear": (cp.Silo(**SILO, satisfaction="linear"), True),
    "logarithms": (cp.Silo(**SILO), False),
}


@pytest.mark.parametrize("name", GAMES)
def test_every_route_agrees_with_the_definition(name):
    game, exact = GAMES[name]
    result = certified(cp.shares(game, only="shapley"))
    assert result.to_dict()["approximate"] == ([] if exact else ["shapley"])
    for figure, true in zip(
        result.exact["shapley"].values(), shapley._one_by_one(Worths(game, Limit())), strict=True
    ):
        if exact:
            assert figure == true * game.sense
        else:
            assert isinstance(figure, Interval) and figure.low < true * game.sense < figure.high
            assert figure.high - figure.low < 1e-9


def test_long_shapley_bills_are_labelled_intervals():
    game = cp.Silo(**SILO)
    result = certified(cp.shares(game, [list(game.names)], only="bills"))
    bills = result.exact["bills"]["shapley"].values()
    assert result.to_dict()["approximate"] == ["bills"]
    assert sum(bill.low for bill in bills) < game.cost(11) < sum(bill.high for bill in bills)


@pytest.mark.parametrize("most_by_text", [0, 1 << 18], ids=["kernel", "text"])
@pytest.mark.parametrize("exponents", [(0, 2), (-9, 20), (-300, 290)])
def test_floats_count_as_their_shortest_decimals(exponents, most_by_text, monkeypatch):
    monkeypatch.setattr(shapley, "_MOST_CELLS_BY_TEXT", most_by_text)
    monkeypatch.setattr("cpfl_opt.games.grid._BLOCK", 256)
    rng = np.random.default_rng(1)
    floats = rng.normal(size=2048) * 10.0 ** rng.integers(*exponents, 2048)
    floats[rng.integers(1, 2048, 90)] = np.repeat([0, 0.5, -3], 30)
    worths = [Fraction(0), *map(Fraction, map(repr, floats[1:].tolist()))]
    found = cp.shares(cp.Table(floats), only="shapley").exact["shapley"]
    for at in (0, 10):
        others = (mask for mask in range(2048) if not mask >> at & 1)
        gains = ((worths[mask | 1 << at] - worths[mask]) / comb(10, mask.bit_count()) for mask in others)
        assert found[str(at + 1)] == sum(gains) / 11
