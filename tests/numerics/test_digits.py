from fractions import Fraction

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.numerics.decimals import Decimals
from cpfl_opt.numerics.digits import RESIDUAL_ERROR, shortest_digits


def awkward_floats(count):
    rng = np.random.default_rng(count)
    anything = rng.integers(0, 2**63 - 2**52, count).view(np.float64) * rng.choice([-1, 1], count)
    powers = 2.0 ** np.arange(-1074, 1024)
    tens = np.array([float(f"1e{power}") for power in range(-323, 309)])
    return np.concatenate(
        [
            anything,
            *(np.nextafter(edge, way) for edge in (powers, tens) for way in (edge, 0, np.inf)),
            rng.normal(size=count) + 1e9,
            rng.normal(size=count).round(3),
            rng.normal(size=count).astype(np.float32),
            rng.integers(2**48, 2**60, count) / 4,
            [0.0, -0.0],
        ]
    )


@pytest.mark.parametrize(("mode", "count"), [("never", 300), ("always", 10_000)])
def test_agrees_with_repr(mode, count, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", mode)
    floats = awkward_floats(count)
    for near, digits, places, residual in zip(
        floats.tolist(), *map(list, shortest_digits(floats)), strict=True
    ):
        meant = Fraction(repr(near))
        assert int(digits) / Fraction(10) ** int(places) == meant and abs(digits) < 10**17
        if abs(near) > 1e-250:
            assert abs(float(meant - Fraction(near)) - residual) <= RESIDUAL_ERROR * abs(near)


def test_many_floats_become_exact_integers():
    floats = np.random.default_rng(0).normal(size=(200_000, 2)) * [1e20, 1e-3]
    for column in (floats, floats[:, :1].repeat(2, axis=1)):
        integers, unit = Decimals(column).integers(np.arange(100, 300))
        meant = [Fraction(repr(near)) for near in column[100:300].ravel().tolist()]
        assert [Fraction(top, unit) for top in integers.ravel()] == meant


def test_narrow_floats_mean_their_own_decimals():
    assert list(Decimals.read(np.float32([0.1, 1 / 3]), str)) == [Fraction("0.1"), Fraction("0.33333334")]
    with pytest.raises(cp.InputError, match="NaN"):
        Decimals.read(np.float32([0.1, np.nan]), str)
