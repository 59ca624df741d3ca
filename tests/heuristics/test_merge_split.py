import json
import random
from fractions import Fraction
from itertools import chain, combinations

import numpy as np
import pytest

import cpfl_opt as cp
from benchmarks.inputs import consortium
from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.games.hedonic.regrouping import HedonicScreen
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.silo.regrouping import RegroupingScreen
from cpfl_opt.heuristics import merge_split
from cpfl_opt.heuristics.outcome import Options
from cpfl_opt.limits import Limit
from cpfl_opt.stability.regrouping import gaining_split
from tests.brute_force import Reference
from tests.brute_force_stability import holds
from tests.random_games import build, draw

CONCEPT_OF = {"value": "dhp", "pareto": "dhp-pareto"}


def run(game, seconds=None, **options):
    return merge_split.run(game, Options(**options), Limit(seconds))


def utilities(game, coalitions):
    return {at: u for members in coalitions for at, u in zip(members, game.utilities(members), strict=True)}


def gains(game, old, new, order):
    if not all(map(game.forms, new)):
        return False
    if order == "value":
        return sum(map(game.worth, new)) > sum(map(game.worth, old))
    before, after = utilities(game, old), utilities(game, new)
    return all(after[at] >= before[at] for at in after) and before != after


def assert_trace_leads_to_result(game, start, outcome, order):
    state = set(start)
    for step in json.loads(json.dumps(outcome.details["trace"])):
        old, new = ([game.names.members(names) for names in step[side]] for side in ("before", "after"))
        assert len(new if step["step"] == "merge" else old) == 1
        assert state.issuperset(old) and gains(game, old, new, order)
        state = state.difference(old).union(new)
    assert state == set(outcome.partition.coalitions)


@pytest.mark.parametrize(
    ("payoff", "satisfaction", "reached"),
    [
        ("transferable", "log", {(1,) * 8}),
        ("transferable", "linear", {(1,) * 8}),
        ("common", "log", {(2, 3, 3), (4, 4)}),
        ("common", "linear", {(4, 4), (3, 5)}),
        ("individual", "log", {(8,)}),
        ("individual", "linear", {(8,)}),
    ],
)
def test_what_it_reaches_in_the_papers_example(payoff, satisfaction, reached):
    game = consortium([7500] * 8, payoff=payoff, satisfaction=satisfaction)
    assert {tuple(sorted(map(len, run(game, seed=seed).partition))) for seed in range(30)} == reached


@pytest.mark.parametrize("order", CONCEPT_OF)
@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
def test_ends_where_no_union_or_split_gains(kind, order):
    steps = set()
    for seed in range(60):
        instance = draw(kind, f"merge {seed}", 2 + seed % 5)
        game, reference = build(instance), Reference(instance)
        if not (starts := [partition for partition, _ in reference.partitions()]):
            continue
        start = random.Random(seed).choice(starts)
        outcome = run(game, seed=seed, order=order, start=reference.named(start))
        assert outcome.stopped is None
        assert holds(reference, tuple(outcome.partition.coalitions), CONCEPT_OF[order])
        assert_trace_leads_to_result(game, start, outcome, order)
        steps |= {step["step"] for step in outcome.details["trace"]}
    assert steps == {"merge", "split"}


@pytest.mark.parametrize("order", CONCEPT_OF)
def test_the_screen_lets_every_gaining_change_through(order):
    unions = splits = 0
    for seed in range(120):
        rng, game = random.Random(seed), build(draw("silo", f"screen {seed}", 8, groups=False))
        labels = np.array([rng.randrange(rng.choice([2, 8])) for _ in range(8)])
        homes = Partition(game.names, labels).coalitions
        homes = [part for home in homes for part in ([home] if game.forms(home) else zip(home))]
        if not all(map(game.forms, homes)):
            continue
        screen = RegroupingScreen(game, homes, order == "pareto", Limit())
        let_through = {frozenset(union) for union in screen.unions()}
        for parts in chain(*(combinations(homes, count) for count in (2, 3, 4))):
            if gains(game, parts, [tuple(sorted(chain(*parts)))], order):
                unions += 1
                assert frozenset(part[0] for part in parts) in let_through
                assert len(parts) > 2 or parts[1][0] in screen.partners(parts[0][0])
        for members in homes:
            if len(members) > 1 and not screen.may_split(members):
                splits += 1
                assert gaining_split(game, members, order == "pareto", Limit()) is None
    assert unions > 100 and splits > 10


@pytest.mark.parametrize("order", CONCEPT_OF)
def test_unites_three_and_splits_in_three_where_two_would_not_gain(order):
    merged = run(cp.Table({("a", "b", "c"): 3}, ["a", "b", "c"]), order=order)
    assert merged.details["trace"] == [
        {"step": "merge", "before": [["a"], ["b"], ["c"]], "after": [["a", "b", "c"]]}
    ]
    split = run(cp.Table({("a", "b", "c"): -3}, ["a", "b", "c"]), order=order, start="a,b,c")
    assert split.partition == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize("order", CONCEPT_OF)
def test_many_organisations_keep_their_budgets_and_the_seed_decides(order):
    rng = np.random.default_rng(0)
    caps = rng.integers(2, 13, 120)
    budgets = [Fraction(4 + int(cap), 20) for cap in caps]
    game = consortium(rng.integers(500, 15001, 120), budgets, payoff="common")
    first, again, other = (run(game, seed=seed, order=order) for seed in (1, 1, 2))
    assert first == again and first.partition != other.partition and first.stopped is None
    assert all(len(members) <= caps[list(members)].min() for members in first.partition.coalitions)
    assert_trace_leads_to_result(game, game.smallest_groups, first, order)


