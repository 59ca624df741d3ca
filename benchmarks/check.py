"""Times `check` at size: python -m benchmarks.check [moves] [blocking] [silo] [--verify] [--baselines]."""

import argparse
import time

import numpy as np

import cpfl_opt as cp
from benchmarks.inputs import cloud, consortium
from cpfl_opt.games.grid import membership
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
        yield f"{agents}, settled", game, settled(game, labels, "core", 600)
        for noise, count in ((600, 7), (6000, 3)):
            wide = cloud(agents, seed, noise, 0.1)
            labels = clustered(wide, count)
            yield f"{agents}, S = {noise}, k-means", wide, labels
            yield f"{agents}, S = {noise}, 8 break-aways on", wide, settled(wide, labels, "core", 8)


def silo(seed, agents=100):
    rng = np.random.default_rng(seed)
    budgets = np.round(0.2 + 0.05 * rng.integers(2, 13, agents), 2)
    for name, samples in (("varied", rng.integers(500, 15000, agents)), ("equal", [7500] * agents)):
        for payoff, limits in (("individual", budgets), ("individual", None), ("common", budgets)):
            game = consortium(samples, limits, payoff=payoff)
            label = f"{name}, {payoff}{', budgets' * (limits is not None)}"
            yield f"{label}, all alone", game, np.arange(agents)
            yield f"{label}, settled", game, settled(game, np.arange(agents), "core", 2000)


def baselines(seed):
    """What plain NumPy does, in floats and without a proof, on two stable partitions."""
    game, sample = cloud(100_000, seed, 0.1, 0.1), 200
    means, samples, started = game.means, game.samples, time.perf_counter()
    for mean, own in zip(means[:sample], samples[:sample], strict=True):
        count = samples + own
        errors = (samples / count) ** 2 * ((means[:, 0] - mean[0]) ** 2 + (means[:, 1] - mean[1]) ** 2 + 0.2)
        np.count_nonzero(errors + 0.1 / count < 0.1 / own)
    yield (
        f"all pairs of 100,000, scaled up from {sample} movers",
        game,
        "nash",
        (time.perf_counter() - started) * game.size / sample,
    )
    game, started = cloud(22, seed, 0.1, 0.1), time.perf_counter()
    for start in range(1, 1 << game.size, 4096):
        game.utility_bounds(membership(np.arange(start, min(start + 4096, 1 << game.size)), game.size))
    yield "all coalitions of 22", game, "core", time.perf_counter() - started


FAMILIES = {"moves": (moves, SINGLE_MOVES), "blocking": (blocking, BLOCKING), "silo": (silo, BLOCKING)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verify", action="store_true")
    parser.add_argument("--time-limit", type=float, default=20)
    parser.add_argument("--baselines", action="store_true")
    arguments = parser.parse_args()
    for family in arguments.families:
        inputs, concepts = FAMILIES[family]
        for name, game, partition in inputs(arguments.seed):
            cells = []
            for concept in concepts:
                started = time.perf_counter()
                result = cp.check(game, partition, concept, time_limit=arguments.time_limit)
                cells.append(f"{concept} {result.holds!s:5} {time.perf_counter() - started:5.2f} s")
            if arguments.verify:
                certificate, started = cp.check(game, partition, concepts).certificate(), time.perf_counter()
                valid = cp.verify(certificate, time_limit=3 * arguments.time_limit).valid
                cells.append(f"verify {valid} {time.perf_counter() - started:5.2f} s")
            print(f"{name:42}", " | ".join(cells), flush=True)
    for name, game, concept, theirs in baselines(arguments.seed) if arguments.baselines else ():
        started = time.perf_counter()
        assert cp.check(game, np.arange(game.size), concept).holds
        ours = time.perf_counter() - started
        print(f"{concept}: {name} {theirs:.1f} s, check {ours:.3f} s, ratio {theirs / ours:.0f}")


if __name__ == "__main__":
    main()
