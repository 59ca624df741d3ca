"""What branch-and-price asks of a game: its coalitions, searched by reduced cost.

A coalition's reduced cost is its members' prices, plus the prices of its size, less its worth.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints

Coalitions = Any
"""A `scipy.sparse.csr_array` of ones: a row for each coalition, a column for each agent."""


def as_rows(coalitions: Sequence[Sequence[int]], agents: int) -> Coalitions:
    starts = np.cumsum([0, *map(len, coalitions)])
    members = np.fromiter(chain.from_iterable(coalitions), dtype=np.int64, count=starts[-1])
    return compressed(starts, members, agents)


def compressed(starts: Ints, members: Ints, agents: int) -> Coalitions:
    return sparse.csr_array((np.ones(len(members)), members, starts), shape=(len(starts) - 1, agents))


def labelled(labels: Ints) -> Coalitions:
    """A row for each label that occurs."""
    sizes = np.bincount(labels)
    return compressed(
        np.append(0, np.cumsum(sizes[sizes > 0])), np.argsort(labels, kind="stable"), len(labels)
    )


def as_members(coalitions: Coalitions) -> list[Members]:
    coalitions.sort_indices()
    members = coalitions.indices.tolist()
    return [tuple(members[start:end]) for start, end in pairwise(coalitions.indptr.tolist())]


def packed(coalitions: Coalitions) -> Ints:
    """Labels from taking each coalition in turn if its members are still free. Other agents stay alone."""
    labels, taken = np.arange(coalitions.shape[1]), set[int]()
    for members in as_members(coalitions):
        if taken.isdisjoint(members):
            taken.update(members)
            labels[list(members)] = members[0]
    return labels


def stacked(parts: Sequence[Coalitions], agents: int) -> Coalitions:
    return sparse.vstack(parts, format="csr") if parts else as_rows([], agents)


def sizes_of(coalitions: Coalitions) -> Ints:
    return np.asarray(np.diff(coalitions.indptr), dtype=np.int64)


def fingerprints(coalitions: Coalitions) -> Ints:
    """Equal for equal coalitions, and almost never otherwise. They steer a search, and prove nothing."""
    marks = np.random.default_rng(0).integers(1 << 62, size=coalitions.shape[1])
    running = np.append(0, np.cumsum(marks[coalitions.indices]))
    return np.asarray(np.diff(running[coalitions.indptr]))


@dataclass(frozen=True)
class Prices:
    """Each float stands for its shortest decimal."""

    agents: Floats
    counts: dict[int, float] = field(default_factory=dict)
    """For a size m, what every coalition with m members or more pays."""

    def shaded(self, error: float) -> "Prices":
        """Each lower by a share of its magnitude."""
        counts = {size: price - error * abs(price) for size, price in self.counts.items()}
        return Prices(self.agents - error * np.abs(self.agents), counts)

    def paid(self, coalitions: Coalitions) -> Floats:
        sizes = sizes_of(coalitions)
        paid: Floats = coalitions @ self.agents
        for size, price in self.counts.items():
            paid += price * (sizes >= size)
        return paid


@dataclass(frozen=True)
class Rules:
    """Groups to keep apart or together: the game's own, and the pairs that a branch adds."""

    agents: int
    apart: tuple[Members, ...] = ()
    together: tuple[Members, ...] = ()

    @cached_property
    def blocks(self) -> Coalitions:
        """The agents merged as far as `together` demands, less any block that `apart` forbids."""
        labels = np.arange(self.agents)
        for group in self.together:
            labels[np.isin(labels, labels[list(group)])] = labels[group[0]]
        blocks = labelled(labels)
        return blocks[self.admits(blocks)] if self.apart else blocks

    @cached_property
    def conflicts(self) -> Coalitions:
        """For each block, the blocks that it may not join."""
        touched = as_rows(self.apart, self.agents) @ self.blocks.T
        shared = (touched.T @ touched).tocsr()
        return (sparse.triu(shared, 1) + sparse.tril(shared, -1)).tocsr()

    def admits(self, coalitions: Coalitions) -> Bools:
        kept = np.ones(coalitions.shape[0], dtype=np.bool_)
        if self.apart:
            met = (coalitions @ as_rows(self.apart, self.agents).T).tocoo()
            kept[met.row[met.data > 1]] = False
        if self.together:
            groups = as_rows(self.together, self.agents)
            met = (coalitions @ groups.T).tocoo()
            kept[met.row[met.data < sizes_of(groups)[met.col]]] = False
        return kept


@dataclass(frozen=True)
class Estimate:
    """A guess at the best prices, and how far off each agent's may be."""

    prices: Prices
    widths: Floats


class Pricer(ABC):
    """Every coalition that a pricer returns keeps the rules that it was given."""

    list_method: str
    """The checker's way to repeat the last search. Any way is sound; this one is known to be quick."""
    shared = Fraction(0)
    """What every coalition is worth beyond what this pricer says."""
    lists_everything = False
    """Whether `promising` returns all coalitions."""
    anneals = False
    """Whether `promising` finds nearly all cheap coalitions, so that prices can be annealed on them."""
    sizes_matter = False
    """Whether to branch on the counts of large coalitions. Otherwise only the size 1 ever has a price."""

    @abstractmethod
    def worths(self, coalitions: Coalitions) -> Floats:
        """Approximately."""

    @abstractmethod
    def promising(self, prices: Prices, rules: Rules, seeds: Coalitions, limit: Limit) -> Coalitions:
        """Some cheap coalitions that can form, found quickly."""

    @abstractmethod
    def least(self, prices: Prices, rules: Rules, tolerance: float, limit: Limit) -> tuple[float, Coalitions]:
        """A proven floor under all reduced costs, and coalitions that can form and come near it.

        The floor need not be above `-tolerance`.
        """

    @abstractmethod
    def within(self, prices: Prices, rules: Rules, threshold: float, most: int, limit: Limit) -> Coalitions:
        """A superset of the coalitions up to a reduced cost. It may be cut once it has more than `most`."""

    @abstractmethod
    def plain_prices(self) -> tuple[Prices, float]:
        """Prices that need no search, and a proven floor of at least 0 under their reduced costs."""

    @abstractmethod
    def estimate(self, labels: Ints | None, limit: Limit) -> Estimate:
        """The prices that a good partition suggests."""

    @abstractmethod
    def worthless(self) -> "Pricer":
        """The same coalitions, each worth 0."""

    def partitions(self, start: Ints | None, effort: float, limit: Limit) -> Iterator[Ints]:
        """Labels of ever better partitions, which may break the rules. An effort of 1 is a full search."""
        return iter(())

    def completed(self, coalitions: Coalitions, limit: Limit) -> Ints | None:
        """Labels of a good partition near these coalitions, which may overlap. The best come first."""
        return None
