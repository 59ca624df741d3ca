import json

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

import cpfl_opt as cp
from cpfl_opt.games.density.regions import Regions
from tests.densities import SQUARE, UNIFORM, game, instance, midpoints, normal

LAPLACE = {"family": "laplace", "mean": 0, "scale": 1}
INTERVALS = [
    (-np.inf, np.inf),
    (-1, 2),
    (0.3, 0.3 + 1e-9),
    (2, 2.1),
    (5.9, 6.4),
    (7, np.inf),
    (-61, -60),
    (300, 300.001),
]


def moments(density, low, high):
    return [
        float(field[0]) for field in game(density).line.moments(np.array([low * 1.0]), np.array([high * 1.0]))
    ]


@pytest.mark.parametrize(("low", "high"), INTERVALS)
@pytest.mark.parametrize("family", ["normal", "laplace"])
def test_closed_forms_match_quadrature_in_high_precision(family, low, high):
    with mpmath.workdps(30):
        fall = (lambda t: t * t / 2) if family == "normal" else abs
        peak = mpmath.mpf(min(max(0, low), high))
        cuts = sorted({low, peak, high})
        mass, first, second = (
            mpmath.quad(lambda t, p=power: (t - peak) ** p * mpmath.exp(fall(peak) - fall(t)), cuts)
            for power in range(3)
        )
        log_mass = mpmath.log(mass / (mpmath.sqrt(2 * mpmath.pi) if family == "normal" else 2)) - fall(peak)
        expected = [log_mass, peak + first / mass, second / mass - (first / mass) ** 2]
    found = moments(normal() if family == "normal" else LAPLACE, low, high)
    assert found[:2] == pytest.approx([float(x) for x in expected[:2]], rel=1e-12, abs=1e-14)
    assert found[2] == pytest.approx(float(expected[2]), rel=1e-8, abs=0)


@pytest.mark.parametrize("distribution", [stats.t(3), stats.gamma(0.5), stats.triang(0.3), stats.lognorm(1)])
def test_scipy_distributions_match_their_own_integrals(distribution):
    mass = distribution.cdf(0.9) - distribution.cdf(0.1)
    first, second = (
        integrate.quad(lambda t, p=p: t**p * distribution.pdf(t), 0.1, 0.9, points=[0.3])[0] for p in (1, 2)
    )
    expected = [np.log(mass), first / mass, second / mass - (first / mass) ** 2]
    assert moments(distribution, 0.1, 0.9) == pytest.approx(expected, rel=1e-8)
    assert moments(distribution, -np.inf, np.inf) == pytest.approx([0, *distribution.stats()], abs=1e-8)


def test_a_mixture_of_a_histogram_and_a_uniform():
    histogram = {"family": "histogram", "edges": [0, 1, 2, 4], "masses": [1, 0, 2], "weight": 3}
    regions = Regions.read(game([histogram, UNIFORM], 2, samples=8, prior_variance=0.5), "1.5")
    assert regions.masses == pytest.approx([4, 4])
    assert regions.centroids == pytest.approx([0.5, 3])
    assert regions.value == pytest.approx(2 * 2 + 0.5 * 8 + 4 / 12 + 4 * 4 / 12)


def test_cells_in_the_plane_match_a_fine_grid():
    tilted = stats.multivariate_normal([1, 0], [[1, 0.6], [0.6, 0.8]])
    density = [
        {"distribution": tilted, "weight": 2},
        {"family": "laplace", "mean": [-1, 1], "scale": 0.4},
        SQUARE,
    ]
    sites = np.random.default_rng(0).normal(size=(6, 2))
    points = np.stack(np.meshgrid(*[midpoints(-7, 7, 700)] * 2), axis=-1).reshape(-1, 2)
    heights = 2 * tilted.pdf(points) + stats.laplace([-1, 1], 0.4).pdf(points).prod(axis=1)
    weights = (heights + ((points > 0) & (points < 1)).all(axis=1)) * 0.02**2 * 250
    labels = ((points[:, None] - sites) ** 2).sum(axis=2).argmin(axis=1)
    centroids = np.array([np.average(points[labels == at], 0, weights[labels == at]) for at in range(6)])
    regions = Regions.read(game(density), sites)
    assert regions.masses == pytest.approx(np.bincount(labels, weights), rel=3e-3)
    assert regions.centroids == pytest.approx(centroids, abs=2e-3)
    assert regions.distortion == pytest.approx(
        weights @ ((points - centroids[labels]) ** 2).sum(axis=1), rel=3e-4
    )


