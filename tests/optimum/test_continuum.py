import json

import numpy as np
import pytest
from scipy import stats

import cpfl_opt as cp
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.continuum import corners, discs, information, plane, radial
from tests.densities import MAX_1960, OPTIMA, SQUARE, UNIFORM, game, instance, normal


@pytest.mark.parametrize(("sampling_variance", "count", "value"), OPTIMA)
def test_the_table_of_the_standard_normal(sampling_variance, count, value):
    best = cp.solve(game(normal(), sampling_variance))
    assert (best.status, best.proof, len(best.centroids)) == ("optimal", "numerical", count)
    assert best.value == pytest.approx(value, rel=1e-11)
    assert value * (1 - 1e-6) <= best.bound <= value
    assert best.boundaries == pytest.approx((best.centroids[:-1] + best.centroids[1:]) / 2, abs=1e-10)


@pytest.mark.parametrize("count", MAX_1960)
def test_the_distortions_of_max(count):
    best = cp.solve(game(normal(), 0, samples=1), coalitions=count)
    assert best.status == "optimal"
    assert best.value == pytest.approx(MAX_1960[count], rel=3e-4)


def test_three_peaks_with_three_coalitions():
    best = cp.solve(instance("three-bumps"), coalitions=3)
    assert best.status == "optimal"
    assert best.regions.distortion == pytest.approx(999.9988, abs=1e-4)
    assert best.gap == pytest.approx((best.value - best.bound) / (best.value - 300), rel=1e-3)


@pytest.mark.parametrize("gap", [0.1, 1e-3, None])
def test_a_uniform_density_has_a_closed_form(gap):
    least = min(count + 1000 / 12 / count**2 for count in range(1, 20)) + 2000
    best = cp.solve(game(UNIFORM, prior_variance=2), gap=gap)
    assert best.status == "optimal"
    assert best.bound <= least <= best.value * (1 + 1e-14) <= least * (1 + (gap or 1e-13))


@pytest.mark.parametrize("seed", range(6))
def test_no_pair_of_boundaries_beats_the_bound_on_a_random_mixture(seed):
    rng = np.random.default_rng(seed)
    histogram = {
        "family": "histogram",
        "edges": np.sort(rng.uniform(-9, 9, 6)),
        "masses": rng.random(5) * [1, 0, 1, 1, 1],
    }
    laplace = {"family": "laplace", "mean": rng.uniform(-9, 9), "scale": rng.uniform(0.1, 1)}
    mixture = game([normal(rng.uniform(-9, 9), rng.uniform(0.05, 2), rng.random()), histogram, laplace], 0, 1)
    grid = np.linspace(-12, 12, 300)
    left, right = (grid[at] for at in np.triu_indices(len(grid), 1))
    ends = [np.full(len(left), -np.inf), left, right, np.full(len(left), np.inf)]
    cells = [mixture.line.moments(ends[at], ends[at + 1]) for at in range(3)]
    scanned = sum(cell.mass * cell.variance for cell in cells).min()
    best = cp.solve(mixture, coalitions=3)
    assert best.status == "optimal"
    assert scanned * 0.99 < best.bound <= best.value <= scanned * (1 + 1e-9)
    assert cp.solve(mixture, coalitions=3, gap=0.2).bracket.floor <= best.value


def test_offset_scale_and_scipy_change_nothing():
    for density, scale in ((normal(1e8), 1), (normal(0, 1e-9), 1e-18), (stats.gennorm(2, scale=2**0.5), 1)):
        best = cp.solve(game(density, 10 * scale))
        assert (best.status, best.value) == ("optimal", pytest.approx(114.000382499 * scale, rel=1e-9, abs=0))


def test_a_heavy_tail():
    best = cp.solve(game(stats.t(3), 0, 1), coalitions=2)
    assert best.status == "optimal"
    assert best.bound <= best.value <= 3 - (2 * 3**0.5 / np.pi) ** 2 + 1e-9


@pytest.mark.parametrize("mean", [0, [0, 0], [0, 0, 0]])
def test_no_time_still_gives_regions_and_a_valid_bound(mean):
    stopped = cp.solve(game(normal(mean), 50), time_limit=0)
    assert (stopped.status, stopped.stopped) == ("feasible", "the time limit was reached")
    assert stopped.bound <= 317.48 * np.size(mean) ** 1.3 and stopped.bound < stopped.value


