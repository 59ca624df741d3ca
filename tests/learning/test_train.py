import json
from pathlib import Path

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.cli.main import main
from cpfl_opt.learning.train import federate
from tests.learning.simulation import COUNTS, assert_unbiased, mean_sites, regression_sites

HOMES = str(Path(__file__).parents[2] / "instances" / "radon-homes.csv")
LABELS = np.arange(12) % 3
SCHEMES = ("partition", "alone", "grand")


def assert_the_game_predicts(game, estimates, truth):
    """`estimates` and `truth` are by site, coordinate and repetition."""
    for labels in ([0, 0, 1, 1], [0, 0, 0, 0], [0, 1, 2, 3]):
        partition = game.partition(labels)
        predicted = [float(error) for members in partition for error in game.outcomes(members).values()]
        errors = ((federate(estimates, game.samples, partition) - truth) ** 2).sum(axis=1)
        assert_unbiased(errors.T, predicted, 0.05 * np.array(predicted))


def test_lemma_2_2():
    rng, counts, priors = np.random.default_rng(1), [2, 5, 9, 20], np.array([[0, 0], [1, 0], [1, 1], [0, 2]])
    truth = priors[:, :, None] + rng.normal(size=(4, 2, 20_000)) * np.sqrt([[0.5], [0.2]])
    noise = np.array([(rng.exponential(size=(n, 2, 20_000)) - 1).mean(axis=0) for n in counts])
    game = cp.Hedonic(priors, counts, sampling_variance=5, prior_variance=0.7)
    assert_the_game_predicts(game, truth + noise * [[1], [2]], truth)


def test_lemma_a_2():
    rng, counts, scales = np.random.default_rng(2), np.array([9, 12, 16, 30]), np.array([2, 0.5])
    priors = np.array([[0, 0], [1, 0], [1, 1], [0, 2]])
    truth, estimates = priors[:, :, None] + rng.normal(size=(4, 2, 20_000)) * 0.5, []
    for count, own in zip(counts, truth, strict=True):
        features = rng.normal(size=(20_000, count, 2)) * scales
        targets = features @ own.T[:, :, None] + rng.normal(0, 3**0.5, (20_000, count, 1))
        estimates.append(np.linalg.solve(features.mT @ features, features.mT @ targets)[:, :, 0].T)
    game = cp.Hedonic(priors, (counts - 3) / (scales**-2).sum(), sampling_variance=3, prior_variance=0.5)
    assert_the_game_predicts(game, np.array(estimates), truth)


def assert_predicted_matches_measured(tables, **options):
    """The partition knows no more than the game does, as the prediction assumes."""
    labels = np.arange(120) % 30
    trials = [
        cp.train(rows, labels, agent="site", target="y", splits=1, **options).schemes for rows in tables
    ]
    measured, predicted = (
        np.array([[trial[scheme][figure] for scheme in SCHEMES] for trial in trials])
        for figure in ("measured", "predicted")
    )
    assert_unbiased(measured - predicted, 0, 0.15 * predicted.mean(axis=0))


@pytest.mark.parametrize("options", [{"prior": "prior"}, {}], ids=["given", "pilot"])
def test_predicted_errors_of_means(options):
    rng = np.random.default_rng(3)
    tables = (
        mean_sites(rng, rng.normal(size=(120, 2)), 4, 0.5, np.tile(2 * COUNTS, 10))[0] for _ in range(100)
    )
    assert_predicted_matches_measured(tables, **options)


@pytest.mark.parametrize("options", [{"prior": "prior"}, {"weights": "observed"}], ids=["given", "pilot"])
def test_predicted_errors_of_least_squares(options):
    rng, counts = np.random.default_rng(4), np.tile(6 * COUNTS, 10)
    tables = (regression_sites(rng, rng.normal(0, 0.5, (120, 3)), 2, 0.6, counts) for _ in range(70))
    assert_predicted_matches_measured(tables, features="x", **options)


def test_the_pilot_that_chose_a_partition_is_never_held_out():
    # Rows are powers of 2, so with a site's own mean as the model, its error tells which row was held out.
    values = 2.0 ** np.arange(4)
    rows = {"site": ["a"] * 4, "y": values}
    for seed in range(5):
        pilot = cp.fit(rows, "site", "y", seed=seed).means[0, 0]
        rest = values[values != pilot]
        trial = cp.train(rows, "a", agent="site", target="y", seed=seed, splits=30)
        assert set(trial.each_split("alone")) == {(y - (rest.sum() - y) / 2) ** 2 for y in rest}


def test_the_optimum_beats_both_baselines_on_clustered_sites():
    rows, _ = mean_sites(np.random.default_rng(5), 5.0 * LABELS[:, None], 4, 0, np.full(12, 24))
    trial = cp.train(rows, agent="site", target="y", prior="prior")
    errors = {scheme: figures["held_out"] for scheme, figures in trial.schemes.items()}
    assert errors["partition"] < errors["alone"] < errors["grand"]
    assert trial.coalitions[0]["members"] == ["0", "3", "6", "9"]


def test_the_command_on_radon(tmp_path, capsys):
    counties = list(cp.fit(HOMES, "county", "log_radon").names)
    (tmp_path / "deal.json").write_text(json.dumps([counties[:40], counties[40:]]))
    command = ["train", HOMES, str(tmp_path / "deal.json"), "--agent", "county", "--target", "log_radon"]
    assert main([*command, "--splits", "3", "--json", "-o", str(tmp_path / "out.csv")]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [len(result["schemes"][scheme]["held_out_by_split"]) for scheme in SCHEMES] == [3, 3, 3]
    assert "3 sites could spare no row" in result["notes"][-1]
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + 2 + 85 + 1
    assert main([*command, "--with-pilot", "--splits", "1"]) == 0
    assert "predicted" not in capsys.readouterr().out
    assert main([*command, "--time-limit", "0"]) == 3
    assert "Stopped early" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"partition": "a"}, "omits"),
        ({"held_out": 1}, "between 0 and 1"),
        ({"splits": 0}, "at least 1"),
        ({"pilot": 1}, "no rows to train on"),
        ({"pilot": 0.5}, "no site has a row to spare"),
        ({"epochs": 3}, "does not apply to the mean model"),
        ({"model": "least-squares"}, "needs features"),
        ({"model": "logistic"}, "needs features"),
        ({"model": "logistic", "theta": 1}, "needs theta, lambda and worth"),
        ({"organisations": 2}, "either the column of sites"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cp.InputError, match=message):
        cp.train({"s": list("aabb"), "y": [1, 2, 3, 4]}, agent="s", target="y", **options)


def test_held_out_rows_do_not_choose_the_partition():
    def trained(values):
        rows = {"site": list("aaaabbbb"), "y": values, "prior": [0] * 4 + [1] * 4}
        return cp.train(rows, agent="site", target="y", prior="prior", splits=1).schemes["alone"]

    values = np.array([0.1, -0.2, 0.3, 0, 1.1, 0.8, 1.3, 1])
    predictions = [trained(values + 100 * step)["predicted"] for step in np.eye(8)]
    assert predictions.count(trained(values)["predicted"]) == 2  # one row of each site is held out
