import json
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

import cpfl_opt as cp
from cpfl_opt.heuristics import spread
from cpfl_opt.heuristics.outcome import Options
from cpfl_opt.limits import Limit
from tests.densities import SQUARE, UNIFORM, game, instance, normal


def spread_from(played, start):
    return spread.run(played, Options(start=start), Limit()).regions


def uniform_error(agent, intervals, charge):
    mass = sum(high - low for low, high in intervals)
    return charge / mass + (agent - sum(high**2 - low**2 for low, high in intervals) / 2 / mass) ** 2


def gains(agents, now, then, charge):
    return all(uniform_error(t, then, charge) < uniform_error(t, [now], charge) for t in agents)


def brute_force(edges, charge):
    """Both verdicts on a uniform density, straight from the definitions."""
    coalitions, individual, core = list(pairwise(edges)), True, True
    for own in coalitions:
        cuts = own[0] + (own[1] - own[0]) * np.array([0, 1e-4, *np.linspace(0.02, 0.98, 49), 1 - 1e-4, 1])
        core &= not any(gains((a, b), own, [(a, b)], charge) for a in cuts for b in cuts if a < b)
        for piece in [(own[0], cut) for cut in cuts[1:]] + [(cut, own[1]) for cut in cuts[:-1]]:
            individual &= not gains(piece, own, [piece], charge)
            for other in set(coalitions) - {own}:
                both = [piece, other]
                individual &= not (gains(piece, own, both, charge) and gains(other, other, both, charge))
    return individual, core


def test_random_intervals_against_the_definitions():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(60):
        boundaries, charge = np.sort(rng.random(rng.integers(4))), float(10 ** rng.uniform(-3, -0.5))
        verdicts = cp.check(game(UNIFORM, charge, 1), boundaries)
        expected = brute_force([0, *boundaries, 1], charge)
        assert (verdicts["individual"].holds, verdicts["in-coalition-core"].holds) == expected
        seen.add(expected)
    assert {(True, True), (False, True), (False, False)} <= seen


@pytest.mark.parametrize("sampling_variance", [1, 10, 50])
def test_spread_is_stable_on_a_normal(sampling_variance):
    played = game(normal(), sampling_variance)
    assert cp.check(played, spread_from(played, 0)).holds is True


@pytest.mark.parametrize("ramp", [game(stats.beta(2, 1), 60, prior_variance=1), instance("ramp")])
def test_a_coalition_cut_short_loses_individual_stability(ramp):
    verdicts = cp.check(ramp, spread_from(ramp, 0))
    assert (verdicts["individual"].holds, verdicts["in-coalition-core"].holds) == (False, True)
    witness = verdicts["individual"].witness
    (low, boundary), (_, high) = witness.coalitions[0]
    assert (boundary, high) == pytest.approx((0.6061546514, 1), abs=1e-6)
    mass, mean = 1000 * (1 - low**2), 2 / 3 * (1 - low**3) / (1 - low**2)
    for agent, error in witness.after.items():
        assert error == pytest.approx(60 / mass + (float(agent) - mean) ** 2 + ramp.prior_variance, rel=1e-5)
        assert error < witness.before[agent]


def test_an_optimum_is_in_coalition_core_stable_and_one_coalition_is_not():
    played = instance("normal")
    assert cp.check(played, cp.solve(played), "in-coalition-core")
    verdicts = cp.check(played, [])
    assert verdicts["in-coalition-core"].holds is False
    assert "slices" in json.loads(json.dumps(verdicts.to_dict(), allow_nan=False))["grid"]["text"]
    assert "The grid:" in str(verdicts)


def test_agents_end_where_the_support_does():
    played = game({"family": "histogram", "edges": [0, 1, 9, 10], "masses": [1, 0, 1]}, 400)
    assert [cp.check(played, [boundary]).holds for boundary in (1, 5, 9)] == [True] * 3


def test_the_threshold_for_breaking_away_and_a_tie():
    # An end of width w leaves the whole of [0, 1] if S < w (1 - 3w) / 4, which is greatest at w = 1/6.
    width = Fraction(43, 256)
    noises = (Fraction(1, 49), width * (1 - 3 * width) / 4, Fraction(1, 47))
    assert [cp.check(game(UNIFORM, noise, 1), [], "rational").holds for noise in noises] == [
        False,
        None,
        True,
    ]


def test_the_grid_of_agents_in_the_plane():
    quarters = "0.25,0.25|0.25,0.75|0.75,0.25|0.75,0.75"
    assert cp.check(game(SQUARE, 30), quarters, "in-coalition-core").holds is True
    verdicts = cp.check(game(SQUARE, 0.5, prior_variance=3), quarters, "in-coalition-core")
    assert verdicts.grid["agents"] == 1024
    witness = verdicts.to_dict()["concepts"]["in-coalition-core"]["witness"]
    points = np.array(list(witness["positions"].values()))
    errors = (
        3 + 0.5 / (len(points) * verdicts.grid["samples"]) + ((points - points.mean(axis=0)) ** 2).sum(axis=1)
    )
    assert list(witness["after"].values()) == pytest.approx(errors)
    assert all(witness["after"][name] <= witness["before"][name] for name in witness["after"])


def test_limits_and_refusals():
    played = instance("normal")
    assert cp.check(played, "0", time_limit=0).holds is None
    with pytest.raises(cp.InputError, match="not checked on a density"):
        cp.check(played, "0", "pareto")
    light = cp.check(played, "50")
    assert light.holds is None and "too little to judge" in str(light["individual"].stopped)
    with pytest.raises(cp.InputError, match="no certificate"):
        cp.check(played, "0").certificate()