def test_the_result_and_its_refusals():
    best = cp.solve(instance("normal"), start="-1,0,1")
    result = json.loads(json.dumps(best.to_dict(), allow_nan=False))
    assert {"status", "proof", "value", "bound", "gap", "centroids", "boundaries"} <= set(result)
    assert Regions.read(best.game, result).value == best.value
    assert "numerical" in str(best)
    for call, message in (
        (best.certificate, "no certificate"),
        (lambda: cp.solve(game(normal(), 0)), "give their number"),
        (lambda: cp.solve(game(normal(), 1e-20)), "the limit is 10,000"),
        (lambda: cp.solve(game(normal([0, 0]), 1e-20)), "than the limit"),
        (lambda: cp.solve(best.game, coalitions=0), "whole number"),
        (lambda: cp.solve(best.game, coalitions=2, start="0,1,2"), "2 are demanded"),
    ):
        with pytest.raises(cp.InputError, match=message):
            call()


def test_ten_coalitions_in_the_plane_to_two_percent():
    best = cp.solve(game(normal([0, 0]), 30), gap=0.02)
    assert (best.status, best.centroids.shape, best.boundaries) == ("optimal", (10, 2), None)
    assert 0.98 * best.value <= best.bound < best.value < 629


@pytest.mark.parametrize(
    ("density", "count", "least"),
    [(SQUARE, 4, 1 / 24), (normal([0, 0]), 2, 2 - 2 / np.pi), (normal([0, 0]), 3, 2 - 27 / 8 / np.pi)],
)
def test_known_optima_in_the_plane(density, count, least):
    best = cp.solve(game(density, 0, 1), coalitions=count, gap=0.03)
    assert best.value == pytest.approx(least, rel=1e-8)
    assert 0.97 * least <= best.bracket.floor <= least


def test_an_unmet_gap_is_not_called_optimal():
    best = cp.solve(game(normal([0, 0, 0]), 0, 1), coalitions=2)
    assert (best.status, best.stopped) == ("feasible", None)
    assert best.value == pytest.approx(3 - 2 / np.pi, rel=2e-4)
    assert 0.99 * best.value < best.bound <= 3 - 2 / np.pi


@pytest.mark.parametrize("dimension", [2, 5])
def test_one_coalition_is_proven_where_samples_are_noisy(dimension):
    best = cp.solve(game(normal([1] * dimension), 1500), gap=1e-3)
    assert (best.status, best.value) == ("optimal", pytest.approx(1500 + 1000 * dimension))


def test_corners_never_flatter_any_centres():
    rng = np.random.default_rng(1)
    mixture = game(
        [normal([0, 0], [1, 2]), SQUARE, stats.multivariate_normal([3, 1], [[1, 0.5], [0.5, 1]])], 0, 1
    )
    points, weights, added = corners.in_plane(mixture, 600, 1e-6)
    for count in (1, 2, 5, 30):
        sites = rng.normal(size=(count, 2))
        regions = Regions.around(mixture, sites)
        true = regions.distortion + regions.masses @ ((regions.sites - regions.centroids) ** 2).sum(axis=1)
        lower = weights @ ((points[:, None] - sites) ** 2).sum(axis=2).min(axis=1) - added
        assert true - added - 1e-3 <= lower <= true


def test_the_greatest_gain_covers_a_dense_scan():
    regions = Regions.read(game(normal([0, 0])), "0,1|1,-1|-1,-1")
    pricing = plane._Pricing(regions, 300, None, Limit())
    pricing.prices *= np.random.default_rng(0).uniform(0, 1.5, len(pricing.prices))
    centres = np.stack(np.meshgrid(*[np.linspace(-4, 4, 161)] * 2), axis=-1).reshape(-1, 1, 2)
    scanned = (
        np.maximum(pricing.prices - ((centres - pricing.points) ** 2).sum(axis=2), 0) @ pricing.weights
    ).max()
    assert scanned <= pricing.greatest_gain() <= scanned * 1.003


