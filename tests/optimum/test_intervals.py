import copy
import json
import random
from fractions import Fraction
from itertools import accumulate

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.errors import Stopped
from cpfl_opt.games.hedonic import line_sums
from cpfl_opt.games.hedonic.line import Line
from cpfl_opt.optimum.intervals import rounded, search
from tests.brute_force import Reference
from tests.random_games import build, draw


def assert_certified(solution):
    verdict = cp.verify(json.loads(json.dumps(solution.certificate())), solution.game)
    assert verdict.valid, verdict.reason


def force_kernels(monkeypatch, mode="never"):
    monkeypatch.setenv("CPFL_OPT_COMPILE", mode)
    monkeypatch.setattr(rounded, "repays", lambda *details: True)
    monkeypatch.setattr(search, "FEW_POINTS", 0)


def on_a_line(seed, agents):
    instance = draw("hedonic", seed, agents, groups=False)
    for agent in instance["agents"]:
        agent["mean"] = agent["mean"][0] if isinstance(agent["mean"], list) else agent["mean"]
    if len({agent["samples"] for agent in instance["agents"]}) > 1:
        instance["prior_variance"] = 0
    return instance


def random_line(rng, size):
    means = [
        rng.normal(size=size),
        rng.normal(size=size).round(1),
        rng.normal(size=size) + 1e9,
        rng.normal(size=size) + rng.choice([0, 1e9, -1e40], size),
        rng.permutation(size) / 10,
        rng.lognormal(0, 25, size),
    ][rng.integers(6)]
    samples = [1, 0.3, rng.integers(1, 30, size), rng.lognormal(0, 3, size)][rng.integers(4)]
    return cp.Hedonic(means, samples, sampling_variance=round(10 ** rng.uniform(-3, 3), 3))


def quadratic_optimum(game):
    agents = sorted(zip(game.exact_means, game.exact_samples, strict=True))
    sums = [[0, *accumulate(n * x**power for x, n in agents)] for power in range(3)]
    best = [Fraction(0)]
    for end in range(1, game.size + 1):
        parts = ([column[end] - column[start] for column in sums] for start in range(end))
        costs = (before + q - m * m / n for before, (n, m, q) in zip(best, parts, strict=True))
        best.append(game.sampling_variance + min(costs))
    return best[-1]


@pytest.mark.parametrize("route", ["exact", "never", "always"])
def test_agrees_with_brute_force(route, monkeypatch):
    if route != "exact":
        force_kernels(monkeypatch, route)
    for seed in range(100):
        instance = on_a_line(f"{route} {seed}", 1 + seed % 7)
        for count in (None, random.Random(seed).randint(1, 1 + seed % 7)):
            value, ties = (reference := Reference(instance, "welfare")).optimum(count)
            found = cp.solve(build(instance), coalitions=count, method="intervals", gap=seed % 2 * 1e-9)
            assert found.status == "optimal" and found.partition in map(reference.named, ties)
            assert found.value == pytest.approx(float(value), rel=1e-15, abs=0)
            assert_certified(found)


def test_agrees_with_the_quadratic_program(monkeypatch):
    force_kernels(monkeypatch)
    rng = np.random.default_rng(0)
    for _ in range(25):
        found = cp.solve(game := random_line(rng, 70), method="intervals")
        optimum = quadratic_optimum(game)
        assert found.status == "optimal" and -found.finding.bound <= optimum <= found.exact
        assert found.exact == sum(map(game.value, found.partition))


def test_kernels_agree_with_exact_arithmetic(monkeypatch):
    force_kernels(monkeypatch, "always")
    rng = np.random.default_rng(1)
    for trial in range(24):
        game, count = random_line(rng, 1200), int(rng.integers(2, 300)) if trial % 3 == 0 else None
        found = cp.solve(game, coalitions=count)
        assert (found.method, found.status) == ("intervals", "optimal")
        assert count in (None, len(found.partition))
        assert_certified(found)


@pytest.mark.parametrize("count", [None, 7, 14, 15, 29, 30, 45])
def test_a_gap_of_zero_is_met_among_ties(count, monkeypatch):
    force_kernels(monkeypatch)
    game = cp.Hedonic(np.arange(60) % 30 / 10, sampling_variance=0.01)
    found = cp.solve(game, coalitions=count, gap=0)
    assert found.gap == 0 and count in (None, len(found.partition))
    assert_certified(found)


def test_an_offset_changes_nothing():
    ticks = np.random.default_rng(2).integers(0, 10**6, 40_000)
    near, far = (
        cp.solve(cp.Hedonic((ticks + offset * 10**6) / 10**6, sampling_variance=1e-5))
        for offset in (0, 10**9)
    )
    assert near.exact == far.exact and far.gap < 1e-9


