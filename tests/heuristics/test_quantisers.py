"""Lloyd-Max, LBG and SPREAD."""

import mpmath
import numpy as np
import pytest
from scipy import stats

import cpfl_opt as cp
from cpfl_opt.heuristics import lbg, lloyd_max, spread
from cpfl_opt.heuristics.outcome import Options
from cpfl_opt.limits import Limit
from tests.densities import MAX_1960, OPTIMA, SQUARE, UNIFORM, game, instance, normal

ROOTS = {
    1: [0.1714280308, 0.3445562127, 0.5212060013],
    10: [0.3715574916, 0.7612696331, 1.194466281, 1.720377365, 2.488135344, 5.217142424, 306346.0154],
    50: [0.6451073517, 1.399340092, 2.624099275, 21.38069837, 5.3e100],
}


def run(algorithm, played, seconds=None, **options):
    assert algorithm.obstacle(played) is None
    return algorithm.run(played, Options(**options), Limit(seconds))


@pytest.mark.parametrize("algorithm", [lloyd_max, lbg])
def test_the_distortions_of_max(algorithm):
    for count, distortion in MAX_1960.items():
        assert run(algorithm, game(normal(), 0, 1), coalitions=count).regions.value == pytest.approx(
            distortion, rel=3e-4
        )


@pytest.mark.parametrize("algorithm", [lloyd_max, lbg])
@pytest.mark.parametrize(("sampling_variance", "count", "value"), OPTIMA)
def test_searching_over_the_count(algorithm, sampling_variance, count, value):
    regions = run(algorithm, game(normal(), sampling_variance)).regions
    assert (len(regions), regions.value) == (count, pytest.approx(value, rel=1e-8))


def test_a_local_optimum_is_left_as_it_is():
    peaks = instance("three-bumps")
    assert run(lloyd_max, peaks, coalitions=3).regions.distortion == pytest.approx(5470.497, abs=1e-3)
    assert run(lbg, peaks, start="-1,0,1").regions.distortion == pytest.approx(5470.497, abs=1e-3)
    assert run(lloyd_max, peaks, start=[0, 10, 20]).regions.distortion == pytest.approx(999.9988, abs=1e-4)


def test_a_start_beyond_the_smallest_float_comes_back():
    assert run(lloyd_max, game(normal(), 0, 1), start="0,120").regions.masses.tolist()[0] > 0.49


def test_a_centroid_that_attracts_nobody_is_reported():
    outcome = run(lloyd_max, game(UNIFORM), start="0.2,0.6,9")
    assert outcome.regions.centroids == pytest.approx([0.25, 0.75])
    assert "1 of the 3" in outcome.note


def test_lbg_above_one_dimension():
    assert run(lbg, game(SQUARE, 0, 1), coalitions=4).regions.value == pytest.approx(1 / 24)
    assert run(lbg, game(normal([0, 0, 0]), 0, 1), coalitions=2).regions.value == pytest.approx(
        3 - 2 / np.pi, rel=1e-3
    )
    assert len(run(lbg, game([normal([0, 0]), normal([9, 0]), normal([0, 9])], 500)).regions) == 3


