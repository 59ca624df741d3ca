"""Certificates that are small beside the time or memory that a careless checker would spend on them."""

import random
from itertools import combinations

SCAN = {"method": "scan"}
HOSTILE = {}


def hostile(make):
    HOSTILE[make.__name__.replace("_", " ")] = make
    return make


def _digits(count, seed=0):
    return "".join(random.Random(seed).choices("123456789", k=count))


def _long_fractions(count):
    """Near 1, with denominators of 3,000 digits that share next to nothing."""
    return [f"{10**3000}/{10**3000 + 2 * at + 1}" for at in range(count)]


def _names(agents):
    return [str(at + 1) for at in range(agents)]


def _hedonic(means, samples=None, **changes):
    agents = {"name": None, "samples": samples or [1] * len(means), "mean": list(means)}
    return {"game": "hedonic", "sampling_variance": 1, "agents": agents, **changes}


def _silo(samples, budget=None, **changes):
    agents = {"name": None, "samples": list(samples), "budget": [budget] * len(samples)}
    return {"game": "silo", "theta": 10, "lambda": 1, "alpha": 0, "beta": 1, "agents": agents, **changes}


def _table(agents, values=()):
    return {"game": "table", "agents": _names(agents), "values": list(values)}


def _certificate(instance, query, result, evidence):
    return {"format": 1, "instance": instance, "query": query, "result": result, "evidence": evidence}


def _solve(instance, steps, bound=None, stable=(), **changes):
    """That no partition beats the bound or, without one, that none exists."""
    query = {"command": "solve", "objective": "welfare", "coalitions": None, "all": False, "gap": 0}
    result = dict.fromkeys(["value", "exact", "gap", "partition"]) | {"bound": bound, "exact_bound": bound}
    result |= {"status": "infeasible" if bound is None else "unknown", "proof": "exact", **changes}
    return _certificate(instance, query | {"stable": list(stable), "worst": False}, result, {"steps": steps})


def _check(instance, partition, concept="core", value=0):
    verdicts = {concept: {"holds": True, "witness": None}}
    result = {"value": value, "exact": value, "partition": partition, "concepts": verdicts}
    query = {"command": "check", "partition": partition, "concepts": [concept]}
    return _certificate(instance, query, result, {"stable": {concept: None}})


def _shares(instance, agents, core=None):
    """A least core with this evidence, or else a Shapley value."""
    shapley = None if core else dict.fromkeys(_names(agents), 0)
    result = dict.fromkeys(["nucleolus", "least_core_point", "least_core", "balanced_weights"])
    result |= {"shapley": shapley, "exact": {"shapley": shapley}, "transferable_core_empty": None}
    evidence = {"within": [{"twins": [], "core": core, "nucleolus": None}], "payments": None}
    query = {"command": "shares", "partition": None}
    return _certificate(instance, query, result | {"approximate": [], "reasons": {}}, evidence)


def _exhaust(listing=SCAN, **keys):
    return [{"rule": "exhaust", "list": listing, **keys}]


@hostile
def digits_that_are_no_number():
    return _solve(_hedonic([0, 1]), [], exact_bound="1" * 400_000 + "x")


@hostile
def a_long_penalty():
    penalty = f"{_digits(240_000)}/{_digits(240_000, 1)}"
    return _solve(_hedonic(range(50)), [{"rule": "intervals", "penalty": penalty}], 1000)


@hostile
def a_bound_of_ten_million_digits():
    return _solve(_hedonic([0, 1]), [], exact_bound=_digits(10_000_000))


@hostile
def many_tiny_values():
    return _solve(_table(20, ["1e-3900"] * (1 << 20)), _exhaust())


@hostile
def means_with_long_denominators():
    return _check(_hedonic(_long_fractions(300)), [_names(300)])


@hostile
def one_tiny_mean_among_many():
    return _check(_hedonic(["1e-3900", *range(200_000)]), [_names(200_001)])


@hostile
def samples_with_long_denominators():
    return _check(_silo(_long_fractions(300)), [_names(300)])


@hostile
def payoffs_with_long_denominators():
    return _check(_table(600, [{"coalition": _names(600), "payoffs": _long_fractions(600)}]), [_names(600)])


@hostile
def prices_with_long_denominators():
    return _solve(_table(600), _exhaust(prices=_long_fractions(600)), -1)


@hostile
def count_prices_with_long_denominators():
    counts = dict(zip(_names(600), _long_fractions(600), strict=True))
    return _solve(_table(600), _exhaust(count_prices=counts), -1)


