"""The enumerating solver beside Pyomo with all columns and a compiled subset DP, and at its largest sizes.

python -m benchmarks.enumeration [pyomo] [dp] [scale] [ties] [--seed N]
"""

import argparse
import json
import math
import resource

import numba
import numpy as np

import cpfl_opt as cp
from benchmarks.inputs import DISTRIBUTIONS, cloud, consortium, table_values
from benchmarks.timing import timed, versus
from cpfl_opt.games.grid import membership


@numba.njit
def subset_dp(values):
    """The 3^K program. Fixing each set's lowest agent halves it, and the first agent is needed only last."""
    best = np.zeros(len(values))
    for step in range(2, len(values) + 1, 2):
        mask = min(step, len(values) - 1)
        rest = part = mask & (mask - 1)
        top = values[mask]
        while part:
            top = max(top, values[mask ^ part] + best[part])
            part = (part - 1) & rest
        best[mask] = top
    return best[-1]


def solve_table(values):
    return cp.solve(cp.Table(values))


def all_columns(game):
    import pyomo.environ as pyo

    model = cp.to_pyomo(game)
    pyo.SolverFactory("highs").solve(model, options={"mip_rel_gap": 0})
    return pyo.value(next(model.component_data_objects(pyo.Objective)))


def beside_pyomo(seed):
    all_columns(cloud(4, seed))
    games = {name: cp.Table(table_values(name, 16, seed)) for name in ("uniform", "ndcs")}
    for name, game in (games | {"cloud": cloud(16, seed)}).items():
        (ours, seconds), (theirs, peer) = timed(cp.solve, game), timed(all_columns, game)
        assert math.isclose(ours.value, theirs, rel_tol=1e-6)
        print(f"16 {name}: {versus(seconds, 'Pyomo', peer, 300)}")


def beside_dp(seed):
    subset_dp(np.zeros(4))
    for name in DISTRIBUTIONS:
        values = table_values(name, 22, seed)
        (ours, seconds), (theirs, peer) = timed(solve_table, values), timed(subset_dp, values)
        assert math.isclose(ours.value, theirs, rel_tol=1e-12)
        print(f"22 {name}: {versus(seconds, 'DP', peer, 50)}")


def at_scale(seed):
    def show(name, game):
        found, seconds = timed(cp.solve, game)
        certificate = found.certificate()
        checked, checking = timed(cp.verify, certificate, game)
        assert found.status == "optimal"
        assert checked.valid
        size = len(json.dumps(certificate["evidence"]))
        print(f"{game.size} {name}: {seconds:.2f} s; verified in {checking:.2f} s from {size:,} bytes")

    near = np.random.default_rng(seed).integers(7400, 7601, 20)
    show("identical", consortium([7500] * 20, payoff="common"))
    show("near-equal, common payoff", consortium(near, payoff="common"))
    show("near-equal, caps of 6", consortium(near, 0.5))
    for agents in (20, 24, 26):
        show("cloud", cloud(agents, seed))
    for agents in (20, 25):
        for name in DISTRIBUTIONS:
            show(name, cp.Table(table_values(name, agents, seed)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"peak memory, drawing the tables included: {peak:.1f} GB")


def with_ties(seed):
    """Nearly every coalition ties, and no two agents are interchangeable."""
    rng, inside = np.random.default_rng(seed), membership(np.arange(1 << 20), 20)
    games = {
        "additive floats": cp.Table(inside @ rng.random(20)),
        "equidistant": cp.Hedonic(np.eye(20), sampling_variance=1),
        "V = S / n": cp.Hedonic(rng.normal(0, 1e-9, (20, 2)), 10, sampling_variance=2, prior_variance=0.2),
    }
    for name, game in games.items():
        found, seconds = timed(cp.solve, game)
        print(f"20 {name}: {found.status} in {seconds:.2f} s")
    found, seconds = timed(cp.solve, cp.Table(inside @ rng.integers(1, 1000, 20)), all=True)
    print(f"20 additive integers: {len(found.partitions):,} of 5e13 ties in {seconds:.2f} s")


if __name__ == "__main__":
    parts = {"pyomo": beside_pyomo, "dp": beside_dp, "scale": at_scale, "ties": with_ties}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=101)
    arguments = parser.parse_args()
    solve_table(table_values("normal", 22, 1))  # warm: imports and compiled kernels
    for part in arguments.parts:
        parts[part](arguments.seed)