def test_a_limit_is_reported():
    outcome = run(consortium([7500] * 8), seconds=0)
    assert (outcome.stopped, outcome.note, len(outcome.partition)) == ("the time limit was reached", None, 8)


def test_a_split_that_cannot_be_decided_is_reported(monkeypatch):
    def undecided(*arguments):
        raise Stopped("too many")

    monkeypatch.setattr(merge_split, "gaining_split", undecided)
    monkeypatch.setattr(HedonicScreen, "may_split", lambda self, members: True)
    outcome = run(cp.Hedonic([0, 1, 2], sampling_variance=100))
    assert outcome.stopped == "a coalition of 3 may have a split that gains: too many"
    assert outcome.note is None and len(outcome.partition) == 1


def test_needs_a_start_where_someone_cannot_stay_alone():
    with pytest.raises(InputError, match="needs a start"):
        run(consortium([500, 15000], [0.1, 1], sharing="size"))
    assert len(run(consortium([500, 15000], [0.1, 1], sharing="size"), start=[0, 0]).partition) == 1


def test_a_hedonic_union_gains_a_weighted_sum_of_what_its_pairs_gain():
    rng = np.random.default_rng(0)
    samples = rng.integers(1, 9, 9)
    game = cp.Hedonic(rng.integers(9, size=(9, 2)), samples, sampling_variance=7, prior_variance=3)
    homes = [(0,), (1, 2), (3, 4, 5), (6, 7, 8)]

    def weighted_gain(parts):
        union = sum(parts, ())
        return int(samples[list(union)].sum()) * (game.worth(union) - sum(map(game.worth, parts)))

    assert weighted_gain(homes) == sum(map(weighted_gain, combinations(homes, 2))) != 0


@pytest.mark.parametrize("order", ["value", "pareto"])
def test_many_hedonic_coalitions_run_to_the_end(order):
    game = cp.Hedonic(np.random.default_rng(0).normal(size=(60, 2)).round(2), sampling_variance=0.1)
    outcome = run(game, seconds=60, order=order)
    assert outcome.stopped is None and len(outcome.partition) > 25


@pytest.mark.parametrize("offset", [0, 10**15, 10**20])
def test_leaving_out_far_partners_changes_no_step(offset, monkeypatch):
    means = [offset + int(x) for x in np.random.default_rng(0).integers(40, size=30)]
    games = [cp.Hedonic(means, 2, sampling_variance=noise) for noise in (1, 4.000001, 9, 50)]
    screened = [run(game) for game in games]
    monkeypatch.setattr(HedonicScreen, "may_pair", lambda self, home, others: others >= 0)
    assert screened == [run(game) for game in games]


def hedonic_with_close_calls(seed):
    rng = np.random.default_rng(seed)
    if seed % 3 == 0:
        return build(draw("hedonic", f"screen {seed}", 8, groups=False))
    means = rng.integers(4, size=(8, rng.integers(1, 4))) + rng.choice([0, 10**9])
    samples = rng.integers(1, rng.choice([2, 9]), 8)
    return cp.Hedonic(
        means, samples, sampling_variance=rng.integers(30), prior_variance=rng.choice([0, 0, 1, 4])
    )


@pytest.mark.parametrize("order", CONCEPT_OF)
def test_the_hedonic_screen_lets_every_gaining_change_through(order, seeds=range(90)):
    unions = unsplit = 0
    for seed in seeds:
        game, rng = hedonic_with_close_calls(seed), np.random.default_rng(seed)
        homes = Partition(game.names, rng.integers(rng.choice([3, 12]), size=8)).coalitions
        screen = HedonicScreen(game, homes, order == "pareto", Limit())
        let_through = list(screen.unions())
        for parts in chain(*(combinations(homes, count) for count in (2, 3, 4))):
            if gains(game, parts, [tuple(sorted(chain(*parts)))], order):
                unions, firsts = unions + 1, [part[0] for part in parts]
                assert len(parts) > 2 or screen.may_pair(firsts[0], np.array(firsts[1:]))
                assert order == "value" or (
                    firsts in let_through if len(parts) > 2 else screen.may_agree(firsts)
                )
        for members in homes:
            if len(members) > 1 and not screen.may_split(members):
                unsplit += 1
                assert gaining_split(game, members, order == "pareto", Limit()) is None
    assert unions > 100 and unsplit > 10


def test_linear_shapley_bills_run_to_the_end_past_any_scan():
    game = cp.generate("consortium", 40, sharing="shapley", satisfaction="linear", budget="none")
    outcome = run(game, order="pareto")
    assert outcome.stopped is None and max(map(len, outcome.partition.coalitions)) > 30


@pytest.mark.parametrize("order", CONCEPT_OF)
def test_partners_drawn_at_random_end_as_stable(order, monkeypatch):
    monkeypatch.setattr(merge_split, "_MANY", 0)
    monkeypatch.setattr(merge_split, "_SAMPLED", 2)
    for game in cp.generate("grid", 9, count=10, dimension=2):
        outcome = run(game, order=order)
        assert_trace_leads_to_result(game, game.smallest_groups, outcome, order)
        assert cp.check(game, outcome.partition, CONCEPT_OF[order]).holds
