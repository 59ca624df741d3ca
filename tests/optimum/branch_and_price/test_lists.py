"""The solver's searches and the checker's, each against the exact reduced cost of every coalition."""

import copy
import json
import random
from fractions import Fraction
from functools import cache
from importlib import import_module
from itertools import pairwise

import numpy as np
import pytest

import cpfl_opt as cp
from benchmarks.inputs import cloud, consortium
from cpfl_opt.checker.certificate import read_game
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.region import Region
from cpfl_opt.checker.work import Work
from cpfl_opt.games.hedonic import pricing
from cpfl_opt.games.pricing import Prices, Rules, as_members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.decimals import shortest
from cpfl_opt.numerics.reals import enclose, float_above
from cpfl_opt.optimum.branch_and_price import method, search
from cpfl_opt.optimum.branch_and_price.pricers import pricer_for
from cpfl_opt.optimum.branch_and_price.relaxation import relax
from cpfl_opt.optimum.problem import Finding, Problem
from tests.brute_force import subsets
from tests.random_games import build, draw

PRICERS = [("hedonic", "boxes"), ("hedonic", "agents"), ("silo", "agents")]


def reduced_costs(game, prices, count_prices, region):
    return {
        members: enclose(
            sum(prices[at] for at in members)
            + sum(price for size, price in count_prices.items() if size <= len(members))
            - game.worth(members)
        )[1]
        for members in map(tuple, subsets(range(game.size)))
        if members and region.admits(members) and game.forms(members)
    }


def checker_list(game, name, prices, count_prices, region, threshold):
    checked = Pricing(read_game(game.to_dict(), Work(60)), region, 1, prices, count_prices, [])
    module = import_module(f"cpfl_opt.checker.lists.{name}")
    return set(module.candidates(checked, threshold, {"method": name}))


def assert_searches_miss_nothing(game, name, seed):
    """The threshold is some coalition's exact reduced cost, so that rounding may not lose a tie."""
    rng, pricer = random.Random(seed), pricer_for(Problem(game), Limit())
    apart, together = (
        tuple(tuple(sorted(rng.sample(range(game.size), 2))) for _ in range(rng.choice([0, 0, 2])))
        for _ in range(2)
    )
    region = Region(game.size, apart, together)
    rules = Rules(game.size, game.apart_groups + apart, game.together_groups + together)
    guess = pricer.estimate(np.array([at % 3 for at in range(game.size)]), Limit())
    scale = float(np.median(guess.widths))
    counts = {rng.choice([1, 3]) if game.kind == "silo" else 1: scale * rng.uniform(-1, 1)}
    prices = Prices(guess.prices.agents + [scale * rng.uniform(-1, 1) for _ in game.names], counts)
    exact = list(map(shortest, prices.agents.tolist())), {m: shortest(p) for m, p in counts.items()}
    if not (costs := reduced_costs(game, *exact, region)):
        return
    threshold = rng.choice(sorted(costs.values())[:20])
    wanted = {members for members, cost in costs.items() if cost <= threshold}
    assert wanted <= checker_list(game, name, *exact, region, threshold)
    listed = as_members(pricer.within(prices, rules, float_above(threshold), 1 << 20, Limit()))
    assert wanted <= set(listed) <= costs.keys()
    assert pricer.least(prices, rules, 0.0, Limit())[0] <= min(costs.values())
    plain, room = pricer.plain_prices()
    assert room <= min(reduced_costs(game, list(map(shortest, plain.agents.tolist())), {}, region).values())


