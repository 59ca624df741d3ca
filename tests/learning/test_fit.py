import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cpfl_opt as cp
from cpfl_opt.cli.main import main
from tests.learning.simulation import COUNTS, assert_unbiased, mean_sites, regression_sites

INSTANCES = Path(__file__).parents[2] / "instances"
HOMES = INSTANCES / "radon-homes.csv"
PRIORS = np.column_stack([np.arange(12) % 3, np.arange(12) % 2]).astype(float)


def variances(game):
    return float(game.sampling_variance), game.unclipped_prior_variance


def test_given_priors_recover_both_variances():
    rng = np.random.default_rng(1)
    games = [cp.fit(mean_sites(rng, PRIORS, 4, 0.5)[0], "site", "y", prior="prior") for _ in range(500)]
    assert_unbiased(list(map(variances, games)), (4, 0.5), (0.06, 0.05))
    assert np.array_equal(games[0].means, PRIORS)
    assert np.array_equal(games[0].samples, COUNTS)


def test_a_common_prior_recovers_the_variance_between_sites():
    rng = np.random.default_rng(2)
    games = [cp.fit(mean_sites(rng, 0 * PRIORS + 7, 4, 0.5)[0], "site", "y", pilot=0) for _ in range(500)]
    assert_unbiased(list(map(variances, games)), (4, 0.5), (0.06, 0.05))


def test_a_pilots_v_is_the_real_variance_of_true_means_about_prior_ones():
    """A miss that all sites share costs no coalition anything, so it is no part of V."""
    rng, misses = np.random.default_rng(3), []
    for seed in range(500):
        rows, truth = mean_sites(rng, PRIORS, 4, 0.5)
        game = cp.fit(rows, "site", "y", seed=seed)
        real = np.cov((game.means - truth).T, aweights=game.samples).trace()
        misses.append(np.array(variances(game)) - (4, real))
    assert_unbiased(misses, 0, (0.06, 0.05))
    assert np.array_equal(game.samples, COUNTS - np.rint(COUNTS / 4))


def test_a_pilot_of_few_similar_sites_does_not_overrate_the_cost_of_pooling():
    rng, predicted, expected = np.random.default_rng(7), [], []
    for seed in range(300):
        rows, truth = mean_sites(rng, np.zeros((12, 1)), 4, 0.1, 2 * COUNTS)
        game = cp.fit(rows, "site", "y", seed=seed)
        predicted.append(float(game.value(game.names)))
        expected.append(4 + game.samples @ (truth[:, 0] - np.average(truth[:, 0], weights=game.samples)) ** 2)
    assert_unbiased(np.subtract(predicted, expected), 0, 0.15 * np.mean(expected))


def test_regression_recovers_both_variances():
    rng, priors = np.random.default_rng(4), np.random.default_rng(0).normal(size=(12, 3))
    tables = (regression_sites(rng, priors, 2, 0.6, 3 * COUNTS) for _ in range(300))
    games = [cp.fit(rows, "site", "y", features="x", prior="prior") for rows in tables]
    assert_unbiased(list(map(variances, games)), (2, 0.6), (0.04, 0.05))


def test_too_large_a_regression_is_refused_at_once(monkeypatch):
    rows = {"site": ["a"] * 9, "y": range(9), "x": np.random.default_rng(0).normal(size=(9, 200_000))}
    with pytest.raises(cp.InputError, match="fewer than 200,003 complete rows"):
        cp.fit(rows, "site", "y", features="x")
    monkeypatch.setattr("cpfl_opt.learning.design.MOST_MOMENTS", 11)
    with pytest.raises(cp.InputError, match="12 moments"):
        cp.fit(rows | {"x": rows["x"][:, :2]}, "site", "y", features="x")


