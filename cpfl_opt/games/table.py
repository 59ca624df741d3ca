"""Any game, given as a table of its coalitions."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.game import MOST_TABULATED, Game, Groups
from cpfl_opt.games.grid import Grid, mask_of, members_of
from cpfl_opt.games.names import Members, Names
from cpfl_opt.games.samples import is_list
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints, Objects, slack
from cpfl_opt.numerics.decimals import Decimals, plain, rational
from cpfl_opt.numerics.reals import Exact, common_step

MOST_COMPLETE = 28

Entry = Fraction | tuple[Fraction, ...]
"""A value that the members share equally, or one payoff each."""


class Table(Game):
    """Coalitions with a value, which members share equally, or one payoff each. Higher is better.

    `values` is one of:

    - an array of length 2^K, whose index has bit i set for agent i + 1 (entry 0 is ignored);
    - a mapping from tuples of names to a value, a list of payoffs in the tuple's order, or {name: payoff};
    - a function that takes a tuple of names and returns any of those, or None.

    An unlisted coalition cannot form, except that an unlisted singleton is worth 0.
    `names` is a list, or a count for the names "1", "2", ...

    >>> Table({("a", "b"): 3, ("a", "c"): [1, 2]}).outcomes(["a", "c"])
    {'a': Fraction(1, 1), 'c': Fraction(2, 1)}
    """

    def __init__(
        self,
        values: Any,
        names: Iterable[Any] | int | None = None,
        *,
        apart: Groups = None,
        together: Groups = None,
        description: str = "",
    ) -> None:
        super().__init__(_read_names(values, names), apart, together, description)
        self._complete: Decimals | None = None
        self._entries: dict[Members, Entry] = {}
        if isinstance(values, Mapping):
            self._read_entries(values.items())
        elif callable(values):
            self._tabulate(values)
        else:
            self._complete = self._read_complete(values)

    @classmethod
    def from_entries(
        cls, entries: Iterable[tuple[Any, Any]], names: Iterable[Any], **options: Any
    ) -> "Table":
        """From (coalition, value or payoffs) pairs, refusing a coalition that occurs twice."""
        table = cls({}, names, **options)
        table._read_entries(entries)
        return table

    @property
    def restricted(self) -> bool:
        return self._complete is None or bool(self.apart_groups or self.together_groups)

    def obstacle(self, members: Members) -> str | None:
        allowed = self._complete is not None or len(members) == 1 or members in self._entries
        return None if allowed else "the table does not list it"

    def worth(self, members: Members) -> Fraction:
        entry = self._entry(members)
        return sum(entry, Fraction(0)) if isinstance(entry, tuple) else entry

    def utilities(self, members: Members) -> list[Exact]:
        entry = self._entry(members)
        return list(entry) if isinstance(entry, tuple) else [entry / len(members)] * len(members)

    def step(self) -> Fraction:
        return self._step

    def listed(self) -> list[Members] | None:
        if self._complete is not None:
            return None
        alone = [(at,) for at in range(self.size) if (at,) not in self._entries]
        return [members for members in (*alone, *self._entries) if self.forms(members)]

    def ceilings(self, grid: Grid, limit: Limit) -> Floats:
        if self._complete is not None and not self.restricted and grid.cells == len(self._complete):
            return self._complete.floats.reshape(len(grid.rows), -1)  # no copy: it may fill the memory
        return super().ceilings(grid, limit)

    def worth_ratios(self, masks: Ints) -> tuple[Objects, Objects] | None:
        if self._complete is None:
            return None
        tops, scale = self._complete.integers(masks)
        return tops, np.full(len(masks), scale, dtype=object)

    def utility_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        if self._complete is None:
            return super().utility_bounds(coalitions)
        shares = self._complete.floats[coalitions @ (1 << np.arange(self.size))] / coalitions.sum(axis=1)
        error = slack(2) * np.abs(shares) + UNDERFLOW
        return (shares - error)[:, None] * coalitions, (shares + error)[:, None] * coalitions

    def _ceilings(self, grid: Grid, limit: Limit) -> Callable[[slice], Floats]:
        if self._complete is not None:
            floats = self._complete.floats
        else:
            floats = np.full(1 << self.size, -np.inf)
            for members in self.listed() or ():
                floats[mask_of(members)] = float(self.worth(members))
        return lambda block: floats[grid.masks(block)]

    def _traits(self) -> Iterable[Hashable]:
        traits = list(range(self.size))
        if self._complete is not None:
            for second in range(self.size):
                leaders = (first for first in range(second) if traits[first] == first)
                traits[second] = next(
                    (at for at in leaders if _swappable(self._complete, at, second)), second
                )
        return traits

    def _data(self, arrays: bool) -> dict[str, Any]:
        values: Any
        if self._complete is None:
            values = [self._entry_data(members, entry) for members, entry in self._entries.items()]
        elif arrays:
            values = self._complete.compact()
        else:
            values = self._complete.to_list()
        return {"agents": list(self.names), "values": values}

    def _entry_data(self, members: Members, entry: Entry) -> dict[str, Any]:
        if isinstance(entry, tuple):
            return {"coalition": self.names.of(members), "payoffs": [plain(payoff) for payoff in entry]}
        return {"coalition": self.names.of(members), "value": plain(entry)}

    def _entry(self, members: Members) -> Entry:
        if self._complete is not None:
            return self._complete[mask_of(members)]
        return self._entries.get(members, Fraction(0))

    @cached_property
    def _step(self) -> Fraction:
        return (
            common_step(map(self.worth, self._entries)) if self._complete is None else self._complete.step()
        )

    def _read_complete(self, values: Any) -> Decimals:
        if not hasattr(values, "dtype") or values.dtype != np.float64 or np.asarray(values).flat[0] != 0:
            values = np.array(values, dtype=getattr(values, "dtype", object))
            values[0] = 0
        read = Decimals.read(values, lambda mask: f"the value of {self.names.braces(members_of(mask))}")
        if read.floats.ndim != 1:
            raise InputError("a complete table must be one number for each coalition")
        return read

    def _tabulate(self, function: Callable[[tuple[str, ...]], Any]) -> None:
        if self.size > MOST_TABULATED:
            raise InputError(f"too many agents: {self.size}, where a function allows {MOST_TABULATED}")
        coalitions: list[tuple[str, ...]] = [()]
        for name in self.names:
            coalitions += [(*coalition, name) for coalition in coalitions]
        answers = [function(coalition) for coalition in coalitions[1:]]
        if all(isinstance(answer, float | int | Fraction | np.number) for answer in answers):
            self._complete = self._read_complete([0, *answers])
        else:
            self._read_entries(zip(coalitions[1:], answers, strict=True))

    def _read_entries(self, entries: Iterable[tuple[Any, Any]]) -> None:
        for coalition, given in entries:
            members = self.names.members(_key(coalition))
            if members in self._entries:
                raise InputError(f"the coalition {self.names.braces(members)} is listed twice")
            if given is not None:
                try:
                    self._entries[members] = self._read_entry(_key(coalition), members, given)
                except InputError as error:
                    raise InputError(f"the coalition {self.names.braces(members)}: {error}") from None

    def _read_entry(self, coalition: Any, members: Members, given: Any) -> Entry:
        if isinstance(given, Mapping):
            if self.names.members(list(given)) != members:
                raise InputError("its payoffs name other agents")
            coalition, given = list(given), list(given.values())
        if not is_list(given):
            return rational(given, "its value")
        if isinstance(coalition, frozenset | set) and len(members) > 1:
            raise InputError("a set has no order, so give its payoffs as {name: payoff}")
        if len(given) != len(members):
            raise InputError(f"there are {len(given)} payoffs for {len(members)} members")
        payoffs = dict(zip(map(self.names.position, coalition), given, strict=True))
        return tuple(_payoff(payoffs[at]) for at in members)


def _payoff(given: Any) -> Fraction:
    return (_remembered if type(given) in (int, float, str) else rational)(given, "a payoff")


_remembered = lru_cache(maxsize=4096, typed=True)(rational)
"""A table's payoffs repeat."""


