import random
from fractions import Fraction

import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.heuristics import biscan, settle
from tests.brute_force import Reference
from tests.brute_force_stability import holds
from tests.random_games import build, draw


def printed_biscan(means, penalty):
    """Algorithm 1 line by line, on lists, asking every receiver."""
    order = sorted(range(len(means)), key=means.__getitem__)

    def error(agent, members):
        return (sum(means[at] for at in members) / len(members) - means[agent]) ** 2 + penalty / len(members)

    def moves(home, target):
        joined = [home[-1], *target]
        agreed = all(error(at, joined) <= error(at, target) for at in target)
        return agreed and error(home[-1], joined) < error(home[-1], home)

    groups = []
    for agent in order:
        last = groups[-1] if groups and penalty > 0 else None
        if last and error(last[0], [*last, agent]) <= error(last[0], last):
            last.append(agent)
        else:
            groups.append([agent])
    k = len(groups) - 1
    while penalty > 0 and k > 0 and moves(groups[k - 1], groups[k]):
        while groups[k - 1] and moves(groups[k - 1], groups[k]):
            groups[k].insert(0, groups[k - 1].pop())
        k = k - 1 if groups[k - 1] else 0
    return sorted(sorted(group) for group in groups if group)


def random_line(seed, most):
    rng = random.Random(seed)
    size, width = rng.randint(1, most), rng.choice([4, 12, 60, 10**6])
    unit, offset = rng.choice([1, Fraction(1, 10), Fraction(1, 10**6)]), rng.choice([0, 10**9])
    means = [offset + unit * Fraction(rng.randint(0, width)) for _ in range(size)]
    noise = unit**2 * rng.randint(0, 2 * width) * rng.choice([1, width // 4])
    samples, prior = rng.choice([1, 1, 3]), unit**2 * rng.choice([0, 0, 1])
    return cp.Hedonic(means, samples, sampling_variance=noise, prior_variance=prior)


@pytest.mark.parametrize("route", ["exact", "never", "always"])
def test_biscan_follows_the_paper(route, monkeypatch):
    if route != "exact":
        monkeypatch.setenv("CPFL_OPT_COMPILE", route)
        monkeypatch.setattr(biscan, "repays", lambda *details: True)
    swept = 0
    for seed in range(300):
        game = random_line(f"{route} {seed}", 25)
        penalty = game.sampling_variance / game.exact_samples[0] - game.prior_variance
        found = cp.run("biscan", game)
        assert list(map(list, found.partition.coalitions)) == printed_biscan(list(game.exact_means), penalty)
        swept += found.details["moves"] > 1
    assert swept > 10


@pytest.mark.parametrize("offset", [0, 1e9])
def test_biscan_at_size_is_that_of_exact_arithmetic(offset, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", "always")
    means = offset - np.random.default_rng(0).random(20_000) ** 3 / 100
    games = [cp.Hedonic(means, sampling_variance=10.0**-power) for power in range(3, 9)]
    fast = [cp.run("biscan", game) for game in games]
    monkeypatch.setattr(biscan, "repays", lambda *details: False)
    assert [found.partition for found in fast] == [cp.run("biscan", game).partition for game in games]
    assert any(found.details["moves"] > 100 for found in fast)


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        (cp.Hedonic([0, 1], [1, 2], sampling_variance=1), "same number of samples"),
        (cp.Hedonic([[0, 1], [1, 0]], sampling_variance=1), "one dimension"),
        (cp.Hedonic([0, 1], sampling_variance=1, together=[[1, 2]]), "together"),
        (cp.Table([0, 1, 1, 3]), "hedonic"),
    ],
)
def test_biscan_says_why_it_does_not_apply(game, cause):
    with pytest.raises(cp.InputError, match=cause):
        cp.run("biscan", game)


def test_settle_on_a_line_ends_stable():
    moved = 0
    for seed in range(2000):
        found = cp.run("settle", game := random_line(seed, 14))
        if found.details["moves"] or seed < 300:
            assert cp.check(game, found, "individual,in-coalition-core").holds
            assert found.details["moves"] or found.exact == cp.solve(game, method="intervals").exact
        moved += found.details["moves"] > 0
    assert moved > 10


def test_settle_at_size_ends_stable(monkeypatch):
    game = cp.Hedonic(np.random.default_rng(1).normal(size=3000), sampling_variance=1e-5)
    found = cp.run("settle", game)
    assert found.details["moves"] > 0 and cp.check(game, found, "individual").holds
    monkeypatch.setattr(settle, "_MOST_MOVES_EACH", 0)
    small = cp.Hedonic([1, 2, 4, 6], sampling_variance=13, prior_variance=1)
    assert "No agent has" in str(cp.run("settle", small))


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
def test_settle_on_any_game_ends_stable_or_in_a_cycle(kind):
    for seed in range(40):
        instance = draw(kind, f"settle {seed}", 2 + seed % 4)
        found, reference = cp.run("settle", build(instance)), Reference(instance, "welfare")
        if reference.optimum(None)[0] is None:
            assert found.partition is None and "no partition" in found.error
        else:
            assert holds(reference, found.partition.coalitions, "individual") != ("cycle" in found.details)


def test_settle_reports_a_cycle():
    game = cp.Hedonic([0, 0, 1, 5], [2, 3, 1, 29], sampling_variance=116)
    for start in (None, "1|2|3|4"):
        cycle = cp.run("settle", game, start=start).details["cycle"]
        assert len(set(map(str, cycle))) == len(cycle) > 2
        graph = cp.deviation_graph(game, "individual")
        nodes = {str(game.partition(node)): node for node in graph}
        for before, after in zip(cycle, cycle[1:] + cycle[:1], strict=True):
            assert graph.has_edge(nodes[str(before)], nodes[str(after)])


def test_settle_reports_a_dead_end():
    values = [{"coalition": ["a", "b", "c"], "payoffs": [1, 1, -1]}]
    game = build({"game": "table", "agents": ["a", "b", "c"], "together": [["a", "b"]], "values": values})
    found = cp.run("settle", game)
    assert cp.check(game, found, "individual").holds is False
    assert found.details["dead_end"] and "not stable" in str(found) and "No agent has" not in str(found)
    assert "dead end" in cp.compare(game, "settle", "individual")["settle"].remark
