import json
import random
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

import cpfl_opt as cp
from benchmarks.inputs import cloud, consortium
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.branch_and_price import incumbent, method, proofs, search
from cpfl_opt.optimum.problem import Problem
from tests.random_games import build, draw
from tests.routes import force

METHOD = "branch-and-price"


def certified_rules(solution):
    certificate = json.loads(json.dumps(solution.certificate()))
    verdict = cp.verify(certificate, solution.game)
    assert verdict.valid, verdict.reason
    return {"pair" if "pair" in step else step["rule"] for step in certificate["evidence"]["steps"]}


def assert_matches_enumeration(game, **options):
    """Returns the rules that the certificate uses."""
    exact = cp.solve(game, method="enumeration", **options | {"gap": 0})
    found = cp.solve(game, method=METHOD, **options)
    assert found.status == exact.status
    if options.get("gap") and exact.status == "optimal":
        assert game.sense * found.value <= game.sense * exact.value <= game.sense * found.bound
    else:
        assert found.value == exact.value
    if options.get("all"):
        assert sorted(map(list, found.partitions)) == sorted(map(list, exact.partitions))
    return certified_rules(found)


def use(monkeypatch, pricer, branching=False):
    force(monkeypatch, "pricing", pricer or "direct")
    force(monkeypatch, METHOD, "branching" if branching else "direct")


def awkward(kind, seed):
    rng = random.Random(seed)
    game = build(draw(kind, seed, 1 + seed % 8))
    options = rng.choice([{"gap": 0}, {"gap": 1e-6}, {"gap": 0.05}, {"all": True}])
    if kind == "silo":
        options["objective"] = rng.choice(["welfare", "satisfaction"])
    return game, options | {"coalitions": rng.choice([None, None, rng.randint(1, game.size)])}


