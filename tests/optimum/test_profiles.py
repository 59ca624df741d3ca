import json
import random
from itertools import count

import numpy as np
import pytest

import cpfl_opt as cp
from benchmarks.inputs import consortium
from benchmarks.silo import organisations
from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.games.grid import membership
from cpfl_opt.limits import Limit
from cpfl_opt.optimum.profiles.model import Model
from cpfl_opt.optimum.profiles.partitions import first_labels
from cpfl_opt.optimum.profiles.pricing import Pricer
from cpfl_opt.optimum.profiles.region import Groups, Region
from cpfl_opt.optimum.profiles.relaxation import Relaxation
from tests.brute_force import partitions
from tests.random_games import build, draw


def solve(game, gap=1e-6, **options):
    found = cp.solve(game, method="size-profiles", gap=gap, **options)
    verdict = cp.verify(json.loads(json.dumps(found.certificate())), game)
    assert verdict.valid, verdict.reason
    return found


def assert_matches_enumeration(game, gap, **options):
    found, truth = solve(game, gap, **options), cp.solve(game, method="enumeration", **options)
    assert found.status == truth.status
    assert truth.value is None or (found.value <= truth.value <= found.bound and found.gap <= gap)
    return found.certificate()["evidence"]["steps"]


@pytest.mark.parametrize("compiled", ["never", "always"])
def test_agrees_with_enumeration_on_awkward_games(compiled, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", compiled)
    rules = set()
    for seed in range(70):
        rng, agents = random.Random(seed), 1 + seed % 12
        instance = draw("silo", f"profiles {compiled} {seed}", agents) | {"sharing": "equal"}
        steps = assert_matches_enumeration(
            build(instance),
            rng.choice([1e-6, 1e-9, 0 if instance["satisfaction"] == "linear" else 1e-3]),
            objective=rng.choice(["welfare", "satisfaction"]),
            coalitions=rng.choice([None, None, rng.randint(1, agents)]),
        )
        rules |= {step["rule"] for step in steps}
    assert rules == {"branch", "bound", "empty"}


def test_agrees_with_enumeration_where_classes_will_not_balance():
    branches = set()
    for seed in range(16):
        rng = np.random.default_rng(seed)
        samples = np.rint(rng.lognormal(9, 1.2, 15))
        groups = {"apart": [["1", "2", "3"]], "together": [["4", "5"]]} if seed % 2 else {}
        game = consortium(samples, rng.choice([0.35, 0.35, 0.4], 15), **groups)
        steps = assert_matches_enumeration(game, 1e-9, objective="satisfaction")
        branches |= {key for step in steps for key in ("size", "pair") if key in step}
    assert branches == {"size", "pair"}


def test_agrees_with_enumeration_around_giants(monkeypatch):
    leave_out, sizes = Relaxation.leave_out, set()
    monkeypatch.setattr(Relaxation, "leave_out", lambda *given: (sizes.add(given[1]), leave_out(*given)))
    for seed in range(12):
        rng = np.random.default_rng(seed)
        groups = {"apart": [["1", "2"]], "together": [["4", "5"]]} if seed % 3 == 0 else {}
        payoff = "common" if seed % 2 else "individual"
        samples, budgets = np.ceil(rng.lognormal(9, 2.5, 14)), rng.choice([0.3, 0.4, 0.45], 14)
        assert_matches_enumeration(consortium(samples, budgets, payoff=payoff, **groups), 1e-9)
    assert sizes >= {2, 4, 5}


def test_one_giant_among_many_needs_few_branches():
    game = organisations(120, 1, "one giant", payoff="common")
    found = solve(game, time_limit=60)
    assert found.status == "optimal" and len(found.certificate()["evidence"]["steps"]) < 200


def test_the_finest_gap_closes_around_agents_who_must_be_together():
    game = consortium([2500, 7500, 2500, 5000, 2500], payoff="common", together=[["1", "4", "5"]])
    assert_matches_enumeration(game, 1e-9)


def test_a_giant_beyond_the_precision_of_tangents_stays_pooled():
    for seed in range(8):
        samples = [10**13, *np.random.default_rng(seed).integers(500, 15_000, 5).tolist()]
        assert_matches_enumeration(consortium(samples, 0.35, payoff="common"), 1e-6)


def test_the_largest_coalitions_are_not_always_best():
    game = consortium([500, 500, 500, 15000], [0.35, 0.35, 0.35, 0.3])
    assert sorted(map(len, solve(game, objective="satisfaction").partition)) == [2, 2]


@pytest.mark.parametrize("shape", ["uniform", "equal", "bimodal", "no budgets"])
@pytest.mark.parametrize("payoff", ["individual", "common", "transferable"])
def test_is_picked_at_size_and_beats_merge_split(shape, payoff):
    game = organisations(60, 1, shape, payoff=payoff)
    found = cp.solve(game)
    assert (found.method, found.status) == ("size-profiles", "optimal")
    assert cp.verify(found.certificate()).valid
    assert cp.run("merge-split", game).value <= found.bound


@pytest.mark.parametrize(("agents", "pairs"), [(12, 0), (60, 0), (20, 8)])
def test_three_rivals_fit_in_no_two_coalitions(agents, pairs):
    """With many pairs, too many agents are named for pooled classes to heed them."""
    apart = [["1", "2", "3"], *([str(4 + 2 * at), str(5 + 2 * at)] for at in range(pairs))]
    game = organisations(agents, 7, "no budgets", apart=apart)
    assert solve(game, coalitions=2, objective="satisfaction", time_limit=60).status == "infeasible"


def test_pooled_classes_heed_apart():
    game = organisations(100, 7, apart=[["1", "2", "3"], ["5", "6"]])
    found = solve(game, objective="satisfaction", time_limit=60)
    assert found.status == "optimal"
    assert not any("pair" in step for step in found.certificate()["evidence"]["steps"])


def test_the_first_partition_is_balanced():
    model = Model.of(organisations(1000, 1, "no budgets"))
    pooled = model.pooled(first_labels(model, None))
    assert len(pooled) == 5 and pooled.max() < 1.02 * pooled.min()


def test_keeps_a_start_that_is_within_the_gap():
    game = organisations(40, 2)
    best = solve(game, gap=1e-9)
    assert solve(game, gap=0.5, start=best.partition).partition == best.partition


def test_every_stop_leaves_a_certified_bound(monkeypatch):
    game = organisations(40, 2)
    best, gaps = solve(game).value, []
    for allowed in (0, 1, 3, 10, 30, 60, 100):
        calls = count()

        def check(self, calls=calls, allowed=allowed):
            if next(calls) >= allowed:
                raise Stopped("interrupted")

        monkeypatch.setattr(Limit, "check", check)
        found = solve(game)
        assert found.value <= best * (1 + 1e-6) and best <= found.bound
        assert found.status == "optimal" or found.stopped == "interrupted"
        gaps.append(found.gap)
    assert gaps[0] > 0.05 and gaps[-1] < gaps[0] / 10


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        (cp.Hedonic([1, 2], sampling_variance=1), {}, "a silo game"),
        (consortium([1, 2], 1, sharing="size"), {}, "equal bills"),
        (consortium([1, 2]), {"all": True}, "ties"),
        (consortium([1, 2]), {"gap": 0}, "a gap of at least"),
    ],
)
def test_says_why_it_does_not_apply(game, options, cause):
    with pytest.raises(InputError, match=cause):
        cp.solve(game, method="size-profiles", **options)


