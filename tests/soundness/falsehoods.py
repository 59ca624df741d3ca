"""Whether what a certificate states is true, by brute force. Its evidence is never looked at."""

import json
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache
from itertools import chain
from math import comb
from unittest.mock import patch

from tests import brute_force
from tests import brute_force_stability as concepts
from tests.brute_force import Reference, compare, subsets
from tests.sharing import reference as sharing

_NO_TIE = Fraction(1, 10**8000)


class Falsehood(Exception):
    pass


def insist(holds, what):
    if not holds:
        raise Falsehood(what)


def number(given):
    if type(given) is int:
        return Fraction(given)
    top, _, bottom = str(given).partition("/")
    return Fraction(Decimal(top)) / Fraction(Decimal(bottom or 1))


class Truth(Reference):
    """A `Reference` that fills in an instance's defaults, and remembers its verdicts."""

    def __init__(self, instance, objective):
        agents = [
            agent
            if isinstance(agent, str)
            else {"name": str(at + 1), **{key: entry for key, entry in agent.items() if entry is not None}}
            for at, agent in enumerate(instance["agents"])
        ]
        super().__init__({"prior_variance": 0, **instance, "agents": agents}, objective)
        self.logs = self.kind == "silo" and instance.get("satisfaction", "log") == "log"
        self.holds = cache(lambda partition, concept: concepts.holds(self, partition, concept))
        self.valued = cache(lambda: dict(self.partitions()))

    def exactly(self):
        """Without logarithms, only equal numbers tie."""
        return patch.object(brute_force, "_TIE", brute_force._TIE if self.logs else _NO_TIE)

    def members(self, names):
        return tuple(sorted(map(self.names.index, names)))

    def sets(self, coalitions):
        return tuple(sorted(map(self.members, coalitions)))

    def admissible(self, stable=(), coalitions=None):
        return {
            partition: value
            for partition, value in self.valued().items()
            if coalitions in (None, len(partition)) and all(self.holds(partition, c) for c in stable)
        }

    def gap(self, value, bound, coalitions):
        noise = number(self.instance["sampling_variance"]) if self.kind == "hedonic" else 0
        shared = noise * (coalitions or 0)
        return compare(value, bound) and abs(value - bound) / max(abs(value - shared), abs(bound - shared))


def truth_of(instance, objective="welfare"):
    return _truth_of(json.dumps(instance), objective)


@lru_cache(maxsize=16)
def _truth_of(text, objective):
    return Truth(json.loads(text), objective)


def falsehood(certificate, instance=None):
    """The first untrue statement, or None."""
    query = certificate["query"]
    truth = truth_of(instance or certificate["instance"], query.get("objective", "welfare"))
    judge = {"solve": _solve, "price": _price, "check": _check, "shares": _shares}[query["command"]]
    try:
        with truth.exactly():
            judge(truth, query, certificate["result"])
    except Falsehood as found:
        return str(found)
    return None


def _rounded(stated, true, what):
    if true is None or stated is None:
        insist(true is stated, what)
    else:
        insist(type(stated) in (int, float), what)
        slack = abs(true) / Fraction(2**50) + Fraction(1, 2**1073)
        insist(compare(abs(number(stated) - true), slack) <= 0, what)


def _figure(near, exact, true, what, approximate=False):
    if true is None or exact is None:
        insist(near is exact is true, what)
        return
    low, high = map(number, exact if isinstance(exact, list) else [exact, exact])
    insist(compare(low, true) <= 0 <= compare(high, true), f"the exact {what}")
    if approximate:
        insist(float(low) <= near <= float(high), what)
    else:
        insist(high - low <= abs(low) / 10**17 + Fraction(1, 10**320), f"the width of {what}")
        _rounded(near, true, what)


def _solve(truth, query, result):
    """Returns the value of the stated partition."""
    admissible = truth.admissible(query["stable"], query["coalitions"])
    sense, status = truth.sense * (-1 if query["worst"] else 1), result["status"]
    partition = None if result["partition"] is None else truth.sets(result["partition"])
    insist(partition in admissible if status in ("optimal", "feasible") else partition is None, "partition")
    insist(status != "infeasible" or not admissible, "infeasibility")
    value = admissible.get(partition)
    _figure(result["value"], result["exact"], value, "value")
    bound = result["exact_bound"]
    bound = None if bound is None else value if bound == result["exact"] else number(bound)
    _rounded(result["bound"], bound, "rounded bound")
    insist(bound is None or all(sense * compare(v, bound) <= 0 for v in admissible.values()), "bound")
    gap = None if None in (value, bound) else truth.gap(value, bound, query["coalitions"])
    _rounded(result["gap"], gap, "gap")
    insist((status == "optimal") == (gap is not None and gap <= number(query["gap"])), "status")
    if query["all"]:
        best = max(admissible.values(), key=lambda v: sense * v, default=None)
        ties = {partition for partition, v in admissible.items() if compare(v, best) == 0}
        _listing(truth, result, ties)
    if "instability" in result:
        insist(not admissible, "instability")
        _instability(truth, query["stable"], result["instability"])
    return value


