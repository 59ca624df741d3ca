"""`check`: is this partition stable?"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from cpfl_opt.api.by_concept import ByConcept
from cpfl_opt.api.certificates import certify
from cpfl_opt.api.display import MOST_ROWS, Rows
from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.numerics.kernels import compilations
from cpfl_opt.numerics.reals import Exact, exact_text
from cpfl_opt.stability.concepts import CONCEPTS, MEANINGS, SINGLE_MOVES, read_concepts
from cpfl_opt.stability.standing import Standing
from cpfl_opt.stability.verdicts import Verdict, verdict_on
from cpfl_opt.stability.witness import Witness

if TYPE_CHECKING:
    from cpfl_opt.api.continuum_checking import DensityVerdicts
    from cpfl_opt.games.density.game import Density

SECONDS_EACH = 2.0
SECONDS_AN_AGENT = 5e-5
_DECIDED_AT_SIZE = (*SINGLE_MOVES, "in-coalition-core")
"""More time in a larger game pays off only for these."""


@dataclass(frozen=True, repr=False, eq=False)
class Verdicts(ByConcept):
    """Each concept's verdict, by name. True in a condition only if all hold."""

    game: Game
    partition: Partition
    concepts: dict[str, Verdict]
    interrupted: bool = False

    @cached_property
    def exact(self) -> Exact:
        return self.game.partition_worth(self.partition) * self.game.sense

    @property
    def value(self) -> float:
        return float(self.exact)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "value": self.value,
            "exact": exact_text(self.exact),
            "partition": self.partition.to_list(),
            "concepts": {concept: verdict.to_dict() for concept, verdict in self.items()},
        }

    def certificate(self) -> dict[str, Any]:
        """JSON values that `verify` checks."""
        result = self.to_dict()
        query = {"command": "check", "partition": self.partition.to_list(), "concepts": list(self)}
        evidence = {concept: verdict.evidence() for concept, verdict in self.items() if verdict.holds}
        return certify(self.game, query, result, {"stable": evidence})

    def blocks(self) -> list[str | Rows]:
        count = f"{len(self.partition):,} coalition{'s' * (len(self.partition) > 1)}"
        measure = "social error" if self.game.sense < 0 else "welfare"
        words = {True: "holds", False: "fails", None: "undecided"}
        rows = [(name, words[verdict.holds], _why(verdict)) for name, verdict in self.items()]
        blocks: list[str | Rows] = [
            f"{count}, {measure} {self.value:.12g}.",
            [("concept", "verdict", "why"), *rows],
        ]
        if len(self) < len(CONCEPTS):
            for name, verdict in self.items():
                if verdict.witness is not None:
                    blocks += [f"The witness against {name}:", _witness_rows(verdict.witness)]
        return blocks


class _Options(TypedDict, total=False):
    concept: Any
    time_limit: Limited
    progress: Progress | None


@overload
def check(game: Game, partition: Any, concepts: Any = None, **options: Unpack[_Options]) -> Verdicts: ...
@overload
def check(
    game: "Density", partition: Any, concepts: Any = None, **options: Unpack[_Options]
) -> "DensityVerdicts": ...
@overload
def check(
    game: "Game | Density", partition: Any, concepts: Any = None, **options: Unpack[_Options]
) -> "Verdicts | DensityVerdicts": ...
def check(
    game: Any,
    partition: Any,
    concepts: Any = None,
    *,
    concept: Any = None,
    time_limit: Limited = None,
    progress: Progress | None = None,
) -> "Verdicts | DensityVerdicts":
    """An exact verdict on each stability concept, with a witness wherever one fails.

    - `partition`: "a,b|c,d", lists of names, a label for each agent, or a result. For a density, boundaries
      or centroids.
    - `concepts` (or `concept`): names, as a list or separated by commas. By default all, each for about two
      seconds at most.
    - `time_limit`: in seconds, for all concepts together. Like Ctrl-C, it leaves a verdict None.

    >>> from cpfl_opt import Hedonic
    >>> game = Hedonic(means=[0, 2, 3, 6], sampling_variance=3)
    >>> check(game, "1,2|3|4")["individual"].witness
    Agent '2' leaves {1, 2} and joins {3}: its error goes from 2.5 to 1.75. The receivers agree.
    """
    if concepts is not None and concept is not None:
        raise InputError("give `concepts` or `concept`, not both")
    given = concept if concepts is None else concepts
    named = None if given is None else read_concepts(given)
    with Limit.of(time_limit, progress) as limit:
        if getattr(game, "kind", None) == "density":
            from cpfl_opt.api.continuum_checking import check_density

            return check_density(game, partition, named, limit)
        if not isinstance(game, Game):
            raise InputError(f"expected a game, such as `load` returns, not {quoted(game)}")
        game = game.with_objective("welfare")
        standing = Standing(game, game.partition(partition))
        if named or time_limit is not None:
            verdicts = _sharing_the_limit(standing, named or CONCEPTS, limit)
        else:
            verdicts = {name: _briefly(standing, name, limit) for name in CONCEPTS}
        return Verdicts(game, standing.partition, verdicts, limit.interrupted)


def _briefly(standing: Standing, concept: str, limit: Limit) -> Verdict:
    """Compiling may use up the short limit, so an undecided try that met any does not count."""
    limit.report(f"checking {concept}")
    seconds = SECONDS_EACH + SECONDS_AN_AGENT * standing.game.size * (concept in _DECIDED_AT_SIZE)
    while True:
        before = compilations(limit)
        verdict = verdict_on(standing, concept, limit.within(seconds))
        if verdict.holds is not None or compilations(limit) == before:
            return verdict


def _sharing_the_limit(standing: Standing, concepts: tuple[str, ...], limit: Limit) -> dict[str, Verdict]:
    """A first round gives each concept a share of the time. The undecided then get what is left."""
    verdicts: dict[str, Verdict] = {}
    cut_short = sorted(concepts, key=CONCEPTS.index)
    for _ in range(2):
        waiting, cut_short = cut_short, []
        for done, concept in enumerate(waiting):
            limit.report(f"checking {concept}")
            share = limit.within(limit.remaining / min(3, len(waiting) - done))
            verdicts[concept] = verdict_on(standing, concept, share)
            cut_short += [concept] * (verdicts[concept].holds is None and share.reached)
    return {concept: verdicts[concept] for concept in concepts}


def _why(verdict: Verdict) -> str:
    if verdict.witness is not None:
        return str(verdict.witness)
    reason = verdict.stopped or MEANINGS[verdict.concept]
    return f"{reason[0].upper()}{reason[1:]}."


def _witness_rows(witness: Witness) -> Rows:
    rows: list[tuple[Any, ...]] = [("agent", "new coalition", "before", "after", "change")]
    for number, coalition in enumerate(witness.coalitions, start=1):
        for name in coalition:
            shown = len(rows) <= MOST_ROWS
            before, after = map(float, witness.exact[name]) if shown else (None, None)
            rows.append((name, number, before, after, ("loses", "ties", "gains")[witness.changes[name] + 1]))
    return rows
