"""What the searches over agents share: blocks that stay together, their conflicts, and a stack of nodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import Bools, Ints, Members
from cpfl_opt.checker.work import Work

Nodes = tuple[Any, ...]
"""Arrays with one row a node."""

MOST_WAITING = 1 << 31


class Blocks:
    """The agents, merged as far as the game and the region keep them together.

    A block that holds two agents of an `apart` group is in no coalition, and is left out.
    """

    def __init__(self, pricing: Pricing) -> None:
        game, region = pricing.game, pricing.region
        labels = np.arange(game.size)
        for group in game.work.each((*game.together, *region.together)):
            labels[np.isin(labels, labels[list(group)])] = labels[group[0]]
        apart = [labels[list(group)] for group in (*game.apart, *region.apart)]
        broken = {label for group in game.work.each(apart) for label in _repeated(group)}
        merged: dict[int, list[int]] = {}
        for at, label in enumerate(labels.tolist()):
            if label not in broken:
                merged.setdefault(label, []).append(at)
        self.members = list(merged.values())
        places = {label: place for place, label in enumerate(merged)}
        groups = [[places[label] for label in group.tolist() if label in places] for group in apart]
        self.rivals: Ints = np.unique(np.array([at for group in groups for at in group], dtype=np.int64))
        """The blocks that may have a conflict."""
        self.is_rival = np.isin(np.arange(len(self.members)), self.rivals)
        game.work.hold(len(self.rivals) ** 2, "conflicts", 1 << 27)
        self.conflicts = np.zeros((len(self.rivals),) * 2, dtype=np.float32)
        for rows in game.work.each(np.searchsorted(self.rivals, group) for group in groups):
            self.conflicts[np.ix_(rows, rows)] = 1
        np.fill_diagonal(self.conflicts, 0)

    def __len__(self) -> int:
        return len(self.members)

    def opposed(self, chosen: Bools) -> Bools:
        """For each row of chosen blocks, the blocks that conflict with one of them."""
        found = np.zeros_like(chosen)
        found[:, self.rivals] = chosen[:, self.rivals] @ self.conflicts > 0
        return found

    def resolve(self, inside: Bools, free: Bools) -> Bools:
        """Drop the free blocks that conflict with one inside. Returns which nodes have no conflict inside."""
        if len(self.rivals) == 0:
            return np.ones(len(inside), dtype=np.bool_)
        opposed = self.opposed(inside)
        free &= ~opposed
        return np.asarray(~(inside & opposed).any(axis=1))

    def coalitions(self, inside: Bools) -> Iterator[Members]:
        for row in inside[inside.any(axis=1)]:
            yield self.agents(np.flatnonzero(row))

    def agents(self, blocks: Ints) -> Members:
        return tuple(sorted(at for block in blocks.tolist() for at in self.members[block]))


class Stack:
    """Depth first, a batch at a time, so that memory stays small and NumPy has enough to do."""

    def __init__(self, work: Work, batch: int) -> None:
        self._work, self._batch, self._bytes = work, max(1, batch), 0
        self._waiting: list[Nodes] = []

    def push(self, nodes: Nodes) -> None:
        if len(nodes[0]):
            self._waiting.append(nodes)
            self._bytes += sum(array.nbytes for array in nodes)
            self._work.hold(self._bytes, "bytes of a search", MOST_WAITING)

    def __iter__(self) -> Iterator[Nodes]:
        while self._waiting:
            parts, room = [], self._batch
            while self._waiting and room > 0:
                nodes = self._waiting.pop()
                self._bytes -= sum(array.nbytes for array in nodes)
                self.push(select(nodes, slice(room, None)))
                parts.append(select(nodes, slice(room)))
                room -= len(nodes[0])
            self._work.tick()
            yield tuple(np.concatenate(arrays) for arrays in zip(*parts, strict=True))


def select(nodes: Nodes, rows: Any) -> Nodes:
    return tuple(array[rows] for array in nodes)


def branch(nodes: Nodes, blocks: Ints) -> Nodes:
    """Each node twice: with its block inside, and without it. Nodes begin with `inside` and `free`."""
    inside, free, *others = (np.repeat(array, 2, axis=0) for array in nodes)
    rows = 2 * np.arange(len(blocks))
    inside[rows, blocks] = True
    free[rows, blocks] = free[rows + 1, blocks] = False
    return inside, free, *others


def _repeated(labels: Ints) -> list[int]:
    distinct, counts = np.unique(labels, return_counts=True)
    return list(distinct[counts > 1].tolist())