def _listing(truth, result, true):
    listed = [truth.sets(partition) for partition in result["partitions"]]
    insist(len(set(listed)) == len(listed) and set(listed) <= set(true), "listed partitions")
    insist(result["truncated"] is True or len(listed) == len(true), "complete list")


def _instability(truth, stable, instability):
    partitions = [truth.sets(step["partition"]) for step in instability["steps"]]
    last = {"cycle": partitions[0], "dead-end": None}[instability["kind"]]
    for step, partition, following in zip(
        instability["steps"], partitions, [*partitions[1:], last], strict=True
    ):
        insist(partition in truth.valued(), "a partition of the walk")
        insist(any(_breaks(truth, partition, concept, step["move"]) for concept in stable), "a move")
        _outcomes(truth, partition, step["move"])
        after = list(truth.sets(step["move"]["coalitions"]))
        gone = set(chain(*after))
        for left in filter(None, (tuple(at for at in home if at not in gone) for home in partition)):
            after += [left] if truth.outcomes(left) else _smallest_groups(truth, left)
        after = tuple(sorted(after))
        insist((after if after in truth.valued() else None) == following, "where a move leads")


def _smallest_groups(truth, agents):
    groups = [set(truth.members(group)) for group in truth.instance.get("together", [])]
    closed = [own for own in subsets(agents) if all(g <= set(own) or g.isdisjoint(own) for g in groups)]
    return list({next(own for own in closed if at in own) for at in agents})


def _price(truth, query, result):
    insist(result["concepts"] == query["concepts"], "concepts")
    question = {"stable": [], "coalitions": None, "all": False, "worst": False, "gap": query["gap"]}
    values = {"optimum": _solve(truth, question, result["optimum"])}
    for end in ("best", "worst"):
        values[end] = _solve(
            truth, question | {"stable": query["concepts"], "worst": end == "worst"}, result[end]
        )
    figures = prices(truth, values, {part: result[part]["status"] for part in values})
    insist(result["price_status"].split(": ")[0] == figures.pop("price_status"), "price_status")
    for key, true in figures.items():
        _rounded(result[key], true, key)
    if query["list"]:
        stable = truth.admissible(query["concepts"])
        _listing(truth, result, stable)
        insist(result["count"] is None or repr(result["count"]) == repr(len(stable)), "count")


def prices(truth, values, statuses):
    """What `price` derives from its three answers."""
    figures = {}
    for end, name in (("best", "stability"), ("worst", "anarchy")):
        ratio = cost = None
        if statuses["optimum"] == statuses[end] == "optimal":
            over, under = (values["optimum"], values[end])[:: truth.sense]
            ratio, cost = over / under if compare(under, 0) > 0 else None, over - under
        figures |= {f"price_of_{name}": ratio, f"cost_of_{name}": cost}
    if "infeasible" in statuses.values():
        status = (
            "no partition can form" if statuses["optimum"] == "infeasible" else "no stable partition exists"
        )
    elif set(statuses.values()) != {"optimal"}:
        status = "undecided"
    else:
        status = "the divisor is not positive" if None in figures.values() else "defined"
    return figures | {"price_status": status}


def _check(truth, query, result):
    partition = truth.sets(query["partition"])
    insist(partition in truth.valued() and truth.sets(result["partition"]) == partition, "partition")
    _figure(result["value"], result["exact"], truth.valued()[partition], "value")
    insist(sorted(result["concepts"]) == sorted(query["concepts"]), "concepts")
    for concept, verdict in result["concepts"].items():
        insist(verdict["holds"] is None or verdict["holds"] is truth.holds(partition, concept), concept)
        if (witness := verdict["witness"]) is not None:
            insist(_breaks(truth, partition, concept, witness), f"the witness against {concept}")
            _outcomes(truth, partition, witness)


