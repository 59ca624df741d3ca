import json
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.checker import reading
from cpfl_opt.checker.work import Invalid
from tests.soundness.hostile import HOSTILE


def test_a_number_means_its_decimal():
    rng, read = random.Random(0), 0
    for _ in range(3000):
        text = "".join(rng.choices("0123.-+e", k=rng.randint(1, 6)))
        try:
            expected = Fraction(text)
        except ValueError:
            with pytest.raises(Invalid, match="finite number"):
                reading.rational(text, "it")
        else:
            assert reading.rational(text, "it") == expected == 7 * reading.rational(f"{text}/7", "it")
            read += 1
    assert read > 500


def test_a_value_may_be_longer_than_python_converts():
    top, bottom = -(3**30_001), 7**20_000
    assert reading.rational(f"{Decimal(top)}/{Decimal(bottom)}", "it") == Fraction(top, bottom)
    assert reading.rational(f"{'3' * 260_000}/{'1' * 260_000}", "it") == 3


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("digits that are no number", "finite number"),
        ("a long penalty", "too long"),
        ("means with long denominators", "too long"),
        ("samples with long denominators", "too long"),
        ("prices with long denominators", "too long"),
        ("count prices with long denominators", "too long"),
        ("weights with long denominators", "too long"),
        ("a shapley value of long means", "too long"),
    ],
)
def test_arithmetic_that_would_overrun_the_limit_is_not_begun(name, reason):
    assert reason in cp.verify(HOSTILE[name](), time_limit=2).reason


def test_a_file_past_the_size_limit_is_refused(tmp_path, monkeypatch):
    (path := tmp_path / "c.json").write_text(json.dumps(cp.solve(cp.Table(np.arange(4))).certificate()))
    assert cp.verify(path).valid
    monkeypatch.setattr(reading, "MOST_BYTES", 100)
    with pytest.raises(cp.InputError, match="more than 100 bytes"):
        cp.verify(path)
