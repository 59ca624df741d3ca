"""The claim of `solve`: a partition, its value, and a bound on every admissible partition."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from cpfl_opt.checker.claims.figures import require_exact, require_rounded
from cpfl_opt.checker.claims.instability import require_instability
from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import Members, array, flag, integer, rational, record, remark, word
from cpfl_opt.checker.reals import Real
from cpfl_opt.checker.refutation import Goal, refute
from cpfl_opt.checker.search.exhaust import StablePartitions
from cpfl_opt.checker.work import require

_RESULT = ("status", "proof", "value", "exact", "bound", "exact_bound", "gap", "partition")
_REMARKS = ("method", "reason", "stopped")


@dataclass(frozen=True)
class Question:
    """Which partitions are admissible, and which end of them is sought."""

    game: Game
    coalitions: int | None = None
    gap: Fraction = Fraction(0)
    ties: bool = False
    stable: StablePartitions | None = None
    direction: int = 1

    def partition(self, given: Any) -> list[Members]:
        coalitions = self.game.partition(given)
        count = self.coalitions
        require(
            count in (None, len(coalitions)), f"a partition has {len(coalitions)} coalitions, not {count}"
        )
        return coalitions

    def refute(self, bar: "Real | None", steps: Any, count_ties: bool) -> int:
        search = None if self.stable is None else self.stable.exhaust
        return refute(Goal(self.game, bar, self.direction, self.coalitions, count_ties, search), steps)

    @property
    def kind(self) -> str:
        stable = "" if self.stable is None else f" that meets {', '.join(self.stable.names)}"
        return "partition" + f" into {self.coalitions} coalitions" * bool(self.coalitions) + stable


def check(game: Game, query: Any, result: Any, evidence: Any) -> str:
    record(query, "the query", ["command", "objective", "coalitions", "all", "gap", "stable", "worst"])
    game.choose_objective(word(query["objective"], "the objective", ("welfare", "satisfaction")))
    count, worst = query["coalitions"], flag(query["worst"], "worst")
    question = Question(
        game,
        count if count is None else integer(count, "the number of coalitions", 1, game.size),
        rational(query["gap"], "the query's gap"),
        flag(query["all"], "all"),
        None if query["stable"] == [] else StablePartitions(game, query["stable"]),
        -1 if worst else 1,
    )
    return check_answer(question, result, evidence)[0]


def check_answer(question: Question, result: Any, evidence: Any) -> tuple[str, "Real | None"]:
    """The claim in words, and the value of the stated partition."""
    game, sense = question.game, question.game.sense * question.direction
    record(
        result,
        "the result",
        [*_RESULT, *["partitions", "truncated"] * question.ties],
        [*_REMARKS, "instability"],
    )
    record(evidence, "the evidence", ["steps"])
    require(result["proof"] == "exact", "only an exact proof can be checked")
    for key in _REMARKS:
        remark(result.get(key))
    status = word(result["status"], "the status", ("optimal", "feasible", "infeasible", "unknown"))

    partition = None if result["partition"] is None else question.partition(result["partition"])
    require(
        (partition is None) == (status in ("infeasible", "unknown")), "the status contradicts the partition"
    )
    worth = None if partition is None else game.partition_worth(partition) * question.direction
    bound = _bound(result, worth, sense)
    require(status != "infeasible" or bound is None, "an infeasible result has no bound")
    shared = game.shared_worth(question.coalitions or 0) * question.direction
    gap = None if worth is None or bound is None else _gap(worth, bound, shared)
    value, limit = (None if number is None else number * sense for number in (worth, bound))
    for key, exact_key, number in (("value", "exact", value), ("bound", "exact_bound", limit)):
        require_rounded(result[key], number, f"the {key}")
        require_exact(result[exact_key], number, f"the exact {key}")
    require_rounded(result["gap"], gap, "the gap")
    require(
        (status == "optimal") == (gap is not None and gap <= question.gap), "the status contradicts the gap"
    )

    ties = distinct_partitions(question, result.get("partitions", []))
    require(
        all(game.partition_worth(tie) * game.sense == value for tie in ties), "a listed tie has another value"
    )
    require(not ties or gap == 0, "ties are listed for a partition that is not proven optimal")
    all_ties = question.ties and not flag(result["truncated"], "truncated")
    require(not all_ties or ties or status == "infeasible", "the list of ties is empty")

    if bound is None and status != "infeasible":
        require(evidence["steps"] == [], "there are steps, but no bound")
    else:
        found = question.refute(bound, evidence["steps"], all_ties)
        require(not all_ties or found == len(ties), f"{len(ties)} ties are listed, but there are {found}")
    if question.stable is not None and partition is not None:
        for stated in game.work.each([partition, *ties]):
            question.stable.require_stable(stated)
    if "instability" in result:
        require(status == "infeasible", "moves are shown only where no partition is stable")
        require_instability(
            game, [] if question.stable is None else question.stable.names, result["instability"]
        )
    counted = f"; {'exactly' if all_ties else 'at least'} {len(ties):,} reach that value" * bool(ties)
    return _in_words(question, status, value, limit) + counted, value


def distinct_partitions(question: Question, given: Any) -> list[list[Members]]:
    partitions = [question.partition(partition) for partition in array(given, "the partitions")]
    require(len(set(map(tuple, partitions))) == len(partitions), "a partition is listed twice")
    return partitions


def _bound(result: dict[str, Any], worth: "Real | None", sense: int) -> "Real | None":
    if result["exact_bound"] is None:
        return None
    if worth is not None and result["exact_bound"] == result["exact"]:
        return worth
    return rational(result["exact_bound"], "the exact bound") * sense


def _gap(worth: Real, bound: Real, shared: Fraction) -> Real:
    require(worth <= bound, "the partition itself beats the bound")
    return Fraction(0) if worth == bound else (bound - worth) / max(shared - worth, bound - shared)


def _in_words(question: Question, status: str, value: "Real | None", bound: "Real | None") -> str:
    game, kind = question.game, question.kind
    if status == "infeasible":
        return f"these {game.size:,} agents have no {kind}"
    parts = []
    if value is not None:
        measure = "social error" if game.sense < 0 else game.objective
        parts.append(f"the stated {kind} has {measure} {float(value):.12g}")
    if bound is not None:
        limit = "" if bound == value else f" than {float(bound):.12g}"
        parts.append(
            f"no {'other' if parts else kind} does {'better' if question.direction > 0 else 'worse'}{limit}"
        )
    return ", and ".join(parts) or "nothing is claimed"
