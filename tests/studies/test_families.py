import json
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import cpfl_opt as cp
from cpfl_opt.cli.main import main
from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import members_of
from cpfl_opt.studies.families.recipe import FAMILIES, Recipe
from cpfl_opt.studies.hunt.space import Space, pick


@pytest.mark.parametrize("family", FAMILIES)
def test_seeded_and_loadable(family, capsys):
    assert main(["generate", family, "--seed", "3", "--count", "2"]) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert first == cp.generate(family, seed=3).to_dict() == cp.load(first).to_dict()
    others = [second, cp.generate(family, seed=4).to_dict(), first]
    assert len({json.dumps(other | {"description": ""}) for other in others}) == 3


def test_the_cloud_is_as_documented():
    rng, game = np.random.default_rng(5), cp.generate("cloud", 30, seed=5)
    assert game.samples.tolist() == np.maximum(1, np.rint(rng.lognormal(2.7, 0.8, 30))).tolist()
    assert game.means.tolist() == rng.normal(size=(30, 2)).tolist()
    assert (game.sampling_variance, game.prior_variance) == (60, Fraction(1, 5))


@pytest.mark.parametrize(
    ("family", "mean", "variance"),
    [("uniform", 3.5, 49 / 12), ("normal", 70, 0.49), ("ndcs", 7.03, 6.8), ("modified-uniform", 40, 550)],
)
def test_the_law_for_seven_members(family, mean, variance):
    values = np.array(cp.generate(family, 14).to_dict()["values"])
    sevens = values[np.bitwise_count(np.arange(1 << 14)) == 7]
    assert sevens.mean() == pytest.approx(mean, abs=4 * (variance / len(sevens)) ** 0.5)
    assert sevens.var() == pytest.approx(variance, rel=0.1)


def test_settings_and_ranges():
    games = cp.generate("grid", "3..5", count=40, set=["sampling-variance=1/3"], width=2, samples="2..3")
    assert {game.size for game in games} == {3, 4, 5}
    assert {game.sampling_variance for game in games} == {Fraction(1, 3)}
    assert {mean for game in games for mean in game.means.flat} == {0, 1, 2}
    assert {tuple(set(game.samples)) for game in games} == {(2,), (3,)}
    assert set(cp.generate("consortium", 200, largest=4).size_caps()) == {1, 2, 3, 4}


def test_games_from_a_graph(tmp_path):
    graph = nx.DiGraph([("a", "b", {"weight": 0.1}), ("b", "a", {"weight": -2}), ("a", "c")])
    assert cp.generate("additive", graph=graph).outcomes(["a", "b", "c"]) == {
        "a": Fraction(11, 10),
        "b": -2,
        "c": 0,
    }
    (tmp_path / "edges").write_text("a b 3 # friends\nb c\nd\n")
    game = cp.generate("fractional", graph=tmp_path / "edges")
    assert game.outcomes(["a", "b", "c", "d"]) == {"a": Fraction(3, 4), "b": 1, "c": Fraction(1, 4), "d": 0}
    assert cp.verify(cp.solve(game, stable="core").certificate()).valid


@pytest.mark.parametrize("family", ["additive", "fractional"])
def test_a_graph_game_is_saved_as_any_game_would_be(family):
    graph = nx.Graph([("a", "b", {"weight": 0.1}), ("b", "c", {"weight": -(10**17) - 1}), ("a", "c")])
    for game in cp.generate(family, 5, directed=True), cp.generate(family, graph=graph):
        assert game.to_dict()["values"] == Game._data(game, False)["values"]


def test_symmetric_additive_optima_are_nash_stable():
    for game in cp.generate("additive", 6, count=5):
        assert cp.check(game, cp.solve(game), "nash")


@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if family.rough])
def test_rough_utilities_match_the_games(name):
    recipe, rng = Recipe.of(name, {"agents": 3}), np.random.default_rng(0)
    space = Space(recipe, recipe.settle(rng))
    batch = space.nudge(space.draw(rng, 2), rng)
    utilities, game = recipe.family.rough(batch, space.settings)[0], space.game(pick(batch, 1))
    for mask in range(1, 8):
        exact = list(map(float, game.utilities(members_of(mask))))
        assert utilities[members_of(mask), mask, 1] == pytest.approx(exact)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("clod", "did you mean 'cloud'"),
        ("line --set dimension=2", "unknown setting"),
        ("line --set samples", "KEY=VALUE"),
        ("line --set sampling_variance=5..1", "is empty"),
        ("uniform --agents 40", "from 1 to 26"),
        ("line --count -1", "count"),
        ("additive --set graph=missing.txt", "missing.txt"),
    ],
)
def test_bad_input(words, cause, capsys):
    assert main(["generate", *words.split()]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("words", ["uniform --agents 25", "cloud --agents 2..1000 --set dimension=1..100000"])
def test_an_instance_too_long_for_a_line_is_refused(words, capsys):
    assert main(["generate", *words.split()]) == 2
    assert "draw it in Python" in capsys.readouterr().err


@pytest.mark.parametrize(("family", "agents", "count"), [("line", 8, 10**12), ("uniform", 26, 9)])
def test_a_list_too_long_for_memory_is_refused(family, agents, count):
    with pytest.raises(cp.InputError, match="a list holds at most"):
        cp.generate(family, agents, count=count)
