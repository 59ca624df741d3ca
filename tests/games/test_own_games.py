"""Subclasses of `Game`, as users write them."""

from fractions import Fraction
from functools import cache, partial

import numpy as np
import pytest

import cpfl_opt as cp


def own_game(**methods):
    mixin = type("Mixin", (), {"utilities": lambda self, members: [1] * len(members), **methods})
    return type("Own", (mixin, cp.Game), {})(["a", "b", "c"])


def test_floats_mean_their_shortest_decimals():
    game = own_game(utilities=lambda self, members: np.full(len(members), [0.1, 0.4, 0.3][len(members) - 1]))
    found = cp.solve(game, all=True)
    assert (found.exact, len(found.partitions)) == (Fraction(9, 10), 4)
    assert cp.verify(found.certificate(), game).valid


@pytest.mark.parametrize(
    ("method", "answer", "cause"),
    [
        ("utilities", lambda members: [np.nan] * len(members), "not NaN"),
        ("utilities", lambda members: [1], "1 payoffs for 3 members"),
        ("utilities", lambda members: 1.5, "a payoff for each member"),
        ("worth", lambda members: None, "the value is missing"),
        ("obstacle", lambda members: len(members) > 2, "None if it can form"),
    ],
)
def test_a_bad_answer_names_the_coalition(method, answer, cause):
    with pytest.raises(cp.InputError, match=f"{method} of the coalition {{a.*{cause}"):
        cp.solve(own_game(**{method: lambda self, members: answer(members)}))


def pairs_pay(members, bonus=0.5):
    return [bonus * (len(members) == 2)] * len(members)


@pytest.mark.parametrize(
    "utilities",
    [
        staticmethod(pairs_pay),
        classmethod(lambda cls, members: pairs_pay(members)),
        cache(lambda self, members: pairs_pay(members)),
        partial(pairs_pay, bonus=0.5),
        eval("lambda self, members: pairs_pay(members)", {"pairs_pay": pairs_pay}),  # it has no module
    ],
)
def test_any_kind_of_method_serves(utilities):
    game = own_game(utilities=utilities)
    assert cp.solve(game).exact == 1
    assert {type(payoff) for payoff in game.utilities((0, 1))} == {Fraction}


def test_a_method_keeps_its_further_arguments():
    game = own_game(utilities=lambda self, members, bonus=0.5: pairs_pay(members, bonus))
    assert game.utilities((0, 1), 2) == game.utilities((0, 1), bonus=2) == [2, 2]