def _breaks(truth, partition, concept, witness):
    view, formed = concepts._View(truth, partition), [truth.members(own) for own in witness["coalitions"]]
    changes, agents = view.changes(*formed), list(chain(*formed))
    if not changes or len(set(agents)) < len(agents):
        return False
    if concept in ("dhp", "dc", "strict-dc"):
        old = truth.sets(witness["instead_of"])
        allowed = concepts._unions_and_splits(partition) if concept == "dhp" else concepts._dc_pairs(view)
        fits = any((sorted(a), sorted(b)) == (sorted(formed), list(old)) for a, b in allowed)
        return fits and view.beats(formed, old, concept == "strict-dc")
    if concept in ("rational", "nash", "individual", "contractual", "perfect"):
        mover = truth.names.index(witness["mover"]) if "mover" in witness else None
        if mover not in formed[0] or changes[mover] <= 0:
            return False
        home = next(home for home in partition if mover in home)
        target, left = (tuple(at for at in own if at != mover) for own in (formed[0], home))
        return formed[1:] == [left] * (concept == "contractual" and bool(left)) and (
            concept == "perfect"
            or (
                target in [(), *(partition if concept != "rational" else ())]
                and (concept == "nash" or min(changes.values()) >= 0)
            )
        )
    touched = [home for home in partition if set(home) & set(agents)]
    whole = sum(map(len, touched)) == len(agents)
    return (
        view.improves(*formed)
        and {
            "core": len(formed) == 1 and min(changes.values()) > 0,
            "strict-core": len(formed) == 1,
            "in-coalition-core": len(formed) == len(touched) == 1,
            "pareto": whole,
            "dhp-pareto": whole and 1 in (len(formed), len(touched)),
        }[concept]
    )


def outcomes_in(truth, coalitions):
    return {truth.names[at]: own for members in coalitions for at, own in truth.outcomes(members).items()}


def total_value(truth, coalitions):
    values = [truth.value(members) for members in coalitions]
    return None if None in values else sum(values)


def _outcomes(truth, partition, witness):
    formed = truth.sets(witness["coalitions"])
    after, before = outcomes_in(truth, formed), outcomes_in(truth, partition)
    for side, true in (("before", before), ("after", after)):
        insist(witness[side].keys() == witness[f"exact_{side}"].keys() == after.keys(), "who is concerned")
        for name in after:
            _figure(witness[side][name], witness[f"exact_{side}"][name], true[name], f"outcome {side}")
    if "instead_of" in witness:
        _rounded(
            witness["value_before"], total_value(truth, truth.sets(witness["instead_of"])), "value before"
        )
        _rounded(witness["value_after"], total_value(truth, formed), "value after")


def _shares(truth, query, result):
    if query["partition"] is None:
        _within(truth, truth.everyone, result)
        return
    partition, parts = truth.sets(query["partition"]), result["coalitions"]
    insist(total_value(truth, partition) is not None, "partition")
    insist(
        partition == truth.sets(result["partition"]) == truth.sets(p["members"] for p in parts), "partition"
    )
    found = [_within(truth, truth.members(part["members"]), part) for part in parts]
    for key in ("shapley", "nucleolus", "least_core_point"):
        if result[key] is not None:
            _by_name(result, key, {name: share for part in found for name, share in part[key].items()})
    excesses = [part["least_core"] for part in found if part["least_core"] is not None]
    if result["least_core"] is not None:
        _figure(result["least_core"], result["exact"]["least_core"], max(excesses), "largest least core")
    empty = any(compare(excess, 0) > 0 for excess in excesses)
    insist(result["transferable_core_empty"] in (None, empty), "verdict on the cores")
    if result["payments"] is not None:
        _payments(truth, partition, result)
    for rule, audit in (result["audit"] or {}).items():
        if audit is not None:
            _bills(truth, partition, rule, result)


def _by_name(entry, key, true):
    insist(entry[key].keys() == entry["exact"][key].keys() == true.keys(), f"names of {key}")
    for name, share in true.items():
        _figure(entry[key][name], entry["exact"][key][name], share, key, key in entry["approximate"])


def _point(truth, entry, key, members):
    """Worths that the result alone defines, and how far off they may be."""
    stated = [entry["exact"][key][truth.names[at]] for at in members]
    ends = [list(map(number, exact if isinstance(exact, list) else [exact])) for exact in stated]
    point = {at: truth.sense * sum(own) / len(own) for at, own in zip(members, ends, strict=True)}
    return point, sum(own[-1] - own[0] for own in ends)


def _largest_excess(worth, point, but=None):
    return max(v - sum(point[at] for at in own) for own, v in worth.items() if v is not None and own != but)


