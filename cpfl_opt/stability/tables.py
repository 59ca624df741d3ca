"""Everything that decides stability in a small game, worked out once and then looked up.

Coalitions are masks. A *family* of coalitions is an integer whose bit T is set if the coalition T is in it.
"""

from functools import cache, cached_property

import numpy as np

from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import members_of, membership
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Ints
from cpfl_opt.stability.search.ranks import orbits, rank_members
from cpfl_opt.stability.worths import Masks, Worths, halves


def _family(chosen: Bools | np.bool_) -> int:
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


class Tables:
    """`holds` for partitions given as masks. Set `limit` before each use."""

    def __init__(self, game: Game, limit: Limit) -> None:
        self.game, self.limit = game, limit
        self._everyone = (1 << game.size) - 1
        self._members = [members_of(mask) for mask in range(self._everyone + 1)]
        self._inside = membership(np.arange(self._everyone + 1), game.size)
        self._forms = [bool(members) and self._can_form(members) for members in self._members]
        self._formable = _family(np.array(self._forms))
        self._opinions = cache(self._find_opinions)
        self._within = cache(lambda mask: _family(np.arange(self._everyone + 1) & ~mask == 0))
        self._superadditive = cache(self._find_superadditive)
        self._worths = Worths(game, self._members.__getitem__, lambda: self.limit.check())

    def holds(self, partition: Masks, concept: str) -> bool:
        """Given only some coalitions of a partition, False means False for every completion."""
        match concept:
            case "rational" | "nash" | "individual" | "contractual":
                return not any(self._can_leave(home, partition, concept) for home in partition)
            case "in-coalition-core":
                return not any(self._blockers([mask]) for mask in partition)
            case "core":
                return not self._common(partition, 1)
            case "strict-core":
                return not self._blockers(partition)
            case "perfect":
                return not any(self._opinions(mask)[2] for mask in partition)
            case "pareto":
                return not self._can_rearrange(partition)
            case "dhp":
                return all(len(self._worths.best_parts(mask)) == 1 for mask in partition) and not any(
                    self._worths.beats([union], [mask for mask in partition if mask & union])
                    for union in self._unions(partition)
                )
            case "dhp-pareto":
                blockers = self._blockers(partition)
                return not blockers or not (
                    any(blockers >> union & 1 for union in self._unions(partition))
                    or any(self._can_rearrange([mask]) for mask in partition)
                )
        ties, placed = concept == "strict-dc", sum(partition)
        return all(self._superadditive(mask, ties) for mask in partition) and not any(
            self._worths.beats([crossing], pieces, ties)
            for crossing in range(3, self._everyone + 1)
            if not crossing & ~placed
            and len(pieces := [mask & crossing for mask in partition if mask & crossing]) > 1
        )

    def _can_form(self, members: tuple[int, ...]) -> bool:
        self.limit.check()
        return not self.game.restricted or self.game.forms(members)

    @cached_property
    def ranks(self) -> Ints:
        """By agent and mask, from 1 up in the order of its utilities. 0 if it is outside or none can form."""
        masks, twins = np.flatnonzero(self._forms), self.game.twins()
        rows = self._inside[masks]
        lists = rank_members(self.game, rows, orbits(rows, twins), twins, self.limit)
        ranks = np.zeros((self.game.size, len(self._forms)), dtype=np.int64)
        ranks[lists.agents, masks.repeat(np.diff(lists.starts))] = lists.ranks + 1
        return ranks

    @cached_property
    def _rank_lists(self) -> list[list[int]]:
        return list(self.ranks.tolist())

    def _find_opinions(self, home: int) -> tuple[int, int, int]:
        """Three families: those of `home` who take part all agree; they all gain; one of them gains."""
        members = list(self._members[home])
        change = self.ranks[members] - self.ranks[members, home][:, None]
        absent = ~self._inside[:, members].T
        agree, gain = (absent | (change >= 0)).all(axis=0), (absent | (change > 0)).all(axis=0)
        return _family(agree), _family(gain), _family((change > 0).any(axis=0))

    def _common(self, homes: Masks, opinion: int) -> int:
        family = self._formable & self._within(sum(homes))
        for home in homes:
            family &= self._opinions(home)[opinion]
        return family

    def _blockers(self, homes: Masks) -> int:
        """The family in which all agree and one gains."""
        gainful = 0
        for home in homes:
            gainful |= self._opinions(home)[2]
        return gainful & self._common(homes, 0)

    def _can_leave(self, home: int, partition: Masks, concept: str) -> bool:
        targets = [0] if concept == "rational" else [0, *partition]
        for mover in self._members[home]:
            rank, bit = self._rank_lists[mover], 1 << mover
            if concept == "contractual" and not self._agree(home ^ bit, home, home ^ bit):
                continue
            for target in targets:
                if rank[target | bit] > rank[home] and (
                    concept == "nash" or self._agree(target, target, target | bit)
                ):
                    return True
        return False

    def _agree(self, agents: int, old: int, new: int) -> bool:
        return all(self._rank_lists[at][new] >= self._rank_lists[at][old] for at in self._members[agents])

    def _can_rearrange(self, homes: Masks) -> bool:
        """Whether their agents have a partition in which all agree and one gains."""
        agents = sum(homes)
        blockers = self._blockers(homes)
        if not blockers:
            return False
        agreeable = self._common(homes, 0)
        failed = set()

        def covers(left: int, family: int) -> bool:
            family &= self._within(left)
            while family:
                part = family.bit_length() - 1
                family ^= 1 << part
                rest = left ^ part
                if not rest:
                    return True
                if rest not in failed:
                    # Masks from the highest agent's bit upwards are the coalitions that hold this agent.
                    first = 1 << (rest.bit_length() - 1)
                    if covers(rest, agreeable >> first << first):
                        return True
                    failed.add(rest)
            return False

        return covers(agents, blockers)

    @staticmethod
    def _unions(partition: Masks) -> list[int]:
        unions = [0]
        for mask in partition:
            unions += [union | mask for union in unions]
        return [union for union in unions if union and union not in partition]

    def _find_superadditive(self, mask: int, ties: bool) -> bool:
        self.limit.check()
        smaller = (mask ^ (1 << at) for at in self._members[mask])
        return all(self._superadditive(part, ties) for part in smaller) and not any(
            self._worths.beats(pair, [mask], ties) for pair in halves(mask)
        )
