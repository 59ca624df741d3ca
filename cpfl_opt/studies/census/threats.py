"""How strong the strongest deviation from each partition is, in floats, for many games at once.

A deviation's strength is the least gain among those who must gain or agree, or for the concepts about
values the gain in value. A partition's *threat* is the greatest strength: the concept holds if that is
negative and fails if it is positive. At zero a tie decides, and floats cannot.

The last axis of every array runs over the games.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, Ints
from cpfl_opt.studies.census.lattice import lattice_of

NARROWING = 2.0**-23
"""The relative error of a threat: gains are stored in single precision, after the subtraction."""

TIES_HOLD = ("rational", "nash", "core", "perfect", "dhp", "dc")
"""The concepts that hold at a threat of exactly 0."""
BY_RANKS = ("rational", "nash", "individual", "contractual", "core", "perfect")
"""Those that `hold_by_ranks` decides."""

_FEW_ROWS = 150
_CELLS = 1 << 17
"""That one step handles: few enough to stay in a core's cache."""


class Threats:
    """From utilities by agent, mask and game, and worths by mask and game, none far above 1 in magnitude.

    Entries for outsiders and for coalitions that cannot form may be any finite numbers. The empty
    coalition forms and is worth 0. The threat to a partition that cannot form means nothing.
    """

    def __init__(self, utilities: Floats, worths: Floats, forms: Bools, limit: Limit) -> None:
        self.lattice = lattice = lattice_of(len(utilities))
        self._limit, self._forms = limit, forms
        self._new = np.where(lattice.inside[:, :, None], utilities, np.inf)
        self._old = np.where(lattice.inside[:, :, None], utilities, -np.inf)
        self._worths = np.where(forms, worths, -np.inf)
        self._finite_worths = worths

    @cached_property
    def values(self) -> Floats:
        """Each partition's worth, or minus infinity if it cannot form."""
        return self.lattice.fold(self._worths, np.add)

    def under(self, concept: str, rows: Ints | None = None) -> Floats:
        """By partition and game, for all partitions or those in ascending `rows`."""
        match concept:
            case "rational" | "nash" | "individual" | "contractual":
                threats = self._moves(concept)
                return threats if rows is None else threats[rows]
            case "in-coalition-core":
                return self._worst(_best(self._least_gains, self.lattice.within[:, :, None]), rows)
            case "perfect":
                return self._worst(self._longings(), rows)
            case "core" | "strict-core" if rows is not None and len(rows) <= _FEW_ROWS:
                return self._few_cores(rows)
            case "core" | "strict-core":
                return self._in_steps(lambda step: self._blocking(step).max(axis=1), rows)
            case "pareto":
                return self._in_steps(self._rearrangements, rows, _CELLS * 8)
            case "dhp-pareto":
                unions = self._in_steps(lambda step: _best(self._blocking(step), self._unions(step)), rows)
                splits = self._splits(self._least_gains.swapaxes(0, 1), np.minimum).diagonal().T
                return np.maximum(unions, self._worst(splits, rows))
            case "dhp":
                unions = self._in_steps(lambda step: _best(self._surpluses(step), self._unions(step)), rows)
                splits = self._splits(self._worths, np.add) - self._finite_worths
                return np.maximum(unions, self._worst(splits, rows))
        crossings = self._in_steps(lambda step: _best(self._surpluses(step), self._crossing(step)), rows)
        return np.maximum(crossings, self._worst(self._shortfalls(), rows))

    def hold_by_ranks(self, concept: str, rows: Ints) -> Bools:
        """Exactly, if the utilities are small whole numbers: then to agree is to lose less than 1."""
        consenting = concept in ("individual", "contractual")
        return (self._moves(concept, leeway=1)[rows] if consenting else self.under(concept, rows)) <= 0

    def from_coalitions(self, masks: Ints) -> Floats:
        """A floor under every threat to the core, from these blocking coalitions alone."""
        least = (self._new[:, None, masks] - self._old[:, :, None]).min(axis=0).astype(np.float32)
        least[:, ~self._forms[masks]] = least[masks, np.arange(len(masks))] = -np.inf
        gains = self.lattice.fold(least, np.minimum)
        floors: Floats = np.ascontiguousarray(gains.swapaxes(0, 1)).max(axis=0)
        return floors

    def _worst(self, by_home: Floats, rows: Ints | None) -> Floats:
        return self.lattice.fold(by_home, np.maximum, rows)

    def _in_steps(self, threats: Callable[[Ints], Floats], rows: Ints | None, cells: int = _CELLS) -> Floats:
        rows = np.arange(self.lattice.count) if rows is None else rows
        found = np.empty((len(rows), self._forms.shape[1]))
        height = max(8, cells // self._forms.size)
        for start in range(0, len(rows), height):
            self._limit.check()
            found[start : start + height] = threats(rows[start : start + height])
        return found

    def _moves(self, concept: str, leeway: float = 0) -> Floats:
        lattice, games = self.lattice, self._forms.shape[1]
        agents, bits = np.arange(lattice.agents)[:, None], 1 << np.arange(lattice.agents)[:, None]
        toggled = lattice.masks ^ bits
        offers = np.where(self._forms[toggled], self._new[agents, toggled], -np.inf)
        # By mover and mask: the least gain of the others when it joins or leaves them.
        consents = np.array([(self._new[:, masks] - self._old).min(axis=0) for masks in toggled])
        consents = np.where(self._forms[toggled], consents + leeway, -np.inf)
        if concept == "rational":
            gains = offers[:, :1] - self._new
            gains[agents, bits] = -np.inf
            return self._worst(gains.max(axis=0), None)

        def at(table: Floats, cells: Ints) -> Floats:
            return table.reshape(-1, games).take(cells, axis=0)

        homes, targets = lattice.moves
        strengths = at(offers, targets) - at(self._new, homes)
        if concept != "nash":
            np.minimum(strengths, at(consents, targets), out=strengths)
        if concept == "contractual":
            np.minimum(strengths, at(consents, homes), out=strengths)
        by_pair = strengths.max(axis=0)
        by_pair[lattice.staying_alone] = -np.inf
        return np.concatenate([by_pair.take(pairs, axis=0).max(axis=0) for pairs in lattice.meetings])

    @cached_property
    def _least_gains(self) -> Any:
        """By home H and coalition B: the least gain among those of H in B, or -inf if B is no threat."""
        masks, games = self._forms.shape
        least = np.full((masks, masks, games), np.inf, dtype=np.float32)
        for agent, (new, old) in enumerate(zip(self._new, self._old, strict=True)):
            # Reshaped so that index 1 picks the masks that hold this agent.
            shape = (masks >> agent + 1, 2, 1 << agent)
            gains = new[self.lattice.inside[agent]] - old[self.lattice.inside[agent], None]
            both = least.reshape(*shape, *shape, games)[:, 1, :, :, 1]
            np.minimum(both, gains.astype(np.float32).reshape(both.shape), out=both)
        least[:, ~self._forms] = least[:, 0] = least[self.lattice.masks, self.lattice.masks] = -np.inf
        return least

    def _blocking(self, rows: Ints) -> Floats:
        """By partition and coalition, its members' least gain."""
        return self.lattice.fold(self._least_gains, np.minimum, rows)

    def _few_cores(self, rows: Ints) -> Floats:
        """Without the table of `_least_gains`, which repays only many partitions."""
        lattice = self.lattice
        homes = lattice.blocks[lattice.labels[rows].T, rows]
        own = self._new[np.arange(lattice.agents)[:, None], homes]
        least = np.repeat(np.where(self._forms, np.inf, -np.inf)[None], len(rows), axis=0)
        for new, old in zip(self._new, own, strict=True):
            np.minimum(least, new - old[:, None], out=least)
        least[np.arange(len(rows)), homes] = least[:, 0] = -np.inf
        threats: Floats = least.max(axis=1).astype(np.float32).astype(np.float64)
        return threats

    def _longings(self) -> Floats:
        """By home, the most that a member gains in any other coalition."""
        offers = np.where(self._forms, self._old, -np.inf)
        second, first = np.split(np.sort(offers, axis=1)[:, -2:], 2, axis=1)
        longings: Floats = (np.where(offers == first, second, first) - self._new).max(axis=0)
        return longings

    def _splits(self, parts: Floats, combine: np.ufunc) -> Floats:
        """By mask, the best that two or more parts combine to."""
        best, splits = parts.copy(), np.full_like(parts, -np.inf)
        for sets, rests in self.lattice.halves:
            for choice in rests:
                splits[sets] = np.maximum(splits[sets], combine(parts[sets ^ choice], best[choice]))
            best[sets] = np.maximum(best[sets], splits[sets])
        return splits

    def _rearrangements(self, rows: Ints) -> Floats:
        """Another partition has a new coalition, and keeps or rearranges the rest."""
        changed = np.ascontiguousarray(self._blocking(rows).swapaxes(0, 1))
        free = changed.copy()
        free[self.lattice.blocks[:, rows], np.arange(len(rows))] = free[0] = np.inf
        rests = np.maximum(free, self._splits(free, np.minimum))
        threats: Floats = np.minimum(changed, rests[::-1]).max(axis=0)
        return threats

    def _surpluses(self, rows: Ints) -> Floats:
        """By partition and coalition, its worth less that of its pieces."""
        pieces = sum(
            self._worths[blocks[:, None] & self.lattice.masks] for blocks in self.lattice.blocks[:, rows]
        )
        return np.where(self._forms, self._finite_worths - pieces, -np.inf)

    def _crossing(self, rows: Ints) -> Bools:
        met = self.lattice.blocks[:, rows, None] & self.lattice.masks
        crossing: Bools = np.count_nonzero(met, axis=0)[:, :, None] > 1
        return crossing

    def _unions(self, rows: Ints) -> Bools:
        blocks = self.lattice.blocks[:, rows, None]
        met = blocks & self.lattice.masks
        unions: Bools = self._crossing(rows) & ((met == 0) | (met == blocks)).all(axis=0)[:, :, None]
        return unions

    def _shortfalls(self) -> Floats:
        """By home, the most by which two disjoint sets within it are worth more apart than united."""
        found = np.full_like(self._worths, -np.inf)
        for sets, rests in self.lattice.halves:
            apart = (self._worths[rests] + self._worths[sets ^ rests]).max(axis=0)
            own = np.where(self._forms[sets] | (apart == -np.inf), apart - self._finite_worths[sets], np.inf)
            found[sets] = np.maximum(own, np.maximum(found[rests], found[sets ^ rests]).max(axis=0))
        return found


def _best(strengths: Floats, allowed: Bools) -> Floats:
    best: Floats = np.where(allowed, strengths, -np.inf).max(axis=1)
    return best
