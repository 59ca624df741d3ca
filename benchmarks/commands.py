"""Every command on a tiny input, a usual one and one ten times as large, by command line and from Python.

    python -m benchmarks.commands [JOB...] [--seed N] [--first-run]

A command's time and peak memory are those of a new process that reads its input and prints its result. The
Python time is that of a second call in one process, reading included. `--first-run` empties the cache of
compiled code before each command.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

import cpfl_opt as cp
from benchmarks.timing import timed


def drawn(family, **settings):
    return lambda size, seed: cp.save(cp.generate(family, size, seed=seed, **settings), "game.json")


def line(size, seed):
    means = np.random.default_rng(seed).gamma(2, size=size).round(9)
    cp.save(cp.Hedonic(means, sampling_variance=2), "game.json")


def solved(prepare):
    def with_optimum(size, seed):
        prepare(size, seed)
        best = cp.solve(game())
        Path("best.json").write_text(json.dumps(best.partition.to_list()))
        Path("proof.json").write_text(json.dumps(best.certificate()))

    return with_optimum


def observations(size, seed):
    rng = np.random.default_rng(seed)
    sites = np.arange(size) % (4 if size < 1000 else 50)
    targets = rng.normal(size=50)[sites] + 4 * rng.normal(size=size)
    np.savetxt("rows.csv", np.column_stack([sites + 1, targets]), "%d,%.5f", header="site,y", comments="")
    Path("best.json").write_text(json.dumps([[str(site + 1)] for site in np.unique(sites)]))


def many_games(size, seed):
    games = cp.generate("skewed", 8, seed=seed, count=size)
    Path("games.jsonl").write_text("".join(json.dumps(each.to_dict()) + "\n" for each in games))


def plan(size, seed):
    family = f'[[family]]\nname = "line"\nagents = 12\nsampling_variance = {1 + seed % 5}'
    Path("plan.toml").write_text(f'seeds = {size}\nalgorithms = ["optimum", "biscan"]\n{family}')


def game():
    return cp.load("game.json")


def best():
    return json.loads(Path("best.json").read_text())


def games():
    return [cp.load(json.loads(text)) for text in Path("games.jsonl").read_text().splitlines()]


PLANE, SILOS, BY_SITE = (
    drawn("cloud", sampling_variance=45),
    drawn("consortium"),
    {"agent": "site", "target": "y"},
)

JOBS = {
    "solve-plane": ("agents", (8, 50, 500), PLANE, "solve game.json", lambda _: cp.solve(game())),
    "solve-line": ("agents", (8, 10**4, 10**5), line, "solve game.json", lambda _: cp.solve(game())),
    "solve-silos": ("agents", (8, 40, 400), SILOS, "solve game.json", lambda _: cp.solve(game())),
    "verify": ("agents", (8, 50, 500), solved(PLANE), "verify proof.json", lambda _: cp.verify("proof.json")),
    "check-core": (
        *("agents", (8, 50, 500), solved(PLANE), "check game.json best.json --concept core"),
        lambda _: cp.check(game(), best(), "core"),
    ),
    "check-moves": (
        *("agents", (8, 10**4, 10**5), solved(line), "check game.json best.json --concept individual"),
        lambda _: cp.check(game(), best(), "individual"),
    ),
    "price": (
        *("agents", (8, 12, 16), PLANE, "price game.json --concept core"),
        lambda _: cp.price(game(), "core"),
    ),
    "run": ("agents", (8, 10**4, 10**5), line, "run settle game.json", lambda _: cp.run("settle", game())),
    "compare": ("agents", (8, 50, 500), line, "compare game.json", lambda _: cp.compare(game())),
    "compare-core": (
        *("agents", (8, 50, 500), line, "compare game.json --concept individual,core"),
        lambda _: cp.compare(game(), concept="individual,core"),
    ),
    "shares": ("agents", (8, 12, 16), drawn("ndcs"), "shares game.json", lambda _: cp.shares(game())),
    "export": (
        *("agents", (8, 12, 15), PLANE, "export game.json -o model.lp"),
        lambda _: cp.export(game(), "model.lp"),
    ),
    "report": (
        *("agents", (8, 50, 500), PLANE, "solve game.json --report page.html"),
        lambda _: cp.write_report(cp.solve(game()), "page.html"),
    ),
    "generate": (
        *("games", (1, 1000, 10**4), None, "generate cloud --count {size}"),
        lambda size: cp.generate("cloud", count=size),
    ),
    "oracle": (
        *("games", (1, 100, 1000), many_games, "oracle games.jsonl --concept core,individual"),
        lambda _: cp.oracle(games(), "core,individual"),
    ),
    "hunt": (
        *("failure", (1,), None, "hunt --algorithm biscan --concept individual --seed {seed}"),
        lambda _: cp.hunt(algorithm="biscan", concept="individual"),
    ),
    "sweep": (
        *("games", (1, 100, 1000), plan, "sweep plan.toml -o {folder}"),
        lambda _: cp.sweep("plan.toml", tempfile.mkdtemp(dir=".")),
    ),
    "fit": (
        *("rows", (100, 10**5, 10**6), observations, "fit rows.csv --agent site --target y"),
        lambda _: cp.fit("rows.csv", **BY_SITE),
    ),
    "train": (
        *("rows", (100, 10**4, 10**5), observations, "train rows.csv best.json --agent site --target y"),
        lambda _: cp.train("rows.csv", best(), **BY_SITE),
    ),
}
"""Each job's unit, sizes, input, command and function. Exponential jobs grow by a few agents."""


def in_a_process(command, first_run):
    """The seconds and peak megabytes. A small parent keeps this process's memory out of the count."""
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode;"
        "print(code, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=".")} if first_run else {}
    code, seconds, kilobytes = subprocess.check_output(
        [sys.executable, "-c", measure, sys.executable, "-m", "cpfl_opt", *shlex.split(command)],
        env=os.environ | cache,
    ).split()
    if int(code) > 1:
        sys.exit(f"{command} gave no answer")
    return float(seconds), int(kilobytes) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first-run", action="store_true")
    options = parser.parse_args()
    for name in options.jobs:
        unit, sizes, prepare, command, function = JOBS[name]
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                if prepare is not None:
                    prepare(size, options.seed)
                function(size)
                warm = timed(function, size)[1]
                typed = command.format(size=size, seed=options.seed, folder="study")
                seconds, peak = in_a_process(typed, options.first_run)
            figures = f"command {seconds:6.2f} s {peak:5.0f} MB   Python {warm:7.3f} s"
            print(f"{name:12} {size:9,} {unit:8} {figures}", flush=True)


if __name__ == "__main__":
    main()
