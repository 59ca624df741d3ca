"""Every concept in a small game, from a table of all its coalitions, which are masks here."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, cmp_to_key

import numpy as np

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.reading import ROUNDOFF, UNDERFLOW, Bools, Ints, Members
from cpfl_opt.checker.reals import Real, add_up

Near = tuple[float, Real]
"""A number, after the float that is right to its last place."""


def value_worth(game: Game, members: Members) -> Real:
    """What `dhp` and `dc` compare: the coalition's value, whatever the objective."""
    return game.worth(members) if game.objective == "welfare" else add_up(game.utilities(members))


def _compare(left: Sequence[Near], right: Sequence[Near]) -> int:
    """The sign of one sum less another."""
    terms = [near for near, _ in left] + [-near for near, _ in right]
    if abs(sum(terms)) > 2 * (len(terms) + 4) * ROUNDOFF * sum(map(abs, terms)) + UNDERFLOW:
        return 1 if sum(terms) > 0 else -1
    difference = add_up(exact for _, exact in left) - add_up(exact for _, exact in right)
    return 0 if difference == 0 else 1 if difference > 0 else -1


def _halves(mask: int) -> Iterator[tuple[int, int]]:
    """Each way to cut a set in two, once."""
    part = mask
    while (part := (part - 1) & mask) > mask ^ part:
        yield part, mask ^ part


