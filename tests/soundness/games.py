"""The campaign's games: awkward draws, and twists on them that floats cannot tell from ties."""

import math
from fractions import Fraction

from tests.brute_force import number, subsets
from tests.random_games import draw


def any_game(rng, agents, kinds=("hedonic", "silo", "table")):
    kind = rng.choice(kinds)
    instance = draw(kind, rng.random(), agents)
    for twist in rng.sample(_TWISTS[kind], rng.choice([0, 1, 1, 2])):
        twist(rng, instance)
    if rng.random() < 0.3:
        _nudge(rng, instance)
    return instance


def on_a_line(rng, agents):
    """A game whose optimal coalitions can be taken as intervals."""
    instance = any_game(rng, agents, ["hedonic"])
    for agent in instance["agents"]:
        agent["mean"] = agent["mean"][0] if isinstance(agent["mean"], list) else agent["mean"]
    if len({number(agent["samples"]) for agent in instance["agents"]}) > 1:
        instance["prior_variance"] = 0
    return {key: entry for key, entry in instance.items() if key not in ("apart", "together")}


def _duplicates(rng, instance):
    models = rng.choices(instance["agents"], k=2)
    instance["agents"] = [rng.choice(models) | {"name": agent["name"]} for agent in instance["agents"]]


def _one_huge_agent(rng, instance):
    rng.choice(instance["agents"])["samples"] = 10 ** rng.choice([3, 7, 13])


def _barely_worth_joining(rng, instance):
    """V at, or a hair from, S/n."""
    edge = number(instance["sampling_variance"]) / number(rng.choice(instance["agents"])["samples"])
    instance["prior_variance"] = str(
        edge * (1 + rng.choice([0, -1, 1]) * Fraction(1, 10 ** rng.choice([2, 17])))
    )


def _many_dimensions(rng, instance):
    dimension = rng.choice([5, 12, 40])
    for agent in instance["agents"]:
        agent["mean"] = [rng.randint(0, 1) for _ in range(dimension)]
    instance |= {"sampling_variance": rng.randint(1, dimension), "prior_variance": rng.choice([0, 0.5, 1])}


def _ring(rng, instance):
    """Pairs of neighbours are best, so an odd ring has a fractional relaxation."""
    agents = instance["agents"]
    radius = 0.5 / math.sin(math.pi / max(2, len(agents)))
    for at, agent in enumerate(agents):
        angle = 2 * math.pi * at / len(agents)
        agent |= {"samples": 1, "mean": [round(radius * turn(angle), 3) for turn in (math.cos, math.sin)]}
    instance |= {"sampling_variance": rng.choice([0.7, 1.1, 1.5]), "prior_variance": rng.choice([0, 0.1])}


def _unequal_cloud(rng, instance):
    """Here optima are often unstable."""
    for agent in instance["agents"]:
        agent |= {"samples": rng.choice([1, 1, 2, 3, 8, 29]), "mean": [rng.randint(0, 6), rng.randint(0, 3)]}
    instance |= {"sampling_variance": rng.randint(1, 150), "prior_variance": rng.choice([0, 0, 0.25, 1])}


def _odd_budgets(rng, instance):
    lone = number(instance["alpha"]) + number(instance["beta"])
    for agent in instance["agents"]:
        agent["budget"] = str(lone * Fraction(rng.randint(9, 25), 10))


def _friendships(rng, instance):
    """Additive or fractional preferences, which often cycle."""
    names, averaged = instance["agents"], rng.random() < 0.5
    liking = {(a, b): rng.randint(-2, 3) * (a != b) for a in names for b in names}
    instance["values"] = [
        {
            "coalition": list(members),
            "payoffs": [
                str(Fraction(sum(liking[a, b] for b in members), len(members) if averaged else 1))
                for a in members
            ],
        }
        for members in subsets(names)
    ]


def _roommates(rng, instance):
    instance["values"] = [
        {"coalition": list(pair), "payoffs": [rng.randint(1, 4), rng.randint(1, 4)]}
        for pair in subsets(instance["agents"])
        if len(pair) == 2 and rng.random() < 0.8
    ]


def _additive(rng, instance):
    """Every partition ties."""
    own = [Fraction(rng.randint(-9, 9), rng.choice([1, 3, 10])) for _ in instance["agents"]]
    masks = range(1 << len(own))
    instance["values"] = [str(sum(x for at, x in enumerate(own) if mask >> at & 1)) for mask in masks]


_TWISTS = {
    "hedonic": [_duplicates, _one_huge_agent, _barely_worth_joining, _many_dimensions, _ring, _unequal_cloud],
    "silo": [_duplicates, _one_huge_agent, _odd_budgets],
    "table": [_friendships, _roommates, _additive],
}


def _nudge(rng, instance):
    """Move a few numbers by about a rounding error, or far less."""
    places = list(_places(instance))
    for holder, key in rng.sample(places, min(len(places), rng.choice([1, 1, 3]))):
        shift = Fraction(rng.choice([-1, 1]), 10 ** rng.choice([9, 15, 16, 17, 30]))
        holder[key] = str(number(holder[key]) * (1 + shift))


def _places(holder):
    for key, entry in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(entry, dict | list):
            yield from _places(entry)
        elif not str(entry)[0].isalpha():
            yield holder, key