def _key(coalition: Any) -> Any:
    """A mapping may key a singleton by its bare name."""
    return (coalition,) if isinstance(coalition, str | Integral) else coalition


def _read_names(values: Any, names: Iterable[Any] | int | None) -> Names:
    given = None if names is None or isinstance(names, int | np.integer) else list(names)
    count = len(given) if given is not None else names
    if isinstance(values, Mapping):
        if count is None:
            keys = (sorted(key, key=str) if isinstance(key, frozenset) else _key(key) for key in values)
            given = list(dict.fromkeys(str(name) for key in keys for name in key))
            count = len(given)
    elif callable(values):
        if count is None:
            raise InputError("a table given as a function needs names, or the number of agents")
    elif is_list(values):
        implied = len(values).bit_length() - 1
        if implied < 1 or len(values) != 1 << implied or count not in (None, implied):
            wanted = "2^K values for K agents" if count is None else f"2^{count} values for {count} agents"
            raise InputError(f"a complete table has {wanted}, not {len(values):,}")
        if implied > MOST_COMPLETE:
            raise InputError(f"too many agents: {implied}, where a complete table allows {MOST_COMPLETE}")
        count = implied
    else:
        raise InputError(f"a table is an array, a mapping or a function, not {quoted(values)}")
    assert isinstance(count, int | np.integer)
    return Names(given, max(0, int(count)))


def _swappable(values: Decimals, first: int, second: int) -> bool:
    """Whether exchanging two agents leaves every entry as it is."""
    if values.floats[1 << first] != values.floats[1 << second]:
        return False
    cube = values.floats.reshape(-1, 2, 1 << (second - first - 1), 2, 1 << first)
    if not all(np.array_equal(part[:, 0, :, 1], part[:, 1, :, 0]) for part in (cube[-1:, :, -8:], cube)):
        return False
    both = 1 << first | 1 << second
    return all(
        values.typed.get(at ^ both) == n for at, n in values.typed.items() if at & both not in (0, both)
    )
