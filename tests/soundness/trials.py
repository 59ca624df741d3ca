"""A trial draws a game, asks one question, and holds the answer and its certificate to brute force."""

import json
from fractions import Fraction
from functools import cache, cached_property
from itertools import count

import pytest

import cpfl_opt as cp
from cpfl_opt.limits import Limit
from tests.brute_force import Reference, compare
from tests.brute_force_stability import CONCEPTS, holds
from tests.random_games import build
from tests.routes import ROUTES, force
from tests.soundness.games import any_game, on_a_line

SECONDS = 10
"""For one answer. A game that needs more counts as undecided, and what it does state must still be true."""
MILP_CONCEPTS = ("rational", "nash", "individual", "in-coalition-core", "core", "strict-core")


class Trial:
    def __init__(self, rng, monkeypatch):
        self.rng, self.monkeypatch = rng, monkeypatch
        self.instance, self.asked, self.seen = None, {}, []
        self.holds = cache(lambda partition, concept: holds(self.by_welfare, partition, concept))

    def agents(self, most):
        """Mostly just under `most`, since brute force takes five times longer for each agent more."""
        return self.rng.choices(range(most, most - 6, -1), [1, 3, 6, 4, 1, 0.3])[0]

    @cached_property
    def game(self):
        self.seen.append(f"game {self.instance['game']}")
        return build(self.instance)

    @cached_property
    def by_welfare(self):
        return Reference(self.instance)

    def take_route(self, part):
        self.asked[part] = self.rng.choice(list(ROUTES[part]))
        force(self.monkeypatch, part, self.asked[part])

    def scope(self):
        """The objective and the number of coalitions."""
        silo, size = self.instance["game"] == "silo", len(self.instance["agents"])
        return {
            "objective": self.rng.choice(["welfare", "satisfaction"]) if silo else "welfare",
            "coalitions": self.rng.choice([None, None, self.rng.randint(1, size)]),
        }

    def concepts(self, among=CONCEPTS):
        chosen = self.rng.sample(among, self.rng.choice([1, 1, 1, 2, 3]))
        self.seen += [f"stable {concept}" for concept in chosen]
        return chosen

    def candidates(self, objective="welfare", coalitions=None, stable=(), **others):
        """Each admissible partition, by name, with its value."""
        reference = self.by_welfare if objective == "welfare" else Reference(self.instance, objective)
        return [
            (reference.named(partition), value)
            for partition, value in reference.partitions(coalitions)
            if all(self.holds(partition, concept) for concept in stable)
        ]

    def ask(self, function, *arguments, **options):
        """One time in six, the limit strikes at a random moment."""
        self.asked |= options | {"arguments": arguments}
        game, self.cut = self.game, self.rng.random() < 1 / 6
        with pytest.MonkeyPatch.context() as patch:
            if self.cut:
                polls, last = count(), int(2 ** self.rng.uniform(0, 8))
                patch.setattr(Limit, "remaining", property(lambda _: SECONDS * (next(polls) < last)))
            return function(game, *arguments, time_limit=SECONDS, **options)

    def certify(self, result):
        verdict = cp.verify(json.loads(json.dumps(result.certificate())), self.game, time_limit=SECONDS)
        assert verdict.valid, verdict.reason

    def note(self, outcome, decided):
        self.seen.append(f"answer {outcome if decided else 'cut short' if self.cut else 'undecided'}")

    def judge(self, found, candidates, worst=False, gap=0):
        """Whatever a solution states is true."""
        self.note(found.status, found.status in ("optimal", "infeasible"))
        if not candidates:
            assert found.status in ("infeasible", "unknown") and found.partition is None
            return
        assert found.status != "infeasible"
        sense = self.by_welfare.sense * (-1 if worst else 1)
        best = sense * max(sense * value for _, value in candidates)
        assert found.bound is None or sense * found.bound >= sense * float(best) - 1e-140
        if found.partition is None:
            assert found.status == "unknown"
            return
        values = [value for partition, value in candidates if found.partition == partition]
        assert values, "the partition is not admissible"
        assert found.value == pytest.approx(float(values[0]), rel=1e-15, abs=1e-140)
        assert not isinstance(found.exact, Fraction) or compare(found.exact, values[0]) == 0
        if found.status == "optimal":
            assert compare(abs(values[0] - best), Fraction(str(gap)) * max(abs(values[0]), abs(best))) <= 0
            if found.partitions is not None and not found.truncated:
                ties = [partition for partition, value in candidates if compare(value, best) == 0]
                assert sorted(tie.to_list() for tie in found.partitions) == sorted(ties)


def _solve(trial, **options):
    options |= trial.scope()
    candidates = trial.candidates(**options)
    if candidates and trial.rng.random() < 0.15:
        options["start"] = trial.rng.choice(candidates)[0]
    found = trial.ask(cp.solve, **options)
    trial.judge(found, candidates, options.get("worst"), options.get("gap", 0))
    trial.certify(found)


def _precision(trial):
    return trial.rng.choice([{"gap": 0}, {"gap": 0}, {"all": True}, {"gap": 1e-6}, {"gap": 0.05}])


