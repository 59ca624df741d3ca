"""What the rules need to know about a game. More is better: worth is `sense` times the value."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.checker.reading import ROUNDOFF, Bools, Floats, Members, Vector, array, record, remark
from cpfl_opt.checker.reals import Real, add_up, common_denominator
from cpfl_opt.checker.work import Invalid, Work, require, running

COMMON_KEYS = ("format", "description", "apart", "together")


class Game(ABC):
    sense = 1
    objective = "welfare"

    def __init__(self, document: dict[str, Any], names: Sequence[Any] | None, size: int, work: Work) -> None:
        require(document.get("format", 1) == 1, "the instance has an unknown format")
        remark(document.get("description"))
        require(size > 0, "the instance has no agents")
        self.size, self.work = size, work
        self.names = [str(at + 1) for at in range(size)] if names is None else array(names, "the names", size)
        require(all(isinstance(name, str) for name in self.names), "names must be text")
        self._positions = {name: at for at, name in enumerate(self.names)}
        require(len(self._positions) == size, "a name is repeated")
        self.apart, self.together = (
            sorted({self.members(group) for group in array(document.get(key, []), key)})
            for key in ("apart", "together")
        )

    @abstractmethod
    def utilities(self, members: Members) -> list[Real]:
        """What each member of a coalition that can form gets."""

    def estimate(self, rows: Bools, columns: Bools) -> tuple[Floats, Floats]:
        """The worth of each row's union with each column, and a bound on its error apart from underflow.

        Rows and columns are disjoint sets of agents. The estimate is NaN only where the union cannot form.
        A game that is `listed` needs none.
        """
        raise NotImplementedError

    def estimate_utilities(self, inside: Bools) -> tuple[Floats, Floats]:
        """For one coalition a row, the members' utilities and a bound on their error apart from underflow."""
        utilities = np.zeros(inside.shape)
        for row in self.work.each(range(len(inside))):
            members = tuple(np.flatnonzero(inside[row]).tolist())
            if self.allows(members):
                utilities[row, members] = [float(utility) for utility in self.utilities(members)]
        return utilities, np.abs(utilities) * (4 * ROUNDOFF)

    def interchangeable(self, first: int, second: int) -> bool:
        """True only if swapping them changes no worth or utility, leaving `apart` and `together` aside."""
        return False

    @abstractmethod
    def canonical(self) -> list[Any]:
        """All the game's own data, in one form however it was written."""

    def worth(self, members: Members) -> Real:
        return add_up(self.utilities(members))

    def allows(self, members: Members) -> bool:
        """The game's own rule on which coalitions can form."""
        return True

    def listed(self) -> list[Members] | None:
        """A list that holds every coalition that can form, where the instance gives one."""
        return None

    def step(self) -> Fraction:
        """A number of which every worth is a whole multiple, or 0."""
        return Fraction(0)

    def shared_worth(self, coalitions: int) -> Fraction:
        return Fraction(0)

    def unshared(self) -> "Game":
        """The game with `shared_worth(1)` taken out of every coalition."""
        return self

    def choose_objective(self, objective: str) -> None:
        require(objective == "welfare", f"this game has no objective {objective!r}")

    def forms(self, members: Members) -> bool:
        inside = set(members) if self.apart or self.together else set()
        return (
            all(len(inside.intersection(group)) <= 1 for group in self.apart)
            and all(len(inside.intersection(group)) in (0, len(group)) for group in self.together)
            and self.allows(members)
        )

    def members(self, coalition: Any) -> Members:
        names = array(coalition, "a coalition")
        require(
            all(isinstance(n, str) and n in self._positions for n in names), "a coalition names a stranger"
        )
        require(names and len(set(names)) == len(names), "a coalition is empty or repeats an agent")
        return tuple(sorted(self._positions[name] for name in names))

    def partition(self, given: Any) -> list[Members]:
        """Coalitions that can form and hold every agent once."""
        coalitions = sorted(self.members(coalition) for coalition in array(given, "a partition"))
        placed = [at for members in coalitions for at in members]
        require(len(placed) == len(set(placed)) == self.size, "a partition omits or repeats an agent")
        for members in self.work.each(coalitions):
            if not self.forms(members):
                raise Invalid(f"the coalition {self.show(members)} cannot form")
        return coalitions

    def partition_worth(self, coalitions: Iterable[Members]) -> Real:
        return add_up(map(self.worth, self.work.each(coalitions)))

    def show(self, members: Members) -> str:
        return ascii([self.names[at][:40] for at in members[:12]]) + "..." * (len(members) > 12)

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the game, whatever its description or the spelling of its numbers.

        Certificates hold it, so neither `canonical` nor the names of the classes may ever change.
        """
        digest = hashlib.sha256()
        for part in [type(self).__name__, self.names, self.apart, self.together, *self.canonical()]:
            data = part if isinstance(part, memoryview) else self._text(part).encode()
            digest.update(hashlib.sha256(data).digest())
        return digest.hexdigest()

    def _text(self, part: Any) -> str:
        """What `ascii` gives, under the meter."""
        return f"[{', '.join(map(ascii, self.work.each(part)))}]" if isinstance(part, list) else ascii(part)


def agent_columns(agents: Any, required: Sequence[str], optional: Sequence[str]) -> dict[str, Any]:
    """Each key's entries, from one object an agent or from one object of columns."""
    if isinstance(agents, dict):
        return record(agents, "the agents", [*required, *optional])
    rows = [record(row, "an agent", required, optional) for row in array(agents, "the agents")]
    columns: dict[str, Any] = {key: [row.get(key) for row in rows] for key in (*required, *optional)}
    columns["samples"] = [row.get("samples", 1) for row in rows]
    columns["name"] = columns["name"] if any("name" in row for row in rows) else None
    return columns


def read_samples(given: Any) -> Vector:
    samples = Vector(given, "samples", 1e30)
    require((samples.floats >= 1e-30).all(), "samples must be at least 1e-30")
    return samples


def whole_numbers(numbers: Iterable[Fraction | Decimal], work: Work) -> tuple[list[int], int]:
    """Numerators over one denominator."""
    ratios = [number.as_integer_ratio() for number in work.each(numbers)]
    under = common_denominator((bottom for _, bottom in ratios), len(ratios))
    return [top * (under // bottom) for top, bottom in ratios], under


def common_step(numbers: Iterable[Fraction]) -> Fraction:
    """A number of which all are whole multiples, or 0 if it is too small to be of use."""
    over, under = 0, 1
    for number in running().each(numbers):
        over, under = math.gcd(over, number.numerator), math.lcm(under, number.denominator)
        if under.bit_length() > 1 << 16:
            return Fraction(0)
    return Fraction(over or 1, under)


def union_sums(rows: Bools, columns: Bools, weights: Any) -> Floats:
    return np.asarray(np.add.outer(rows @ weights, columns @ weights), dtype=np.float64)