@pytest.mark.parametrize("compiled", ["never", "always"])
def test_pricing_finds_the_greatest_surplus(compiled, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", compiled)
    inside = membership(np.arange(1, 1 << 11), 11)
    for seed in range(30):
        rng, size = np.random.default_rng(seed), 2 + seed % 4
        model = Model.of(organisations(11, seed, "bimodal" if seed % 2 else "uniform"))
        groups = Groups(11, ((0, 1, 2), (3, 10)), ((4, 5),)) if seed % 3 else Groups(11, (), ())
        prices = model.samples * 2e-4 + rng.normal(0, 0.01, 11)
        allowed = inside[
            (inside.sum(axis=1) == size) & groups.admits(inside) & ~inside[:, model.caps < size].any(axis=1)
        ]
        if len(allowed) == 0:
            continue
        best = (model.worths(size, allowed @ model.samples) - allowed @ prices).max()
        pricer = Pricer.of(model, groups, prices, Limit())
        ceilings, anchors = pricer.lowered(np.array([size]), np.array([-np.inf]), 20)
        below, above = (
            pricer.search(size, anchors[0], np.zeros(0), best + shift, 1) for shift in (-1e-9, 1e-9)
        )
        assert ceilings[0] > best - 1e-12 and below.ceiling == pytest.approx(best, abs=1e-12)
        assert len(below.coalitions) and groups.admits(below.coalitions).all() and not len(above.coalitions)


def test_no_size_that_a_partition_of_the_region_has_is_ruled_out():
    profiles, ruled_out = {tuple(sorted(map(len, p))) for p in partitions(tuple(range(8)))}, 0
    for seed in range(200):
        rng = random.Random(seed)
        counts = {m: tuple(sorted(rng.choices(range(8 // m + 1), k=2))) for m in rng.sample(range(1, 9), 2)}
        possible = Region(Groups(8, (), ()), counts).possible_sizes(8)
        for sizes in profiles:
            if all(low <= sum(size >= m for size in sizes) <= high for m, (low, high) in counts.items()):
                assert possible[list(sizes)].all()
        ruled_out += 8 - possible.sum()
    assert ruled_out > 200
