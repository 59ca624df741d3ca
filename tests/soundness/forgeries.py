"""Coherent forgeries: every figure agrees with the claim, so that only the proof can tell a false one.

Each starts from an honest certificate and changes some of its instance, query, claim and evidence at once.
"""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from itertools import chain

from tests.brute_force import compare, partitions, subsets
from tests.brute_force_stability import CONCEPTS
from tests.soundness.falsehoods import number, outcomes_in, prices, total_value, truth_of
from tests.soundness.mutations import as_number, leaves, replaced

_LISTS = [{"method": name} for name in ("scan", "boxes", "agents")] + [
    {"method": "sizes", "anchors": [[9000]]}
]


def forged(certificate, rng):
    """None where the changed instance leaves nothing to claim."""
    instance, query = certificate["instance"], dict(certificate["query"])
    if rng.random() < (0.7 if query["command"] == "shares" else 0.4):
        instance = _perturbed(instance, rng)
    if instance["game"] == "silo" and "objective" in query and rng.random() < 0.1:
        query["objective"] = rng.choice(["welfare", "satisfaction"])
    truth = truth_of(instance, query.get("objective", "welfare"))
    forge = {"solve": _solve, "price": _price, "check": _check, "shares": _shares}[query["command"]]
    with truth.exactly():
        parts = forge(truth, query, certificate["result"], certificate["evidence"], rng)
    return parts and certificate | {
        "instance": instance,
        "query": query,
        "result": parts[0],
        "evidence": parts[1],
    }


