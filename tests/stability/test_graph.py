"""The graph of improving moves."""

from itertools import pairwise

import pytest

import cpfl_opt as cp
from cpfl_opt.stability.dynamics import BY_MOVES, next_move
from cpfl_opt.stability.instability import explain_instability
from tests import brute_force_stability as brute
from tests.brute_force import Reference
from tests.random_games import build, cases, draw

ROOMMATES = cp.Table({("a", "b"): [2, 1], ("b", "c"): [2, 1], ("c", "a"): [2, 1]})


def node(lists):
    return tuple(map(tuple, lists))


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
@pytest.mark.parametrize("seed", range(4))
def test_the_sinks_are_the_stable_partitions(kind, seed):
    instance = draw(kind, seed, 4)
    reference = Reference(instance)
    for concept in BY_MOVES:
        graph = cp.deviation_graph(build(instance), concept)
        assert set(graph) == {node(reference.named(partition)) for partition, _ in reference.partitions()}
        stable = brute.stable_partitions(reference, [concept])
        assert set(graph.graph["sinks"]) == {node(reference.named(partition)) for partition, _ in stable}
        for cycle in graph.graph["cycles"]:
            assert all(graph.has_edge(*step) for step in pairwise([*cycle, cycle[0]]))


def test_three_roommates_go_round():
    graph = cp.deviation_graph(ROOMMATES, "core")
    assert (len(graph), graph.number_of_edges()) == (4, 6)
    assert graph.graph["cycles"] == [[node(["a", "bc"]), node(["ac", "b"]), node(["ab", "c"])]]
    assert graph.edges[node(["ab", "c"]), node(["a", "bc"])]["coalition"] == ["b", "c"]
    assert len(cp.deviation_graph(ROOMMATES, "core", "a,b|c")) == 3


def test_a_remainder_that_cannot_form_dissolves():
    game = cp.Table({("a", "b", "c"): [-1, 1, 1]})
    assert next_move(game, game.partition("a,b,c"), "rational") == [["a"], ["b"], ["c"]]


def test_a_remainder_that_cannot_dissolve_is_a_dead_end():
    game = cp.Table({("a", "b", "c"): [-1, 1, 1]}, together=[["b", "c"]])
    graph = cp.deviation_graph(game, "rational")
    assert (graph.graph["sinks"], graph.graph["dead_ends"]) == ([], [node(["abc"])])
    assert explain_instability(game, "rational").to_dict()["kind"] == "dead-end"


@pytest.mark.parametrize(
    "case", [case for case in cases() if "stable" in case], ids=lambda case: case["name"]
)
def test_a_game_without_a_stable_partition_is_explained(case):
    reference = Reference(case["instance"])
    for concept in BY_MOVES:
        if case["stable"][concept]["count"] == 0 and case["optimum"] is not None:
            found = explain_instability(build(case["instance"]), concept)
            steps = found.to_dict()["steps"]
            assert len(steps) > 1 or found.kind == "dead-end"
            for step, following in pairwise(steps + steps[:1] * (found.kind == "cycle")):
                assert step["move"]["coalitions"][0] in following["partition"]
                assert step["move"]["text"] in str(found)
                partition = tuple(tuple(map(reference.names.index, names)) for names in step["partition"])
                assert not brute.holds(reference, partition, concept)


def test_limits_are_stated():
    game = cp.Hedonic(means=range(20), sampling_variance=30)
    with pytest.raises(cp.InputError, match="give a start"):
        cp.deviation_graph(game, "nash")
    with pytest.raises(cp.InputError, match="not defined by moves"):
        cp.deviation_graph(ROOMMATES, "pareto")
    graph = cp.deviation_graph(game, "nash", range(20), max_nodes=30)
    assert (len(graph), graph.graph["truncated"], graph.graph["sinks"]) == (30, True, [])
