"""A slice of the differential campaign, and proof that it can fail."""

import pytest

from cpfl_opt.games.hedonic.game import Hedonic
from tests.brute_force import number
from tests.soundness.campaign import play
from tests.soundness.trials import WEIGHTS


@pytest.mark.parametrize("first", range(0, 1200, 100))
def test_no_answer_differs_from_brute_force(first):
    games = [play(seed, compiled=False) for seed in range(first, first + 100)]
    assert not "".join(game["fault"] or "" for game in games)
    assert sum("answer undecided" in game["seen"] for game in games) < 5


@pytest.mark.parametrize("trial", [trial.__name__ for trial in WEIGHTS if trial.__name__ != "size_profiles"])
def test_a_misread_game_is_noticed(trial, monkeypatch):
    exact = Hedonic.__init__

    def misread(game, *given, sampling_variance, **options):
        exact(game, *given, sampling_variance=1.5 * float(number(sampling_variance)), **options)

    monkeypatch.setattr(Hedonic, "__init__", misread)
    assert any("AssertionError" in (play(seed, trial, compiled=False)["fault"] or "") for seed in range(200))