@pytest.mark.parametrize(
    ("kind", "pricer"), [("hedonic", "boxes"), ("hedonic", "agents"), ("silo", None), ("table", None)]
)
def test_awkward_games(kind, pricer, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", "never")
    for seed in range(32):
        with monkeypatch.context() as patch:
            use(patch, pricer, branching=seed % 3 > 0)
            game, options = awkward(kind, seed)
            if method.obstacle(Problem(game)) is None:
                assert_matches_enumeration(game, **options)


@pytest.mark.parametrize(("coalitions", "status"), [(3, "infeasible"), (4, "optimal")])
def test_more_rivals_than_coalitions(coalitions, status):
    means = np.random.default_rng(0).normal(size=(120 if status == "infeasible" else 12, 2))
    game = cp.Hedonic(means, sampling_variance=5, apart=[["1", "2", "3", "4"]])
    found = cp.solve(game, method=METHOD, coalitions=coalitions, time_limit=60)
    assert found.status == status
    assert certified_rules(found)


def polygon(corners, **options):
    """Pairs are best, and an odd ring of them is fractional."""
    angles = 2 * np.pi * np.arange(corners) / corners
    means = np.round(np.column_stack([np.cos(angles), np.sin(angles)]) / np.sin(np.pi / corners) / 2, 3)
    return cp.Hedonic(means, sampling_variance=1.1, prior_variance=0.1, **options)


@pytest.mark.parametrize("pricer", ["boxes", "agents"])
def test_fractional_roots(pricer, monkeypatch):
    use(monkeypatch, pricer, branching=True)
    assert "branch" in assert_matches_enumeration(polygon(7), gap=1e-6)
    assert "pair" in assert_matches_enumeration(polygon(5), all=True)
    two_rings = np.vstack([polygon(5).means, polygon(5).means + 9])
    game = cp.Hedonic(two_rings, sampling_variance=1)
    assert "pair" in assert_matches_enumeration(game, gap=1e-6)


@pytest.mark.parametrize("pricer", ["boxes", "agents"])
def test_compiled_kernels_with_groups(pricer, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", "always")
    use(monkeypatch, pricer, branching=True)
    for seed in range(6):
        rng, plain = np.random.default_rng(seed), cloud(16, seed)
        apart, together = (rng.choice(list(plain.names), (3, 2), replace=False).tolist() for _ in range(2))
        samples = np.append(plain.samples[1:], 10 ** (seed + 1))
        variances = {"sampling_variance": 20, "prior_variance": [0.2, 2][seed % 2]}
        game = cp.Hedonic(
            plain.means + 1e9 * (seed % 3), samples, apart=apart, together=together, **variances
        )
        assert_matches_enumeration(game, gap=1e-6, coalitions=[None, 4][seed % 2])


def test_too_few_coalitions_for_an_odd_ring_of_rivals(monkeypatch):
    use(monkeypatch, "boxes", branching=True)
    ring = [[str(at + 1), str((at + 1) % 5 + 1)] for at in range(5)]
    assert assert_matches_enumeration(polygon(7, apart=ring), coalitions=2) == {"empty"}


@pytest.mark.parametrize("sharing", ["size", "inverse-size", "accuracy"])
def test_unequal_bills_with_budgets(sharing, monkeypatch):
    use(monkeypatch, None, branching=True)
    rng = np.random.default_rng(1)
    budgets = [Fraction(int(cap) + 4, 20) for cap in rng.integers(2, 6, 11)]
    game = consortium(rng.integers(500, 15000, 11), budgets, sharing=sharing, apart=[["1", "2"]])
    assert_matches_enumeration(game, gap=1e-6)


def test_a_sparse_table_of_many_agents():
    """Each triangle of pairs leaves one agent alone."""
    triangles = [range(first, first + 3) for first in range(1, 10, 3)]
    values = {pair: 2 for triangle in triangles for pair in combinations(triangle, 2)}
    values |= {(at, at + 1): 1 for at in range(10, 2000)}
    found = cp.solve(cp.Table(values, 2000))
    assert (found.method, found.status, found.value) == (METHOD, "optimal", 3 * 2 + 1991 // 2)
    certified_rules(found)


def test_all_ties_among_many_agents():
    """Each row of three may leave out either end."""
    means = [[10 * row, at] for row in range(12) for at in range(3 if row < 4 else 2)] + [[500, 0], [600, 0]]
    found = cp.solve(cp.Hedonic(means, sampling_variance=1), all=True)
    assert (found.method, found.gap, len(found.partitions)) == (METHOD, 0, 2**4)
    certified_rules(found)


@pytest.mark.parametrize("polls", [1, 10, 40, 90])
def test_a_stopped_search_certifies_its_gap(polls, monkeypatch):
    game = cloud(60, 0)
    best, left = cp.solve(game), iter([1e9] * polls)
    with monkeypatch.context() as patch:
        patch.setattr(Limit, "remaining", property(lambda _: next(left, 0.0)))
        found = cp.solve(game)
    assert found.bound <= best.value
    assert found.value >= best.bound
    assert polls > 10 or found.status == "feasible"
    certified_rules(found)


@pytest.mark.parametrize("coalitions", [None, 30])
def test_annealing_alone_comes_close(coalitions, monkeypatch):
    game = cloud(150, 0)
    best = cp.solve(game, coalitions=coalitions)
    monkeypatch.setattr(search, "_LEAST_ANNEALED", 0)
    monkeypatch.setattr(search, "_MOST_ROWS", 10)
    found = cp.solve(game, coalitions=coalitions)
    assert found.bound <= best.value
    assert best.bound <= found.value
    assert found.gap < 0.005
    certified_rules(found)


def test_annealing_on_awkward_games(monkeypatch):
    force(monkeypatch, "branch-and-price", "annealing")
    for seed in range(40, 56):
        game, options = awkward("hedonic", seed)
        assert_matches_enumeration(game, **options)


def test_prices_too_slow_to_prove_give_way_to_weaker_ones(monkeypatch):
    game, within = cloud(150, 0), proofs._within
    best = cp.solve(game)

    def slow_in_full(seconds, master, prices, *others):
        return None if (prices.agents == master.prices.agents).all() else within(60, master, prices, *others)

    monkeypatch.setattr(search, "_LEAST_ANNEALED", 0)
    monkeypatch.setattr(search, "_MOST_ROWS", 10)
    monkeypatch.setattr(proofs, "_within", slow_in_full)
    found = cp.solve(game)
    assert 0.98 * best.value < found.bound < 0.995 * best.value
    certified_rules(found)


@pytest.mark.parametrize(
    ("noise", "prior", "coalitions", "value"), [(0, 0, None, 0), (0, 0, 9, 0), ("0.3", "0.1", None, 60)]
)
def test_agents_with_one_mean_tie_in_too_many_coalitions_to_list(noise, prior, coalitions, value):
    means, samples = np.tile(np.eye(5), (40, 1)), 3 + np.arange(200) % 2
    game = cp.Hedonic(means, samples, sampling_variance=noise, prior_variance=prior)
    found = cp.solve(game, coalitions=coalitions, gap=0)
    assert (found.value, found.gap) == (value, 0)
    assert cp.verify(found.certificate(), time_limit=20).valid


def test_countless_ties_are_cut_short(monkeypatch):
    monkeypatch.setattr(incumbent, "MOST_TIES", 50)
    found = cp.solve(cp.Hedonic(np.tile(np.eye(2), (30, 1)), sampling_variance=0), all=True)
    assert (found.value, found.truncated) == (0, True)
    assert len(found.partitions) > 50
    certified_rules(found)


def test_all_alone_is_not_accepted_where_a_pair_gains():
    game = cp.Hedonic([[0, 0]] * 2 + [[1, 0]], sampling_variance=1, prior_variance="0.999")
    with pytest.MonkeyPatch.context() as patch:
        step = {"rule": "bound", "prices": [-1] * 3, "list": {"method": "boxes"}}
        patch.setattr(method, "_all_alone", lambda _: step)
        certificate = cp.solve(game, method=METHOD).certificate()
    assert "too low" in cp.verify(certificate).reason


def test_a_game_past_the_limit_is_refused():
    with pytest.raises(cp.InputError, match="up to 200,000 agents"):
        cp.solve(cp.Hedonic(np.zeros((200_001, 2)), sampling_variance=1))
