"""The Shapley value of 24 agents and the nucleolus of 18, beside plain floating-point versions.

python -m benchmarks.shares
"""

from math import comb

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog
from scipy.sparse import csr_array

import cpfl_opt as cp
from benchmarks.inputs import cloud, consortium, table_values
from benchmarks.timing import timed
from cpfl_opt.games.grid import membership


def plain_shapley(values):
    """One vectorised pass an agent."""
    agents = len(values).bit_length() - 1
    chances = np.array([1 / (agents * comb(agents - 1, others)) for others in range(agents)])
    weights = chances[np.bitwise_count(np.arange(len(values) // 2))]
    cubes = (values.reshape(-1, 2, 1 << at) for at in range(agents))
    return np.array([(cube[:, 1] - cube[:, 0]).reshape(-1) @ weights for cube in cubes])


def plain_nucleolus(values):
    """One HiGHS program a stage, with a row for every coalition."""
    agents = len(values).bit_length() - 1
    rows, sides = membership(np.arange(len(values)), agents) * 1.0, values
    fixed, levels = np.ones((1, agents)), values[-1:]
    floors = [*((values[1 << at], None) for at in range(agents)), (None, None)]
    while (normals := null_space(fixed)).size:
        free = np.abs(rows @ normals).max(axis=1) > 1e-9
        rows, sides = rows[free], sides[free]
        matrix, equalities = (
            csr_array(-np.column_stack([rows, np.ones(len(rows))])),
            np.pad(fixed, [(0, 0), (0, 1)]),
        )
        found = linprog(np.eye(agents + 1)[-1], matrix, -sides, equalities, levels, floors)
        tight = [rows[found.ineqlin.marginals < -1e-9], np.eye(agents)[found.lower.marginals[:-1] > 1e-9]]
        fixed = np.vstack([fixed, *tight])
        levels = fixed @ found.x[:-1]
    return found.x[:-1]


def games(agents):
    """With each table, its values. The grand coalition is worth enough to leave imputations."""
    values = table_values("uniform", agents, 7)
    values[-1] = agents
    claims = np.zeros(1)
    for claim in np.random.default_rng(7).permutation(60)[:agents] + 1:
        claims = np.concatenate([claims, claims + claim])
    tables = {
        "table, 17 digits": values,
        "table, integers": np.rint(10 * values),
        "bankruptcy": np.maximum(0, claims - claims[-1] // 2),
    }
    for name, table in tables.items():
        yield name, cp.Table(table), table
    yield "hedonic", cloud(agents, 7), None
    yield "silo, logarithms", consortium(np.random.default_rng(7).integers(500, 15000, agents)), None


def main():
    cp.shares(cp.Table(table_values("uniform", 19, 0)), only="shapley")  # loads the kernel
    for part, agents, baseline in (("shapley", 24, plain_shapley), ("nucleolus", 18, plain_nucleolus)):
        for name, game, values in games(agents):
            result, seconds = timed(cp.shares, game, only=part)
            shares = np.array(list(getattr(result, part).values()))
            kind = "intervals" if result.to_dict()["approximate"] else "exact"
            line = f"{part}, {agents} agents, {name}: {seconds:.2f} s ({kind})"
            if values is not None:
                plain, plain_seconds = timed(baseline, values)
                assert np.allclose(plain, shares, atol=1e-6)
                line += f"; plain floats {plain_seconds:.2f} s, ratio {plain_seconds / seconds:.1f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
