"""The size-profile method beside general branch-and-price, its certificates, and merge-split at size.

python -m benchmarks.silo [targets] [shapes] [baseline] [large] [merge-split] [--seeds N]
"""

import argparse
import json
from fractions import Fraction
from itertools import product

import numpy as np

import cpfl_opt as cp
from benchmarks.inputs import consortium
from benchmarks.timing import timed, verdict

TARGET_SECONDS = {40: 1, 100: 10, 200: 30}
SHAPES = ("equal", "bimodal", "no budgets", "one giant", "lognormal")
AIMS = {
    "OPCENTRAL": ("satisfaction", {}),
    "individual": ("welfare", {}),
    "common": ("welfare", {"payoff": "common"}),
    "transferable": ("welfare", {"payoff": "transferable"}),
    "linear": ("welfare", {"satisfaction": "linear"}),
}


def organisations(agents, seed, shape="uniform", **rules):
    """Samples from 500 to 15,000, and budgets that allow 2 to 12 members."""
    rng = np.random.default_rng(seed)
    samples, caps = rng.integers(500, 15_001, agents), rng.integers(2, 13, agents)
    if shape == "equal":
        samples = np.full(agents, 7500)
    if shape == "bimodal":
        small = rng.random(agents) < 0.5
        samples = np.where(small, rng.integers(500, 1001, agents), rng.integers(14_000, 15_001, agents))
    if shape == "one giant":
        samples[0] = 10**7
    if shape == "lognormal":
        samples = np.ceil(rng.lognormal(8, 1.5, agents))
    budgets = None if shape == "no budgets" else [Fraction(4 + int(cap), 20) for cap in caps]
    return consortium(samples, budgets, **rules)


def measure(agents, shape, aim, seeds, most_seconds):
    """Prints one line over all seeds."""
    objective, rules = AIMS[aim]
    rows = []
    for seed in seeds:
        game = organisations(agents, seed, shape, **rules)
        found, seconds = timed(cp.solve, game, objective=objective, time_limit=most_seconds)
        text = json.dumps(found.certificate())
        checked, check_seconds = timed(cp.verify, json.loads(text))
        assert checked.valid and found.method == "size-profiles", checked.reason
        met = found.status == "optimal" and seconds <= most_seconds and check_seconds <= max(5, 10 * seconds)
        rows.append((seconds, found.gap, check_seconds, len(text) / 1e6, met and len(text) < 5e6))
    seconds, gap, check_seconds, megabytes, _ = np.max(rows, axis=0)
    print(
        f"{agents:5} {shape:10} {aim:12} median {np.median(rows, axis=0)[0]:5.2f} s, worst {seconds:5.2f} s, "
        f"gap {gap:.1e}, verify {check_seconds:.2f} s, {megabytes:.2f} MB: "
        f"{verdict(all(row[-1] for row in rows))}",
        flush=True,
    )


def targets(seeds):
    for (agents, seconds), aim in product(TARGET_SECONDS.items(), AIMS):
        measure(agents, "uniform", aim, seeds, seconds)


def shapes(seeds):
    for shape, (agents, seconds) in product(SHAPES, TARGET_SECONDS.items()):
        for aim in ("OPCENTRAL", "common"):
            measure(agents, shape, aim, seeds, seconds)


def large(seeds):
    for agents in (500, 1000):
        measure(agents, "uniform", "OPCENTRAL", seeds, 60)


def baseline(seeds):
    game = organisations(40, seeds[0])
    ours, seconds = timed(cp.solve, game, objective="satisfaction")
    theirs, peer = timed(cp.solve, game, objective="satisfaction", method="branch-and-price", time_limit=20)
    assert theirs.value <= ours.bound and ours.value <= theirs.bound
    print(
        f"   40 OPCENTRAL: {seconds:.2f} s; branch-and-price {peer:.1f} s to a gap of {theirs.gap:.1e}: "
        f"{peer / seconds:.0f} times as long"
    )


def merge_split(seeds):
    for payoff, order in product(("individual", "common", "transferable"), ("value", "pareto")):
        games = [organisations(1000, seed, payoff=payoff) for seed in seeds]
        runs = [timed(cp.run, "merge-split", game, order=order) for game in games]
        seconds = max(seconds for _, seconds in runs)
        met = seconds <= 5 and all(run.outcome.stopped is None for run, _ in runs)
        print(f" 1000 merge-split {payoff:12} {order:6} worst {seconds:.2f} s: {verdict(met)}")


def main():
    parts = {
        part.__name__.replace("_", "-"): part for part in (targets, shapes, baseline, large, merge_split)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    cp.solve(organisations(100, 0, "bimodal"), objective="satisfaction")  # loads the compiled kernels
    for name in arguments.parts or parts:
        parts[name](range(100, 100 + arguments.seeds))


if __name__ == "__main__":
    main()
