"""Verdicts and witnesses against brute force, by the plain methods and by those meant for large games."""

import json
import random
from itertools import product

import pytest

import cpfl_opt as cp
from cpfl_opt.checker import stability as checker
from cpfl_opt.checker.certificate import read_game
from cpfl_opt.checker.stability.state import State
from cpfl_opt.checker.work import Work
from cpfl_opt.stability.concepts import CONCEPTS
from cpfl_opt.stability.verdicts import Judge
from tests import brute_force_stability as brute
from tests.brute_force import Reference, subsets
from tests.random_games import build, cases, draw
from tests.routes import force

CASES = [case for case in cases() if "stable" in case]


def test_concepts_are_the_same_everywhere():
    assert CONCEPTS == checker.CONCEPTS == brute.CONCEPTS


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_known_counts_and_extremes(case):
    reference = Reference(case["instance"])
    judge, checked = Judge(build(case["instance"])), read_game(case["instance"], Work(60))
    partitions = list(reference.partitions())
    for concept, known in case["stable"].items():
        stable = [(partition, value) for partition, value in partitions if judge.holds(partition, concept)]
        assert len(stable) == known["count"]
        assert stable == [pair for pair in partitions if checker.holds(checked, pair[0], concept)]
        if len(reference.names) <= 5:
            assert stable == brute.stable_partitions(reference, [concept])
        if stable:
            values = sorted((float(value) for _, value in stable), key=lambda value: reference.sense * value)
            assert (values[-1], values[0]) == pytest.approx((known["best"], known["worst"]), rel=1e-12)


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
@pytest.mark.parametrize("seed", range(4))
def test_part_of_a_stable_partition_is_never_refused(kind, seed):
    instance = draw(kind, seed, 5)
    judge, checked = Judge(build(instance)), read_game(instance, Work(60))
    for (partition, _), concept in product(Reference(instance).partitions(), CONCEPTS):
        for part in subsets(partition) if judge.holds(partition, concept) else ():
            assert judge.holds(part, concept)
            assert checker.holds(checked, part, concept)


def telling_partitions(reference, judge, rng):
    """Random partitions, and some that meet a concept, so that the searches must run to their end."""
    partitions = [partition for partition, _ in reference.partitions()]
    rng.shuffle(partitions)
    chosen = partitions[:1]
    for concept in rng.sample(CONCEPTS, 4):
        chosen += [partition for partition in partitions if judge.holds(partition, concept)][:1]
    return dict.fromkeys(chosen)


def agree_with_brute_force(kind, seed):
    instance = draw(kind, seed, 3 + seed % 4)
    reference, game = Reference(instance), build(instance)
    judge = Judge(game)
    for partition in telling_partitions(reference, judge, random.Random(seed)):
        result = cp.check(game, reference.named(partition), CONCEPTS)
        expected = {concept: brute.holds(reference, partition, concept) for concept in CONCEPTS}
        assert {concept: verdict.holds for concept, verdict in result.items()} == expected
        assert {concept: judge.holds(partition, concept) for concept in CONCEPTS} == expected
        assert cp.verify(json.loads(json.dumps(result.certificate()))).reason is None
        state = State(read_game(instance, Work(60)), partition)
        assert {concept: checker.holds_in(state, concept) for concept in CONCEPTS} == expected


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
@pytest.mark.parametrize("seed", range(12))
def test_small_games(kind, seed):
    agree_with_brute_force(kind, seed)


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
@pytest.mark.parametrize("seed", range(12, 36))
def test_methods_for_large_games(kind, seed, monkeypatch):
    force(monkeypatch, "check", "large")
    monkeypatch.setenv("CPFL_OPT_COMPILE", "never")
    agree_with_brute_force(kind, seed)
