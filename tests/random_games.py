"""Seeded, awkward instances as JSON values, and the games made from them."""

import json
import random
from fractions import Fraction
from pathlib import Path

import cpfl_opt as cp
from tests.brute_force import subsets

SCALES = [Fraction(10) ** power for power in (-18, -9, 0, 0, 0, 6, 24)]


def cases(file="small.jsonl"):
    return [json.loads(line) for line in (Path(__file__).parent / "cases" / file).read_text().splitlines()]


def build(instance):
    """The game, through the Python constructors alone."""
    options = {key: instance[key] for key in instance.keys() - {"game", "agents", "values", "format"}}
    agents = instance["agents"]
    if instance["game"] == "table":
        values = instance["values"]
        if not values or isinstance(values[0], dict):
            values = {tuple(entry["coalition"]): entry.get("value", entry.get("payoffs")) for entry in values}
        return cp.Table(values, agents, **options)
    options |= {"names": [a["name"] for a in agents], "samples": [a.get("samples", 1) for a in agents]}
    if instance["game"] == "hedonic":
        return cp.Hedonic(means=[agent["mean"] for agent in agents], **options)
    return cp.Silo(
        budgets=[agent.get("budget") for agent in agents], lambda_=options.pop("lambda"), **options
    )


def draw(kind, seed, agents, groups=True):
    """Full of ties, duplicates, offsets, extreme and mixed scales, and budgets on their boundaries."""
    rng = random.Random(f"{kind} {seed}")
    names = [f"a{at}" for at in range(agents)]
    instance = {"game": kind, **{"hedonic": _hedonic, "silo": _silo, "table": _table}[kind](rng, names)}
    for key in ("apart", "together"):
        if groups and agents > 2 and rng.random() < 0.2:
            instance[key] = [rng.sample(names, rng.choice([2, 2, 3])) for _ in range(rng.randint(1, 2))]
    return instance


def _hedonic(rng, names):
    unit = rng.choice([Fraction(10) ** power for power in (-9, -1, 0, 0, 0, 12)])
    offsets = rng.choice([[0], [0], [10**9], [0, 10**9], [0, 10**12 * unit]])
    dimension, width = rng.choice([1, 1, 2, 3]), rng.choice([2, 4, 8, 1000])
    samples = rng.choice([[1], [1], [3], [1, 2], [1, 2, 3, 29], ["1/3", 2.5, 10**6]])
    agents = []
    for name in names:
        offset = rng.choice(offsets)
        mean = [str(offset + unit * rng.randint(0, width)) for _ in range(dimension)]
        agents.append(
            {"name": name, "samples": rng.choice(samples), "mean": mean if dimension > 1 else mean[0]}
        )
    return {
        "sampling_variance": str(unit**2 * rng.randint(0, 3 * width) * rng.choice([1, 1, width])),
        "prior_variance": str(unit**2 * rng.choice([0, 0, 1, Fraction(1, 2), width])),
        "agents": agents,
    }


def _silo(rng, names):
    unit = rng.choice(SCALES)
    samples = rng.choice(
        [
            [7500],
            [2500, 5000, 7500],
            range(7495, 7505),
            range(500, 15000),
            [125000 * k for k in (2, 3, 4, 7, 9, 11)],
        ]
    )
    alpha, beta = unit * Fraction(rng.choice([0, 5, 5, 5, 40]), 100), unit / 5
    budgets = rng.choice([[None], [None, 2, 3], [1, 2, 3, 4], [0, 2, 3, 3, 4, 4, 5, 5]])
    agents = [{"name": name, "samples": rng.choice(samples)} for name in names]
    for agent in agents:
        if (cap := rng.choice(budgets)) is not None:
            agent["budget"] = str(alpha * cap + beta)
    return {
        "theta": str(10 * unit),
        "lambda": 8e-6,
        "alpha": str(alpha),
        "beta": str(beta),
        "satisfaction": rng.choice(["log", "log", "linear"]),
        "payoff": rng.choice(["individual", "common", "transferable"]),
        "sharing": rng.choice(["equal", "equal", "size", "accuracy", "shapley", "inverse-size"]),
        "agents": agents,
    }


def _table(rng, names):
    scales = rng.choice([[rng.choice(SCALES)], [1], [1], SCALES])
    offset, width = rng.choice([0, 0, 10**9, 10**24]), rng.choice([1, 3, 10**6])
    low = rng.choice([0, -width])

    def amount(size):
        return str(offset * size + rng.choice(scales) * rng.randint(low * size, width * size))

    if rng.random() < 0.4:
        by_size = [amount(size) for size in range(len(names) + 1)] if rng.random() < 0.25 else None
        sizes = [mask.bit_count() for mask in range(1 << len(names))]
        return {"agents": names, "values": [by_size[size] if by_size else amount(size) for size in sizes]}
    share, values = rng.choice([0.2, 0.6, 1]), []
    for coalition in map(list, subsets(names)):
        if rng.random() < share:
            rng.shuffle(coalition)
            stated = (
                {"value": amount(len(coalition))}
                if rng.random() < 0.4
                else {"payoffs": [amount(1) for _ in coalition]}
            )
            values.append({"coalition": coalition, **stated})
    return {"agents": names, "values": values}