def enumeration(trial):
    trial.instance = any_game(trial.rng, trial.agents(7))
    trial.take_route("enumeration")
    _solve(trial, method="enumeration", **_precision(trial))


def intervals(trial):
    trial.instance = on_a_line(trial.rng, trial.agents(7))
    trial.take_route("intervals")
    _solve(trial, method="intervals", gap=trial.rng.choice([0, 1e-9, 1e-6]))


def size_profiles(trial):
    trial.instance = any_game(trial.rng, trial.agents(7), ["silo"]) | {"sharing": "equal"}
    _solve(trial, method="size-profiles", gap=trial.rng.choice([1e-6, 1e-6, 1e-9, 1e-2]))


def branch_and_price(trial):
    trial.instance = any_game(trial.rng, trial.agents(7), ["hedonic", "hedonic", "silo", "table"])
    if trial.instance["game"] == "table":
        _list_values(trial.instance)
    if trial.instance.get("sharing") == "shapley":  # it does not price budgets on such bills
        for agent in trial.instance["agents"]:
            agent.pop("budget", None)
    trial.take_route("branch-and-price")
    trial.take_route("pricing")
    _solve(trial, method="branch-and-price", **_precision(trial))


def _list_values(instance):
    """Branch-and-price takes a table as a list of coalitions."""
    names, values = instance["agents"], instance["values"]
    if values and not isinstance(values[0], dict):
        instance["values"] = [
            {"coalition": [name for at, name in enumerate(names) if mask >> at & 1], "value": values[mask]}
            for mask in range(1, len(values))
        ]


def stable_search(trial):
    trial.instance = any_game(trial.rng, trial.agents(6))
    trial.take_route("stable")
    _solve(trial, stable=trial.concepts(), worst=trial.rng.random() < 0.5, **_precision(trial))


def price(trial):
    trial.instance = any_game(trial.rng, trial.agents(6))
    trial.take_route("stable")
    concepts, objective = trial.concepts(), trial.scope()["objective"]
    found = trial.ask(cp.price, concepts, objective=objective, list=True)
    stable = trial.candidates(objective, stable=concepts)
    trial.judge(found.optimum, trial.candidates(objective))
    trial.judge(found.best, stable)
    trial.judge(found.worst, stable, worst=True)
    if found.count is not None:
        assert sorted(partition.to_list() for partition in found.partitions) == sorted(p for p, _ in stable)
        assert found.count == len(stable)
    trial.certify(found)


def check(trial):
    """All concepts, on a partition that meets one if any does, so that searches must run to their end."""
    partitions = []
    while not partitions:
        trial.instance = any_game(trial.rng, trial.agents(6))
        partitions = [partition for partition, _ in Reference(trial.instance).partitions()]
    trial.take_route("check")
    trial.rng.shuffle(partitions)
    wanted = trial.rng.choice(CONCEPTS)
    partition = next((p for p in partitions if trial.holds(p, wanted)), partitions[0])
    found = trial.ask(cp.check, trial.by_welfare.named(partition), CONCEPTS)
    for concept in CONCEPTS:
        verdict = found[concept].holds
        assert verdict in (None, trial.holds(partition, concept)), concept
        trial.seen += [f"verdict {concept} {'holds' if verdict else 'fails'}"] * (verdict is not None)
    trial.note("verdicts", all(found[concept].holds is not None for concept in CONCEPTS))
    trial.certify(found)


def oracle(trial):
    trial.instance = any_game(trial.rng, trial.agents(6))
    concepts = trial.concepts()
    line = trial.ask(cp.oracle, concepts)
    trial.note("oracle", "stopped" not in line)
    if "stopped" in line:
        return
    sense, everything = trial.by_welfare.sense, trial.candidates()
    assert sorted(line["optimum"]["partitions"]) == _extremes(everything, sense)
    for concept in concepts:
        stable, stated = trial.candidates(stable=[concept]), line["stable"][concept]
        assert stated["count"] == len(stable), concept
        for end, direction in [("best", sense), ("worst", -sense)] if stable else []:
            assert stated[end]["partition"] in _extremes(stable, direction), (concept, end)


def _extremes(candidates, sense):
    best = max((sense * value for _, value in candidates), default=None)
    return sorted(partition for partition, value in candidates if compare(sense * value, best) == 0)


def milp(trial):
    """An outside solver works in floats, so only its partition's admissibility and value must be exact."""
    trial.instance = any_game(trial.rng, trial.agents(6))
    options = trial.scope() | {"stable": trial.concepts(MILP_CONCEPTS)}
    found, candidates = trial.ask(cp.solve, solver="highs", **options), trial.candidates(**options)
    trial.note(found.status, found.status in ("optimal", "infeasible"))
    assert found.proof == "solver" and (found.status != "infeasible" or not candidates)
    if found.partition is not None:
        values = [float(value) for partition, value in candidates if found.partition == partition]
        assert values == [pytest.approx(found.value, rel=1e-15, abs=1e-140)]


WEIGHTS = {
    enumeration: 18,
    intervals: 10,
    size_profiles: 8,
    branch_and_price: 9,
    stable_search: 18,
    price: 8,
    check: 21,
    oracle: 6,
    milp: 2,
}
