"""The claim of `solve`: a partition, its value, and a bound on every admissible partition."""

from fractions import Fraction
from typing import Any

from cpfl_opt.checker.claims.figures import require_exact, require_rounded
from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import Members, array, flag, integer, rational, record, word
from cpfl_opt.checker.reals import Real
from cpfl_opt.checker.refutation import Goal, refute
from cpfl_opt.checker.work import require

_QUERY = ("command", "objective", "coalitions", "all", "gap")
_RESULT = ("status", "proof", "value", "exact", "bound", "exact_bound", "gap", "partition")
_REMARKS = ("method", "reason", "stopped")
"""Text for people, which claims nothing."""


def check(game: Game, query: Any, result: Any, evidence: Any) -> str:
    record(query, "the query", _QUERY)
    game.choose_objective(word(query["objective"], "the objective", ("welfare", "satisfaction")))
    count = query["coalitions"]
    count = count if count is None else integer(count, "the number of coalitions", 1, game.size)
    wants_ties, allowed_gap = flag(query["all"], "all"), rational(query["gap"], "the query's gap")
    record(result, "the result", [*_RESULT, *["partitions", "truncated"] * wants_ties], _REMARKS)
    record(evidence, "the evidence", ["steps"])
    require(result["proof"] == "exact", "only an exact proof can be checked")
    require(all(isinstance(result.get(key), str | None) for key in _REMARKS), "a remark must be text")
    status = word(result["status"], "the status", ("optimal", "feasible", "infeasible", "unknown"))

    def admissible(given: Any) -> list[Members]:
        coalitions = game.partition(given)
        require(
            count in (None, len(coalitions)), f"a partition has {len(coalitions)} coalitions, not {count}"
        )
        return coalitions

    partition = None if result["partition"] is None else admissible(result["partition"])
    require(
        (partition is None) == (status in ("infeasible", "unknown")), "the status contradicts the partition"
    )
    worth = None if partition is None else game.partition_worth(partition)
    bound = _bound(game, result, worth)
    require(status != "infeasible" or bound is None, "an infeasible result has no bound")
    gap = None if worth is None or bound is None else _gap(worth, bound, game.shared_worth(count or 0))
    for key, exact_key, number in (("value", "exact", worth), ("bound", "exact_bound", bound)):
        value = None if number is None else number * game.sense
        require_rounded(result[key], value, f"the {key}")
        require_exact(result[exact_key], value, f"the exact {key}")
    require_rounded(result["gap"], gap, "the gap")
    require(
        (status == "optimal") == (gap is not None and gap <= allowed_gap), "the status contradicts the gap"
    )

    ties = [tuple(admissible(tie)) for tie in array(result.get("partitions", []), "the partitions")]
    require(len(set(ties)) == len(ties), "a tie is listed twice")
    require(all(game.partition_worth(tie) == worth for tie in ties), "a listed tie has another value")
    require(not ties or gap == 0, "ties are listed for a partition that is not proven optimal")
    all_ties = wants_ties and not flag(result["truncated"], "truncated")
    require(not all_ties or ties or status == "infeasible", "the list of ties is empty")

    if bound is None and status != "infeasible":
        require(evidence["steps"] == [], "there are steps, but no bound")
    else:
        found = refute(Goal(game, bound, coalitions=count, count_ties=all_ties), evidence["steps"])
        require(not all_ties or found == len(ties), f"{len(ties)} ties are listed, but there are {found}")
    claim = _in_words(
        game, f"partition into {count} coalitions" if count else "partition", status, worth, bound
    )
    return claim + f"; {'exactly' if all_ties else 'at least'} {len(ties):,} reach that value" * bool(ties)


def _bound(game: Game, result: dict[str, Any], worth: "Real | None") -> "Real | None":
    if result["exact_bound"] is None:
        return None
    if worth is not None and result["exact_bound"] == result["exact"]:
        return worth
    return rational(result["exact_bound"], "the exact bound") * game.sense


def _gap(worth: Real, bound: Real, shared: Fraction) -> Real:
    require(worth <= bound, "the partition itself beats the bound")
    return Fraction(0) if worth == bound else (bound - worth) / max(shared - worth, bound - shared)


def _in_words(game: Game, kind: str, status: str, worth: "Real | None", bound: "Real | None") -> str:
    if status == "infeasible":
        return f"no {kind} of the {game.size:,} agents exists"
    measure = "social error" if game.sense < 0 else game.objective
    parts = []
    if worth is not None:
        parts.append(f"the stated {kind} has {measure} {float(worth) * game.sense:.12g}")
    if bound is not None:
        limit = "that" if bound == worth else f"{float(bound) * game.sense:.12g}"
        parts.append(f"no {kind} of the {game.size:,} agents does better than {limit}")
    return ", and ".join(parts) or "nothing is claimed"
