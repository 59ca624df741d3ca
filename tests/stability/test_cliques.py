"""Games just large enough for cliques to cut the LP, against a plain listing of their stable partitions."""

import copy

import numpy as np
import pytest

import cpfl_opt as cp
from tests import routes


def cloud(seed, twins=False):
    rng = np.random.default_rng(seed)
    means, samples = rng.normal(size=(9, 2)).round(1), rng.integers(5, 30, 9)
    if twins:
        means[:2], samples[:2] = means[2:4], samples[2:4]
    return cp.Hedonic(means=means, samples=samples, sampling_variance=25, prior_variance=0.1)


def cliques_in(certificate):
    steps = certificate["evidence"]["steps"]
    return [
        clique for step in steps for again in step.get("reprice", []) for clique in again.get("cliques", [])
    ]


@pytest.fixture
def by_cliques(monkeypatch):
    routes.force(monkeypatch, "stable", "cliques")
    monkeypatch.setenv("CPFL_OPT_COMPILE", "always")
    monkeypatch.setattr("cpfl_opt.stability.search.walk._WORK_PER_CALL", 300)


@pytest.mark.parametrize(("twins", "count"), [(False, None), (True, None), (False, 4)])
def test_cliques_lose_no_stable_partition(twins, count, by_cliques):
    cut = 0
    for seed in range(3):
        game, concept = cloud(seed, twins), ["individual", "nash", "individual,in-coalition-core"][seed]
        stable = [p for p in cp.price(game, concept, list=True).partitions if count in (None, len(p))]
        values = [sum(map(game.value, partition)) for partition in stable]
        found = cp.solve(game, stable=concept, worst=True, coalitions=count, all=seed == 0)
        assert found.exact == max(values, default=None)
        assert seed > 0 or len(found.partitions) == values.count(found.exact)
        assert cp.verify(found.certificate()).valid
        cut += bool(cliques_in(found.certificate()))
    assert cut


def test_forged_cliques_hide_no_worse_partition(by_cliques):
    game = cloud(0)
    true = cp.solve(game, stable="individual", worst=True)
    best = cp.solve(game, stable="individual")
    honest = true.certificate()
    honest["result"] |= {
        key: best.to_dict()[key] for key in ("value", "exact", "bound", "exact_bound", "partition")
    }
    assert "refutes the claim" in cp.verify(honest).reason

    apart = [list(members) for members in true.partition.coalitions[:2]]
    for change, reason in [
        ({"coalitions": apart}, "do not clash"),
        ({"price": -1000}, "negative"),
        ({"price": 1000}, "refutes the claim"),
        ({"coalitions": []}, "refutes the claim"),
        ({"agent": 9}, "a clique's agent"),
    ]:
        forged = copy.deepcopy(honest)
        cliques_in(forged)[0].update(change)
        verdict = cp.verify(forged)
        assert verdict.valid is False and reason in verdict.reason, change
