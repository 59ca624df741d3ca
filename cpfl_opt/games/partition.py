"""Partitions of named agents."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, overload

import numpy as np

from cpfl_opt.errors import InputError, quoted, spelt
from cpfl_opt.games.names import Members, Names
from cpfl_opt.numerics.arrays import Ints


class Partition(Sequence[list[str]]):
    """Lists of names, in the instance's order, with coalitions ordered by their first member.

    It equals the plain list of lists. `labels` gives each agent's coalition as scikit-learn would.
    """

    def __init__(self, names: Names, labels: Ints) -> None:
        """`labels` are any integers from 0 up to the number of agents."""
        count = len(labels)
        first = np.full(int(labels.max()) + 1, count)
        np.minimum.at(first, labels, np.arange(count))
        renumbered = np.empty_like(first)
        renumbered[np.argsort(first)] = np.arange(len(first))
        self.names = names
        self.labels: Ints = renumbered[labels]
        self.labels.flags.writeable = False
        self._count = int(np.count_nonzero(first < count))

    @classmethod
    def from_members(cls, names: Names, coalitions: Iterable[Sequence[int]]) -> "Partition":
        """From positions. Each agent must occur exactly once."""
        labels = [-1] * len(names)
        for label, members in enumerate(coalitions):
            for at in members:
                if labels[at] >= 0:
                    raise InputError(f"the partition repeats {quoted(names[at])}")
                labels[at] = label
        if -1 in labels:
            missing = [at for at, label in enumerate(labels) if label < 0]
            raise InputError(f"the partition omits {names.braces(missing)}")
        return cls(names, np.array(labels, dtype=np.int64))

    @classmethod
    def from_runs(cls, names: Names, order: Ints | None, cuts: Ints) -> "Partition":
        """From the runs between cuts 0, ..., K in an order of the agents, by default the instance's."""
        partition = cls.__new__(cls)
        numbers = np.arange(len(cuts) - 1)
        if order is None:
            labels = np.repeat(numbers, np.diff(cuts))
        else:
            firsts, labels = np.minimum.reduceat(order, cuts[:-1]), np.empty_like(order)
            leads = np.zeros(len(order), np.bool_)
            leads[firsts] = True
            labels[np.flatnonzero(leads)] = numbers
            labels[order] = np.repeat(labels[firsts], np.diff(cuts))
        labels.flags.writeable = False
        partition.names, partition.labels, partition._count, partition.runs = (
            names,
            labels,
            len(numbers),
            (order, cuts),
        )
        return partition

    @classmethod
    def from_labels(cls, names: Names, labels: Any) -> "Partition":
        """From one label for each agent; agents with equal labels share a coalition."""
        array = np.asarray(labels)
        if array.shape != (len(names),):
            raise InputError(f"there are {array.size} labels for {len(names)} agents")
        if array.dtype.kind in "fO":
            for at, label in enumerate(array.tolist()):
                if label is None or str(label) in ("nan", "<NA>"):
                    raise InputError(f"the label of {quoted(names[at])} is missing")
            array = array.astype(str) if array.dtype.kind == "O" else array
        return cls(names, np.unique(array, return_inverse=True)[1])

    @classmethod
    def read(cls, names: Names, given: Any) -> "Partition":
        """From "a,b|c,d", lists of names, a label for each agent, {name: label} or a result."""
        if not callable(held := getattr(given, "partition", given)):  # text and arrays have such a method
            given = held
        if isinstance(given, Partition) and given.names == names:
            return given
        if isinstance(given, str):
            given = [[name.strip() for name in part.split(",")] for part in given.split("|")]
        if isinstance(given, Mapping):
            groups: dict[str, list[Any]] = {}
            for name, label in given.items():
                groups.setdefault(spelt(label), []).append(name)
            given = groups.values()
        if not isinstance(given, Iterable):
            raise InputError(f"a partition is lists of names or a label for each agent, not {quoted(given)}")
        if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype != object:
            return cls.from_labels(names, given)
        parts = list(given)
        if parts and not any(isinstance(part, Iterable) and not isinstance(part, str) for part in parts):
            return cls.from_labels(names, parts)
        return cls.from_members(names, map(names.members, parts))

    @cached_property
    def runs(self) -> tuple[Ints | None, Ints]:
        """An order and cuts from which `from_runs` makes this partition."""
        return np.argsort(self.labels), np.concatenate([[0], np.cumsum(np.bincount(self.labels))])

    @cached_property
    def coalitions(self) -> list[Members]:
        """The coalitions as positions."""
        order = np.argsort(self.labels, kind="stable").tolist()
        ends = np.cumsum(np.bincount(self.labels)).tolist()
        return [tuple(order[start:end]) for start, end in pairwise([0, *ends])]

    def to_list(self) -> list[list[str]]:
        return list(self)

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, at: int) -> list[str]: ...
    @overload
    def __getitem__(self, at: slice) -> list[list[str]]: ...
    def __getitem__(self, at: int | slice) -> list[str] | list[list[str]]:
        if isinstance(at, slice):
            return [self.names.of(members) for members in self.coalitions[at]]
        return self.names.of(self.coalitions[at])

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.names.of, self.coalitions)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Partition):
            return np.array_equal(self.labels, other.labels) and self.names == other.names
        return isinstance(other, list) and self.to_list() == other

    def __hash__(self) -> int:
        return hash(self.labels.tobytes())

    def __repr__(self) -> str:
        if len(self.names) > 1000:
            return f"<{len(self.names):,} agents in {len(self):,} coalitions>"
        return repr(self.to_list())
