"""A seeded sample of the campaign in `forging`, and proof that it can fail."""

import random

import pytest

from cpfl_opt.checker import refutation
from cpfl_opt.checker.claims import check, witness
from cpfl_opt.checker.search import exhaust
from cpfl_opt.checker.sharing import core
from tests.soundness import forging
from tests.soundness.falsehoods import falsehood
from tests.soundness.mutations import leaves, replaced


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", "never")


@pytest.mark.parametrize(
    ("campaign", "count"),
    [(forging.mutate_fields, 2000), (forging.damage_bytes, 1000), (forging.forge, 1000)],
)
def test_nothing_false_is_accepted(campaign, count):
    campaign(tally := forging.Tally(), random.Random(1), count)
    assert not tally.faults, tally.faults[:3]
    assert min(tally.counts["accepted"], tally.counts["refused"]) > count / 50


def test_the_judge_notices_any_wrong_float():
    rng, tried = random.Random(0), 0
    for kind, certificate, instance in forging.RELEASED:
        if kind != "shares: intervals":
            assert falsehood(certificate, instance) is None, kind
            floats = [(at, x) for at, x in leaves(certificate["result"], ("result",)) if isinstance(x, float)]
            for path, entry in rng.sample(floats, min(4, len(floats))):
                assert falsehood(replaced(certificate, path, entry + 1 + abs(entry) / 2), instance), (
                    kind,
                    path,
                )
                tried += 1
    assert tried > 250


@pytest.mark.parametrize(
    ("module", "name", "flawed"),
    [
        (refutation, "_exhaust", lambda *_: 0),
        (refutation, "_within", lambda *_: iter(())),
        (exhaust.StablePartitions, "require_stable", lambda *_: None),
        (check, "holds_in", lambda *_: True),
        (witness, "is_move", lambda *_: True),
        (core, "require_at_most", lambda *_: None),
    ],
)
def test_the_campaign_finds_a_flaw_in_the_checker(module, name, flawed, monkeypatch):
    monkeypatch.setattr(module, name, flawed)
    tally, rng = forging.Tally(), random.Random(2)
    for _ in range(500):
        forging.forge(tally, rng, 20)
        if any("accepted, with a false" in fault for fault in tally.faults):
            return
    pytest.fail("the flaw went unnoticed")