def test_regression_weights():
    rows = regression_sites(np.random.default_rng(5), np.zeros((2, 3)), 1, 1, [10, 30])
    through_origin = cp.fit(rows, "site", "y", features="x", pilot=0, intercept=False)
    assert through_origin.samples == pytest.approx([(10 - 3) / 2, (30 - 3) / 2])
    raw = np.column_stack([np.ones(40), rows["x"]])
    traces = [np.trace(np.linalg.solve(own.T @ own, raw.T @ raw / 40)) for own in (raw[:10], raw[10:])]
    observed = cp.fit(rows, "site", "y", features="x", pilot=0, weights="observed")
    assert 1 / observed.samples == pytest.approx(traces)


def test_units_and_offsets_change_no_distance():
    rows = regression_sites(np.random.default_rng(6), np.eye(3), 1, 1, [40, 50, 60])
    moved = rows | {"x": rows["x"] * [1e6, 1e-6] + [1e9, 0], "y": rows["y"] + 1e8}
    first, second = (cp.fit(table, "site", "y", features="x") for table in (rows, moved))
    assert second.squared_distances == pytest.approx(first.squared_distances, rel=1e-5)
    assert variances(second) == pytest.approx(variances(first), rel=1e-5)


def test_radon_has_its_published_variance_from_rows_frames_and_summaries():
    frame = pd.read_csv(HOMES)
    summaries = frame.groupby("county", sort=False)["log_radon"].agg(["count", "mean", "var"])
    from_file = cp.fit(HOMES, "county", "log_radon", pilot=1)
    assert float(from_file.sampling_variance) == pytest.approx(0.637, abs=5e-4)
    assert np.array_equal(
        from_file.samples, cp.load(INSTANCES / "radon-counties.csv", sampling_variance=1).samples
    )
    for game in (
        cp.fit(frame, "county", "log_radon", pilot=1),
        cp.fit(summaries, "county", "mean", count="count", variance="var"),
    ):
        assert variances(game) == pytest.approx(variances(from_file))
        assert game.means == pytest.approx(from_file.means)
        assert "further round" in game.description


def test_summaries_predict_their_distance_from_the_truth():
    rng, counts, misses = np.random.default_rng(7), np.tile(COUNTS, 40), []
    for _ in range(100):
        truth = rng.normal(size=len(counts))
        means, spreads = rng.normal(truth, (8 / counts) ** 0.5), 8 * rng.chisquare(counts - 1) / (counts - 1)
        table = {"site": range(len(counts)), "n": counts, "mean": means, "var": spreads}
        game = cp.fit(table, "site", "mean", count="n", variance="var")
        real = np.average((game.means[:, 0] - truth) ** 2, weights=counts)
        misses.append(np.array(variances(game)) - (8, real))
    assert_unbiased(misses, 0, (0.06, 0.012))


def test_whatever_is_left_out_is_reported(tmp_path, capsys):
    lines = ["Survey", "Site;Y;X", *(f"a;{y},5;{y * y}" for y in range(6)), "a;NA;1", ";1;1", "b;1;", "b;2;1"]
    lines += [f"c;{y};3" for y in range(5)]
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    options = ["--agent", "site", "--target", "y", "--features", "x", "--pilot", "0", "--json"]
    assert main(["fit", str(tmp_path / "rows.csv"), *options, "-o", str(tmp_path / "game.json")]) == 0
    printed = capsys.readouterr()
    game = cp.load(tmp_path / "game.json")
    assert game.names == ["a"]
    assert game.to_dict() == json.loads(printed.out)
    for report in ("3 rows with a missing cell (rows 9, 10, 11)", "4 complete rows: 'b'", "collinear: 'c'"):
        assert report in printed.err
        assert report in game.description


