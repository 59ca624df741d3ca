"""`check` on a density."""

from dataclasses import dataclass
from typing import Any, NoReturn

from cpfl_opt.api.by_concept import ByConcept
from cpfl_opt.api.display import Rows
from cpfl_opt.errors import InputError
from cpfl_opt.games.density.game import Density
from cpfl_opt.games.density.regions import Regions
from cpfl_opt.limits import Limit
from cpfl_opt.stability.concepts import MEANINGS
from cpfl_opt.stability.continuum.agents import Agents
from cpfl_opt.stability.continuum.slices import Slices
from cpfl_opt.stability.verdicts import Verdict

DENSITY_CONCEPTS = ("rational", "nash", "individual", "in-coalition-core")
DEFAULT_CONCEPTS = ("individual", "in-coalition-core")
SECONDS_EACH = 10.0
"""For a concept that was not named, if there is no time limit."""


@dataclass(frozen=True, repr=False, eq=False)
class DensityVerdicts(ByConcept):
    """Each concept's verdict on the stated grid. True in a condition only if all hold."""

    regions: Regions
    concepts: dict[str, Verdict]
    grid: dict[str, Any]
    interrupted: bool = False
    proof = "numerical"
    partition = None

    @property
    def game(self) -> Density:
        return self.regions.game

    @property
    def value(self) -> float:
        return self.regions.value

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        verdicts = {concept: verdict.to_dict() for concept, verdict in self.items()}
        return self.regions.to_dict() | {"proof": self.proof, "grid": self.grid, "concepts": verdicts}

    def certificate(self) -> NoReturn:
        raise InputError("a density's result is numerical, so it has no certificate")

    def blocks(self) -> list[str | Rows]:
        words, count = {True: "holds", False: "fails", None: "undecided"}, len(self.regions)
        rows = [
            (
                name,
                words[verdict.holds],
                str(verdict.witness or verdict.stopped or f"On the grid, {MEANINGS[name]}."),
            )
            for name, verdict in self.items()
        ]
        return [
            f"{count:,} coalition{'s' * (count > 1)}, social error {self.value:.10g}.",
            [("concept", "verdict", "why"), *rows],
            f"These verdicts are numerical. The grid: {self.grid['text']}.",
        ]


def require_density_concepts(concepts: tuple[str, ...] | None) -> None:
    for concept in concepts or ():
        if concept not in DENSITY_CONCEPTS:
            raise InputError(
                f"{concept} is not checked on a density; choose from {', '.join(DENSITY_CONCEPTS)}"
            )


def check_density(
    game: Density, regions: Any, concepts: tuple[str, ...] | None, limit: Limit
) -> DensityVerdicts:
    """`regions` is anything that `Regions.read` takes."""
    require_density_concepts(concepts)
    read = Regions.read(game, regions)
    judge = Slices(read) if game.dimension == 1 else Agents(read)
    asked, verdicts = concepts or DEFAULT_CONCEPTS, {}
    each = SECONDS_EACH if concepts is None and limit.remaining == float("inf") else None
    for concept in sorted(asked, key=DENSITY_CONCEPTS.index):
        limit.report(f"checking {concept}")
        verdicts[concept] = judge.verdict(concept, limit.within(each))
    return DensityVerdicts(
        read, {concept: verdicts[concept] for concept in asked}, judge.grid, limit.interrupted
    )
