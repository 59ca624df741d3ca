"""`fit` on a million rows beside pandas; held-out errors on the radon data, and on simulated sites."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import cpfl_opt as cp
from benchmarks.timing import timed, verdict

HOMES = Path(__file__).parents[1] / "instances" / "radon-homes.csv"
GROUP_BY = (
    "import pandas, sys; pandas.read_csv(sys.argv[1]).groupby('site')['y'].agg(['count', 'mean', 'var'])"
)


def run(*words):
    return timed(subprocess.run, [sys.executable, *map(str, words)], check=True, capture_output=True)[1]


def speed(rows=1_000_000, sites=1000):
    rng = np.random.default_rng(0)
    site, features = rng.integers(sites, size=rows), rng.normal(size=(rows, 3))
    frame = pd.DataFrame(features, columns=["a", "b", "c"])
    frame["y"] = rng.normal(size=sites)[site] + features.sum(axis=1) + rng.normal(size=rows)
    frame["site"] = np.strings.add("site ", site.astype(str))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        frame.to_csv(path, index=False, float_format="%.5f")
        baseline = run("-c", GROUP_BY, path)
        print(f"a pandas script that only reads and summarises the file: {baseline:.2f} s")
        for model, options in (("mean", {}), ("3 features", {"features": "a,b,c"})):
            words = [word for key, option in options.items() for word in (f"--{key}", option)]
            command = run("-m", "cpfl_opt", "fit", path, "--agent", "site", "--target", "y", *words)
            in_memory = timed(cp.fit, frame, "site", "y", **options)[1]
            print(
                f"{model}: command {command:.2f} s ({command / baseline:.1f} times that; "
                f"3 s {verdict(command <= 3)}), data frame {in_memory:.2f} s"
            )


def radon(splits):
    homes = pd.read_csv(HOMES)
    for counties in (20, 85):
        rows = homes[homes["county"].isin(homes["county"].value_counts().index[:counties])]
        for with_pilot in (False, True):
            trial = cp.train(rows, agent="county", target="log_radon", splits=splits, with_pilot=with_pilot)
            print(f"{counties} counties, {len(trial.splits)} splits, {with_pilot=}")
            for scheme, figures in trial.schemes.items():
                excess = trial.each_split(scheme) - trial.each_split("partition")
                print(
                    f"  {scheme:<10}{'  '.join(f'{key} {figure:.4f}' for key, figure in figures.items())}"
                    f"  worse than the optimum in {np.mean(excess > 0):.0%} of splits"
                )


def predictions(repetitions=300):
    """Predicted over measured errors, with a pilot at 12 sites."""
    rng, sites = np.random.default_rng(0), np.repeat(np.arange(12), np.geomspace(8, 90, 12).astype(int))
    for between in (0.1, 0.3, 1):
        trials = []
        for seed in range(repetitions):
            rows = {"site": sites, "y": rng.normal(rng.normal(0, between**0.5, 12)[sites], 2)}
            trials.append(cp.train(rows, agent="site", target="y", splits=1, seed=seed).schemes)
        for scheme in trials[0]:
            predicted, measured = (
                np.array([t[scheme][key] for t in trials]) for key in ("predicted", "measured")
            )
            error = (predicted - measured).std() / repetitions**0.5 / measured.mean()
            ratio = predicted.mean() / measured.mean()
            print(f"{between=}, {scheme}: measured {measured.mean():.3f}, ratio {ratio:.2f} +- {error:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["speed", "radon", "predictions"])
    parser.add_argument("--splits", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.part in (None, "speed"):
        speed()
    if arguments.part in (None, "radon"):
        radon(arguments.splits)
    if arguments.part in (None, "predictions"):
        predictions()