@hostile
def weights_with_long_denominators():
    weights = [[[0], weight] for weight in _long_fractions(600)]
    return _shares(_table(2, [0] * 4), 2, {"point": [0, 0], "weights": weights})


@hostile
def logarithms_that_nearly_cancel():
    logs = [[10**700 + at, (-1) ** at] for at in range(2800)]
    return _shares(_table(1), 1, {"point": [{"rational": 0, "logs": logs}], "weights": []})


@hostile
def logarithms_with_long_factors():
    logs = [[at + 2, factor] for at, factor in enumerate(_long_fractions(600))]
    return _shares(_table(1), 1, {"point": [{"rational": 0, "logs": logs}], "weights": []})


@hostile
def shapley_bills_of_thirty():
    return _check(_silo([2**at for at in range(30)], 1, sharing="shapley"), [_names(30)])


@hostile
def linear_shapley_bills_of_many():
    return _check(_silo(range(1, 50_001), 1, sharing="shapley", satisfaction="linear"), [_names(50_000)])


@hostile
def bills_with_long_denominators():
    return _check(_silo(range(1, 100_001), 1, sharing="inverse-size"), [_names(100_000)])


@hostile
def bills_with_many_logarithms():
    return _check(_silo(range(1, 20_001), 1, sharing="accuracy"), [_names(20_000)])


@hostile
def a_shapley_value_of_long_means():
    return _shares(_hedonic(["1e-3900", *range(21)], list(range(4000, 4022))), 22)


@hostile
def a_shapley_value_of_thirty():
    return _shares(_silo(range(1, 31)), 30)


@hostile
def a_list_of_all_coalitions():
    return _solve(_hedonic(range(30)), _exhaust())


@hostile
def a_list_of_large_coalitions():
    return _solve(_silo(range(1, 2001)), _exhaust({"method": "agents"}))


@hostile
def a_list_by_sizes_of_many():
    return _solve(_silo(range(1, 50_001)), _exhaust({"method": "sizes", "anchors": [[1] * 100]}))


@hostile
def a_list_by_boxes_in_many_dimensions():
    rng = random.Random(0)
    means = [[rng.random() for _ in range(5000)] for _ in range(40)]
    return _solve(_hedonic(means), _exhaust({"method": "boxes"}, prices=[0] * 40), 1e6)


@hostile
def a_list_on_all_distances():
    return _solve(_hedonic(range(5700)), _exhaust({"method": "agents"}))


@hostile
def a_cover_of_many_agents():
    return _solve(_table(200_000), _exhaust())


@hostile
def a_cover_with_many_states():
    pairs = [{"coalition": list(pair), "value": 1} for pair in combinations(_names(100), 2)]
    return _solve(_table(100, pairs), _exhaust())


@hostile
def a_cover_of_many_twins():
    listing = {"method": "sizes", "anchors": [[1]]}
    return _solve(_silo([1] * 20_000, 1, alpha=0.5, beta=0.5), _exhaust(listing, twins=[list(range(20_000))]))


@hostile
def many_groups():
    groups = [list(pair) for pair in combinations(_names(400), 2)]
    return _solve(_hedonic(range(400), together=groups), _exhaust({"method": "boxes"}))


@hostile
def endless_branches():
    return _solve(_table(1000), [{"rule": "branch", "coalition": list(range(1000))}] * 6000)


@hostile
def a_pool_of_all_coalitions():
    return _solve(_silo(range(1, 2001)), [{"rule": "exhaust", "among": "pool"}], stable=["pareto"])


@hostile
def a_pool_of_many_agents():
    return _solve(_table(5000), [{"rule": "exhaust", "among": "pool"}], stable=["nash"])


def _all_tie(concept, agents, homes):
    """Nobody ever gains, so no search ends early. The query's last concept is untrue."""
    instance = _silo(range(1, agents + 1), theta=0, beta=0)
    certificate = _check(instance, [_names(agents)[at::homes] for at in range(homes)], concept)
    certificate["query"]["concepts"].append("strict-dc")
    certificate["result"]["concepts"]["strict-dc"] = {"holds": True, "witness": None}
    certificate["evidence"]["stable"]["strict-dc"] = None
    return certificate


for _concept in ("nash", "contractual", "strict-core", "pareto", "perfect", "dhp", "dhp-pareto", "dc"):
    for _agents, _homes in ((50_000, 2), (2000, 2000)):
        HOSTILE[f"{_concept} where all of {_homes} coalitions tie"] = (
            lambda concept=_concept, agents=_agents, homes=_homes: _all_tie(concept, agents, homes)
        )
