"""What the results of `check` share, on a finite game and on a density."""

from collections.abc import Iterator, Mapping

from cpfl_opt.api.display import Readable
from cpfl_opt.errors import unknown
from cpfl_opt.stability.verdicts import Verdict


class ByConcept(Readable, Mapping[str, Verdict]):
    concepts: dict[str, Verdict]

    @property
    def holds(self) -> bool | None:
        """False if a concept fails; otherwise None if one is undecided."""
        found = {verdict.holds for verdict in self.values()}
        return False if False in found else None if None in found else True

    def __getitem__(self, concept: str) -> Verdict:
        if concept not in self.concepts:
            raise KeyError(str(unknown("or unchecked concept", concept, self.concepts)))
        return self.concepts[concept]

    def __iter__(self) -> Iterator[str]:
        return iter(self.concepts)

    def __len__(self) -> int:
        return len(self.concepts)

    def __bool__(self) -> bool:
        return self.holds is True