@pytest.mark.parametrize("samples", [2.5, "weights"])
@pytest.mark.parametrize("coalitions", [1, 5, 900, 10**6])
def test_large_partitions_are_valued_exactly(samples, coalitions, monkeypatch):
    monkeypatch.setattr(line_sums, "BLOCK", 300)
    monkeypatch.setattr(line_sums, "repays", lambda *details: True)
    rng = np.random.default_rng(coalitions)
    samples = rng.integers(1, 50, 2100) / 4 if samples == "weights" else samples
    game = cp.Hedonic(
        rng.normal([0, 1e9], size=(2100, 2)), samples, sampling_variance=3, prior_variance="1/3"
    )
    partition = game.partition(rng.integers(0, coalitions, 2100))
    assert game.partition_worth(partition) == sum(map(game.worth, partition.coalitions))


@pytest.mark.parametrize("count", [None, 5])
def test_a_stopped_search_gives_a_partition_and_a_bound(count):
    game = cp.Hedonic(np.random.default_rng(3).normal(size=5000), sampling_variance=1)
    found = cp.solve(game, coalitions=count, time_limit=0)
    assert found.status == "feasible" and found.bound <= cp.solve(game, coalitions=count).value < found.value
    assert_certified(found)


def test_a_stop_while_closing_the_gap_keeps_the_rounded_result(monkeypatch):
    def stop(*details):
        raise Stopped("interrupted")

    force_kernels(monkeypatch)
    monkeypatch.setattr(search.exact, "cheapest", stop)
    found = cp.solve(cp.Hedonic(np.arange(61) / 10, sampling_variance=0.01), gap=0)
    assert found.status == "feasible" and 0 < found.gap < 1e-15
    assert_certified(found)


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        (cp.Hedonic([0, 1, 2], [1, 3, 1], sampling_variance=7, prior_variance=4), {}, "unequal samples"),
        (cp.Hedonic([[0, 1], [1, 0]], sampling_variance=1), {}, "one dimension"),
        (cp.Hedonic([0, 1], sampling_variance=1, apart=[[1, 2]]), {}, "apart"),
        (cp.Hedonic([0, 1], sampling_variance=1), {"all": True}, "ties"),
        (cp.Table([0, 1, 1, 3]), {}, "hedonic"),
    ],
)
def test_declines_where_intervals_may_not_be_optimal(game, options, cause):
    with pytest.raises(cp.InputError, match=cause):
        cp.solve(game, method="intervals", **options)


def test_the_order_is_stable_and_exact():
    rng = np.random.default_rng(4)
    for means in (rng.normal(size=5000).round(2), np.append(1 + rng.integers(0, 999, 5000) * 2e-16, -0.0)):
        game = cp.Hedonic(means, sampling_variance=1)
        line = Line(game.exact_means, game.exact_samples)
        assert np.array_equal(line.order, np.argsort(means, kind="stable"))
        assert np.array_equal(line.sorted_floats(), np.sort(means))


def claiming(game, partition, step, **options):
    """A certificate in which every figure is right for this partition, called optimal by this step."""
    solution = cp.solve(game, **options)
    solution.finding.partition = game.partition(partition)
    solution.finding.worth = game.partition_worth(solution.finding.partition)
    solution.finding.ties = [solution.finding.partition]
    solution.finding.close(lambda: [{"rule": "intervals", **step}])
    return cp.verify(copy.deepcopy(solution.certificate()))


@pytest.mark.parametrize("penalty", [3, 0, -5, 2.9, 1000, "1e300"])
def test_no_penalty_certifies_a_worse_partition(penalty):
    game = cp.Hedonic([0, 2, 3, 6], sampling_variance=3)
    assert claiming(game, "1|2,3|4", {"penalty": 3}).valid
    assert "intervals allow" in claiming(game, "1,2|3|4", {"penalty": penalty}).reason
    assert "intervals allow" in claiming(game, "1,2|3,4", {"penalty": penalty}, coalitions=2).reason


def test_forged_interval_steps_fail():
    unequal = cp.Hedonic([0, 1, 2], [1, 3, 1], sampling_variance=7, prior_variance=4)
    assert "equal samples" in claiming(unequal, "1,2|3", {"penalty": 3}).reason
    plane = cp.Hedonic([[0, 0], [0, 9]], sampling_variance=1)
    assert "one dimension" in claiming(plane, "1|2", {"penalty": 1}).reason
    assert "hedonic" in claiming(cp.Table([0, 1, 1, 3]), "1|2", {"penalty": 1}).reason
    apart = cp.Hedonic([0, 9], sampling_variance=1, apart=[[1, 2]])
    assert "allowed" in claiming(apart, "1|2", {"penalty": 1}).reason
    tied = cp.Hedonic([0, 1, 2], sampling_variance=1)
    assert claiming(tied, "1,2|3", {"penalty": 1}).valid
    assert claiming(tied, "1,2|3", {"penalty": 1}, all=True).valid is False
    assert claiming(tied, "1,2|3", {"penalty": 1}, stable="rational", worst=True).valid is False
    for step in ({}, {"penalty": None}, {"penalty": 1, "prices": []}):
        assert claiming(tied, "1,2|3", step).valid is False