@pytest.mark.parametrize(("kind", "name"), PRICERS)
@pytest.mark.parametrize("compiled", ["always", "never"])
def test_searches_miss_nothing(kind, name, compiled, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", compiled)
    monkeypatch.setattr(pricing, "list_methods", lambda *_: [name])
    for seed in range(15):
        game = build(draw(kind, f"{compiled} {seed}", 4 + seed % 5))
        if method.obstacle(Problem(game)) is None:
            assert_searches_miss_nothing(game, name, seed)
        if kind == "hedonic" and seed < 4:
            assert_searches_miss_nothing(cloud(9, seed, prior_variance=[0.2, 3][seed % 2]), name, seed)


@pytest.mark.parametrize("name", ["boxes", "agents"])
@pytest.mark.parametrize("unit", [1e-170, 1e-110, 1e-100, 1e70])
def test_the_checker_lists_at_the_ends_of_the_float_range(name, unit):
    means = np.random.default_rng(0).integers(0, 9, (6, 2)) * unit
    game = cp.Hedonic(means, [1, 2, 1e-29, 3, 1e22, 1], sampling_variance=20 * unit**2)
    prices, region = [game.worth((0, 1)) / 2] * 6, Region(6)
    costs = reduced_costs(game, prices, {}, region)
    threshold = sorted(costs.values())[5]
    wanted = {members for members, cost in costs.items() if cost <= threshold}
    assert wanted <= checker_list(game, name, prices, {}, region, threshold)


def test_the_relaxation_lists_what_lies_within_a_threshold():
    game = cloud(11, 3, sampling_variance=20)
    relaxation = relax(Finding(Problem(game)), Limit())
    costs = reduced_costs(game, relaxation.prices, relaxation.count_prices, Region(game.size))
    assert min(costs.values()) >= 0
    assert relaxation.bound == sum(relaxation.prices)
    used = zip(relaxation.columns, relaxation.levels, strict=True)
    reached = sum(level * game.worth(members) for members, level in used)
    assert float(relaxation.bound) == pytest.approx(reached, rel=1e-6)
    wanted = {members for members, cost in costs.items() if cost <= 10}
    listed, evidence = relaxation.coalitions(Fraction(10), Limit(), 1000)
    assert set(listed) == wanted
    assert wanted <= checker_list(game, evidence["method"], relaxation.prices, {}, Region(game.size), 10)
    assert relaxation.coalitions(Fraction(10), Limit(), len(wanted) - 1) is None


@cache
def honest(name):
    rng = np.random.default_rng(0)
    game = {
        "boxes": lambda: cloud(40, 0),
        "pairs": lambda: cp.Hedonic(rng.normal(size=(20, 30)), rng.integers(1, 9, 20), sampling_variance=150),
        "silo": lambda: consortium(rng.integers(500, 15000, 10), 0.45, sharing="size"),
    }[name]()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_FEW_COLUMNS", 0)
        return json.loads(json.dumps(cp.solve(game, method="branch-and-price", gap=1e-6).certificate()))


def forged(name):
    certificate = copy.deepcopy(honest(name))
    steps = certificate["evidence"]["steps"]
    return certificate, [step for step in steps if step["rule"] == "bound"]


@pytest.mark.parametrize("name", ["boxes", "pairs", "silo"])
def test_prices_that_are_too_low_are_caught(name):
    """Moving a price between coalitions keeps the total, so only the list can show the fault."""
    assert cp.verify(honest(name)).valid
    partition = honest(name)["result"]["partition"]
    for giver, taker in pairwise(partition[:4]):
        certificate, leaves = forged(name)
        for leaf in leaves:
            for agent, change in ((int(giver[0]) - 1, -1), (int(taker[0]) - 1, 1)):
                leaf["prices"][agent] = str(shortest(leaf["prices"][agent]) + Fraction(change, 100))
        verdict = cp.verify(certificate)
        assert verdict.valid is False
        assert "too low" in verdict.reason


@pytest.mark.parametrize(
    ("name", "evidence"),
    [
        ("boxes", {"method": "boxes", "tree": []}),
        ("pairs", {"method": "agents", "skip": [0]}),
        ("silo", {"method": "boxes"}),
    ],
)
def test_other_evidence_is_refused(name, evidence):
    certificate, leaves = forged(name)
    leaves[0]["list"] = evidence
    assert cp.verify(certificate).valid is False


@pytest.mark.parametrize("name", ["boxes", "pairs", "silo"])
@pytest.mark.parametrize("size", [1e200, 1e305])
def test_huge_prices_prove_nothing(name, size):
    certificate, leaves = forged(name)
    leaves[0]["prices"][:2] = [size, -size]
    assert not cp.verify(certificate, time_limit=2).valid
