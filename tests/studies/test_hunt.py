import json

import pytest

import cpfl_opt as cp
from cpfl_opt.cli.main import main
from tests.brute_force import Reference
from tests.brute_force_stability import holds, stable_partitions


def positions(partition):
    return tuple(partition.coalitions)


def is_small(game, largest):
    numbers = [*game.means.flat, *game.samples, game.sampling_variance, game.prior_variance]
    return all(number == int(number) and 0 <= number <= largest for number in numbers)


def test_biscan_fails_with_four_agents(tmp_path, capsys):
    instance, certificate = str(tmp_path / "game.json"), str(tmp_path / "proof.json")
    words = ["--algorithm", "biscan", "--concept", "individual", "--json", "--certificate", certificate]
    assert main(["hunt", *words, "-o", instance]) == 0
    printed, game = json.loads(capsys.readouterr().out), cp.load(instance)
    assert printed["found"]
    assert printed["instance"] == game.to_dict()
    assert game.size == 4
    assert is_small(game, 30)
    assert not holds(Reference(game.to_dict()), positions(cp.run("biscan", game).partition), "individual")
    assert main(["verify", certificate, instance]) == 0


@pytest.mark.parametrize(
    ("family", "settings"), [(None, {}), ("additive", {"directed": True}), ("uniform", {"concept": "nash"})]
)
def test_no_partition_is_stable(family, settings):
    found = cp.hunt(family, goal="empty", **settings)
    assert stable_partitions(Reference(found.game.to_dict()), found.concepts) == []
    assert cp.verify(found.certificate()).valid


def test_settings_and_the_assumption_survive_shrinking():
    def spread_out(game):
        return len(set(game.means.flat)) == game.size

    options = {"algorithm": "optimum", "samples": 2, "sampling_variance": "40..50", "assume": spread_out}
    game = cp.hunt("grid", width=9, **options).game
    assert spread_out(game)
    assert set(game.samples) == {2}
    assert 40 <= game.sampling_variance <= 50
    assert game.means.max() <= 9
    reference = Reference(game.to_dict())
    assert not any(holds(reference, tie, "individual") for tie in reference.optimum()[1])


def test_a_gap_and_a_price_reach_their_bars():
    found = cp.hunt(goal="gap", algorithm=lambda game, rng: [0] * game.size, at_least=0.5)
    reference = Reference(found.game.to_dict())
    assert found.gap == float(1 - reference.optimum()[0] / reference.value(reference.everyone)) >= 0.5
    found = cp.hunt("line", goal="price", concept="individual", worst=True, agents="2..4")
    reference = Reference(found.game.to_dict())
    worst = max(value for _, value in stable_partitions(reference, ["individual"]))
    assert found.price == pytest.approx(float(worst / reference.optimum()[0]))
    assert found.price > 1.1


def test_the_same_seed_finds_the_same():
    assert len({str(cp.hunt(goal="empty", concept="nash", seed=4).game.to_dict()) for _ in range(2)}) == 1


def test_a_true_claim_is_left_undecided(capsys):
    assert main(["hunt", "additive", "--goal", "empty", "--concept", "nash", "--time-limit", "0.3"]) == 3
    assert "proves nothing" in capsys.readouterr().out


def test_an_assumption_that_never_holds_is_named_as_the_cause():
    found = cp.hunt(goal="price", assume=lambda game: None, agents=2)
    assert found.tried == 0 < found.to_dict()["excluded"]
    assert "The assumption ruled out" in str(found)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs an algorithm"),
        ({"family": "cloud", "algorithm": "biscan"}, "does not apply"),
        ({"family": "mixture", "goal": "empty"}, "no agents to vary"),
        ({"algorithm": lambda game, rng: 1 / 0}, "ZeroDivisionError"),
        ({"goal": "empty", "assume": lambda game: game.missing}, "assumption raised"),
        ({"goal": "price", "at_least": 1}, "must exceed 1"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(cp.InputError, match=cause):
        cp.hunt(**options)


def test_instances_too_long_to_vary_are_refused():
    with pytest.raises(cp.InputError, match="a hunt at most 65,536"):
        cp.hunt("uniform", goal="empty", agents=17)
