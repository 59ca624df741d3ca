import json
import random
from fractions import Fraction

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.numerics.reals import LogNumber, enclose, total
from tests.brute_force import Reference, subsets
from tests.random_games import build, cases, draw
from tests.sharing import reference as plain

RULES = ("equal", "size", "accuracy", "shapley", "inverse-size")


def certified(result):
    verification = cp.verify(json.loads(json.dumps(result.certificate())))
    assert verification.valid, verification.reason
    assert str(result)
    return result


def same(figure, true):
    low, high = enclose(figure)
    return low - Fraction(1, 10**150) <= true <= high + Fraction(1, 10**150)


def in_worths(game, figures):
    return [figure * game.sense for figure in figures.values()]


def require_reference_figures(game, reference, members, exact):
    worth = plain.worths(reference, members)
    if None in worth.values():
        assert exact["shapley"] is None and exact["nucleolus"] is None
    else:
        assert all(map(same, in_worths(game, exact["shapley"]), plain.shapley(worth, members)))
        assert (exact["nucleolus"] is None) == (sum(worth[at,] for at in members) > worth[members])
    if exact["nucleolus"] and not any(isinstance(x, LogNumber) for x in exact["nucleolus"].values()):
        assert plain.is_nucleolus(worth, members, in_worths(game, exact["nucleolus"]))
    if worth[members] is None or len(members) == 1 or any(worth[at,] is None for at in members):
        assert exact["least_core"] is None
    else:
        assert same(exact["least_core"], plain.least_core(worth, members))


@pytest.mark.parametrize("case", cases("transferable.jsonl"), ids=lambda case: case["name"])
def test_textbook_games(case):
    result = certified(cp.shares(build(case["instance"])))
    exact = result.to_dict()["exact"]
    assert list(exact["shapley"].values()) == case["shapley"]
    assert (exact["nucleolus"] and list(exact["nucleolus"].values())) == case["nucleolus"]
    assert exact["least_core"] == case["least_core"]
    assert result.transferable_core_empty == (Fraction(case["least_core"]) > 0)
    assert ("nucleolus" in result.reasons) == (case["nucleolus"] is None)


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
@pytest.mark.parametrize("seed", range(25))
def test_whole_games_match_the_reference(kind, seed):
    instance = draw(kind, seed, 1 + seed % 5)
    game, reference = build(instance), Reference(instance)
    require_reference_figures(game, reference, reference.everyone, certified(cp.shares(game)).exact)


@pytest.mark.parametrize("seed", range(30))
def test_games_full_of_ties_and_twins(seed):
    rng, agents = random.Random(seed), 4 + seed % 2
    kinds = [rng.choice([1, 8, 64, 512]) if seed % 3 else 8**at for at in range(agents)]
    drawn, values = {}, []
    for mask in range(1 << agents):
        key = sum(kind for at, kind in enumerate(kinds) if mask >> at & 1)
        values.append(drawn.setdefault(key, rng.randint(0, mask.bit_count())))
    values[-1] += agents // 2
    instance = {"game": "table", "agents": list("abcde"[:agents]), "values": [0, *values[1:]]}
    game, reference = build(instance), Reference(instance)
    require_reference_figures(game, reference, reference.everyone, certified(cp.shares(game)).exact)


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
@pytest.mark.parametrize("seed", range(20))
def test_partitions_match_the_reference(kind, seed):
    instance = draw(kind, 100 + seed, 5)
    game, reference = build(instance), Reference(instance)
    partitions = list(reference.partitions())
    if not partitions:
        return
    best = max(partitions, key=lambda pair: reference.sense * pair[1])
    partition, value = best if seed % 2 else random.Random(seed).choice(partitions)
    result = certified(cp.shares(game, reference.named(partition)))
    worth = plain.worths(reference, reference.everyone)
    subsidy = plain.fractional_optimum(worth, reference.everyone) - reference.sense * value
    assert same(result.exact["subsidy"], subsidy) and same(result.exact["subsidy_bound"], subsidy)
    prices = [enclose(price)[1] for price in in_worths(game, result.exact["after_payments"])]
    for members, own in worth.items():
        assert own is None or own <= sum(prices[at] for at in members) + Fraction(1, 10**150)
    for members, entry in zip(partition, result.coalitions, strict=True):
        own = plain.worths(reference, members)
        assert (entry["shapley"] is None) == (None in own.values())
        if entry["shapley"]:
            true = [float(reference.sense * share) for share in plain.shapley(own, members)]
            assert list(entry["shapley"].values()) == pytest.approx(true, rel=1e-14, abs=1e-140)


def test_a_stable_partition_needs_no_payments():
    game = cp.Hedonic(means=[0, 1, 50, 51], sampling_variance=10)
    assert set(cp.shares(game, "1,2|3,4").exact["payments"].values()) == {0}


def test_a_member_who_would_leave_is_paid_just_enough():
    game = cp.Table({("a", "b"): [9, 1], ("b", "c"): [4, 0]})
    result = cp.shares(game, "a,b|c")
    assert (result.payments, result.subsidy) == ({"a": -3, "b": 3, "c": 0}, 0)


def test_three_who_can_only_pair_up_need_a_subsidy():
    result = certified(cp.shares(cp.Table({("a", "b"): 2, ("b", "c"): 2, ("a", "c"): 2}), "a,b|c"))
    assert (result.payments, result.subsidy) == ({"a": 0, "b": 0, "c": 1}, 1)


