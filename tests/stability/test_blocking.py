"""The searches for large games must miss no deviation. They are set against the exhaustive tables."""

import random

import numpy as np
import pytest

import cpfl_opt as cp
from benchmarks.check import clustered
from benchmarks.inputs import cloud, consortium
from cpfl_opt.checker import stability as checker
from cpfl_opt.checker.certificate import read_game
from cpfl_opt.checker.stability.state import State
from cpfl_opt.checker.work import Work
from cpfl_opt.limits import Limit
from cpfl_opt.stability import standing
from cpfl_opt.stability.blocking import Demand, Search
from cpfl_opt.stability.concepts import BLOCKING, SINGLE_MOVES
from cpfl_opt.stability.dynamics import next_move
from cpfl_opt.stability.moves import single_moves
from cpfl_opt.stability.standing import Standing
from cpfl_opt.stability.verdicts import Judge, judge
from tests.brute_force import subsets
from tests.random_games import build, draw


def walk(game, rng, steps):
    """Partitions that come ever nearer to being stable."""
    labels = [rng.randrange(3) for _ in range(game.size)]
    for start in (labels, [game.names.of(group) for group in game.smallest_groups]):
        try:
            partition = game.partition(start)
        except cp.InputError:
            continue
        for _ in range(steps):
            yield partition
            if (partition := next_move(game, partition, rng.choice(["individual", "strict-core"]))) is None:
                break
        return


def miss_nothing(instance, seed, monkeypatch):
    game, checked = build(instance), read_game(instance, Work(600))
    tables, everyone = Judge(game), tuple(range(game.size))
    partitions = list(walk(game, random.Random(seed), 8))
    for partition in partitions[:1] + partitions[1:][-2:]:
        monkeypatch.setattr(standing, "MOST_PLAIN", 99)
        plain = Standing(game, partition)
        agreeable = set(filter(plain.agreeable, subsets(everyone)))
        moves = {c: {move.formed for move in single_moves(plain, c, Limit())} for c in SINGLE_MOVES}

        monkeypatch.setattr(standing, "MOST_PLAIN", 0)
        monkeypatch.setattr(checker.blocking, "MOST_TRIED_PLAINLY", 0)
        large, state = Standing(game, partition, thorough=True), State(checked, partition.coalitions)
        assert set(Search(large, Limit()).meeting(Demand("none"), everyone)) == agreeable
        assert set(checker.blocking.deviations(state, everyone, "none")) == agreeable
        assert {c: {move.formed for move in single_moves(large, c, Limit())} for c in SINGLE_MOVES} == moves
        for concept in (*SINGLE_MOVES, *BLOCKING, "perfect"):
            expected = tables.holds(partition, concept)
            assert judge(game, partition, concept).holds == expected == checker.holds_in(state, concept)


@pytest.mark.parametrize("compiled", ["always", "never"])
@pytest.mark.parametrize("seed", range(8))
def test_awkward_hedonic_games(seed, compiled, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", compiled)
    miss_nothing(draw("hedonic", f"{seed} {compiled}", 9 if compiled == "always" else 7), seed, monkeypatch)


@pytest.mark.parametrize("seed", range(6))
def test_clouds(seed, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", "always")
    miss_nothing(cloud(10, seed, [10, 40, 300][seed % 3], [0.1, 2][seed % 2]).to_dict(), seed, monkeypatch)


@pytest.mark.parametrize("head_start", [0, 32])
@pytest.mark.parametrize(("seed", "noise"), [(0, 30), (1, 90), (2, 400)])
def test_many_dimensions(seed, noise, head_start, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", "always")
    monkeypatch.setattr("cpfl_opt.games.hedonic.blocking._HEAD_START", head_start)
    rng = np.random.default_rng(seed)
    means = rng.integers(0, 2, (7, 12)) + 10**9
    game = cp.Hedonic(means, rng.integers(1, 20, 7), sampling_variance=noise, prior_variance=seed)
    miss_nothing(game.to_dict(), seed, monkeypatch)


@pytest.mark.parametrize(("noise", "strictly"), [("1.9", True), ("2", False), ("2.1", None)])
def test_all_alone_where_noise_is_slight(noise, strictly):
    # The two equal agents lose 2 - S by uniting.
    game = cp.Hedonic([0, *range(0, 400, 10)], samples=2, sampling_variance=noise, prior_variance=1)
    result = cp.check(game, np.arange(41), "core,strict-core,dhp-pareto,dc,strict-dc")
    assert [verdict.holds for verdict in result.values()] == [strictly is not None] * 4 + [bool(strictly)]
    assert cp.verify(result.certificate()).valid


@pytest.mark.parametrize("seed", range(12))
def test_awkward_silo_games(seed, monkeypatch):
    instance = draw("silo", seed, 7)
    instance["sharing"] = instance["sharing"].replace("shapley", "equal")
    miss_nothing(instance, seed, monkeypatch)


def settled(game, partition):
    while (after := next_move(game, partition, "core")) is not None:
        last, partition = partition, after
    return last, partition


@pytest.mark.parametrize(
    "game",
    [
        cloud(80, 0, prior_variance=0.1),
        consortium(np.random.default_rng(0).integers(500, 15000, 60), 0.45, payoff="common"),
    ],
    ids=["hedonic", "silo"],
)
def test_the_checker_tells_the_core_from_one_step_short_of_it(game):
    short, stable = settled(game, game.partition(np.arange(game.size)))
    assert "meets core" in cp.verify(cp.check(game, stable, "core").certificate()).claim
    forged = cp.check(game, short, "core").certificate()
    assert cp.verify(forged).valid
    forged["result"]["concepts"]["core"] = {"holds": True, "witness": None}
    forged["evidence"]["stable"]["core"] = None
    assert cp.verify(forged).reason == "core: it does not hold"


@pytest.mark.parametrize(("noise", "stable"), [("1/2", True), ("0.50000000000000000000001", False)])
def test_thousands_of_ties_are_decided_exactly(noise, stable):
    # Two neighbours have the error 1/4 + S/2 together, and S alone.
    game = cp.Hedonic(np.column_stack(np.divmod(np.arange(2500), 50)), sampling_variance=noise)
    result = cp.check(game, np.arange(2500), "nash,individual,contractual")
    assert [verdict.holds for verdict in result.values()] == [stable] * 3
    assert cp.verify(result.certificate()).valid


def test_identical_agents_do_not_multiply_the_search():
    game = cp.Hedonic([0] * 40 + [9] * 40, sampling_variance=1, prior_variance=1)
    result = cp.check(game, np.arange(80) // 4, [*SINGLE_MOVES, *BLOCKING, "perfect"])
    assert result.holds
    assert cp.verify(result.certificate()).valid


@pytest.mark.parametrize(("seed", "noise", "count"), [(1, 600, 6), (2, 600, 6)])
def test_large_coalitions_that_barely_block_are_found(seed, noise, count):
    game = cloud(200, seed, noise, 0.1)
    partition = game.partition(clustered(game, count))
    for _ in range(4):
        result = cp.check(game, partition, "core")
        assert cp.verify(result.certificate()).valid
        partition = next_move(game, partition, "core") or partition
