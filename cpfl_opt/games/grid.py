"""All coalitions of a small game, laid out so that any sum over members is two look-ups."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations_with_replacement
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints, Objects
from cpfl_opt.numerics.threads import on_all_cores

_BLOCK = 1 << 16
"""Cells that one step handles: few enough to stay in a core's cache."""


def mask_of(members: Iterable[int]) -> int:
    """Bit i stands for the agent at position i."""
    return sum(1 << at for at in members)


def members_of(mask: int) -> Members:
    members = []
    while mask:
        lowest = mask & -mask
        members.append(lowest.bit_length() - 1)
        mask ^= lowest
    return tuple(members)


def membership(masks: Ints, agents: int) -> Bools:
    """One row for each mask, one column for each agent."""
    octets = np.ascontiguousarray(masks, dtype="<i8").view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=agents, bitorder="little").view(np.bool_)


def member_sums(masks: Ints, weights: NDArray[Any]) -> NDArray[Any]:
    """Each mask's total weight, by one look-up for every eight agents. Python integers stay exact."""
    sums = np.zeros(len(masks), dtype=weights.dtype)
    for start in range(0, len(weights), 8):
        own = weights[start : start + 8]
        sums += (_OCTETS[: 1 << len(own), : len(own)] @ own)[masks >> start & 255]
    return sums


def pair_sums(masks: Ints, weights: Objects) -> Objects:
    """For each mask the sum of `weights[i, j]` over its members i <= j, of an upper triangular matrix."""
    parts = []
    for start in range(0, len(weights), 7):
        present, which = np.unique(masks >> start & 127, return_inverse=True)
        parts.append((slice(start, start + 7), membership(present, min(7, len(weights) - start)), which))
    sums = np.zeros(len(masks), dtype=object)
    for (rows, left, row), (columns, right, column) in combinations_with_replacement(parts, 2):
        sums += (left @ weights[rows, columns] @ right.T)[row, column]
    return sums


_OCTETS = membership(np.arange(256), 8)


class Grid:
    """The cell (r, c) is the coalition `rows[r] | columns[c]`; the cell (0, 0) is empty.

    Of each class of interchangeable agents, a coalition here takes only the first so many. Where every
    class is one agent, the cells in reading order are the masks 0, 1, 2, ...
    """

    def __init__(self, classes: Sequence[Members]) -> None:
        self.agents = sum(map(len, classes))
        self.cells = prod(len(members) + 1 for members in classes)
        halves = [np.zeros(1, dtype=np.int64), np.zeros(1, dtype=np.int64)]
        for members in classes:
            side = int(len(halves[0]) ** 2 >= self.cells)
            prefixes = np.array([mask_of(members[:count]) for count in range(len(members) + 1)])
            halves[side] = (prefixes[:, None] | halves[side]).reshape(-1)
        self.columns, self.rows = halves
        self.row_members = membership(self.rows, self.agents)
        self.column_members = membership(self.columns, self.agents)
        height = max(1, _BLOCK // len(self.columns))
        self.blocks = [slice(start, start + height) for start in range(0, len(self.rows), height)]

    def masks(self, block: slice) -> Ints:
        return self.rows[block, None] | self.columns

    def sizes(self, block: slice) -> Ints:
        return np.bitwise_count(self.masks(block)).astype(np.int64)

    def sums(self, weights: Floats) -> Callable[[slice], Floats]:
        """For a block of rows, each coalition's total weight."""
        by_row, by_column = self.row_members @ weights, self.column_members @ weights
        return lambda block: by_row[block, None] + by_column

    def each_block(self, work: Callable[[slice], None], limit: Limit | None = None) -> None:
        """Run `work` on every block of rows, on all cores."""

        def run(blocks: list[slice]) -> None:
            for block in blocks:
                if limit is not None:
                    limit.check()
                work(block)

        on_all_cores(run, [self.blocks[at : at + 8] for at in range(0, len(self.blocks), 8)])

    def tabulate(self, cells: Callable[[slice], Floats], limit: Limit) -> Floats:
        table = np.empty((len(self.rows), len(self.columns)))

        def fill(block: slice) -> None:
            with np.errstate(divide="ignore", invalid="ignore"):  # the empty coalition is 0 / 0
                table[block] = cells(block)

        self.each_block(fill, limit)
        table[0, 0] = -np.inf
        return table
