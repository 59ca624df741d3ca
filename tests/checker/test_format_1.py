"""Certificates that version 0.1.0 wrote must stay valid. Never write this file of cases again."""

import pytest

import cpfl_opt as cp
from tests.random_games import cases


@pytest.mark.parametrize("case", cases("certificates-format-1.jsonl"), ids=lambda case: case["kind"])
def test_a_released_certificate_is_valid(case):
    verdict = cp.verify(case["certificate"], cp.load(case.get("instance", case["certificate"]["instance"])))
    assert verdict.valid, verdict.reason