def reference_bills(instance, rule, members, samples=None):
    agents = [
        {"name": a["name"], "samples": (samples or {}).get(at, a["samples"])}
        for at, a in enumerate(instance["agents"])
    ]
    free = {key: entry for key, entry in instance.items() if key not in ("apart", "together")}
    free = Reference(free | {"agents": agents, "sharing": rule, "payoff": "individual"})
    return {at: free._satisfaction(members) - paid for at, paid in free.outcomes(members).items()}, free


@pytest.mark.parametrize("seed", range(20))
def test_bills_and_their_audit(seed):
    instance = draw("silo", 200 + seed, 4)
    reference, tiny = Reference(instance), Fraction(1, 10**150)
    if not (partitions := [partition for partition, _ in reference.partitions()]):
        return
    partition = min(partitions, key=len)
    result = certified(cp.shares(build(instance), reference.named(partition), only="bills"))
    for rule in RULES:
        found = {"over_budget": set(), "rather_alone": set(), "gains_by_under_reporting": set()}
        for members in partition:
            bills, free = reference_bills(instance, rule, members)
            stated = [result.exact["bills"][rule][reference.names[at]] for at in members]
            assert all(map(same, stated, bills.values()))
            assert total(stated) == result.game.cost(len(members))
            for at, bill in bills.items():
                agent = instance["agents"][at]
                budget = Fraction(agent.get("budget", 10**60))
                halved = reference_bills(instance, rule, members, {at: agent["samples"] / 2})[0][at]
                leaves = (
                    result.game.cost(1) <= budget
                    and free.outcomes((at,))[at] > free.outcomes(members)[at] + tiny
                )
                for key, holds in zip(
                    found, (bill > budget + tiny, leaves, halved < bill - tiny), strict=True
                ):
                    found[key] |= {agent["name"]} if holds else set()
        assert {key: set(result.audit[rule][key]) for key in found} == found
        every = {own: reference_bills(instance, rule, own)[0] for own in subsets(reference.everyone)}
        nested = [(small, large) for small in every for large in every if set(small) < set(large)]
        monotone = all(every[large][at] <= every[small][at] + tiny for small, large in nested for at in small)
        assert result.audit[rule]["cross_monotone"] == monotone


def test_the_nucleolus_with_logarithms_is_that_of_a_close_rational_game():
    game = cp.Silo([500, 2000, 7500, 7500, 12000], theta=10, lambda_=8e-6, alpha=0.05, beta=0.2)
    table = cp.Table(lambda names: enclose(game.value(names))[0], 5)
    assert certified(cp.shares(game)).nucleolus == pytest.approx(cp.shares(table).nucleolus, rel=1e-14)


def test_many_agents_of_two_kinds():
    game = cp.Silo([7500] * 20 + [500] * 20, theta=10, lambda_=8e-6, alpha=0.05, beta=0.2)
    result = certified(cp.shares(game))
    for key in ("shapley", "nucleolus", "least_core_point"):
        assert total(result.exact[key].values()) == game.value(game.names)


@pytest.mark.parametrize("seed", range(2))
def test_payments_beyond_enumeration(seed):
    rng = np.random.default_rng(seed)
    game = cp.Hedonic(rng.normal(size=(30, 2)).round(2), sampling_variance=2)
    best = cp.solve(game)
    result = certified(cp.shares(game, best, only="payments"))
    assert 0 <= result.subsidy_bound <= result.subsidy <= result.subsidy_bound + 1e-6 * best.value
    assert total(result.exact["payments"].values()) == result.exact["subsidy"]


def test_a_coalition_that_cannot_form_is_named():
    result = certified(cp.shares(cp.Table({("a", "b", "c"): 3, ("a", "b"): 1, ("b", "c"): 1})))
    assert result.shapley is None and result.nucleolus is None
    assert "cannot form" in result.reasons["shapley"] and "c" in result.reasons["shapley"]
    assert result.transferable_core_empty is False


def test_a_time_limit_gives_no_number():
    result = certified(cp.shares(cp.Table(np.arange(64.0) ** 2), "1,2,3|4,5,6", time_limit=0))
    assert result.stopped and result.shapley is result.payments is result.transferable_core_empty is None


@pytest.mark.parametrize("only", ["shapely", "payments", "bills", [], 3])
def test_bad_parts_are_refused(only):
    with pytest.raises(cp.InputError):
        cp.shares(cp.Table([0, 1, 1, 3]), only=only)


def test_too_many_agents_are_refused():
    with pytest.raises(cp.InputError, match="too many agents"):
        cp.shares(cp.Hedonic(np.arange(500), sampling_variance=1))


def test_a_subsidy_beyond_enumeration_is_bounded_on_both_sides():
    # Eleven triangles far apart, each with an error of 6 alone and of 4 together.
    means = [[100 * far + (axis == 0), axis == 1, axis == 2] for far in range(11) for axis in range(3)]
    game = cp.Hedonic(np.array(means, dtype=float), sampling_variance=2)
    result = certified(cp.shares(game, np.arange(33), only="payments"))
    assert result.exact["subsidy_bound"] == 22
    assert 22 <= result.subsidy < 22 + 1e-6


def test_the_nucleolus_of_a_bankruptcy_is_the_talmud_rule():
    claims, estate = np.array([3, 8, 8, 14, 21, 30, 37, 44, 50, 61, 75, 90]), 150
    values = np.maximum(0, estate - claims.sum() + (np.arange(4096)[:, None] >> np.arange(12) & 1) @ claims)
    awards = list(certified(cp.shares(cp.Table(values))).exact["nucleolus"].values())
    assert sum(awards) == estate
    assert awards == [min(Fraction(int(claim), 2), max(awards)) for claim in claims]