class Table:
    """All coalitions of some agents. Bit i of a mask stands for `agents[i]`."""

    def __init__(self, game: Game, agents: Members) -> None:
        self.game, self.agents = game, agents
        self.members: list[Members] = [()]
        for at in agents:
            self.members += [(*members, at) for members in self.members]
        self.forms = [bool(members) and game.forms(members) for members in game.work.each(self.members)]
        self._masks = {members: mask for mask, members in enumerate(self.members)}
        self._worth = cache(self._find_worth)
        self._opinions = cache(self._find_opinions)
        self._best_split = cache(self._find_best_split)
        self._superadditive = cache(self._find_superadditive)
        self._splits_agreeably = cache(lambda home: self._rearranges([home]))

    def holds(self, coalitions: Iterable[Members], concept: str) -> bool:
        """Given only some coalitions of a partition, False means False for every completion."""
        homes = [self._masks[members] for members in coalitions]
        if concept in ("rational", "nash", "individual", "contractual"):
            return not any(self._moves(homes, concept))
        if concept == "dhp":
            return all(self._best_split(home) == (home,) for home in homes) and not any(
                self._beats([union], [home for home in homes if home & union]) for union in _unions(homes)
            )
        if concept in ("dc", "strict-dc"):
            ties = concept == "strict-dc"
            cuts = ([home & mask for home in homes if home & mask] for mask in range(len(self.forms)))
            return all(self._superadditive(home, ties) for home in homes) and not any(
                len(pieces) > 1 and self._beats([sum(pieces)], pieces, ties) for pieces in cuts
            )
        if concept == "pareto":
            return not self._rearranges(homes)
        if concept == "in-coalition-core":
            return not any(self._blocking([home])[1] for home in homes)
        loses, ties_or_loses, gains = self._joint_opinions(homes)
        if concept == "core":
            return not self._within(sum(homes)) & ~ties_or_loses
        if concept == "perfect":
            return not gains
        if concept == "strict-core":
            return not self._within(sum(homes)) & gains & ~loses
        assert concept == "dhp-pareto"
        return not any(map(self._splits_agreeably, homes)) and not any(
            (gains & ~loses) >> union & 1 for union in _unions(homes)
        )

    @cached_property
    def _ranks(self) -> list[list[int]]:
        """By agent and mask, numbers from 1 in the order of its utilities. 0 where it has none."""
        options: dict[int, dict[int, Near]] = {at: {} for at in self.agents}
        for mask, members in enumerate(self.game.work.each(self.members)):
            for at, utility in (
                zip(members, self.game.utilities(members), strict=True) if self.forms[mask] else ()
            ):
                options[at][mask] = (float(utility), utility)
        return [self._ranked(options[at]) for at in self.agents]

    def _ranked(self, options: dict[int, Near]) -> list[int]:
        def compare(first: int, second: int) -> int:
            self.game.work.tick()
            return _compare([options[first]], [options[second]])

        ordered = sorted(sorted(options, key=lambda mask: options[mask][0]), key=cmp_to_key(compare))
        ranks = [0] * len(self.forms)
        for at, mask in enumerate(ordered):
            ranks[mask] = ranks[ordered[at - 1]] + compare(mask, ordered[at - 1]) if at else 1
        return ranks

    def _moves(self, homes: list[int], concept: str) -> Iterator[bool]:
        def agree(old: int, new: int) -> bool:
            return all(rank[new] >= rank[old] for at, rank in enumerate(self._ranks) if (old & new) >> at & 1)

        for at, rank in enumerate(self._ranks):
            bit = 1 << at
            if not (home := next((home for home in homes if home & bit), 0)):
                continue
            for target in [0] if concept == "rational" else [0, *homes]:
                if rank[target | bit] > rank[home]:
                    welcome = concept == "nash" or agree(target, target | bit)
                    yield welcome and (concept != "contractual" or agree(home, home ^ bit))

    # A set of coalitions is an integer, with the bit T set for each coalition T in it.

    @cached_property
    def _formable(self) -> int:
        return _as_set(np.array(self.forms))

    @cached_property
    def _rank_array(self) -> Ints:
        return np.array(self._ranks)

    def _find_opinions(self, home: int) -> tuple[int, int, int, int]:
        """The coalitions in which someone of `home` loses, does not gain, gains, and takes part."""
        ranks = self._rank_array[[at for at in range(len(self.agents)) if home >> at & 1]]
        present, change = ranks > 0, ranks - ranks[:, [home]]
        loses, no_gain, gains, meets = (
            _as_set((present & test).any(axis=0)) for test in (change < 0, change <= 0, change > 0, True)
        )
        return loses, no_gain, gains, meets

    def _joint_opinions(self, homes: list[int]) -> tuple[int, int, int]:
        loses = no_gain = gains = 0
        for home in homes:
            own = self._opinions(home)
            loses, no_gain, gains = loses | own[0], no_gain | own[1], gains | own[2]
        return loses, no_gain, gains

    def _blocking(self, homes: list[int]) -> tuple[int, int]:
        """The coalitions of their agents in which all agree, and those of them in which one gains."""
        loses, _, gains = self._joint_opinions(homes)
        agreeable = self._within(sum(homes)) & ~loses
        return agreeable, agreeable & gains

    def _within(self, agents: int) -> int:
        return self._formable & ~self._opinions((len(self.forms) - 1) ^ agents)[3]

    def _rearranges(self, homes: list[int]) -> bool:
        agreeable, blocking = self._blocking(homes)

        @cache
        def coverable(agents: int) -> bool:
            self.game.work.tick()
            parts = agreeable & self._within(agents) & self._opinions(agents & -agents)[3]
            return not agents or any(coverable(agents ^ part) for part in _each(parts))

        return any(coverable(sum(homes) ^ first) for first in _each(blocking))

    def _find_worth(self, mask: int) -> Near:
        self.game.work.tick()
        worth = value_worth(self.game, self.members[mask])
        return float(worth), worth

    def _beats(self, new: Sequence[int], old: Sequence[int], ties: bool = False) -> bool:
        """What cannot form is worth minus infinity, and beats nothing."""
        if not all(self.forms[mask] for mask in new):
            return False
        if not all(self.forms[mask] for mask in old):
            return True
        return _compare([*map(self._worth, new)], [*map(self._worth, old)]) >= (0 if ties else 1)

    def _find_best_split(self, mask: int) -> tuple[int, ...]:
        """The set whole, unless some partition of it beats that."""
        self.game.work.tick()
        best: tuple[int, ...] = (mask,)
        for part, rest in _halves(mask):
            if self.forms[part] and self._beats(split := (part, *self._best_split(rest)), best):
                best = split
        return best

    def _find_superadditive(self, mask: int, ties: bool) -> bool:
        self.game.work.tick()
        smaller = (mask ^ 1 << at for at in range(len(self.agents)) if mask >> at & 1)
        return all(self._superadditive(part, ties) for part in smaller) and not any(
            self._beats(halves, [mask], ties) for halves in _halves(mask)
        )


def _as_set(chosen: Bools | np.bool_) -> int:
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


def _each(coalitions: int) -> Iterator[int]:
    while coalitions:
        yield (mask := coalitions.bit_length() - 1)
        coalitions ^= 1 << mask


def _unions(homes: list[int]) -> Iterator[int]:
    unions = [0]
    for home in homes:
        yield from (union | home for union in unions[1:])
        unions += [union | home for union in unions]
