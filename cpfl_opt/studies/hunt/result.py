"""What `hunt` returns, and how it prints."""

import json
from dataclasses import dataclass
from typing import Any

from cpfl_opt.api.display import Readable, Rows, partition_text
from cpfl_opt.errors import InputError
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.studies.hunt.goals import Catch


@dataclass(frozen=True, repr=False)
class Hunt(Readable):
    """What a hunt found. Finding nothing proves nothing."""

    goal: str
    concepts: tuple[str, ...]
    algorithm: str | None
    catch: Catch | None
    family: str | None
    tried: int
    seconds: float
    stopped: str | None = None
    """Which limit ended the search, or the shrinking."""
    failures: int = 0
    failure: str | None = None
    """How often the algorithm gave no partition, and why it first did."""
    excluded: int = 0
    """Instances that the assumption ruled out. They are not among those `tried`."""

    @property
    def found(self) -> bool:
        return self.catch is not None

    @property
    def game(self) -> Game | None:
        return None if self.catch is None else self.catch.game

    instance = game

    @property
    def result(self) -> Any:
        """The exact result of `check`, `solve` or `price` that shows it."""
        return None if self.catch is None else self.catch.result

    @property
    def partition(self) -> Partition | None:
        """The algorithm's."""
        return None if self.catch is None else self.catch.partition

    @property
    def gap(self) -> float | None:
        return self.catch.size if self.catch is not None and self.goal == "gap" else None

    @property
    def price(self) -> float | None:
        return 1 + self.catch.size if self.catch is not None and self.goal == "price" else None

    def certificate(self) -> dict[str, Any]:
        """JSON values that `verify` checks."""
        if self.catch is None:
            raise InputError("nothing was found, so there is no certificate")
        return dict(self.result.certificate())

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        instance = None if self.game is None else self.game.to_dict()
        stated = {
            "goal": self.goal,
            "concepts": list(self.concepts),
            "algorithm": self.algorithm,
            "family": self.family,
            "partition": self.partition and self.partition.to_list(),
            "gap": self.gap,
            "price": self.price,
            "result": self.catch and self.result.to_dict(),
            "failures": self.failures,
            "failure": self.failure,
            "excluded": self.excluded,
            "stopped": self.stopped,
        }
        always = {"found": self.found, "instance": instance, "tried": self.tried, "seconds": self.seconds}
        return always | {key: entry for key, entry in stated.items() if entry}

    def blocks(self) -> list[str | Rows]:
        effort = f"{self.tried:,} instances in {self.seconds:.1f} s"
        if self.game is None:
            lines = [
                f"Nothing found among {effort}: {self.stopped or 'the search is over'}. That proves nothing."
            ]
        else:
            lines = [f"Found in the family {self.family}, with {self.game.size} agents, after {effort}."]
            lines += [f"Shrinking ended early: {self.stopped}."] * bool(self.stopped)
        if self.partition is not None:
            gap = f", with a gap of {self.gap:.6g}" if self.gap else ""
            lines.append(f"{self.algorithm} gives {partition_text(self.partition)}{gap}.")
        if self.failures:
            lines.append(f"{self.algorithm} gave no partition {self.failures:,} times: {self.failure}.")
        if self.excluded:
            lines.append(f"The assumption ruled out {self.excluded:,} other instances.")
        shown = [] if self.game is None else [json.dumps(self.game.to_dict()), *self.result.blocks()]
        return ["\n".join(lines), *shown]
