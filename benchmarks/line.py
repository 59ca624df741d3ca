"""One dimension: `solve` beside fast1dkmeans, `biscan` beside a sort, and `settle`.

Run `python -m benchmarks.line [solve] [memory] [verify] [algorithms]`. Times are the least of five warm runs,
and include building the game and reading the value.
"""

import resource
import subprocess
import sys
import time
import timeit

import numpy as np

import cpfl_opt as cp

MILLION = 10**6
# The means' family, their offset, and the sampling variance.
CASES = [
    ("normal", 0, 1e3),
    ("normal", 0, 1.0),
    ("normal", 0, 1e-4),
    ("uniform", 0, 1e-2),
    ("lognormal", 0, 10.0),
    ("normal", 0, 1e-9),
    ("normal", 1e9, 1.0),
]


def means(family, offset=0, size=MILLION):
    return getattr(np.random.default_rng(7), family)(size=size) + offset


def seconds(work):
    work()
    return min(timeit.repeat(work, number=1, repeat=5))


def in_subprocess(call):
    """What a function of this module prints, or None if a signal kills it."""
    command = [sys.executable, "-c", f"from benchmarks.line import *; {call}"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode < 0:
        return None
    done.check_returncode()
    return done.stdout.split()


def wilber(cases):
    from fast1dkmeans.regularized_kmeans import Wilber, relabel_clusters

    for family, offset, penalty in cases:
        points = np.sort(means(family, offset))
        game = cp.Hedonic(points, sampling_variance=penalty)
        taken = seconds(lambda points=points, penalty=penalty: Wilber(points, penalty))
        print(taken, -float(game.partition_worth(game.partition(relabel_clusters(Wilber(points, penalty))))))


def solve():
    for case in CASES:
        family, offset, penalty = case
        points = np.sort(means(family, offset))

        def ours(points=points, penalty=penalty):
            found = cp.solve(cp.Hedonic(points, sampling_variance=penalty))
            return found.value, found.gap, len(found.partition)

        taken, (value, gap, count) = seconds(ours), ours()
        line = f"{case}: {count} coalitions, gap {gap:.1g}, {taken:.3f} s; Wilber "
        if (peer := in_subprocess(f"wilber([{case!r}])")) is None:
            print(line + "crashes", flush=True)
        else:
            ratio, excess = float(peer[0]) / taken, float(peer[1]) / value - 1
            print(line + f"{float(peer[0]):.3f} s ({ratio:.1f} times), {excess:.1g} above", flush=True)


def ten_million(weighted):
    samples = np.random.default_rng(8).integers(1, 50, 10 * MILLION, np.int8) if weighted else 1
    game = cp.Hedonic(means("normal", size=10 * MILLION), samples, sampling_variance=1)
    began = time.perf_counter()
    found = cp.solve(game)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"{found.status}, gap {found.gap:.1g}, {time.perf_counter() - began:.1f} s, {peak / 1e6:.0f} MB")


def memory():
    for weighted in (False, True):
        samples = "unequal" if weighted else "equal"
        print(f"ten million, unsorted, {samples} samples:", *in_subprocess(f"ten_million({weighted})"))


def verify():
    game = cp.Hedonic(means("normal"), sampling_variance=1)
    print(f"50 coalitions: {seconds(lambda: cp.solve(game, coalitions=50).value):.2f} s")
    certificate = cp.solve(game).certificate()
    began = time.perf_counter()
    print(cp.verify(certificate, game), f"{time.perf_counter() - began:.1f} s")


def algorithms():
    for case in CASES:
        points, penalty = means(*case[:2]), case[2]
        sort = seconds(points.argsort)

        def timed(name, points=points, penalty=penalty):
            return seconds(lambda: cp.run(name, cp.Hedonic(points, sampling_variance=penalty)).value)

        scan, settle = timed("biscan"), timed("settle")
        print(f"{case}: argsort {sort:.3f} s, biscan {scan / sort:.1f} times that, settle {settle:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (solve, memory, verify, algorithms)}
    for name in sys.argv[1:] or parts:
        parts[name]()
