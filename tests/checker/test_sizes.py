import copy
import random
from fractions import Fraction

import pytest

import cpfl_opt as cp
from benchmarks.silo import organisations
from cpfl_opt.checker.certificate import read_game
from cpfl_opt.checker.lists import sizes
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reals import bounds
from cpfl_opt.checker.region import Region
from cpfl_opt.checker.work import Invalid, Work
from tests.brute_force import partitions, subsets
from tests.checker.rejecting import rejection
from tests.random_games import draw

PLAIN = {"method": "sizes", "anchors": [[0]]}


@pytest.fixture(scope="module")
def solution():
    return cp.solve(organisations(40, 2), objective="satisfaction")


def leaves(certificate):
    return [step for step in certificate["evidence"]["steps"] if step["rule"] != "branch"]


def test_lists_every_coalition_up_to_the_threshold_whatever_the_anchors():
    spared = 0
    for seed in range(120):
        rng = random.Random(seed)
        game = read_game(draw("silo", f"sizes {seed}", 7) | {"sharing": "equal"}, Work(60))
        game.choose_objective(rng.choice(["welfare", "satisfaction"]))
        pairs = [tuple(sorted(rng.sample(range(7), 2))) for _ in range(2)]
        region = Region(7, apart=tuple(pairs[: seed % 2]), together=tuple(pairs[1 : seed % 3]))
        scale = abs(bounds(game.worth((0, 1)))[0])
        prices = [scale * rng.randint(0, 8) / 8 for _ in range(7)]
        pricing = Pricing(game, region, int(seed % 5 > 0), prices, {3: scale * rng.randint(-1, 1)}, [])
        allowed = [m for m in map(tuple, subsets(range(7))) if region.admits(m) and game.forms(m)]
        costs = {members: pricing.reduced_cost(members, game.worth(members)) for members in allowed}
        if not costs:
            continue
        threshold = bounds(rng.choice(list(costs.values())))[1]  # a coalition sits on the edge
        anchors = [[rng.choice([0, 1e3, 3e4, 1e6, 1e30]) for _ in range(2)] for _ in range(rng.randint(1, 7))]
        listed = set(sizes.candidates(pricing, threshold, {"method": "sizes", "anchors": anchors}))
        assert {members for members, cost in costs.items() if cost <= threshold} <= listed
        spared += len(costs.keys() - listed)
    assert spared > 500


def test_skips_only_sizes_that_no_partition_of_the_region_has():
    game = read_game(organisations(8, 0, "no budgets").to_dict(), Work(60))
    profiles, skipped = {tuple(sorted(map(len, p))) for p in partitions(tuple(range(8)))}, 0
    for seed in range(40):
        rng = random.Random(seed)
        counts = {m: tuple(sorted(rng.choices(range(8 // m + 1), k=2))) for m in rng.sample(range(1, 9), 2)}
        pricing = Pricing(game, Region(8, counts=counts), 0, [Fraction(0)] * 8, {}, [])
        listed = set(map(len, sizes.candidates(pricing, Fraction(0), PLAIN)))
        for profile in profiles:
            if all(low <= sum(size >= m for size in profile) <= high for m, (low, high) in counts.items()):
                assert listed.issuperset(profile)
        skipped += 8 - len(listed)
    assert skipped > 40


def test_lower_prices_are_rejected_at_every_leaf(solution):
    original = solution.certificate()
    assert cp.verify(original).valid
    for at in range(len(leaves(original))):
        certificate = copy.deepcopy(original)
        leaf = leaves(certificate)[at]
        leaf["prices"] = [price - 1000 for price in leaf["prices"]]
        leaf["prices"][0] += 39_999
        assert "too low" in rejection(certificate)


def test_a_bound_below_the_optimum_is_rejected(solution):
    """Shifting all prices down makes their sums agree with the false claim, so only the list can tell."""
    weaker = cp.solve(solution.game, objective="satisfaction", time_limit=0).certificate()
    bound = Fraction(solution.value) * (1 - Fraction(1, 10**9))
    assert weaker["result"]["value"] < bound
    weaker["result"] |= {"bound": float(bound), "exact_bound": str(bound)}
    weaker["result"]["gap"] = float((bound - Fraction(weaker["result"]["exact"][0])) / bound)
    weaker["evidence"] = solution.certificate()["evidence"]
    assert "beyond the claimed bound" in rejection(weaker)
    for leaf in leaves(weaker):
        leaf["prices"] = [price - 2 * (solution.bound - float(bound)) / 40 for price in leaf["prices"]]
    assert "too low" in rejection(weaker)


def test_a_missing_or_moved_branch_is_rejected(solution):
    certificate = solution.certificate()
    steps = certificate["evidence"]["steps"]
    rejection({**certificate, "evidence": {"steps": steps[:-1]}})
    rejection({**certificate, "evidence": {"steps": steps[1:]}})
    rejection({**certificate, "evidence": {"steps": [leaves(certificate)[0]]}})


@pytest.mark.parametrize(
    "change",
    [
        *({"anchors": anchors} for anchors in (None, [], [[]], [1], [[-1]], [[1e41]], [["x"]], [[True]])),
        *({"anchors": anchors} for anchors in ([[float("nan")]], [[0] * 101], [[0]] * 41)),
        {"slopes": [1]},
    ],
)
def test_malformed_lists_are_rejected(solution, change):
    certificate = solution.certificate()
    leaves(certificate)[0]["list"] |= change
    assert "step" in rejection(certificate)


@pytest.mark.parametrize(
    ("game", "direction", "price", "cause"),
    [
        (cp.Hedonic([1, 2], sampling_variance=1), 1, 0, "silo game with size caps"),
        (organisations(2, 0, sharing="size"), 1, 0, "silo game with size caps"),
        (organisations(2, 0), -1, 0, "worst"),
        (organisations(2, 0), 1, 10**300, "too large"),
    ],
)
def test_is_refused_where_its_bound_does_not_hold(game, direction, price, cause):
    pricing = Pricing(
        read_game(game.to_dict(), Work(60)), Region(2), direction, [Fraction(price)] * 2, {}, []
    )
    with pytest.raises(Invalid, match=cause):
        next(sizes.candidates(pricing, Fraction(0), PLAIN))