@pytest.mark.parametrize("mode", ["always", "never"])
def test_the_disc_kernels(mode, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", mode)
    rng = np.random.default_rng(0)
    sources, targets, (weights, prices) = (
        rng.normal(size=(40, 2)),
        rng.normal(size=(200, 2)),
        rng.random((2, 40)),
    )
    depths, tiles = prices - ((targets[:, None] - sources) ** 2).sum(axis=2), discs.Tiles.of(targets)
    weights, prices, own = weights.copy(), prices.copy(), rng.random(200)
    assert discs.gains(sources, weights, prices, tiles, 1e-9, Limit()) == pytest.approx(
        np.maximum(depths, 0) @ weights, abs=1e-8
    )
    assert discs.covers(sources, weights, prices, tiles, own, 1e-9, Limit()) == pytest.approx(
        (depths + own[:, None] > 0) @ weights
    )


def test_information_bounds_stay_below_known_partitions():
    counts = np.array(list(MAX_1960), dtype=float)
    known, line = np.array(list(MAX_1960.values())) * 1.001, game(normal())
    assert information.least_distortions(line, counts) == pytest.approx(1 / counts**2)
    by_radius = radial.least_distortions(line.components[0], 4, counts, Limit())
    assert (by_radius <= known).all() and by_radius[2] > 0.7 * known[2]
    cube = game({"family": "uniform", "low": [0, 0, 0], "high": 1})
    assert 0.7 / 16 < information.least_distortions(cube, np.array([8.0]))[0] <= 1 / 16


def test_a_centre_gains_what_sampling_says():
    points = np.random.default_rng(0).normal(size=(200_000, 3))
    sampled = np.maximum(
        1 + 0.3 * (points**2).sum(axis=1) - ((points - [1.5, 0, 0]) ** 2).sum(axis=1), 0
    ).mean()
    assert radial._gains(3, 1, 0.3, np.array([1.5]))[0] == pytest.approx(sampled, rel=0.02)


@pytest.mark.parametrize(("weight", "count"), [(1, 4), (1e-15, 3)])
def test_a_peak_far_away_in_the_plane(weight, count):
    peaks = game([normal([0, 0]), normal([1e9, 0], weight=weight)], 0, 1)
    found = cp.solve(peaks, coalitions=count, gap=0.9)
    assert found.bound <= found.value == pytest.approx(2 - 2 / np.pi, rel=1e-6)


def test_more_possible_counts_than_memory_holds(monkeypatch):
    monkeypatch.setattr("cpfl_opt.games.density.game.MOST_CELLS", 2)
    found = cp.solve(game(stats.multivariate_t([0, 0], df=5), 1e-12))
    assert found.status == "feasible" and 0 < found.bound < found.value


@pytest.mark.parametrize("offset", [0, 2**30, -(2**33)])
@pytest.mark.parametrize("void", [2**10, 2**26])
def test_a_histograms_far_peaks_keep_their_variance(offset, void):
    """Two flat peaks of width 4 and mass 500, each best cut in two: 4 S + 1000 (2^2 / 12)."""
    edges = [offset + start + step for start in (0, void) for step in range(5)]
    peaks = game({"family": "histogram", "edges": edges, "masses": [1] * 4 + [0] + [1] * 4}, 200)
    best = cp.solve(peaks, gap=1e-4)
    assert best.status == "optimal" and best.value == pytest.approx(800 + 1000 / 3, rel=1e-9)
    assert cp.check(peaks, {"boundaries": [offset + void / 2]}).value == pytest.approx(
        400 + 4000 / 3, rel=1e-12
    )


@pytest.mark.parametrize("dimension", [2, 3])
def test_far_sites_and_offsets_change_no_value(dimension):
    far = game(normal([2**32] * dimension), 400)
    assert cp.run("together", far).value == pytest.approx(400 + 1000 * dimension, rel=1e-7)
    sites = np.zeros((2, dimension))
    sites[:, 0] = -1e12, 1e12
    halves = cp.check(game(normal([0] * dimension), 400), sites, "rational").value
    assert halves == pytest.approx(
        800 + 1000 * (dimension - 2 / np.pi), rel=1e-12 if dimension == 2 else 1e-4
    )


def test_a_bound_above_the_best_partition_proves_nothing():
    bracket = cp.solve(instance("normal"), time_limit=0).bracket
    gap = bracket.gap
    bracket.prove(1.01 * bracket.cost)
    assert not bracket.settled and bracket.gap == gap > 0.5