def test_a_learning_curve():
    samples = np.array([0, 500, 2000, 7500, 30000, 60000])
    table = {"samples": samples, "accuracy": 0.1 + 0.125 * np.log1p(0.004 * samples)}
    curve = cp.fit(table, target="accuracy", worth=80, baseline=0.1)
    assert (curve.theta, curve.lambda_) == pytest.approx((10, 0.004), rel=1e-6)
    alone = cp.Silo([7500], alpha=0, beta=0, **curve.parameters).value(["1"])
    assert float(alone) == pytest.approx(80 * (table["accuracy"][3] - 0.1))
    assert "does not flatten" in str(cp.fit({"samples": [1, 2, 3], "a": [1, 4, 9]}, target="a", worth=1))


ROWS = {"s": list("aabb"), "y": [1, 2, 3, 5], "p": [1, 1, 2, 3], "one": [1] * 4, "twice": [2, 4, 6, 10]}
SUMMARY = {"count": "one", "variance": "p"}


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"target": "why"}, "unknown column 'why'"),
        ({}, {"agent": None}, "--agent"),
        ({}, {"prior": "y"}, "'y' is used twice"),
        ({}, {"prior": "p"}, "row 4, column 'p': the prior of 'b' differs"),
        ({"p": [1, 1, None, None]}, {"prior": "p"}, "no prior for {b}"),
        ({}, {"prior": "one", "pilot": 0.5}, "not both"),
        ({}, {"pilot": 2}, "from 0 to 1"),
        ({}, {"pilot": 0.1}, "no site can spare a pilot"),
        ({"s": ["a"] * 4}, {"features": "one"}, "'one' is constant"),
        (
            {key: 3 * own for key, own in ROWS.items()},
            {"target": "p", "features": "y,twice"},
            "'y', 'twice' are collinear",
        ),
        ({}, {"features": "p"}, "only sites with fewer than 4"),
        ({"y": [1, 2, np.inf, 1]}, {}, "row 3, column 'y' must be finite"),
        ({"y": list("wxyz")}, {}, "must hold numbers"),
        ({"y": [None] * 4}, {}, "every row has a missing cell"),
        ({"y": [1]}, {}, "of one length"),
        ({"s": list("abcd")}, {"pilot": 0}, "no site has two rows"),
        ({}, SUMMARY, "'a' is repeated"),
        ({"s": list("abcd"), "one": [2.5] * 4}, SUMMARY, "whole number"),
        ({"s": list("abcd"), "p": [-1] * 4}, SUMMARY, "variance is negative"),
        ({"s": list("abcd"), "one": [3] * 4}, SUMMARY | {"pilot": 0.5}, "cannot be split"),
        ({"y": [9, 8, 7, 6]}, {"agent": None, "count": "twice", "worth": 1}, "rise with the samples"),
        ({}, {"count": "twice", "worth": 1}, "agent does not apply"),
    ],
)
def test_refusals(changes, options, message):
    with pytest.raises(cp.InputError, match=message):
        cp.fit(ROWS | changes, **{"agent": "s", "target": "y", **options})


@pytest.mark.parametrize(
    ("last", "message"), [("Total,11", "looks like a totals row"), ("b,oops", "row 5, column 'y'")]
)
def test_faults_in_a_file_are_located(last, message, tmp_path):
    (tmp_path / "rows.csv").write_text(f"s,y\na,1\na,2\nb,3\n{last}\n")
    with pytest.raises(cp.InputError, match=f"rows.csv: .*{message}"):
        cp.fit(tmp_path / "rows.csv", "s", "y")


def test_two_spellings_of_one_site_draw_a_warning():
    with pytest.warns(UserWarning, match=r"'St Louis' and 'st  louis\.' count as two sites"):
        cp.fit({"s": ["St Louis", "St Louis", "st  louis."], "y": [1, 2, 3]}, "s", "y", pilot=0)


def test_a_site_named_like_a_missing_cell_draws_a_warning():
    with pytest.warns(UserWarning, match="'NA' counts as a site"):
        assert cp.fit({"s": ["EU", "EU", "NA"], "y": [1, 2, 3]}, "s", "y", pilot=0).size == 2
