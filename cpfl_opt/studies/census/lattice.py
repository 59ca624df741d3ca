"""The index arrays that all games of one size share. Coalitions are masks."""

from functools import cache, cached_property

import numpy as np

from cpfl_opt.games.grid import members_of, membership
from cpfl_opt.numerics.arrays import Bools, Floats, Ints

MOST_AGENTS = 10


class Lattice:
    """All partitions, those with the most coalitions first."""

    def __init__(self, agents: int) -> None:
        self.agents, self.masks = agents, np.arange(1 << agents)
        self.inside: Bools = membership(self.masks, agents).T.copy()
        """By agent and mask."""
        self.members = [members_of(mask) for mask in range(1 << agents)]
        labels = np.zeros((1, 1), dtype=np.int64)
        for _ in range(1, agents):
            choices = labels.max(axis=1) + 2
            rows = np.repeat(np.arange(len(labels)), choices)
            labels = np.column_stack(
                [labels[rows], np.arange(len(rows)) - (choices.cumsum() - choices)[rows]]
            )
        self.labels: Ints = labels[np.argsort(-labels.max(axis=1), kind="stable")]
        bits = 1 << np.arange(agents)
        self.blocks: Ints = np.array([(self.labels == label) @ bits for label in range(agents)])
        """By label and partition. 0 where a partition has no such coalition."""
        self.count = len(labels)
        self._having = np.count_nonzero(self.blocks, axis=1)

    def position(self, labels: Ints) -> int:
        """Of a partition whose coalitions are numbered by their first member."""
        return self._positions[labels.tobytes()]

    def fold(self, table: Floats, combine: np.ufunc, rows: Ints | None = None) -> Floats:
        """For all partitions, or those in ascending `rows`, their coalitions' entries combined."""
        blocks = self.blocks if rows is None else self.blocks[:, rows]
        having = self._having if rows is None else np.searchsorted(rows, self._having)
        folded: Floats = table.take(blocks[0], axis=0)
        for masks, end in zip(blocks[1:], having[1:], strict=True):
            if end:
                combine(folded[:end], table.take(masks[:end], axis=0), out=folded[:end])
        return folded

    @cached_property
    def places(self) -> Ints:
        """Each mask's place in the order of the lists of members."""
        places: Ints = np.argsort(sorted(range(len(self.members)), key=self.members.__getitem__))
        return places

    @cached_property
    def within(self) -> Bools:
        """By mask H and mask B, whether B is a part of H, neither empty nor all."""
        masks = self.masks
        within: Bools = (masks & ~masks[:, None] == 0) & (masks != masks[:, None]) & (masks != 0)
        return within

    @cached_property
    def halves(self) -> list[tuple[Ints, Ints]]:
        """For each size from 2 up: its sets and, by choice and set, their parts without the first member."""
        found = []
        for size in range(2, self.agents + 1):
            sets = self.masks[np.bitwise_count(self.masks) == size]
            parts = self.within[sets] & (self.masks & (sets & -sets)[:, None] == 0)
            found.append((sets, np.nonzero(parts)[1].reshape(len(sets), -1).T))
        return found

    @cached_property
    def moves(self) -> tuple[Ints, Ints]:
        """By slot and pair of disjoint masks, a mover's cell at home and at the target: agent * 2^K + mask.

        A home's last member fills its spare slots.
        """
        homes, targets = np.nonzero(self._disjoint)
        ranks = np.minimum(np.arange(self.agents)[:, None], np.bitwise_count(homes).astype(np.int64) - 1)
        movers = np.argsort(~self.inside, axis=0, kind="stable")[ranks, homes] << self.agents
        return movers + homes, movers + targets

    @cached_property
    def staying_alone(self) -> Ints:
        """The columns of `moves` in which a lone agent would move to being alone."""
        homes, targets = np.nonzero(self._disjoint)
        return np.flatnonzero((np.bitwise_count(homes) == 1) & (targets == 0))

    @cached_property
    def meetings(self) -> list[Ints]:
        """For the partitions with each number of coalitions in turn, their pairs' columns in `moves`."""
        column = np.cumsum(self._disjoint).reshape(self._disjoint.shape) - 1
        found = []
        for count in range(self.agents, 0, -1):
            first = self._having[count] if count < self.agents else 0
            blocks = self.blocks[:count, first : self._having[count - 1]]
            targets = np.where(np.eye(count, dtype=np.bool_)[:, :, None], 0, blocks)
            found.append(column[blocks[:, None], targets].reshape(count * count, -1))
        return found

    @cached_property
    def _disjoint(self) -> Bools:
        disjoint: Bools = (self.masks[:, None] & self.masks == 0) & (self.masks[:, None] != 0)
        return disjoint

    @cached_property
    def _positions(self) -> dict[bytes, int]:
        return {labels.tobytes(): at for at, labels in enumerate(self.labels)}


@cache
def lattice_of(agents: int) -> Lattice:
    return Lattice(agents)
