from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import cpfl_opt as cp
from cpfl_opt.checker.certificate import read_game
from cpfl_opt.checker.work import Work
from cpfl_opt.games.grid import Grid, members_of, membership
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.reals import enclose
from tests.brute_force import Reference, subsets
from tests.random_games import build, draw

KINDS = pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
PAPER = {"theta": 10, "lambda_": 8e-6, "alpha": 0.05, "beta": 0.2}


@KINDS
def test_values_and_outcomes_match_the_published_formulas(kind):
    for seed in range(40):
        instance = draw(kind, seed, 4)
        game, reference = build(instance), Reference(instance)
        for members in subsets(reference.everyone):
            names, expected = game.names.of(members), reference.outcomes(members)
            assert game.can_form(names) == (expected is not None)
            if expected is None:
                assert game.value(names) is game.outcomes(names) is None
                continue
            found = [game.value(names), *game.outcomes(names).values()]
            for ours, true in zip(found, [reference.value(members), *expected.values()], strict=True):
                low, high = enclose(ours)
                assert low - Fraction(1, 10**150) <= true <= high + Fraction(1, 10**150)


@KINDS
def test_floats_enclose_the_exact_numbers(kind):
    for seed in range(60):
        game = build(draw(kind, seed, 5))
        mirror = read_game(game.to_dict(), Work(60))
        ceilings = game.ceilings(Grid([(at,) for at in range(5)]), Limit()).reshape(-1)
        formable = [mask for mask in range(1, 32) if game.forms(members_of(mask))]
        assert np.flatnonzero(ceilings[1:] > -np.inf).tolist() == [mask - 1 for mask in formable]
        rows = membership(np.array(formable, dtype=np.int64), 5)
        (low, high), (estimate, error) = game.utility_bounds(rows), mirror.estimate_utilities(rows)
        for row, mask in enumerate(formable):
            members, ceiling = members_of(mask), Fraction(ceilings[mask])
            assert game.worth(members) <= ceiling + abs(ceiling) / 2**52
            for at, utility in zip(members, game.utilities(members), strict=True):
                assert float(low[row, at]) <= utility <= float(high[row, at])
                assert abs(utility - Fraction(estimate[row, at])) <= float(error[row, at])


def test_a_budget_on_the_boundary_allows_the_pair():
    game = cp.Silo([7500] * 3, 0.3, **PAPER)
    assert game.can_form([1, 2])
    assert not game.can_form([1, 2, 3])


def test_an_organisation_that_cannot_pay_is_named():
    found = cp.solve(cp.Silo([7500] * 3, [0.4, 0.2, 0.4], names=["x", "poor", "z"], **PAPER))
    assert found.status == "infeasible"
    assert "'poor' would pay 0.25, over its budget of 0.2" in found.reason


def test_a_number_means_its_decimal():
    games = [
        cp.Hedonic(means, sampling_variance=0)
        for means in ([0.1, 0.3], ["0.1", "3/10"], np.float32([0.1, 0.3]))
    ]
    assert [game.value([1, 2]) for game in games] == [Fraction(1, 50)] * 3
    assert cp.Hedonic([2**60, 2**60 + 1], sampling_variance=0).value([1, 2]) == Fraction(1, 2)


def test_a_frame_brings_its_names():
    frame = pd.DataFrame({"x": [0, 1], "y": [0.5, 1.5], "n": [1, 3]}, index=["p", "q"])
    game = cp.Hedonic(frame[["x", "y"]], frame["n"], sampling_variance=0)
    assert game.value(["p", "q"]) == Fraction(3, 2)


def test_a_table_from_an_array_a_mapping_or_a_function():
    mapping = {("1", "2"): 5, "1": 1, frozenset({"2"}): 2}
    tables = [
        cp.Table([0, 1, 2, 5]),
        cp.Table(mapping),
        cp.Table(lambda c: 5 if len(c) > 1 else int(c[0]), 2),
    ]
    assert [[table.value(c) for c in ([1], [2], [1, 2])] for table in tables] == [[1, 2, 5]] * 3


def test_partitions_convert_to_and_from_labels():
    game = cp.Hedonic([0, 1, 2], names="abc", sampling_variance=1)
    forms = ["c,a|b", [["b"], ["c", "a"]], [7, 3, 7], np.array([1, 0, 1]), {"a": "x", "b": "y", "c": "x"}]
    for partition in map(game.partition, forms):
        assert partition == [["a", "c"], ["b"]]
        assert partition.labels.tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cp.Hedonic([0, np.nan], sampling_variance=1), "mean of '2' must be finite, not NaN"),
        (lambda: cp.Hedonic([0, 1], sampling_variance=-1), "sampling_variance must not be negative"),
        (lambda: cp.Hedonic([0, 1], [1, 0], sampling_variance=1), "samples of '2' must be positive"),
        (lambda: cp.Hedonic([[0, 1], [1]], sampling_variance=1), "ragged"),
        (lambda: cp.Hedonic([0, "1e999999999"], sampling_variance=1), "outside the range"),
        (lambda: cp.Hedonic([0, True], sampling_variance=1), "must be a number"),
        (lambda: cp.Hedonic([], sampling_variance=1), "no agents"),
        (lambda: cp.Hedonic([0, 1], names="aa", sampling_variance=1), "'a' is repeated"),
        (lambda: cp.Hedonic([0, 1], apart=[["1", "3"]], sampling_variance=1), "apart: unknown agent '3'"),
        (lambda: cp.Silo([1], sharing="shapely", **PAPER), "did you mean 'shapley'"),
        (lambda: cp.Table([0, 1, 2]), "2\\^K values"),
        (lambda: cp.Table(len, 40), "too many agents"),
        (lambda: cp.Table({("a", "b"): 1, ("b", "a"): 2}), "listed twice"),
        (lambda: cp.Table({("a", "b"): [1]}), "1 payoffs for 2 members"),
        (lambda: cp.Table({}, "ab").partition("a"), "omits {b}"),
        (lambda: cp.Table({}, "ab").partition("a|a|b"), "repeats 'a'"),
        (lambda: cp.Table({}, "ab").partition("a,b"), "cannot form: the table does not list it"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(cp.InputError, match=message):
        make()


def test_labelled_or_masked_data_is_never_misread():
    samples = pd.Series({"c": 100, "b": 1, "a": 1})
    with pytest.raises(cp.InputError, match="index of budgets"):
        cp.Silo(samples, pd.Series({"a": 0.3, "b": 0.4, "c": 0.5}), **PAPER)
    with pytest.raises(cp.InputError, match="index of means"):
        cp.Hedonic(samples, names="abc", sampling_variance=1)
    with pytest.raises(cp.InputError, match="mean of '2' is missing"):
        cp.Hedonic(np.ma.masked_equal([1, -999, 2], -999), sampling_variance=1)


@KINDS
def test_worths_in_bulk_match_the_published_formulas(kind):
    compared = 0
    for seed in range(24):
        instance = draw(kind, f"bulk {seed}", 9)
        game, reference = build(instance), Reference(instance)
        masks = [mask for mask in range(1 + seed, 512, 13) if game.forms(members_of(mask))]
        if masks and (ratios := game.worth_ratios(np.array(masks))) is not None:
            for mask, top, bottom in zip(masks, *ratios, strict=True):
                assert bottom > 0 and game.sense * Fraction(top, bottom) == reference.value(members_of(mask))
                compared += 1
    assert compared > 50
