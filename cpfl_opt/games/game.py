"""The protocol through which solvers see a finite game."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np

from cpfl_opt.errors import InputError, choice, quoted
from cpfl_opt.games.grid import Grid, mask_of, members_of
from cpfl_opt.games.guards import guard_methods
from cpfl_opt.games.names import Members, Names
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints, Objects
from cpfl_opt.numerics.decimals import plain
from cpfl_opt.numerics.reals import Exact, LogNumber, float_above, float_below, total

FORMAT = 1
OBJECTIVES = ("welfare", "satisfaction")
MOST_TABULATED = 22

Groups = Iterable[Iterable[Any]] | None


class Game(ABC):
    """Named agents, and what each coalition gives its members.

    Users call `value`, `outcomes` and `can_form` with names. Solvers call the rest with positions, and
    for them more is always better: `worth` is `sense * value`, and `utilities` are `sense * outcomes`.
    A new game needs only `utilities`, and `obstacle` if some coalitions cannot form.
    """

    kind: ClassVar[str] = "table"
    sense: ClassVar[int] = 1
    """1 where outcomes are payoffs, -1 where they are errors."""
    objective = "welfare"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        guard_methods(cls)

    def __init__(
        self,
        names: Names | Sequence[Any],
        apart: Groups = None,
        together: Groups = None,
        description: str = "",
    ) -> None:
        self.names = names if isinstance(names, Names) else Names(names, len(names))
        self.size = len(self.names)
        if not isinstance(description, str):
            raise InputError(f"description must be text, not {quoted(description)}")
        self.description = description
        self.apart_groups = self._groups("apart", apart)
        """No two agents of such a group may share a coalition."""
        self.together_groups = self._groups("together", together)
        """A coalition holds all agents of such a group, or none."""

    def value(self, coalition: Iterable[Any]) -> "Exact | None":
        """The exact value of a coalition of names, or None if it cannot form."""
        members = self.names.members(coalition)
        return self.sense * self.worth(members) if self.forms(members) else None

    def outcomes(self, coalition: Iterable[Any]) -> "dict[str, Exact] | None":
        """Each member's exact error or payoff, or None if the coalition cannot form."""
        members = self.names.members(coalition)
        if not self.forms(members):
            return None
        utilities = zip(members, self.utilities(members), strict=True)
        return {self.names[at]: self.sense * utility for at, utility in utilities}

    def can_form(self, coalition: Iterable[Any]) -> bool:
        return self.forms(self.names.members(coalition))

    @property
    def apart(self) -> list[list[str]]:
        return [self.names.of(group) for group in self.apart_groups]

    @property
    def together(self) -> list[list[str]]:
        return [self.names.of(group) for group in self.together_groups]

    def partition(self, given: Any) -> Partition:
        """Read a partition as `Partition.read` does. All its coalitions must be able to form."""
        partition = Partition.read(self.names, given)
        if self.restricted:
            for members in partition.coalitions:
                if (cause := self.why_not(members)) is not None:
                    raise InputError(f"the coalition {self.names.braces(members)} cannot form: {cause}")
        return partition

    def to_dict(self, arrays: bool = False) -> dict[str, Any]:
        """The instance as JSON values. With `arrays`, bulk data stays in NumPy arrays, for the checker."""
        optional = {"description": self.description, "apart": self.apart, "together": self.together}
        stated = {key: entry for key, entry in optional.items() if entry}
        return {"format": FORMAT, "game": self.kind, **self._data(arrays), **stated}

    def __repr__(self) -> str:
        return f"<{self.kind} game of {self.size:,} agents>"

    # Exact, by position. `utilities` and `worth` are asked only of coalitions that can form.

    @abstractmethod
    def utilities(self, members: Members) -> list[Exact]:
        """What each member gets."""

    def worth(self, members: Members) -> Exact:
        """What the coalition adds to the objective."""
        return total(self.utilities(members))

    def partition_worth(self, partition: Partition) -> Exact:
        return total(map(self.worth, partition.coalitions))

    def rounded_outcomes(self, coalitions: Sequence[Members]) -> Floats:
        """The nearest floats to the members' outcomes, one coalition after the other."""
        return np.array(
            [self.sense * float(each) for members in coalitions for each in self.utilities(members)]
        )

    def obstacle(self, members: Members) -> str | None:
        """Why the game's own rules forbid a coalition, leaving `apart` and `together` aside."""
        return None

    @property
    def restricted(self) -> bool:
        """False only if every coalition can form."""
        return True

    def why_not(self, members: Members) -> str | None:
        """Why a coalition cannot form, or None if it can."""
        if self._groups_of:
            inside = set(members)
            for keep_apart, group in dict.fromkeys(g for at in members for g in self._groups_of.get(at, ())):
                present = [at for at in group if at in inside]
                if keep_apart and len(present) > 1:
                    return f"{self.names.braces(present)} must be apart"
                if not keep_apart and len(present) < len(group):
                    return f"{self.names.braces(group)} must be together"
        return self.obstacle(members)

    def forms(self, members: Members) -> bool:
        return self.why_not(members) is None

    @cached_property
    def smallest_groups(self) -> list[Members]:
        """The agents, merged as far as `together` demands."""
        merged = {at: {at} for group in self.together_groups for at in group}
        for group in self.together_groups:
            union = set().union(*(merged[at] for at in group))
            merged.update(dict.fromkeys(union, union))
        return [
            tuple(sorted(merged[at])) if at in merged else (at,)
            for at in range(self.size)
            if at not in merged or at == min(merged[at])
        ]

    def with_objective(self, objective: str) -> "Game":
        """The same game, with `worth` measuring the named objective."""
        if choice("objective", objective, OBJECTIVES) != "welfare":
            raise InputError("the objective 'satisfaction' needs a silo game")
        return self

    # Optional knowledge, which makes solvers faster.

    def twins(self) -> list[Members]:
        """The agents in classes, such that swapping two of one class changes no worth and no outcome."""
        return self._twins

    @cached_property
    def _twins(self) -> list[Members]:
        classes: dict[Hashable, list[int]] = {}
        for at, trait in enumerate(self._traits()):
            classes.setdefault((trait, tuple(self._groups_of.get(at, ()))), []).append(at)
        return [tuple(members) for members in classes.values()]

    def step(self) -> Fraction:
        """A number of which every worth is a whole multiple, or 0 if none is known."""
        return Fraction(0)

    def shared_worth(self, coalitions: int) -> Fraction:
        """The worth that all partitions into so many coalitions share, which gaps leave out."""
        return Fraction(0)

    def unshared(self) -> "Game":
        """The game with `shared_worth(1)` taken out of every coalition, which keeps it out of the floats."""
        return self

    def listed(self) -> list[Members] | None:
        """Every coalition that can form, where the game is given as such a list."""
        return None

    def ceilings(self, grid: Grid, limit: Limit) -> Floats:
        """Each cell's worth from above: `worth <= f + 2^-52 |f| + UNDERFLOW`. -inf if it cannot form.

        The empty cell may hold anything.
        """
        cells = self._ceilings(grid, limit)
        if not self._groups_of:
            return grid.tabulate(cells, limit)
        return grid.tabulate(lambda b: np.where(self.keeps_groups(grid.masks(b)), cells(b), -np.inf), limit)

    def worth_ratios(self, masks: Ints) -> tuple[Objects, Objects] | None:
        """Many worths at once, as Python integers over positive ones. None leaves them to `worth`."""
        return None

    def keeps_groups(self, masks: Ints) -> Bools:
        """Which masks respect `apart` and `together`."""
        kept = np.ones(masks.shape, dtype=np.bool_)
        for group in map(mask_of, self.apart_groups):
            kept &= np.bitwise_count(masks & group) <= 1
        for group in map(mask_of, self.together_groups):
            kept &= (masks & group == 0) | (masks & group == group)
        return kept

    def utility_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        """Floats below and above the utilities in coalitions that can form, given one a row.

        Both arrays have the shape of `coalitions`, and mean nothing outside the members.
        """
        low, high = np.zeros((2, *coalitions.shape))
        for row, inside in enumerate(coalitions):
            utilities = self.utilities(tuple(np.flatnonzero(inside).tolist()))
            low[row, inside] = [float_below(utility) for utility in utilities]
            high[row, inside] = [float_above(utility) for utility in utilities]
        return low, high

    def _traits(self) -> Iterable[Hashable]:
        """For each agent, something that only interchangeable agents have in common."""
        return range(self.size)

    def _ceilings(self, grid: Grid, limit: Limit) -> Callable[[slice], Floats]:
        """`ceilings` for a block of rows, leaving `apart` and `together` aside."""

        def ceiling(mask: int) -> float:
            limit.check()
            members = members_of(int(mask))
            return float_above(self.worth(members)) if members and self.forms(members) else -np.inf

        return lambda block: np.vectorize(ceiling, otypes=[np.float64])(grid.masks(block))

    def _data(self, arrays: bool) -> dict[str, Any]:
        """The game's own keys. A game without a format of its own is saved as its table."""
        if self.size > MOST_TABULATED:
            raise InputError(f"too many agents to save as a table: the limit is {MOST_TABULATED}")
        values, stated = [], lru_cache(1 << 16)(plain)
        own_worth = type(self).worth is not Game.worth
        for members in map(members_of, range(1, 1 << self.size)):
            if self.forms(members):
                payoffs = [_rational(utility) for utility in self.utilities(members)]
                if self.sense != 1 or (own_worth and self.worth(members) != total(payoffs)):
                    raise InputError("only a game whose value is the sum of payoffs can be saved as a table")
                values.append({"coalition": self.names.of(members), "payoffs": list(map(stated, payoffs))})
            elif len(members) == 1 and self.obstacle(members):
                raise InputError("a game in which an agent cannot stay alone cannot be saved as a table")
        return {"agents": list(self.names), "values": values}

    def _groups(self, key: str, groups: Groups) -> tuple[Members, ...]:
        if groups is None:
            return ()
        try:
            if isinstance(groups, str | dict) or not isinstance(groups, Iterable):
                raise InputError(f"expected lists of names, not {quoted(groups)}")
            read = tuple(dict.fromkeys(self.names.members(group) for group in groups))
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
        if any(len(group) < 2 for group in read):
            raise InputError(f"{key}: each group needs at least two agents")
        return read

    @cached_property
    def _groups_of(self) -> dict[int, list[tuple[bool, Members]]]:
        found: dict[int, list[tuple[bool, Members]]] = {}
        for keep_apart, groups in ((True, self.apart_groups), (False, self.together_groups)):
            for group in groups:
                for at in group:
                    found.setdefault(at, []).append((keep_apart, group))
        return found


def _rational(number: Exact) -> Fraction:
    if isinstance(number, LogNumber):
        raise InputError("a game with logarithms cannot be saved as a table")
    return number
