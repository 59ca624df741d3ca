"""Times `check` at size: python -m benchmarks.check [moves] [blocking] [silo] [--verify]."""

import argparse
import time

import numpy as np

import cpfl_opt as cp
from benchmarks.inputs import cloud, consortium
from cpfl_opt.stability.concepts import BLOCKING, SINGLE_MOVES
from cpfl_opt.stability.dynamics import next_move


def settled(game, labels, concept, most):
    """The partition after improving moves, if they end within `most`."""
    partition = game.partition(labels)
    for _ in range(most):
        if (after := next_move(game, partition, concept)) is None:
            break
        partition = after
    return partition


def clustered(game, count, seed=0):
    """Labels from weighted k-means."""
    centres = game.means[np.random.default_rng(seed).choice(game.size, count, replace=False)]
    for _ in range(20):
        labels = np.unique(
            ((centres**2).sum(axis=1) - 2 * game.means @ centres.T).argmin(axis=1), return_inverse=True
        )[1]
        sums = [np.bincount(labels, game.samples * axis) for axis in game.means.T]
        centres = np.column_stack(sums) / np.bincount(labels, game.samples)[:, None]
    return labels


def moves(seed, agents=100_000):
    rng, alone = np.random.default_rng(seed), np.arange(agents)
    game = cloud(agents, seed)
    yield "all alone, unstable", game, alone
    yield "30 clusters", game, clustered(game, 30)
    yield "one coalition", game, alone * 0
    yield "all alone, stable", cloud(agents, seed, 0.1, 0.1), alone
    lattice = np.column_stack(np.divmod(alone, 317))
    yield "all alone on a lattice, all ties", cp.Hedonic(lattice, sampling_variance=0.5), alone
    for size in (4, 1000):
        labels = alone // size
        means = 10 * np.column_stack(np.divmod(labels, 160)) + rng.normal(0, 0.1, (agents, 2))
        yield (
            f"coalitions of {size}, stable",
            cp.Hedonic(means, game.samples, sampling_variance=600, prior_variance=0.2),
            labels,
        )
    samples = np.sort(rng.integers(500, 15000, agents))
    yield "silo, full coalitions of 5", consortium(samples, 0.45), alone // 5
    yield "silo, all alone", consortium(samples, payoff="transferable"), alone


def blocking(seed):
    for agents in (200, 500):
        game = cloud(agents, seed, prior_variance=0.1)
        yield f"{agents}, all alone", game, np.arange(agents)
        yield f"{agents}, all alone, S = 0.1", cloud(agents, seed, 0.1, 0.1), np.arange(agents)
        yield f"{agents}, one coalition", game, np.zeros(agents, dtype=int)
        labels = clustered(game, round(agents**0.5))
        yield f"{agents}, k-means", game, labels
        yield f"{agents}, after 40 break-aways", game, settled(game, labels, "core", 40)
        yield f"{agents}, after 600 break-aways", game, settled(game, labels, "core", 600)
        wide = cloud(agents, seed, 6000, 0.1)
        yield f"{agents}, S = 6000, after 200", wide, settled(wide, clustered(wide, 3), "core", 200)


def silo(seed, agents=100):
    rng = np.random.default_rng(seed)
    budgets = np.round(0.2 + 0.05 * rng.integers(2, 13, agents), 2)
    for name, samples in (("varied", rng.integers(500, 15000, agents)), ("equal", [7500] * agents)):
        for payoff, limits in (("individual", budgets), ("individual", None), ("common", budgets)):
            game = consortium(samples, limits, payoff=payoff)
            label = f"{name}, {payoff}{', budgets' * (limits is not None)}"
            yield f"{label}, all alone", game, np.arange(agents)
            yield f"{label}, settled", game, settled(game, np.arange(agents), "core", 2000)


FAMILIES = {"moves": (moves, SINGLE_MOVES), "blocking": (blocking, BLOCKING), "silo": (silo, BLOCKING)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verify", action="store_true")
    parser.add_argument("--time-limit", type=float, default=20)
    arguments = parser.parse_args()
    for family in arguments.families:
        inputs, concepts = FAMILIES[family]
        for name, game, partition in inputs(arguments.seed):
            cells, started = [], time.perf_counter()
            for concept in concepts:
                started = time.perf_counter()
                result = cp.check(game, partition, concept, time_limit=arguments.time_limit)
                cells.append(f"{concept} {result.holds!s:5} {time.perf_counter() - started:5.2f} s")
            if arguments.verify:
                certificate, started = cp.check(game, partition, concepts).certificate(), time.perf_counter()
                valid = cp.verify(certificate, time_limit=3 * arguments.time_limit).valid
                cells.append(f"verify {valid} {time.perf_counter() - started:5.2f} s")
            print(f"{name:42}", " | ".join(cells), flush=True)


if __name__ == "__main__":
    main()
