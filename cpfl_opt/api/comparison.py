"""What `compare` returns, and how it prints."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from cpfl_opt.api.display import Readable, Rows
from cpfl_opt.api.running import Run

PROMISED = ("individual", "in-coalition-core", "dhp")
"""What the papers promise of their algorithms. Unless concepts are named, only these print a witness."""

_WORDS = {True: "holds", False: "FAILS", None: "?"}


@dataclass(frozen=True)
class Row:
    """One algorithm's result, and how it stands."""

    run: Run
    gap: float | None = None
    """Relative to the optimum or, if that is not proven, to its bound."""
    concepts: Any = None
    """As `check` returns them."""
    lead: str | None = None
    """How to read a value that is better than that of the first row."""

    @property
    def value(self) -> float | None:
        return self.run.value

    @property
    def partition(self) -> Any:
        return self.run.partition

    @property
    def seconds(self) -> float:
        return self.run.seconds

    @property
    def error(self) -> str | None:
        return self.run.error

    @property
    def remark(self) -> str:
        one = self.run
        ending = {"cycle": "it cycles", "dead_end": "it ends in a dead end"}
        remarks = [one.error, one.stopped and f"stopped: {one.stopped}", self.lead]
        return "; ".join(filter(None, remarks + [text for key, text in ending.items() if key in one.details]))

    def to_dict(self) -> dict[str, Any]:
        result = {
            key: entry for key, entry in self.run.to_dict().items() if key not in ("algorithm", "trace")
        }
        return result | {"gap": self.gap, **_findings(self)} | ({"remark": self.lead} if self.lead else {})


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Readable, Mapping[str, Row]):
    """Each algorithm's row, by name."""

    optimum: Any
    """As `solve` returns it."""
    best: Row
    """The optimum's own row."""
    algorithms: dict[str, Row]
    skipped: dict[str, str]
    """Why each of the other algorithms does not apply."""
    witnessed: tuple[str, ...] = PROMISED
    interrupted: bool = False

    @property
    def stopped(self) -> bool:
        """Whether a limit cut short the optimum or an algorithm."""
        return self.interrupted or any(row.run.stopped for row in (self.best, *self.values()))

    def __getitem__(self, name: str) -> Row:
        return self.algorithms[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.algorithms)

    def __len__(self) -> int:
        return len(self.algorithms)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "optimum": self.optimum.to_dict() | _findings(self.best),
            "algorithms": {name: row.to_dict() for name, row in self.items()},
            "skipped": self.skipped,
        }

    def blocks(self) -> list[str | Rows]:
        rows = [self.best, *self.values()]
        measure = "welfare" if getattr(self.optimum.game, "sense", -1) > 0 else "social error"
        blocks: list[str | Rows] = [
            [("algorithm", "coalitions", measure, "gap", "seconds", "remark"), *map(_figures, rows)]
        ]
        if self.optimum.status != "optimal":
            bound = self.optimum.bound
            gaps = "" if bound is None else f" Gaps are measured to the bound {bound:.12g}."
            blocks.append(f"The search for the optimum ended as {self.optimum.status}.{gaps}")
        if errors := [
            r.run.regions.standard_error for r in rows if r.run.regions and not r.run.game.integrable
        ]:
            blocks.append(f"The values are sampled, with standard errors of up to {max(errors):.2g}.")
        if judged := {row.run.algorithm: row.concepts for row in rows if row.concepts is not None}:
            blocks += _stability(judged, self.witnessed)
        return blocks + [[("not run", "why"), *self.skipped.items()]] * bool(self.skipped)


def _findings(row: Row) -> dict[str, Any]:
    verdicts = () if row.concepts is None else row.concepts.items()
    found = {"seconds": row.seconds, "concepts": {name: verdict.to_dict() for name, verdict in verdicts}}
    return found | ({"grid": row.concepts.grid} if hasattr(row.concepts, "grid") else {})


def _figures(row: Row) -> tuple[Any, ...]:
    one = row.run
    gap = None if row.gap is None else f"{round(100 * row.gap, 6):.3g}%"
    count = None if one.answer is None else len(one.answer)
    return one.algorithm, count, one.value, gap, round(one.seconds, 3), row.remark


def _stability(judged: dict[str, Any], witnessed: tuple[str, ...]) -> list[str | Rows]:
    concepts = list(next(iter(judged.values())))
    table = [(concept, *(_WORDS[each[concept].holds] for each in judged.values())) for concept in concepts]
    failures = [
        (name, concept, str(verdict.witness))
        for name, verdicts in judged.items()
        for concept, verdict in verdicts.items()
        if concept in witnessed and verdict.witness is not None
    ]
    blocks: list[str | Rows] = [[("concept", *judged), *table]]
    grids = dict.fromkeys(each.grid["text"] for each in judged.values() if hasattr(each, "grid"))
    if grids:
        blocks.append(f"These verdicts are numerical, and hold on a grid: {'; or '.join(grids)}.")
    return blocks + [[("algorithm", "fails", "witness"), *failures]] * bool(failures)