@pytest.mark.parametrize("dimension", [2, 4])
def test_halving_a_normal_obliquely(dimension):
    regions = Regions.read(game(normal([5] * dimension)), [[4] * dimension, [6] * dimension])
    assert (regions.standard_error > 0) == (dimension > 2)
    assert regions.distortion == pytest.approx(
        1000 * (dimension - 2 / np.pi), abs=1e-9 + 5 * regions.standard_error
    )


def test_a_distribution_that_can_only_be_sampled():
    dirichlet = stats.dirichlet([1, 2, 3])
    regions = Regions.read(game(dirichlet), [[0, 0, 0]])
    assert regions.distortion == pytest.approx(1000 * dirichlet.var().sum(), rel=0.01)


@pytest.mark.parametrize("name", ["normal", "ramp", "three-bumps"])
def test_instances_survive_saving(name):
    document = instance(name).to_dict()
    assert cp.Density.from_dict(json.loads(json.dumps(document))).to_dict() == document


@pytest.mark.parametrize(
    ("density", "message"),
    [
        ({"family": "normal", "mean": 0, "sdd": 1}, "did you mean 'sd'"),
        ({"family": "nromal", "mean": 0, "sd": 1}, "did you mean 'normal'"),
        ({"family": "laplace", "mean": 0, "sd": 1}, "unknown key 'sd'"),
        ({"family": "normal", "mean": 0}, "'sd' is missing"),
        (normal(sd=0), "sd must be positive"),
        (normal(mean=float("nan")), "mean must be finite"),
        (normal(mean=[[0, 1], [2]]), "mean must be a number"),
        (normal([0, 0], [1, 1, 1]), "mean has 2 entries, but sd has 3"),
        (normal(1e20, 1), "distance from 0"),
        ([normal(), normal([0, 0])], "component 2 of the density: it has 2 dimensions"),
        (normal(weight=-1), "must not be negative"),
        (normal(weight=0), "all 0"),
        ([], "at least one component"),
        ({"family": "uniform", "low": 1, "high": 0}, "high less low must be positive"),
        ({"family": "histogram", "edges": [0, 1], "masses": [1, 1]}, "need 3 edges"),
        ({"family": "histogram", "edges": [0, 2, 1], "masses": [1, 1]}, "step of edges"),
        ("normal", "expected a family"),
        (stats.cauchy(), "finite, positive variance"),
        (stats.poisson(2), "continuous"),
        (stats.gamma, "its parameters"),
    ],
)
def test_bad_densities(density, message):
    with pytest.raises(cp.InputError, match=message):
        game(density)


def test_unknown_keys_and_unsavable_games():
    with pytest.raises(cp.InputError, match="did you mean 'samples'"):
        cp.Density.from_dict({"density": [normal()], "sampels": 1, "sampling_variance": 1})
    with pytest.raises(cp.InputError, match="cannot be saved"):
        game(stats.norm()).to_dict()


@pytest.mark.parametrize(
    "given",
    [
        "-1, 1/2",
        "-1|0.5",
        "[-1, 0.5]",
        "centroids: 1,-2,0",
        '{"centroids": [-2, 0, 1]}',
        np.array([-1, 0.5]),
        {"result": {"boundaries": [-1, 0.5]}},
    ],
)
def test_ways_to_give_regions(given):
    assert Regions.read(game(normal()), given).boundaries.tolist() == [-1, 0.5]


@pytest.mark.parametrize(
    ("density", "given", "message"),
    [
        (UNIFORM, "0.6,0.3", "must ascend"),
        (UNIFORM, "0.5,2", "only 2 hold any agents"),
        (UNIFORM, "a,b", "must be a number"),
        (UNIFORM, "centroid: 1,1", "did you mean 'centroids'"),
        (UNIFORM, {"partition": []}, "needs 'boundaries' or 'centroids'"),
        (UNIFORM, "[1,", "not valid JSON"),
        (SQUARE, "0,0|1", "2 coordinates"),
        (SQUARE, "0,0|0,0", "only 1 hold"),
        (SQUARE, {"boundaries": [1]}, "give centroids"),
    ],
)
def test_bad_regions(density, given, message):
    with pytest.raises(cp.InputError, match=message):
        Regions.read(game(density), given)
