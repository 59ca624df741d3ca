"""Games beyond brute force whose optimum follows from their construction."""

import signal
from fractions import Fraction

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.games.grid import Grid, membership
from cpfl_opt.optimum.problem import MOST_TIES

PAPER = {"theta": 10, "lambda_": 8e-6, "alpha": 0.05, "beta": 0.2}


def certified(game, **options):
    found = cp.solve(game, **options)
    verdict = cp.verify(found.certificate(), game)
    assert verdict.valid, verdict.reason
    return found


def subset_optimum(values):
    best = [0] * len(values)
    for mask in range(1, len(values)):
        rest = part = mask & (mask - 1)
        best[mask] = values[mask]
        while part:
            best[mask] = max(best[mask], values[mask ^ part] + best[part])
            part = (part - 1) & rest
    return best[-1]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", ["plain", "ties", "offset", "mixed"])
def test_eleven_agents_agree_with_the_subset_program(family, seed):
    rng = np.random.default_rng(seed)
    inside = membership(np.arange(1 << 11), 11)
    values = rng.integers(0, 1 + inside.sum(axis=1) * (2 if family == "ties" else 10**6)).astype(object)
    if family == "offset":
        values += inside.sum(axis=1).astype(object) * 10**30
    if family == "mixed":
        values += (inside[:, :3].sum(axis=1) == 2).astype(object) * 10**42
    assert certified(cp.Table(values.tolist())).exact == subset_optimum(values.tolist())


def test_an_additive_table_ties_everywhere():
    game = cp.Table(membership(np.arange(1 << 18), 18) @ np.arange(1, 19))
    assert certified(game).value == 171
    listed = certified(cp.Table(membership(np.arange(1 << 12), 12) @ np.arange(1, 13)), all=True)
    assert listed.truncated
    assert len(listed.partitions) == MOST_TIES


def test_identical_agents_are_counted_not_enumerated():
    eight = certified(cp.Silo([7500] * 8, payoff="common", **PAPER), all=True)
    assert len(eight.partitions) == 280  # 8! / (3! 3! 2! 2!)
    many = certified(cp.Silo([7500] * 28, 0.45, **PAPER))
    assert sorted(map(len, many.partition)) == [3, 5, 5, 5, 5, 5]


def test_far_groups_at_a_tiny_scale():
    means = [Fraction(10**12 * (at // 6)) + Fraction(at % 6 // 2, 10**9) for at in range(18)]
    found = certified(cp.Hedonic(means, np.arange(1, 19), sampling_variance="1e-20"))
    assert found.exact == Fraction(9, 10**20)


def test_five_agents_apart_need_five_coalitions():
    names = [f"{side}{at}" for at in range(5) for side in "ab"]
    game = cp.Hedonic(range(10), names=names, sampling_variance=1, apart=[names[::2]])
    assert certified(game, coalitions=4).status == "infeasible"


def test_a_time_limit_of_zero_still_gives_a_partition():
    found = certified(cp.Table(np.random.default_rng(0).random(1 << 14)), time_limit=0)
    assert (found.status, found.stopped) == ("feasible", "the time limit was reached")


@pytest.mark.parametrize("reports", range(1, 8))
def test_ctrl_c_leaves_a_certified_bound(reports):
    game = cp.Table(np.random.default_rng(1).normal(10, 0.1, 1 << 15) * np.bitwise_count(np.arange(1 << 15)))
    seen = []

    def interrupt(message):
        seen.append(message)
        if len(seen) == reports:
            signal.raise_signal(signal.SIGINT)

    found = certified(game, progress=interrupt)
    assert (found.status, found.stopped) == ("feasible", "interrupted")
    assert found.value <= cp.solve(game).value <= (found.bound or np.inf)
    assert found.bound is not None or reports == 1


def test_a_gap_ends_the_search_early():
    game = cp.Table(np.random.default_rng(2).random(1 << 14) * np.bitwise_count(np.arange(1 << 14)))
    found = certified(game, gap=0.5)
    assert found.status == "optimal"
    assert 0 < found.gap <= 0.5


def test_budgets_that_allow_the_same_coalitions_are_twins():
    samples = [7500] * 19 + [3000]
    varied = cp.Silo(samples, [f"{500 + at}/1000" for at in range(20)], sharing="size", **PAPER)
    assert len(varied.twins()) == 3
    assert certified(varied).exact == cp.solve(cp.Silo(samples, 0.5, sharing="size", **PAPER)).exact


def test_a_fixed_count_takes_the_sampling_variance_out():
    means = np.random.default_rng(5).normal(size=18)
    plain, huge = (certified(cp.Hedonic(means, sampling_variance=s), coalitions=6) for s in (0, 10**24))
    assert huge.exact == plain.exact + 6 * 10**24


def test_a_consortium_just_beyond_twenty_takes_the_quick_method():
    game = cp.Silo([500 + 7000 * (at % 3) for at in range(24)], 0.45, **PAPER)
    quick, exact = certified(game), certified(game, gap=0)
    assert (quick.method, exact.method, exact.gap) == ("size-profiles", "enumeration", 0)
    assert quick.value <= exact.value <= quick.bound


def test_near_ties_behind_a_fractional_lp_meet_a_gap():
    """Sets of four gain 1 over an additive table, so all partitions with three tie but for rounding."""
    inside, weights = membership(np.arange(1 << 14), 14), np.random.default_rng(3).random(14)
    found = certified(cp.Table(inside @ weights + (inside.sum(axis=1) == 4)), gap=1e-9)
    assert found.status == "optimal"
    assert found.value == pytest.approx(weights.sum() + 3, rel=1e-14)


def test_rounding_decides_an_additive_table_of_floats():
    values = membership(np.arange(1 << 11), 11) @ np.random.default_rng(4).random(11)
    assert certified(cp.Table(values)).exact == subset_optimum([Fraction(str(v)) for v in values.tolist()])


@pytest.mark.parametrize(
    ("noise", "coalitions"), [("3.3", None), ("3.3000000000000000001", 1), ("3.2999999999999999999", 13)]
)
def test_equidistant_agents_at_the_point_of_indifference(noise, coalitions):
    """A coalition of m has the error S + 3.3 (m - 1)."""
    found = certified(cp.Hedonic(np.eye(13), 3, sampling_variance=noise, prior_variance=0.1))
    count = coalitions or len(found.partition)
    assert found.exact == count * Fraction(noise) + (13 - count) * Fraction("3.3")


def test_running_out_of_memory_leaves_the_best_so_far(monkeypatch):
    monkeypatch.setattr(Grid, "tabulate", lambda *given: np.empty(1 << 50))
    found = certified(cp.Hedonic(range(5), sampling_variance=1))
    assert (found.status, found.stopped) == ("feasible", "memory ran out")
