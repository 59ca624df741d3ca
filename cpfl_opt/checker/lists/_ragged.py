"""Nodes of a search that hold only the blocks still in play, so that a small box costs little."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.checker.lists._blocks import MOST_WAITING, Blocks
from cpfl_opt.checker.reading import Bools, Floats, Ints
from cpfl_opt.checker.work import Work


@dataclass(frozen=True)
class Nodes:
    """`blocks` and `inside` have an entry for each block of each node. The others have a row a node."""

    blocks: Ints
    inside: Bools
    sizes: Ints
    """None is 0."""
    low: Floats
    high: Floats
    multipliers: Floats

    @cached_property
    def starts(self) -> Ints:
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    def fold(self, entries: Any, operation: np.ufunc = np.add) -> Any:
        """One number a node."""
        return operation.reduceat(entries, self.starts)

    def spread(self, numbers: Any) -> Any:
        """Each node's number, at each of its entries."""
        return np.repeat(numbers, self.sizes)

    def keeping(self, kept: Bools) -> "Nodes":
        """Without the other entries, and without the nodes that are left empty."""
        sizes = self.fold(kept.astype(np.int64))
        rows = (array[sizes > 0] for array in (sizes, self.low, self.high, self.multipliers))
        return Nodes(self.blocks[kept], self.inside[kept], *rows)

    def at_rivals(self, blocks: Blocks, entries: Any) -> Floats:
        """For each entry, the sum over those of its node that it conflicts with."""
        sums = np.zeros(len(entries))
        where = np.flatnonzero(blocks.is_rival[self.blocks])
        rivals, columns = np.unique(np.searchsorted(blocks.rivals, self.blocks[where]), return_inverse=True)
        rows, table = (
            np.searchsorted(self.starts, where, "right") - 1,
            np.zeros((len(self.sizes), len(rivals))),
        )
        table[rows, columns] = entries[where]
        sums[where] = (table @ blocks.conflicts[np.ix_(rivals, rivals)])[rows, columns]
        return sums

    def cut(self, count: int) -> tuple["Nodes", "Nodes"]:
        """The first so many nodes, and the rest."""
        ends = [int(self.sizes[:count].sum())] * 2 + [count] * 4
        pairs = list(zip(self.arrays(), ends, strict=True))
        return Nodes(*(array[:end] for array, end in pairs)), Nodes(*(array[end:] for array, end in pairs))

    def arrays(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]


def batches(waiting: list[Nodes], entries: int, work: Work) -> Iterator[Nodes]:
    """Depth first, about so many entries at a time. The caller adds children to `waiting`."""
    while waiting:
        work.hold(
            sum(9 * len(n.blocks) + 2 * n.low.nbytes for n in waiting), "bytes of a search", MOST_WAITING
        )
        parts, room = [], entries
        while waiting and room > 0:
            nodes = waiting.pop()
            if len(nodes.blocks) > room:
                nodes, rest = nodes.cut(int(np.searchsorted(nodes.starts, room)))
                waiting += [rest] * (len(rest.sizes) > 0)
            parts.append(nodes.arrays())
            room -= len(nodes.blocks)
        if room < entries:
            yield Nodes(*map(np.concatenate, zip(*parts, strict=True)))
