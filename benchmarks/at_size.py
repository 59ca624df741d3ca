"""Branch-and-price far beyond enumeration, with every certificate verified.

python -m benchmarks.at_size --data FOLDER [--time-limit SECONDS] [GROUP...]

FOLDER holds published.csv (data, k, sse, sampling_variance) and a CSV file of points for each data set.
"""

import argparse
import csv
import json
import time
from fractions import Fraction
from pathlib import Path

import numpy as np

import cpfl_opt as cp
from benchmarks.inputs import cloud, consortium

PUBLISHED_SECONDS = {("gr666", 2): 2905, ("gr666", 4): 3516, ("gr666", 10): 963, ("u1060", 50): 144}
"""Sudoso and Aloise: column generation with Gurobi to a gap of 1e-4, on their hardware."""


def points(folder, name, sampling_variance=0):
    means = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
    return cp.Hedonic(means, sampling_variance=sampling_variance)


def published(folder):
    """Each case is a label, a game, a number of coalitions, a known value, and the seconds of a baseline."""
    with (folder / "published.csv").open() as table:
        for row in csv.DictReader(table):
            name, count, value = row["data"], int(row["k"]), float(row["sse"])
            yield (
                f"{name}, {count} coalitions",
                points(folder, name),
                count,
                value,
                PUBLISHED_SECONDS.get((name, count)),
            )
            if noise := row["sampling_variance"]:
                yield (
                    f"{name}, S = {noise}",
                    points(folder, name, noise),
                    None,
                    value + count * float(noise),
                    None,
                )


def frontier(folder):
    for name, count in (("pr2392", 10), ("pr2392", 100), ("glass", 50), ("glass", 30)):
        yield f"{name}, {count} coalitions", points(folder, name), count, None, None


def plane(_):
    for agents, seeds in ((200, 5), (500, 5), (1000, 2)):
        for seed in range(10, 10 + seeds):
            yield f"{agents} in the plane, seed {seed}", cloud(agents, seed), None, None, None


def crowds(_):
    for agents in (2000, 10_000):
        yield f"{agents:,} in the plane", cloud(agents, 10), None, None, None


def multitude(_):
    yield "100,000 in the plane", cloud(100_000, 10), None, None, None


def shapeless(_):
    """Normal means, which have no groups to find."""
    for dimension in (8, 1000):
        means = np.random.default_rng(0).normal(size=(200, dimension)) * np.sqrt(2 / dimension)
        game = cp.Hedonic(means, cloud(200, 0).samples, sampling_variance=60, prior_variance=0.2)
        yield f"200 in {dimension:,} dimensions", game, None, None, None


def radon(folder):
    samples, means = np.loadtxt(folder / "radon-counties.csv", delimiter=",", skiprows=1, usecols=(1, 2)).T
    for prior in (0, 0.01, 0.05):
        game = cp.Hedonic(means, samples, sampling_variance=0.637, prior_variance=prior)
        yield f"radon, V = {prior}", game, None, None, None


def weights(_):
    """Five groups in 1,000 dimensions, whose members lie as far from their centre as that does from 0."""
    for agents, noise in ((50, 60), (50, 200), (100, 200)):
        rng = np.random.default_rng(agents + noise)
        means = rng.normal(size=(5, 1000))[rng.integers(5, size=agents)] + rng.normal(size=(agents, 1000))
        samples = cloud(agents, noise).samples
        game = cp.Hedonic(means / np.sqrt(1000), samples, sampling_variance=noise, prior_variance=0.2)
        yield f"{agents} in 1,000 dimensions, S = {noise}", game, None, None, None


def bills(_):
    for agents, sharing in ((30, "size"), (30, "accuracy"), (40, "inverse-size"), (60, "size")):
        rng = np.random.default_rng(agents)
        budgets = [Fraction(int(cap) + 4, 20) for cap in rng.integers(2, 13, agents)]
        game = consortium(rng.integers(500, 15001, agents), budgets, sharing=sharing, apart=[["1", "2"]])
        yield f"{agents} silos, bills by {sharing}", game, None, None, None


def tables(_):
    """Five random coalitions an agent, of 2 to 5 members, each worth U(0, size)."""
    for agents in (50, 100, 5000):
        rng = np.random.default_rng(agents)
        coalitions = (rng.choice(agents, rng.integers(2, 6), replace=False) + 1 for _ in range(5 * agents))
        values = {tuple(sorted(c.tolist())): round(rng.uniform(0, len(c)), 6) for c in coalitions}
        yield f"sparse table of {agents}", cp.Table(values, agents), None, None, None


GROUPS = {
    group.__name__: group
    for group in (published, plane, radon, weights, frontier, crowds, multitude, shapeless, bills, tables)
}


def measure(label, game, count, known, baseline, seconds):
    started = time.perf_counter()
    found = cp.solve(game, coalitions=count, method="branch-and-price", time_limit=seconds)
    solving, text = time.perf_counter() - started, json.dumps(found.certificate())
    started = time.perf_counter()
    verdict = cp.verify(json.loads(text), time_limit=10 * seconds)
    verifying = time.perf_counter() - started
    assert verdict.valid, verdict.reason
    assert known is None or abs(found.value - known) <= 1e-5 * known, (found.value, known)
    ratio = f"  {baseline / solving:,.0f}x the published code" if baseline else ""
    figures = f"{found.value:15.10g}  gap {found.gap:7.1e}  solve {solving:6.2f} s  verify {verifying:5.2f} s"
    print(f"{label:36}{figures}  {len(text) / 1000:5.0f} kB{ratio}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--time-limit", type=float, default=120)
    arguments = parser.parse_args()
    for warming in (cloud(300, 0), cloud(60, 0)):  # loads the kernels
        cp.solve(warming)
    for name in arguments.groups or GROUPS:
        for case in GROUPS[name](arguments.data):
            measure(*case, arguments.time_limit)


if __name__ == "__main__":
    main()
