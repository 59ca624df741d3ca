import json
import random
import signal

import pytest

import cpfl_opt as cp
from cpfl_opt.stability.concepts import CONCEPTS
from tests import routes
from tests.brute_force import Reference, compare
from tests.brute_force_stability import holds
from tests.random_games import build, cases, draw

SIX = ["rational", "nash", "individual", "in-coalition-core", "core", "strict-core"]


def assert_certified(result):
    verdict = cp.verify(json.loads(json.dumps(result.certificate())), result.game)
    assert verdict.valid, verdict.reason


@pytest.mark.parametrize(
    "case", [case for case in cases() if "stable" in case], ids=lambda case: case["name"]
)
def test_recorded_counts_and_extremes(case):
    game = build(case["instance"])
    for concept, recorded in case["stable"].items():
        found = cp.price(game, concept, list=True)
        assert found.count == recorded["count"], concept
        for end in ("best", "worst"):
            expected = pytest.approx(recorded[end], rel=1e-14, abs=0) if recorded["count"] else None
            assert getattr(found, end).value == expected, concept
        if game.size < 8 or concept in ("core", "individual"):
            assert_certified(found)


def assert_matches_brute_force(instance, seed):
    rng = random.Random(seed)
    objective = rng.choice(["welfare", "satisfaction"]) if instance["game"] == "silo" else "welfare"
    count = rng.choice([None, None, None, rng.randint(1, len(instance["agents"]))])
    concepts = rng.sample(rng.choice([SIX, SIX, SIX, CONCEPTS]), rng.choice([1, 1, 2]))
    reference, by_welfare = Reference(instance, objective), Reference(instance)
    stable = [
        (p, value)
        for p, value in reference.partitions(count)
        if all(holds(by_welfare, p, c) for c in concepts)
    ]
    for worst in (False, True):
        sense = -reference.sense if worst else reference.sense
        extreme = max((value for _, value in stable), key=lambda value: sense * value, default=None)
        ties = [reference.named(partition) for partition, value in stable if compare(value, extreme) == 0]
        for every in (False, True):
            found = cp.solve(
                build(instance),
                objective=objective,
                coalitions=count,
                stable=concepts,
                worst=worst,
                all=every,
            )
            assert found.status == ("optimal" if ties else "infeasible"), (seed, concepts)
            assert not ties or found.partition in ties, (seed, concepts)
            assert not every or sorted(tie.to_list() for tie in found.partitions) == sorted(ties), (
                seed,
                concepts,
            )
            assert_certified(found)


def force(route, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", "always" if route == "compiled" else "never")
    monkeypatch.setenv("CPFL_OPT_THREADS", "3")
    routes.force(monkeypatch, "stable", "direct" if route == "compiled" else route)


@pytest.mark.parametrize("kind", ["hedonic", "silo", "table"])
@pytest.mark.parametrize("route", ["compiled", *routes.ROUTES["stable"]])
def test_agrees_with_brute_force(kind, route, monkeypatch):
    force(route, monkeypatch)
    for seed in range(18):
        assert_matches_brute_force(draw(kind, f"{route} {seed}", 1 + seed % 6), f"{route} {seed}")


@pytest.mark.parametrize("concepts", ["core", "individual,in-coalition-core"])
def test_threads_share_a_search_without_losing_any_of_it(concepts, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_THREADS", "3")
    monkeypatch.setattr("cpfl_opt.stability.search.walk._WORK_PER_CALL", 3000)
    for seed in range(4):
        game = cp.generate("cloud", 12, seed=seed, sampling_variance=25)
        found = cp.price(game, concepts, list=True)
        values = [sum(map(game.value, partition)) for partition in found.partitions]
        assert (found.best.exact, found.worst.exact) == (min(values), max(values))


@pytest.mark.parametrize("worst", [False, True])
@pytest.mark.parametrize("reports", [1, 3, 6, 12, 25])
def test_ctrl_c_leaves_a_true_and_certified_answer(worst, reports, monkeypatch):
    force("deepening", monkeypatch)
    game, seen = cp.generate("cloud", 11, seed=1, sampling_variance=40), []

    def interrupt(message):
        seen.append(message)
        if len(seen) == reports:
            signal.raise_signal(signal.SIGINT)

    found = cp.solve(game, stable="individual", worst=worst, progress=interrupt)
    assert found.stopped == "interrupted" or len(seen) < reports or found.gap == 0
    assert_certified(found)
    monkeypatch.undo()
    true, sign = cp.solve(game, stable="individual", worst=worst).value, -1 if worst else 1
    assert found.value is None or sign * found.value >= sign * true
    assert found.bound is None or sign * found.bound <= sign * true


@pytest.mark.parametrize(("most", "count"), [(4140, 4140), (4139, None)])
def test_counting_goes_on_past_the_list(most, count, monkeypatch):
    monkeypatch.setenv("CPFL_OPT_COMPILE", "always")
    monkeypatch.setattr("cpfl_opt.api.pricing.MOST_LISTED", 5)
    monkeypatch.setattr("cpfl_opt.api.pricing.MOST_COUNTED", most)
    found = cp.price(cp.Table([0] * 256), "core", list=True)  # all of Bell's 4,140 partitions of 8 tie
    assert (found.count, len(found.partitions), found.truncated) == (count, 5, True)
