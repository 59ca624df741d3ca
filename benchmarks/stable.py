"""Prices of stability and anarchy on the cloud family, beside the Pyomo MILP and at size.

python -m benchmarks.stable [pyomo] [pools] [large] [upwards] [consortium] [--seed N] [--limit S] [--verify]
"""

import argparse
import math
from functools import partial
from itertools import product

import numpy as np

import cpfl_opt as cp
from benchmarks.inputs import cloud, consortium
from benchmarks.timing import timed, versus
from cpfl_opt.limits import Limit
from cpfl_opt.stability.search.pool import Screen, list_pool

CONCEPTS = ("core", "individual,in-coalition-core")


def by_milp(game, concepts, worst, limit):
    import pyomo.environ as pyo

    model = cp.to_pyomo(game, stable=concepts, worst=worst)
    ended = pyo.SolverFactory("highs").solve(
        model, options={"mip_rel_gap": 0}, timelimit=limit, load_solutions=False
    )
    return ended.problem.upper_bound if pyo.check_optimal_termination(ended) else None


def beside_pyomo(arguments):
    by_milp(cloud(4, 1), "core", False, 10)
    for seed, concepts in product(range(arguments.seed, arguments.seed + 3), CONCEPTS):
        game = cloud(14, seed, 40, 0.1)
        (ours, seconds), peer = timed(cp.price, game, concepts), 0
        for worst, found in ((False, ours.best), (True, ours.worst)):
            value, taken = timed(by_milp, game, concepts, worst, arguments.limit)
            assert value is None or math.isclose(value, found.value, rel_tol=1e-6)
            peer += min(taken, arguments.limit)
        print(f"seed {seed}, {concepts}: {versus(seconds, 'Pyomo', peer, 100)}")


def with_pool(agents, seed, wanted):
    """The cloud whose sampling variance makes about so many coalitions rational, and their number."""
    low, high = 1.0, 200.0
    for _ in range(12):
        middle = round(math.sqrt(low * high), 3)
        rows = list_pool(Screen(cloud(agents, seed, middle, 0.1), Limit()), True, wanted, Limit())
        if rows is None:
            high = middle
        else:
            low, count = middle, len(rows)
    return cloud(agents, seed, low, 0.1), count


def checked(result, arguments):
    if not arguments.verify:
        return ""
    verdict, seconds = timed(cp.verify, result.certificate())
    return f"; valid {verdict.valid} in {seconds:.1f} s"


def pools(sizes, arguments):
    for agents, wanted in sizes:
        game, count = with_pool(agents, arguments.seed, wanted)
        for concepts in CONCEPTS:
            found, seconds = timed(cp.price, game, concepts, time_limit=arguments.limit)
            ending = f"worst within {found.worst.gap:.1%}" if found.stopped else found.price_status
            ending += checked(found, arguments)
            print(f"{agents} agents, {count:,} rational, {concepts}: {seconds:.1f} s, {ending}")


def best_where_the_optimum_is_unstable(games, concept, arguments):
    for passed, game in enumerate(games):
        if not cp.check(game, cp.solve(game).partition, concept)[concept].holds:
            found, seconds = timed(cp.solve, game, stable=concept, time_limit=arguments.limit)
            ending = f"{found.status}, gap {found.gap}{checked(found, arguments)}"
            print(f"{game.size} {game.kind}, draw {passed + 1}, {concept}: {seconds:.1f} s, {ending}")
            return


def upwards(arguments):
    for agents in (60, 100):
        for concept in ("individual", "core", "nash"):
            games = (cloud(agents, arguments.seed + at) for at in range(200))
            best_where_the_optimum_is_unstable(games, concept, arguments)


def thirty_organisations(arguments):
    def draw(rng):
        budgets = [f"{20 + 5 * cap}/100" for cap in rng.integers(2, 13, 30)]
        return consortium(rng.integers(500, 15_001, 30), budgets, apart=[[1, 2]])

    games = (draw(np.random.default_rng(arguments.seed + at)) for at in range(200))
    best_where_the_optimum_is_unstable(games, "individual", arguments)


if __name__ == "__main__":
    parts = {
        "pyomo": beside_pyomo,
        "pools": partial(pools, [(20, 20_000), (40, 20_000)]),
        "large": partial(pools, [(40, 100_000)]),
        "upwards": upwards,
        "consortium": thirty_organisations,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--limit", type=float, default=60)
    parser.add_argument("--verify", action="store_true")
    arguments = parser.parse_args()
    for concepts in CONCEPTS:
        cp.price(cloud(16, 1, 40, 0.1), concepts)  # warm: imports and compiled kernels
    for part in arguments.parts:
        parts[part](arguments)
