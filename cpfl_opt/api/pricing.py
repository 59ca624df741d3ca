"""`price`: what stability costs, at best and at worst."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from cpfl_opt.api.certificates import certify
from cpfl_opt.api.display import Readable, Rows, partition_text
from cpfl_opt.api.solution import Solution
from cpfl_opt.api.solving import pose, solve_freely, solve_stable
from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.numerics.decimals import plain
from cpfl_opt.numerics.reals import Exact
from cpfl_opt.stability.search.strategy import StableSearch

MOST_LISTED = 10_000
MOST_COUNTED = 1_000_000


@dataclass
class Census:
    """The stable partitions."""

    partitions: list[Partition] = field(default_factory=list)
    count: int | None = None
    """None if there are more than a million, or a limit ended the counting."""
    stopped: str | None = None


@dataclass(frozen=True, repr=False)
class Price(Readable):
    """The optimum beside the best and the worst stable partition. A ratio is None where it is undefined."""

    optimum: Solution
    best: Solution
    worst: Solution
    census: Census | None = None

    @property
    def game(self) -> Game:
        return self.optimum.game

    @property
    def concepts(self) -> tuple[str, ...]:
        return self.best.finding.problem.stable

    @property
    def price_of_stability(self) -> float | None:
        return self._ratio(self.best)

    @property
    def price_of_anarchy(self) -> float | None:
        return self._ratio(self.worst)

    @property
    def cost_of_stability(self) -> float | None:
        """How far the best stable value is from the optimum."""
        return self._difference(self.best)

    @property
    def cost_of_anarchy(self) -> float | None:
        return self._difference(self.worst)

    @property
    def price_status(self) -> str:
        """Either "defined", or why a price is None."""
        if self.optimum.status == "infeasible":
            return "no partition can form"
        if "infeasible" in (self.best.status, self.worst.status):
            return "no stable partition exists"
        if any(part.status != "optimal" for part in (self.optimum, self.best, self.worst)):
            return f"undecided: {self.stopped}"
        return (
            "the divisor is not positive"
            if None in (self.price_of_stability, self.price_of_anarchy)
            else "defined"
        )

    @property
    def stopped(self) -> str | None:
        parts = (self.optimum, self.best, self.worst, self.census or Census())
        return next((part.stopped for part in parts if part.stopped), None)

    @property
    def count(self) -> int | None:
        return None if self.census is None else self.census.count

    @property
    def partitions(self) -> list[Partition] | None:
        return None if self.census is None else self.census.partitions

    @property
    def truncated(self) -> bool:
        return self.census is not None and self.census.count != len(self.census.partitions)

    def to_dict(self) -> dict[str, Any]:
        figures = (
            "price_of_stability",
            "price_of_anarchy",
            "cost_of_stability",
            "cost_of_anarchy",
            "price_status",
        )
        result = {
            "concepts": list(self.concepts),
            **{name: part.to_dict() for name, part in self._parts.items()},
            **{figure: getattr(self, figure) for figure in figures},
        }
        if self.partitions is not None:
            listed = [partition.to_list() for partition in self.partitions]
            result |= {"count": self.count, "partitions": listed, "truncated": self.truncated}
        return result

    def certificate(self) -> dict[str, Any]:
        query = {
            "command": "price",
            "objective": self.game.objective,
            "concepts": list(self.concepts),
            "list": self.census is not None,
            "gap": plain(self.optimum.finding.problem.gap),
        }
        evidence: dict[str, Any] = {name: part.evidence() for name, part in self._parts.items()}
        if self.census is not None:
            evidence["count"] = [] if self.count is None else [{"rule": "exhaust", "among": "pool"}]
        return certify(self.game, query, self.to_dict(), evidence)

    def blocks(self) -> list[str | Rows]:
        rows: list[Any] = [("", "status", "value", "price", "difference", "partition")]
        for name, part in self._parts.items():
            figures = (None, None) if part is self.optimum else (self._ratio(part), self._difference(part))
            shown = "" if part.partition is None else partition_text(part.partition)
            rows.append(
                (name if part is self.optimum else f"{name} stable", part.status, part.value, *figures, shown)
            )
        blocks: list[str | Rows] = [self._headline(), rows]
        if self.best.reason:
            blocks.append(f"Why: {self.best.reason}.")
        if self.best.instability is not None:
            blocks.append(str(self.best.instability))
        if self.partitions:
            count = f"{self.count:,}" if self.count is not None else f"At least {len(self.partitions):,}"
            blocks.append(
                f"{count} stable partition{'s' * (self.count != 1)}{', cut short' * self.truncated}:"
            )
            values = (float(self.game.sense * self.game.partition_worth(p)) for p in self.partitions)
            blocks.append(
                [("value", "partition"), *zip(values, map(partition_text, self.partitions), strict=True)]
            )
        return blocks

    def _headline(self) -> str:
        prices = {"stability": self.price_of_stability, "anarchy": self.price_of_anarchy}
        shown = (f"price of {name} {'undefined' if p is None else f'{p:.8g}'}" for name, p in prices.items())
        remark = "" if self.price_status == "defined" else f" ({self.price_status})"
        return f"Under {', '.join(self.concepts)}: {', '.join(shown)}{remark}."

    @property
    def _parts(self) -> dict[str, Solution]:
        return {"optimum": self.optimum, "best": self.best, "worst": self.worst}

    def _ends(self, stable: Solution) -> "tuple[Exact, Exact] | None":
        """The dividend and the divisor, once both are proven."""
        best, other = self.optimum.exact, stable.exact
        if best is None or other is None or not self.optimum.status == stable.status == "optimal":
            return None
        return (best, other) if self.game.sense > 0 else (other, best)

    def _ratio(self, stable: Solution) -> float | None:
        ends = self._ends(stable)
        return None if ends is None or ends[1] <= 0 else float(ends[0] / ends[1])

    def _difference(self, stable: Solution) -> float | None:
        ends = self._ends(stable)
        return None if ends is None else float(ends[0] - ends[1])


def price(
    game: Game,
    concept: str | Iterable[str],
    *,
    objective: str = "welfare",
    list: bool = False,
    gap: Any = None,
    time_limit: Limited = None,
    progress: Progress | None = None,
) -> Price:
    """The prices of stability and anarchy, for partitions that meet all the named concepts.

    Each is a ratio of at least 1 between the optimum and the best or the worst stable partition. With
    `list`, the stable partitions are also counted (up to a million) and listed (up to 10,000).

    >>> from cpfl_opt import Hedonic
    >>> price(Hedonic(means=[1, 2, 4, 6], sampling_variance=13, prior_variance=1), "core").best.value
    30.75
    """
    if concept is None:
        raise InputError("name the concept whose prices are wanted")
    problem = pose(game, objective, concept, gap=gap)
    with Limit.of(time_limit, progress) as limit:
        optimum = solve_freely(problem, None, limit)
        search = StableSearch(problem.game, problem.stable, None, limit)
        best = solve_stable(problem, search, lambda: optimum, limit)
        if best.status == "infeasible":
            worst = replace(
                best, instability=None, finding=replace(best.finding, problem=replace(problem, direction=-1))
            )
        else:
            worst = solve_stable(replace(problem, direction=-1), search, lambda: optimum, limit)
        census = None if not list else _take_census(search)
    return Price(optimum, best, worst, census)


def _take_census(search: StableSearch) -> Census:
    census = Census()
    try:
        census.count = search.count(MOST_COUNTED, census.partitions, MOST_LISTED)
    except Stopped as cause:
        census.stopped = str(cause)
    census.partitions.sort(key=lambda partition: partition.coalitions)
    return census
