"""Agents' names."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, overload

from cpfl_opt.errors import InputError, quoted, spelt, unknown

MOST_AGENTS = 20_000_000

Members = tuple[int, ...]
"""A coalition inside the package: its agents' positions, ascending."""


class Names(Sequence[str]):
    """Distinct names. The default "1", "2", ... are made on demand, since there may be millions."""

    def __init__(self, names: Iterable[Any] | None, count: int) -> None:
        if count == 0:
            raise InputError("there are no agents")
        if count > MOST_AGENTS:
            raise InputError(f"too many agents: {count:,}, where the limit is {MOST_AGENTS:,}")
        self._count = count
        self.given = None if names is None else _texts(tuple(names))
        if self.given is not None and len(self.given) != count:
            raise InputError(f"there are {len(self.given)} names for {count} agents")
        if self.given is not None and len(set(self.given)) != count:
            repeated = Counter(self.given).most_common(1)[0][0]
            first, second = [at + 1 for at, name in enumerate(self.given) if name == repeated][:2]
            raise InputError(f"the name {quoted(repeated)} is repeated: agents {first} and {second} have it")

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> list[str]: ...
    def __getitem__(self, at: int | slice) -> str | list[str]:
        if isinstance(at, slice):
            return [self[position] for position in range(self._count)[at]]
        return self.given[at] if self.given else str(range(1, self._count + 1)[at])

    def __iter__(self) -> Iterator[str]:
        return iter(self.given) if self.given else map(str, range(1, self._count + 1))

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, Names | list | tuple) and list(self) == list(other))

    def __repr__(self) -> str:
        return repr(list(self)) if self._count <= 100 else f"<{self._count:,} names>"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self, range(self._count), strict=True))

    @cached_property
    def _composed_positions(self) -> dict[str, int]:
        return {composed(name): at for at, name in enumerate(self.given or ()) if not name.isascii()}

    def position(self, name: object) -> int:
        """Where an agent stands. A whole number is a name too: 1 is the agent named "1"."""
        try:
            return self._positions[spelt(name)]
        except KeyError:
            if (at := self._composed_positions.get(composed(str(name)))) is None:
                raise unknown("agent", name, self) from None
            return at

    def members(self, coalition: Iterable[Any]) -> Members:
        """The positions of a coalition's names, each of which must occur once."""
        if isinstance(coalition, str | bytes | dict) or not isinstance(coalition, Iterable):
            raise InputError(f"a coalition is a list of names, not {quoted(coalition)}")
        members = sorted(self.position(name) for name in coalition)
        if not members:
            raise InputError("a coalition is empty")
        if len(set(members)) != len(members):
            raise InputError(f"a coalition repeats {quoted(self[Counter(members).most_common(1)[0][0]])}")
        return tuple(members)

    def of(self, members: Iterable[int]) -> list[str]:
        if self.given:
            return list(map(self.given.__getitem__, members))
        return [str(at + 1) for at in members]

    def braces(self, members: Sequence[int]) -> str:
        """A coalition as a message shows it."""
        shown = [quoted(self[at])[1:-1] for at in members[:12]]
        return "{" + ", ".join(shown) + (f", and {len(members) - 12:,} more}}" if len(members) > 12 else "}")


def composed(text: str) -> str:
    """With each accent and its letter as one character. macOS saves them apart, and both look the same."""
    return unicodedata.normalize("NFC", text)


def _texts(names: tuple[Any, ...]) -> tuple[str, ...]:
    if set(map(type, names)) == {str} and all(map(str.strip, names)):
        return names
    return tuple(_name(name, at) for at, name in enumerate(names))


def _name(name: object, at: int) -> str:
    if isinstance(name, bool) or not isinstance(name, str | Integral):
        raise InputError(f"the name of agent {at + 1} must be text, not {quoted(name)}")
    if not str(name).strip():
        raise InputError(f"the name of agent {at + 1} is empty")
    return str(name)
