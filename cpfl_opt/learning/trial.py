"""The result of `train`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cpfl_opt.api.display import Readable
from cpfl_opt.errors import Stopped
from cpfl_opt.games.partition import Partition
from cpfl_opt.learning.observations import counted
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class Scores:
    """How one partition did in one split. Arrays have one entry a site."""

    partition: Partition
    rows: Ints
    """Trained on."""
    weights: Floats
    """In averages; 0 where no row was held out."""
    figures: dict[str, Floats]

    def averages(self, members: Sequence[int] | slice) -> dict[str, float]:
        at = members if isinstance(members, slice) else list(members)
        if not self.weights[at].any():
            return {}
        return {
            key: float(np.average(own[at], weights=self.weights[at])) for key, own in self.figures.items()
        }


Split = dict[str, Scores]
"""By scheme: "partition", "alone" and "grand"."""


@dataclass(frozen=True, repr=False)
class Trial(Readable):
    """Held-out errors of a partition's models, beside those of staying alone and of the grand coalition."""

    model: str
    splits: list[Split]
    notes: list[str]
    stopped: str | None = None

    def each_split(self, scheme: str, figure: str = "held_out") -> Floats:
        return np.array([split[scheme].averages(slice(None))[figure] for split in self.splits])

    @property
    def schemes(self) -> dict[str, dict[str, float]]:
        """Each figure, averaged over sites and splits."""
        first = self.splits[0] if self.splits else {}
        return {
            scheme: {figure: float(self.each_split(scheme, figure).mean()) for figure in scores.figures}
            for scheme, scores in first.items()
        }

    @property
    def coalitions(self) -> list[dict[str, Any]]:
        """The coalitions of the first split, averaged over the splits that have the same partition."""
        entries = []
        for scheme, first in (self.splits[0] if self.splits else {}).items():
            alike = [split[scheme] for split in self.splits if split[scheme].partition == first.partition]
            for members, names in zip(first.partition.coalitions, first.partition, strict=True):
                tested = [averages for scores in alike if (averages := scores.averages(members))]
                figures = {
                    key: sum(own[key] for own in tested) / len(tested) if tested else None
                    for key in first.figures
                }
                samples = int(first.rows[list(members)].sum())
                entries.append({"scheme": scheme, "members": names, "samples": samples, **figures})
        return entries

    def to_dict(self) -> dict[str, Any]:
        schemes = {
            scheme: {**figures, "held_out_by_split": self.each_split(scheme).tolist()}
            for scheme, figures in self.schemes.items()
        }
        result = {"model": self.model, "splits": len(self.splits), "schemes": schemes}
        stopped = {"stopped": self.stopped} if self.stopped else {}
        return {**result, "coalitions": self.coalitions, "notes": self.notes, **stopped}

    def blocks(self) -> list[Any]:
        stopped = f"\nStopped early: {self.stopped}." * bool(self.stopped)
        blocks: list[Any] = [
            f"Trained the {self.model} model on {counted(len(self.splits), 'split')}.{stopped}"
        ]
        if not self.splits:
            return blocks
        keys = list(self.schemes["alone"])
        titles = [key.replace("_", "-") for key in keys]
        overall = [(scheme, *map(_short, figures.values())) for scheme, figures in self.schemes.items()]
        blocks.append([("", *titles), *overall])
        if own := [entry for entry in self.coalitions if entry["scheme"] == "partition"]:
            rows = [(e["samples"], *(_short(e[key]) for key in keys), ", ".join(e["members"])) for e in own]
            blocks.append([("rows", *titles, "coalition"), *rows])
        return [*blocks, "\n".join(self.notes)]


def repeat(model: str, count: int, run: Callable[[int], Split], notes: list[str], limit: Limit) -> Trial:
    """Run so many splits. At a limit, those that were finished stand."""
    splits: list[Split] = []
    try:
        for number in range(count):
            limit.check()
            limit.report(f"split {number + 1} of {count}")
            splits.append(run(number))
    except Stopped as cause:
        return Trial(model, splits, notes, str(cause))
    return Trial(model, splits, notes)


def with_baselines(names: Any, partition: Partition | None) -> dict[str, Partition]:
    everyone = np.arange(len(names))
    baselines = {"alone": Partition(names, everyone), "grand": Partition(names, 0 * everyone)}
    return baselines if partition is None else {"partition": partition, **baselines}


def _short(figure: float | None) -> float | None:
    return None if figure is None else float(f"{figure:.5g}")
