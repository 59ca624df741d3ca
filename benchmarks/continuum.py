"""Densities and LBG against their targets: `python -m benchmarks.continuum [line] [plane] [space] [lbg]`."""

import argparse
import time

import numpy as np

import cpfl_opt as cp
from cpfl_opt.heuristics import lbg, lloyd_max
from cpfl_opt.heuristics.outcome import Options
from cpfl_opt.limits import Limit


def normal(mean, sd=1, weight=1):
    return {"family": "normal", "mean": mean, "sd": sd, "weight": weight}


def timed(function, *arguments, **keywords):
    start = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - start


def solve(name, density, sampling_variance, baseline, gap=None):
    """`solve`, beside the paper's algorithm, which proves nothing."""
    game = cp.Density(density, 1000, sampling_variance=sampling_variance)
    best, seconds = timed(cp.solve, game, gap=gap)
    local, local_seconds = timed(baseline.run, game, Options(), Limit())
    print(
        f"{name}, S = {sampling_variance}: {len(best.regions)} coalitions, value {best.value:.8g}, "
        f"gap {best.gap:.2g}, {seconds:.2f} s; {baseline.__name__.rpartition('.')[2]}: "
        f"{local.regions.value:.8g}, {local_seconds:.2f} s",
        flush=True,
    )


def line():
    solve("normal, with loading", normal(0), 1, lloyd_max)
    solve("normal", normal(0), 1, lloyd_max)
    solve("normal", normal(0), 0.001, lloyd_max)
    solve("three peaks", [normal(0, weight=8), normal(10), normal(20)], 1, lloyd_max)
    solve("laplace", {"family": "laplace", "mean": 0, "scale": 1}, 1, lloyd_max)


def plane():
    solve("normal, to 2%", normal([0, 0]), 30, lbg, gap=0.02)
    solve("normal", normal([0, 0]), 30, lbg)
    solve("normal, to 2%", normal([0, 0]), 2, lbg, gap=0.02)
    solve("square, to 2%", {"family": "uniform", "low": [0, 0], "high": 1}, 1.5, lbg, gap=0.02)
    peaks = [normal([0, 0], [1, 0.5], 3), normal([4, 1], 0.7), normal([-1, 5], [0.4, 1.2])]
    solve("three peaks, to 2%", peaks, 30, lbg, gap=0.02)


def space():
    solve("normal in 3 dimensions", normal([0] * 3), 50, lbg)
    solve("normal in 10 dimensions", normal([0] * 10), 100, lbg)


def against_kmeans(agents=100_000, dimension=64, seeds=3):
    from sklearn.cluster import KMeans

    for name, count, separation in (
        ("blobs", 10, 1),
        ("blobs", 100, 1),
        ("blobs", 30, 0.3),
        ("noise", 20, 0),
    ):
        rng = np.random.default_rng(count)
        centres = separation * rng.normal(size=(count, dimension))
        means = centres[rng.integers(count, size=agents)] + rng.normal(size=(agents, dimension))
        game = cp.Hedonic(means, sampling_variance=1)
        ours, theirs = [], []
        for seed in range(seeds):
            outcome, seconds = timed(lbg.run, game, Options(seed, count), Limit())
            ours.append((seconds, scatter(means, outcome.partition.labels)))
            fitted, seconds = timed(KMeans(count, random_state=seed).fit, means)
            theirs.append((seconds, scatter(means, fitted.labels_)))
        (seconds, distortion), (peer_seconds, peer_distortion) = np.mean(ours, 0), np.mean(theirs, 0)
        print(
            f"{count} {name} (spread {separation}): lbg {seconds:.2f} s, KMeans {peer_seconds:.2f} s, "
            f"{peer_seconds / seconds:.1f} times as fast, "
            f"at {distortion / peer_distortion:.5f} of its distortion",
            flush=True,
        )


def scatter(means, labels):
    return sum(
        ((group := means[labels == label]) ** 2).sum() - len(group) * (group.mean(0) ** 2).sum()
        for label in np.unique(labels)
    )


if __name__ == "__main__":
    parts = {"line": line, "plane": plane, "space": space, "lbg": against_kmeans}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    for part in parser.parse_args().parts or parts:
        parts[part]()