def _small(rng):
    """From plain to far below a float's precision."""
    return Fraction(rng.choice([1, -1]), 10 ** rng.choice([1, 1, 3, 9, 15, 17, 30]) // rng.choice([1, 5]))


def _perturbed(instance, rng):
    names = truth_of(instance).names
    if rng.random() < 0.15 and len(names) > 1:
        return instance | {rng.choice(["apart", "together"]): [rng.sample(names, 2)] * rng.randrange(2)}
    data = [
        (path, amount)
        for path, entry in leaves(instance)
        if {"name", "coalition", "format", "apart", "together"}.isdisjoint(path)
        and (path[0], len(path)) != ("agents", 2)
        and (amount := as_number(entry)) is not None
    ]
    if not data:
        return instance
    path, amount = rng.choice(data)
    return replaced(instance, path, str(amount * (1 + _small(rng)) or abs(_small(rng))))


def _near(amount):
    return None if amount is None else float(amount)


def _exact(truth, amount):
    if amount is None or not truth.logs or amount.denominator < 10**100:
        return amount if amount is None else str(amount)
    ways = (ROUND_FLOOR, ROUND_CEILING)
    return [str(Context(22, way).divide(amount.numerator, amount.denominator)) for way in ways]


def _solve(truth, query, result, evidence, rng):
    change = rng.choice(
        [
            *[{}] * 6,
            {"coalitions": rng.choice([None, rng.randint(1, len(truth.names))])},
            {"stable": rng.sample(CONCEPTS, rng.randrange(3))},
            {"worst": not query["worst"]},
            {"all": True, "gap": 0},
        ]
    )
    query |= change
    return _answer(truth, query, evidence, rng, daring=0.7)[:2]


def _answer(truth, query, evidence, rng, daring):
    """The result, the evidence and the value of a claim that is false with about the daring's probability."""
    direction = -1 if query["worst"] else 1
    sense, count = truth.sense * direction, query["coalitions"]
    dares = [
        "worse",
        "worse",
        "bound",
        "none",
        *["unstable"] * 3 * bool(query["stable"]),
        *["ties"] * 3 * query["all"],
    ]
    dare = rng.choice(dares) if rng.random() < daring else None
    valued = truth.admissible([] if dare == "unstable" else query["stable"], count)
    ranked = sorted(valued, key=lambda partition: -sense * valued[partition]) * (dare != "none")
    if dare in ("worse", "bound") and ranked:
        ranked = [p for p in ranked if compare(valued[p], valued[ranked[0]])] or ranked
    value = bound = gap = None
    if ranked:
        value = bound = valued[ranked[0]]
        if dare == "bound":
            best = max(valued.values(), key=lambda own: sense * own)
            bound = number(Context(45).divide(*(best + _small(rng) * (best - value)).as_integer_ratio()))
            bound = bound if sense * compare(bound, value) > 0 else value
        gap = truth.gap(value, bound, count)
    result = {
        "status": "infeasible" if gap is None else "optimal" if gap <= number(query["gap"]) else "feasible",
        "proof": "exact",
        "value": _near(value),
        "exact": _exact(truth, value),
        "gap": _near(gap),
        "bound": _near(bound),
        "exact_bound": _exact(truth, bound),
        "partition": truth.named(ranked[0]) if ranked else None,
    }
    if query["all"]:
        ties = [truth.named(partition) for partition in ranked if compare(valued[partition], value) == 0]
        result |= {"partitions": ties[dare == "ties" :], "truncated": False}
    bar = None if bound is None else sense * bound
    return result, {"steps": _steps(truth, query, evidence["steps"], bar, rng)}, value


def _steps(truth, query, steps, bar, rng):
    agents, way = len(truth.names), rng.randrange(8)
    if way == 0 or not steps:  # prices so high that the checker has to search everything
        dearest = max(abs(truth.value(own) or 0) for own in subsets(truth.everyone))
        steps = [{"rule": "exhaust", "prices": [2 * float(dearest)] * agents}]
        steps[0] |= {"among": "pool"} if query["stable"] else {"list": _LISTS[0]}
    elif way == 1:
        steps = [{"rule": "intervals", "penalty": str(number(truth.instance.get("sampling_variance", 1)))}]
    steps = [dict(step) for step in steps]
    for step in (step for step in steps if "prices" in step):
        if way in (2, 3, 4) and step["rule"] != "empty" and bar is not None:
            counted = number(step.get("count_prices", {}).get("1", 0)) * (query["coalitions"] or 0)
            total = sum(map(number, step["prices"])) + counted
            shift = number(Context(45, ROUND_FLOOR).divide(*((bar - total) / agents).as_integer_ratio()))
            step["prices"] = [str(number(price) + shift) for price in step["prices"]]
        if "among" in step and rng.random() < 0.3:
            known = [
                list(own) for own in subsets(truth.everyone) if truth.outcomes(own) and rng.random() < 0.3
            ]
            step |= {"among": "list", "list": _LISTS[0], "deviations": known}
        if "among" in step and rng.random() < 0.4:
            step["reprice"] = [
                *step.get("reprice", []),
                {"prices": step["prices"], "cliques": _cliques(truth, step["prices"], rng)},
            ]
        if "list" in step and rng.random() < 0.5:
            step["list"] = rng.choice(
                {"hedonic": _LISTS[:3], "silo": _LISTS[2:], "table": _LISTS[:1]}[truth.kind]
            )
        if agents > 1 and rng.random() < 0.15:
            step["twins"] = [rng.sample(range(agents), 2)]
    if agents > 1 and rng.random() < 0.2:
        size = rng.randint(1, agents)
        branches = [
            {"pair": rng.sample(range(agents), 2)},
            {"coalition": rng.sample(range(agents), size)},
            {"size": size, "at_most": rng.randint(0, agents // size)},
        ]
        steps = [{"rule": "branch", **rng.choice(branches)}, *steps, *steps]
    return steps


def _cliques(truth, prices, rng):
    """If a stable partition has two coalitions of one, so high a price hides it from the search."""
    price, sets = 4 * sum(abs(float(number(own))) for own in prices), subsets(truth.everyone)
    return [
        {
            "coalitions": list(map(list, rng.choices(sets, k=rng.randint(1, 3)))),
            "agent": rng.choice(truth.everyone),
            "price": price,
        }
        for _ in range(rng.randint(1, 3))
    ]


def _price(truth, query, result, evidence, rng):
    if rng.random() < 0.3:
        query["concepts"] = rng.sample(CONCEPTS, rng.choice([1, 2]))
    stable, values = query["concepts"], {}
    result, evidence = result | {"concepts": stable}, dict(evidence)
    for part in ("optimum", "best", "worst"):
        question = {"stable": stable * (part != "optimum"), "worst": part == "worst"}
        question |= {"coalitions": None, "all": False, "gap": query["gap"]}
        result[part], evidence[part], values[part] = _answer(truth, question, evidence[part], rng, daring=0.2)
    figures = prices(truth, values, {part: result[part]["status"] for part in values})
    result |= {key: entry if isinstance(entry, str) else _near(entry) for key, entry in figures.items()}
    if query["list"]:
        listed = [truth.named(partition) for partition in truth.admissible(stable)][rng.random() < 0.3 :]
        result |= {"count": len(listed), "partitions": listed, "truncated": False}
        evidence["count"] = [{"rule": "exhaust", "among": "pool"}]
    return result, evidence


def _check(truth, query, result, evidence, rng):
    if not (valued := truth.valued()):
        return None
    ranked = sorted(valued, key=lambda partition: -truth.sense * valued[partition])
    partition = truth.sets(query["partition"])
    if partition not in valued or rng.random() < 0.7:
        partition = rng.choice(ranked[: rng.choice([3, len(ranked)])])
    concept = rng.choice(rng.choice([CONCEPTS, query["concepts"]]))
    witness = _witness(truth, partition, concept, rng) if rng.random() < 0.5 else None
    query |= {"partition": truth.named(partition), "concepts": [concept]}
    result = {
        "value": float(valued[partition]),
        "exact": _exact(truth, valued[partition]),
        "partition": query["partition"],
        "concepts": {concept: {"holds": witness is None, "witness": witness}},
    }
    return result, {"stable": {} if witness else {concept: evidence["stable"].get(concept)}}


def _witness(truth, partition, concept, rng):
    """Any deviation whose coalitions can form, most often of a shape that the concept allows."""
    mover, some = rng.choice(truth.everyone), rng.choice(subsets(truth.everyone))
    left = next(tuple(at for at in home if at != mover) for home in partition if mover in home)
    joined = tuple(sorted({mover, *rng.choice([(), *partition])}))
    union = tuple(sorted(chain(*rng.choice(subsets(partition)))))
    shapes = {
        "move": [
            joined,
            *[left] * (concept == "contractual" and bool(left) and joined != tuple(sorted((*left, mover)))),
        ],
        "set": [some],
        "parts": rng.choice(list(partitions(some))),
        "regrouping": rng.choice([[union], *partitions(union)]),
    }
    place = CONCEPTS.index(concept)
    fitting = "move" if place < 4 else "set" if "core" in concept or concept == "perfect" else "regrouping"
    formed = shapes[rng.choice([fitting, fitting, fitting, *shapes])]
    if not all(map(truth.outcomes, formed)):
        return None
    witness, after = {"coalitions": truth.named(formed)}, outcomes_in(truth, formed)
    for side, outcomes in (("before", outcomes_in(truth, partition)), ("after", after)):
        witness[side] = {name: float(outcomes[name]) for name in after}
        witness[f"exact_{side}"] = {name: _exact(truth, outcomes[name]) for name in after}
    if place < 4 or concept == "perfect":
        witness["mover"] = truth.names[mover if mover in formed[0] else formed[0][0]]
    elif concept in ("dhp", "dc", "strict-dc"):
        pieces = [own for home in partition if (own := tuple(at for at in home if at in chain(*formed)))]
        witness["instead_of"] = truth.named(pieces)
        for key, side in (("value_before", pieces), ("value_after", formed)):
            witness[key] = _near(total_value(truth, side))
    return witness


def _shares(truth, query, result, evidence, rng):
    """Move a little from one agent to another, in a point of the evidence and in all that follows from it."""
    if truth.logs or len(truth.names) < 2 or rng.random() < 0.4:
        return result, evidence
    if query["partition"] is not None:
        point, signs = ("payments", "point"), {"payments": 1, "after_payments": truth.sense}
    else:
        part, key = rng.choice([("core", "least_core_point"), ("nucleolus", "nucleolus")])
        point, signs = ("within", 0, part, "point"), {key: truth.sense}
    shares = {path: number(entry) for path, entry in leaves(evidence) if path[:-1] == point}
    if shares:
        amount = _small(rng) * max(map(abs, shares.values()))
        for at, change in zip(rng.sample(truth.everyone, 2), (amount, -amount), strict=True):
            evidence = replaced(evidence, (*point, at), str(shares[(*point, at)] + change))
            for key, sign in signs.items():
                share = number(result["exact"][key][truth.names[at]]) + sign * change
                result = replaced(result, (key, truth.names[at]), float(share))
                result = replaced(result, ("exact", key, truth.names[at]), str(share))
    return result, evidence
