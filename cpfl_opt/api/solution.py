"""The result of `solve`."""

from dataclasses import dataclass
from typing import Any

from cpfl_opt.api.certificates import certify
from cpfl_opt.api.display import Readable, partition_rows, partition_text
from cpfl_opt.errors import InputError
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.numerics.decimals import plain
from cpfl_opt.numerics.reals import Exact, exact_text
from cpfl_opt.optimum.problem import MOST_TIES, Finding
from cpfl_opt.stability.instability import Instability


@dataclass(frozen=True, repr=False)
class Solution(Readable):
    """The best partition found, and what is proven about it."""

    finding: Finding
    method: str
    proof: str = "exact"
    """Either "exact", which gives a certificate, or "solver", which rests on an outside solver's word."""
    stopped: str | None = None
    """Which limit ended the search, if one did."""
    reason: str | None = None
    """Why no partition exists, where a simple cause is known."""
    instability: Instability | None = None
    """Where no partition is stable, improving moves that show it. They illustrate, and are not the proof."""

    @property
    def game(self) -> Game:
        return self.finding.problem.game

    @property
    def status(self) -> str:
        """ "optimal", "feasible" (stopped early), "infeasible" or "unknown" (stopped with no partition)."""
        if self.partition is None:
            return "infeasible" if self.finding.infeasible else "unknown"
        return "optimal" if self.finding.settled else "feasible"

    @property
    def partition(self) -> Partition | None:
        return self.finding.partition

    @property
    def labels(self) -> Ints | None:
        """Each agent's coalition, counted from 0."""
        return None if self.partition is None else self.partition.labels

    @property
    def exact(self) -> "Exact | None":
        return self._as_value(self.finding.worth)

    @property
    def value(self) -> float | None:
        return _rounded(self.exact)

    @property
    def bound(self) -> float | None:
        """No admissible partition does better."""
        return _rounded(self._as_value(self.finding.bound))

    @property
    def gap(self) -> float | None:
        worth, bound = self.finding.worth, self.finding.bound
        return (
            None if worth is None or bound is None else float(self.finding.problem.relative_gap(worth, bound))
        )

    @property
    def partitions(self) -> list[Partition] | None:
        """With `all`, the optimal partitions."""
        if not self.finding.problem.ties:
            return None
        return sorted(self.finding.ties[:MOST_TIES], key=lambda tie: tie.coalitions)

    @property
    def truncated(self) -> bool:
        """Whether `partitions` may lack some."""
        return self.finding.problem.ties and not (self.finding.all_ties or self.finding.infeasible)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        result: dict[str, Any] = {
            "status": self.status,
            "proof": self.proof,
            "value": self.value,
            "exact": _text(self.exact),
            "bound": self.bound,
            "exact_bound": _text(self._as_value(self.finding.bound)),
            "gap": self.gap,
            "partition": None if self.partition is None else self.partition.to_list(),
        }
        if (ties := self.partitions) is not None:
            result |= {"partitions": [tie.to_list() for tie in ties], "truncated": self.truncated}
        moves = None if self.instability is None else self.instability.to_dict()
        remarks = {
            "method": self.method,
            "reason": self.reason,
            "stopped": self.stopped,
            "instability": moves,
        }
        return result | {key: remark for key, remark in remarks.items() if remark}

    def certificate(self) -> dict[str, Any]:
        """JSON values that `verify` checks."""
        if self.proof != "exact":
            raise InputError(
                "an outside solver's word gives no certificate; solve without a solver to get one"
            )
        problem = self.finding.problem
        query = {
            "command": "solve",
            "objective": self.game.objective,
            "coalitions": problem.coalitions,
            "all": problem.ties,
            "gap": plain(problem.gap),
            "stable": list(problem.stable),
            "worst": problem.direction < 0,
        }
        return certify(self.game, query, self.to_dict(), self.evidence())

    def evidence(self) -> dict[str, Any]:
        return {"steps": [] if self.finding.proof is None else self.finding.proof()}

    def blocks(self) -> list[Any]:
        blocks: list[Any] = [self._headline()]
        if self.partition is not None:
            blocks.append(partition_rows(self.game, self.partition))
        if self.instability is not None:
            blocks.append(str(self.instability))
        if ties := self.partitions:
            count = f"{'At least ' if self.truncated else ''}{len(ties):,}"
            blocks.append(
                f"{count} optimal partition{'s' * (len(ties) > 1)}{', cut short' * self.truncated}:"
            )
            blocks.append(
                [("#", "partition"), *((at + 1, partition_text(tie)) for at, tie in enumerate(ties))]
            )
        return blocks

    def _headline(self) -> str:
        problem = self.finding.problem
        measure = "social error" if self.game.sense < 0 else self.game.objective
        kind = "partition" + f" that meets {', '.join(problem.stable)}" * bool(problem.stable)
        if self.status == "infeasible":
            lines = [f"Infeasible: there is no {kind}.", *[f"Why: {self.reason}."] * bool(self.reason)]
        elif self.partition is None:
            lines = [f"Unknown: no {kind} was found, and none is ruled out."]
        else:
            which = f"the {'best' if problem.direction > 0 else 'worst'} {kind}" + " so far" * (
                self.status != "optimal"
            )
            count = f"{len(self.partition):,} coalition{'s' * (len(self.partition) > 1)}"
            opening = f"{self.status.capitalize()}: " + f"{which} has " * bool(problem.stable)
            lines = [f"{opening}{count}, {measure} {self.value:.12g}."]
        if self.bound is not None and self.gap != 0:
            gap = "" if self.gap is None else f" (gap {self.gap:.2g})"
            beyond = "better" if problem.direction > 0 else "worse"
            lines.append(f"No {kind} does {beyond} than {self.bound:.12g}{gap}.")
        if self.stopped:
            lines.append(f"Stopped early: {self.stopped}.")
        if self.proof == "solver":
            lines.append(f"This rests on the word of the solver {self.method}; it is not proven.")
        return "\n".join(lines)

    def _as_value(self, worth: "Exact | None") -> "Exact | None":
        return None if worth is None else worth * self.finding.problem.sense


def _rounded(number: "Exact | None") -> float | None:
    return None if number is None else float(number)


def _text(number: "Exact | None") -> str | list[str] | None:
    return None if number is None else exact_text(number)