def _within(truth, members, entry):
    worth, true = sharing.worths(truth, members), {}
    insist(None not in worth.values() or entry["shapley"] is entry["nucleolus"] is None, "a needed coalition")
    if entry["shapley"] is not None:
        true["shapley"] = {truth.names[at]: truth.sense * _shapley(worth, members, at) for at in members}
        _by_name(entry, "shapley", true["shapley"])
    true["least_core"] = None
    if entry["least_core_point"] is not None and len(members) > 1:
        insist(worth[members] is not None, "the grand coalition")
        true["least_core"] = excess = sharing.least_core(worth, members)
        insist(excess is not None, "the least core")
        insist(entry["transferable_core_empty"] is (compare(excess, 0) > 0), "verdict on the core")
    _figure(entry["least_core"], entry["exact"]["least_core"], true["least_core"], "least core")
    for key in ("least_core_point", "nucleolus"):
        if entry[key] is not None:
            point, doubt = _point(truth, entry, key, members)
            true[key] = {truth.names[at]: truth.sense * share for at, share in point.items()}
            _by_name(entry, key, true[key])
            insist(compare(abs(sum(point.values()) - worth[members]), doubt) <= 0, f"the sum of {key}")
            if key == "nucleolus":
                with patch.object(brute_force, "_TIE", brute_force._TIE + 4 * doubt):
                    insist(sharing.is_nucleolus(worth, members, list(point.values())), key)
            elif len(members) > 1:
                insist(compare(_largest_excess(worth, point, members), excess + doubt) <= 0, key)
    if entry["balanced_weights"] is not None:
        weights = [
            (truth.members(row["coalition"]), number(row["weight"])) for row in entry["balanced_weights"]
        ]
        insist(all(sum(w for own, w in weights if at in own and w > 0) == 1 for at in members), "balance")
        insist(all(worth[own] is not None for own, _ in weights), "a weighted coalition")
        insist(sum(w * worth[own] for own, w in weights) > worth[members], "the balanced weights")
    return true


def _shapley(worth, members, at):
    others = [other for other in members if other != at]
    return sum(
        (worth[tuple(sorted((*before, at)))] - worth.get(before, 0)) / comb(len(others), len(before))
        for before in [(), *subsets(others)]
    ) / len(members)


def _payments(truth, partition, result):
    worth = sharing.worths(truth, truth.everyone)
    point, doubt = _point(truth, result, "after_payments", truth.everyone)
    _by_name(result, "after_payments", {truth.names[at]: truth.sense * own for at, own in point.items()})
    insist(compare(_largest_excess(worth, point), doubt) <= 0, "stability after payments")
    outcomes, total = outcomes_in(truth, partition), truth.sense * total_value(truth, partition)
    stated = [(result["subsidy"], sum(point.values()) - total)]
    for at, name in enumerate(truth.names):
        own = truth.sense * outcomes[name] * (truth._samples(at) if truth.kind == "hedonic" else 1)
        stated.append((result["payments"][name], point[at] - own))
    for near, true in stated:
        insist(
            compare(abs(number(near) - true), doubt + abs(true) / 2**50 + Fraction(1, 2**1073)) <= 0,
            "payments",
        )
    least = sharing.fractional_optimum(worth, truth.everyone) - total
    insist(compare(number(result["subsidy_bound"]), least * (1 + Fraction(1, 2**50))) <= 0, "subsidy_bound")


def _bills(truth, partition, rule, result):
    free = [{"name": agent["name"], "samples": agent.get("samples", 1)} for agent in truth.agents]

    def under_rule(agents):
        game = truth_of(
            truth.instance
            | {"sharing": rule, "payoff": "individual", "agents": agents, "apart": [], "together": []}
        )
        return lambda at, members: game._satisfaction(members) - game.outcomes(members)[at]

    bill, audit = under_rule(free), result["audit"][rule]
    homes = {at: home for at in truth.everyone for home in partition if at in home}
    found = {"over_budget": [], "rather_alone": [], "gains_by_under_reporting": []}
    for at, home in homes.items():
        name, paid, alone = truth.names[at], bill(at, home), bill(at, (at,))
        _figure(
            result["bills"][rule][name],
            result["exact"]["bills"][rule][name],
            paid,
            "bill",
            "bills" in result["approximate"],
        )
        budget = number(truth.agents[at].get("budget", paid + alone))
        better = compare(truth._satisfaction([at]) - alone, truth._satisfaction(home) - paid) > 0
        modest = under_rule(
            [a | {"samples": str(truth._samples(at) / 2)} if a is free[at] else a for a in free]
        )
        findings = [
            compare(paid, budget) > 0,
            compare(alone, budget) <= 0 and better,
            compare(modest(at, home), paid) < 0,
        ]
        for names, holds in zip(found.values(), findings, strict=True):
            names += [name] * holds
    insist(all(audit[key] == names for key, names in found.items()), f"the audit of {rule}")
    coalitions = subsets(truth.everyone)
    rises = any(
        compare(bill(at, large), bill(at, small)) > 0
        for small in coalitions
        for large in coalitions
        if set(small) < set(large)
        for at in small
    )
    insist(audit["cross_monotone"] is not rises, "cross-monotonicity")
    if (witness := audit["witness"]) is not None:
        at, pair = truth.names.index(witness["agent"]), truth.members([witness["agent"], witness["partner"]])
        insist(compare(bill(at, pair), bill(at, (at,))) > 0, "the witness against cross-monotonicity")
        _rounded(witness["alone"], bill(at, (at,)), "the bill alone")
        _rounded(witness["together"], bill(at, pair), "the bill together")
