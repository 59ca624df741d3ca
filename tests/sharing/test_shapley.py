from fractions import Fraction

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.limits import Limit
from cpfl_opt.sharing.digits import shortest_decimals
from cpfl_opt.sharing.figures import Interval
from cpfl_opt.sharing.shapley import _one_by_one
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
        result.exact["shapley"].values(), _one_by_one(Worths(game, Limit())), strict=True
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


def test_shortest_decimals_are_those_of_repr():
    rng = np.random.default_rng(1)
    edges = np.concatenate([2.0 ** np.arange(-30, 60), 10.0 ** np.arange(-9, 20)])
    floats = np.concatenate(
        [
            rng.normal(size=30_000) * 10.0 ** rng.integers(-8, 19, 30_000),
            *(rng.uniform(0, 100, 2000).round(places) for places in (2, 12, 13, 14, 15)),
            rng.integers(1, 2**53, 10_000) / 2.0 ** rng.integers(0, 12, 10_000),
            *(edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf), [0.0, 5e-324, 1e300]),
        ]
    )
    for near, digits, places in zip(
        floats.tolist(), *(a.tolist() for a in shortest_decimals(floats)), strict=True
    ):
        assert digits / Fraction(10) ** places == Fraction(repr(near))
