from hypothesis import given, settings
from my_algorithm import best_intervals

from cpfl_opt.testing import assert_optimal, hedonic_games


@settings(deadline=None)
@given(hedonic_games(dimension=1, prior_variance=0))
def test_intervals_are_optimal(game):
    assert_optimal(game, best_intervals(game))