@pytest.mark.parametrize(("offset", "apart"), [(0, 0), (1e8, 0), (0, 1e9)])
def test_lbg_on_agents_follows_the_textbook_iteration(offset, apart):
    rng = np.random.default_rng(0)
    means, samples, labels = rng.normal(size=(300, 5)), rng.integers(1, 9, 300), rng.integers(6, size=300)
    means[labels < 2] += apart
    agents = cp.Hedonic(means + offset, samples, sampling_variance=1)
    found = run(lbg, agents, start=labels).partition
    for _ in range(100):
        centres = np.array([np.average(means[labels == at], 0, samples[labels == at]) for at in range(6)])
        labels = ((means[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    assert found == agents.partition(labels)


def test_lbg_finds_planted_groups_among_many_agents():
    rng = np.random.default_rng(0)
    labels = np.append(rng.integers(6, size=20_000), [6, 6, 6])
    centres = np.vstack([10 * rng.normal(size=(6, 8)), np.full(8, 1e3)])
    agents = cp.Hedonic(centres[labels] + rng.normal(size=(len(labels), 8)), sampling_variance=20_000)
    assert (
        run(lbg, agents).partition
        == run(lbg, agents, coalitions=7, seed=3).partition
        == agents.partition(labels)
    )


def test_lbg_on_degenerate_agents():
    twins = cp.Hedonic([1, 1, 1, 5], sampling_variance=1)
    assert len(run(lbg, twins, coalitions=4).partition) == 2
    assert len(run(lbg, cp.Hedonic([2, 2], sampling_variance=1)).partition) == 1
    assert len(run(lbg, cp.Hedonic([1, 2, 3], sampling_variance=1, prior_variance=1)).partition) == 3
    with pytest.raises(cp.InputError, match="from 1 to 4"):
        run(lbg, twins, coalitions=5)


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("sampling_variance", ROOTS)
def test_the_roots_of_spread(sampling_variance, side):
    boundary = 0.0
    for root in ROOTS[sampling_variance]:
        boundary = spread.favourite_end(game(normal(), sampling_variance), boundary, side)
        assert boundary == pytest.approx(side * root, rel=1e-9 if root < 1e9 else 0.01)


def test_spread_lets_the_last_coalition_run_to_the_end():
    right = ROOTS[10][:5]
    outcome = run(spread, instance("normal"), start="0")
    assert outcome.regions.boundaries == pytest.approx([*(-np.array(right[::-1])), 0, *right])
    assert outcome.details["dropped"] == pytest.approx([-5.217142424, 5.217142424])


def test_spread_on_the_ramp():
    assert run(spread, game(stats.beta(2, 1), 60), start=0).regions.boundaries == pytest.approx(
        [0.6061546514], abs=1e-10
    )
    assert run(spread, instance("ramp"), start=0).regions.boundaries == pytest.approx(
        [0.6061546514], abs=1e-6
    )


def test_the_favourite_among_several_roots():
    peaks = game([normal(0, 0.05, 0.01), normal(1, 0.05)], 10)
    ends = np.linspace(0.001, 3, 3000)
    reached = peaks.line.moments(np.zeros(3000), ends)
    errors = 0.01 / reached.mass + reached.mean**2
    assert spread.favourite_end(peaks, 0.0, 1) == pytest.approx(ends[errors.argmin()], abs=2e-3)


def test_spread_draws_its_start_from_the_seed():
    starts = [run(spread, instance("normal"), seed=seed).details["start"] for seed in (1, 1, 2)]
    assert starts[0] == starts[1] != starts[2]


@pytest.mark.parametrize("algorithm", [lloyd_max, lbg, spread])
def test_limits_and_obstacles(algorithm):
    outcome = run(algorithm, instance("normal"), 0)
    assert outcome.stopped and outcome.regions.masses.sum() == pytest.approx(1000)
    assert algorithm.obstacle(cp.Table([0, 1, 1, 3]))
    assert algorithm.obstacle(cp.Hedonic([0, 1], sampling_variance=1, apart=[["1", "2"]]))
    assert (algorithm.obstacle(game(SQUARE)) is None) == (algorithm is lbg)


@pytest.mark.parametrize("start", [1e20, -1e20, 1e9])
def test_spread_from_far_away(start):
    """Lemma 4.5 in 200 digits gives the first end. From there it goes on as from any other agent."""
    with mpmath.workdps(200):

        def excess(end):
            mass = mpmath.ncdf(-end)
            mean = mpmath.npdf(end) / mass
            return mpmath.log(2 * 1000 * mass * (abs(start) - mean) * (mean - end) / 10)

        first = float(mpmath.findroot(excess, 8)) * np.sign(start)
    far, near = (run(spread, instance("normal"), start=point).regions for point in (start, first))
    assert spread.favourite_end(instance("normal"), start, -int(np.sign(start))) == pytest.approx(first)
    assert len(far) > 5 and far.boundaries[np.abs(far.boundaries) < 4] == pytest.approx(near.boundaries)


def test_seeding_cut_short_still_gives_the_count():
    agents = cp.generate("cloud", 500)
    assert len(run(lbg, agents, 0, coalitions=40).partition) == 40
    assert len(cp.solve(game(SQUARE), coalitions=40, time_limit=0).regions) == 40
