import io
import subprocess
import sys
from fractions import Fraction

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import cpfl_opt as cp
from cpfl_opt.plots.coalitions import plot_coalitions, plot_gains
from cpfl_opt.plots.gains import gains_of
from cpfl_opt.plots.projection import view_of
from tests.report.reading import ODD_NAMES

RANDOM = np.random.default_rng(0)
SILO = {"theta": 10, "lambda_": 8e-6, "alpha": 0.05, "beta": 0.2}


def normal(dimension):
    return cp.Density({"family": "normal", "mean": [0] * dimension, "sd": 1}, 1000, sampling_variance=30)


SUBJECTS = {
    "one agent": (cp.Hedonic([[1, 2, 3]], sampling_variance=0), [0]),
    "one place": (cp.Hedonic([[1, 1]] * 3, sampling_variance=1), [0, 0, 1]),
    "huge means": (cp.Hedonic([-1e100, 0, 1e100], [1, 2, 300], sampling_variance=1), [0, 0, 1]),
    "many intervals": (cp.Hedonic(range(3000), sampling_variance=9), np.arange(3000) // 7),
    "model weights": (cp.Hedonic(RANDOM.integers(0, 9, (12, 500)), sampling_variance=9), np.arange(12) % 3),
    "many silos": (cp.Silo(range(1, 201), **SILO), np.arange(200) // 3),
    "one large silo": (cp.Silo(range(1, 61), **SILO), [0] * 60),
    "worthless table": (cp.Table(np.zeros(8)), [0, 0, 1]),
    "density in the plane": (normal(2), [[0, 1], [0, -1]]),
    "density in space": (normal(3), [[0, 1, 0], [0, -1, 0]]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SUBJECTS)
def test_every_shape_of_game_is_drawn(name):
    figure = Figure()
    for plot, axes in zip((plot_coalitions, plot_gains), figure.subplots(2), strict=True):
        assert plot(*SUBJECTS[name], ax=axes) is figure
        assert axes.has_data() and axes.get_xlabel()
    figure.savefig(io.BytesIO(), format="png", dpi=40)


def test_dots_stand_at_the_means_in_their_coalitions_colours():
    game = cp.Hedonic([[0, 0], [9, 9], [0, 1]], sampling_variance=5)
    (dots,) = plot_coalitions(cp.solve(game)).axes[0].collections
    first, second, third = map(tuple, dots.get_facecolors())
    assert np.array_equal(dots.get_offsets(), game.means) and first == third != second


def test_the_projection_keeps_a_plane_whole():
    flat = RANDOM.normal(size=(40, 2))
    view = view_of(1e6 + flat @ np.linalg.qr(RANDOM.normal(size=(7, 2)))[0].T, np.ones(40))
    distances = [np.linalg.norm(points[:, None] - points, axis=2) for points in (flat, view.places)]
    assert np.allclose(*distances)


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:Matplotlib currently")
def test_names_are_never_formulas():
    game = cp.Hedonic(range(8), sampling_variance=9, names=ODD_NAMES)
    figure = plot_gains(cp.solve(game))
    figure.savefig(io.BytesIO(), format="png", dpi=40)  # a formula with \nosuch would raise
    assert ODD_NAMES[0] in [label.get_text() for label in figure.axes[0].get_yticklabels()]
    with matplotlib.rc_context({"text.usetex": True}):
        assert not any(label.get_usetex() for label in plot_gains(cp.solve(game)).axes[0].get_yticklabels())


@pytest.mark.parametrize("seed", range(40))
def test_gains_match_exact_outcomes(seed):
    random = np.random.default_rng(seed)
    means = [10**17 * (seed % 2) + Fraction(int(x), 10) for x in random.integers(0, 3, 6)]
    game = cp.Hedonic(means, random.integers(1, 3, 6), sampling_variance=Fraction(seed % 4, 200))
    assert_exact(game, random.integers(0, 3, 6))


@pytest.mark.parametrize("payoff", ["individual", "common", "transferable"])
@pytest.mark.parametrize("sharing", ["equal", "size", "accuracy", "shapley", "inverse-size"])
def test_silo_gains_match_exact_outcomes(payoff, sharing):
    samples = [625, 625, 7500, 300, 9000, 15000]  # with linear satisfaction the first two tie
    for satisfaction in ("log", "linear"):
        game = cp.Silo(samples, **SILO, satisfaction=satisfaction, payoff=payoff, sharing=sharing)
        assert_exact(game, [0, 0, 1, 1, 1, 2])


def assert_exact(game, labels):
    partition = game.partition(labels)
    now = {name: outcome for coalition in partition for name, outcome in game.outcomes(coalition).items()}
    exact = [(now[name] - game.outcomes([name])[name]) * game.sense for name in game.names]
    gains = gains_of(game, partition)
    assert gains.signs.tolist() == [(gain > 0) - (gain < 0) for gain in exact]
    assert gains.amounts.tolist() == pytest.approx(list(map(float, exact)), rel=1e-6, abs=0)


def test_a_tie_is_no_loss():
    game = cp.Hedonic([0.1, 0.3], sampling_variance=0.02)
    assert gains_of(game, game.partition("1,2")).signs.tolist() == [0, 0]


def test_a_game_alone_is_refused():
    with pytest.raises(cp.InputError, match="no partition to draw"):
        plot_coalitions(SUBJECTS["one place"][0])


def test_global_state_is_left_alone():
    script = """
import sys, matplotlib, cpfl_opt as cp
from cpfl_opt.report.writing import report_html
before = repr(matplotlib.rcParams.copy())
solution = cp.solve(cp.Hedonic([1, 2, 9], sampling_variance=3))
assert report_html(solution) == report_html(solution)
assert not {"matplotlib.pyplot", "numba", "scipy"} & set(sys.modules)
assert repr(matplotlib.rcParams.copy()) == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
