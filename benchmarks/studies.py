"""Oracles a second, the times of hunts and of hedonic merge-and-split, and a sweep's scaling and memory.

    python -m benchmarks.studies [oracle] [hunt] [merge_split] [sweep] [memory]

Pin `oracle` and `hunt` to one core. `sweep` needs two that are idle.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cpfl_opt as cp
from benchmarks.timing import timed, verdict

CONCEPTS = ("core", "individual")
FAMILIES = ("cloud", "clusters", "line", "skewed", "consortium", "uniform", "grid", "additive", "fractional")
PEAK = """
import json, resource, sys, cpfl_opt as cp
cp.sweep(json.loads(sys.argv[1]), sys.argv[2], plots=False)
print(*(resource.getrusage(who).ru_maxrss / 1024 for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))
"""


def command(*words):
    return subprocess.run(
        [sys.executable, "-m", "cpfl_opt", *map(str, words)], check=True, capture_output=True
    )


def by_search(game):
    """The baseline: the same facts, less the margins, from the general solvers."""
    return cp.solve(game, all=True), [cp.price(game, concept, list=True) for concept in CONCEPTS]


def oracle(folder):
    print("family        oracles/s  by search/s  ratio  at least 200")
    for family in FAMILIES:
        first, *games = cp.generate(family, 8, seed=11, count=101)
        cp.oracle(first, CONCEPTS), by_search(first)
        rate = len(games) / timed(cp.oracle, games, CONCEPTS)[1]
        slow = 10 / timed(list, map(by_search, games[:10]))[1]
        print(f"{family:<12} {rate:>10.0f} {slow:>12.0f} {rate / slow:>6.1f}  {verdict(rate >= 200)}")
    for family, count in (("cloud", 1000), ("fractional", 200)):
        command("generate", family, "--count", count, "-o", folder / "games.jsonl")
        rate = count / timed(command, "oracle", folder / "games.jsonl", "--concept", ",".join(CONCEPTS))[1]
        print(f"command line, {count:,} of {family}, start-up included: {rate:.0f}/s {verdict(rate >= 200)}")


def hunt(folder):
    for words in ("--algorithm biscan --concept individual", "--goal empty --concept core"):
        runs = [timed(command, "hunt", *words.split(), "--seed", seed, "--json") for seed in range(5)]
        agents = [len(json.loads(done.stdout)["instance"]["agents"]) for done, _ in runs]
        slowest = max(seconds for _, seconds in runs)
        print(f"hunt {words}: {agents} agents, {slowest:.1f} s at most {verdict(slowest <= 30)}")


def merge_split(folder):
    for family in ("line", "cloud"):
        for order in ("value", "pareto"):
            games = cp.generate(family, 1000, count=3)
            runs = [cp.run("merge-split", game, order=order, time_limit=30) for game in games]
            print(
                f"{family}, {order}:",
                *(f"{run.seconds:.1f} s{' (stopped)' * bool(run.stopped)}" for run in runs),
            )


def sweep(folder):
    plan = folder / "plan.toml"
    plan.write_text(
        'seeds = 600\nalgorithms = ["optimum", "biscan", "settle"]\nconcepts = ["individual"]\n'
        '[[family]]\nname = "line"\nagents = [6, 8]\n'
    )
    seconds = [
        timed(command, "sweep", plan, "-o", folder / f"run-{at}", "--workers", workers, "--no-plots")[1]
        for at, workers in enumerate((1, 2, 1, 2))
    ]
    assert len({table.read_bytes() for table in folder.glob("run-*/results.csv")}) == 1
    one, two = min(seconds[::2]), min(seconds[1::2])
    print("4,800 rows on 1, 2, 1 and 2 workers:", *(f"{each:.1f} s" for each in seconds))
    print(f"the best of each: {one / two:.2f} times faster on two {verdict(one >= 1.7 * two)}")


def memory(folder):
    peaks = []
    for rows in (2_000, 40_000):
        plan = {
            "family": {"name": "line", "agents": 3},
            "seeds": rows,
            "algorithms": "alone",
            "optimum": False,
        }
        words = [sys.executable, "-c", PEAK, json.dumps(plan), folder / f"rows-{rows}"]
        peaks.append(list(map(float, subprocess.check_output(words).split())))
        print(f"{rows:,} rows: peak {peaks[-1][0]:.1f} MiB in the parent, {peaks[-1][1]:.1f} MiB in a worker")
    print("flat:", verdict(sum(peaks[1]) <= 1.05 * sum(peaks[0])))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (oracle, hunt, merge_split, sweep, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    with tempfile.TemporaryDirectory() as scratch:
        for name in parser.parse_args().parts:
            parts[name](Path(scratch))
