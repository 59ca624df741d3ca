"""The concepts in which several coalitions change at once: `pareto`, `dhp`, `dhp-pareto` and `dc`."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain, combinations, islice, zip_longest
from typing import Any, TypeVar

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.capabilities import Located, Pooled, least_pair_loss
from cpfl_opt.games.game import Game
from cpfl_opt.games.grid import mask_of, members_of
from cpfl_opt.games.hedonic.regrouping import MOST_COALITIONS, HedonicScreen
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.silo.regrouping import RegroupingScreen
from cpfl_opt.games.subgames import subgame
from cpfl_opt.limits import Limit
from cpfl_opt.stability.blocking import Demand, Search
from cpfl_opt.stability.moves import single_moves
from cpfl_opt.stability.optimality import Proof, challenge
from cpfl_opt.stability.standing import Standing
from cpfl_opt.stability.witness import Witness
from cpfl_opt.stability.worths import Worths, halves

MOST_TRIED = 1 << 20
"""Unions, agreeable coalitions or sets that one verdict may look at."""
MOST_SPLIT_PLAINLY = 14
_FEWEST_TO_OPTIMISE = 9
_FIRST_TRIES = 2048
_HINTS = 50

T = TypeVar("T")


def gaining_union(
    game: Game, coalitions: Sequence[Members], pareto: bool, limit: Limit
) -> list[Members] | None:
    """Coalitions of a partition whose union raises the value or, with `pareto`, harms none and helps one."""
    standing = Standing(game, Partition.from_members(game.names, coalitions))
    regrouping = Regrouping(standing, "dhp-pareto" if pareto else "dhp", limit)
    witness = next(regrouping.unions(), None)
    return None if witness is None else sorted({standing.home(at) for at in witness.formed[0]})


def gaining_split(game: Game, members: Members, pareto: bool, limit: Limit) -> list[Members] | None:
    """Parts of a coalition that raise the value or, with `pareto`, harm none and help one."""
    labels = np.arange(game.size)
    labels[list(members)] = members[0]
    standing = Standing(game, Partition(game.names, labels))
    witness = next(Regrouping(standing, "dhp-pareto" if pareto else "dhp", limit).splits(members), None)
    return None if witness is None else list(witness.formed)


class Regrouping:
    """The search for one concept's witnesses."""

    def __init__(self, standing: Standing, concept: str, limit: Limit) -> None:
        self._standing, self._game, self._concept = standing, standing.game, concept
        self._limit, self._search = limit, Search(standing, limit)
        self._optimum: Proof | None = None
        self._unsplit: dict[Members, Proof] = {}

    def witnesses(self) -> Iterator[Witness]:
        """At least one, if the concept fails."""
        if self._concept == "pareto":
            return self._pareto()
        return self._dc() if self._concept.endswith("dc") else self._dhp()

    def evidence(self) -> dict[str, Any] | None:
        """What the checker needs beyond its own search, once `witnesses` has given none."""
        if self._optimum is not None:
            return {"optimum": self._optimum()}
        splits = [{"coalition": list(members), "steps": proof()} for members, proof in self._unsplit.items()]
        return {"splits": splits} if splits else None

    def unions(self) -> Iterator[Witness]:
        for chosen in _at_most(self._possible_unions(), "unions"):
            yield from self._union(chosen)

    def splits(self, home: Members) -> Iterator[Witness]:
        if len(home) == 1:
            return
        if self._concept == "dhp-pareto":
            yield from self._rearrangements(home)
            return
        part = subgame(self._game, home) if len(home) >= _FEWEST_TO_OPTIMISE else None
        if part is not None:
            whole = Partition(part.names, np.zeros(part.size, dtype=np.int64))
            if isinstance(better := challenge(part, whole, self._limit), Partition):
                yield self._by_value([tuple(home[at] for at in ms) for ms in better.coalitions], [home])
            else:
                self._unsplit[home] = better
        elif len(home) > MOST_SPLIT_PLAINLY:
            raise Stopped(f"a coalition of a table can be split only up to {MOST_SPLIT_PLAINLY} members")
        else:
            worths = self._worths([(at,) for at in home])
            if len(parts := worths.best_parts((1 << len(home)) - 1)) > 1:
                yield self._by_value(map(worths.members, parts), [home])

    def _dhp(self) -> Iterator[Witness]:
        homes, unions = self._standing.coalitions, _at_most(self._possible_unions(), "unions")
        first = list(islice(unions, _FIRST_TRIES))
        many = len(first) == _FIRST_TRIES
        for chosen in chain(self._hinted_unions() if many else (), first):
            yield from self._union(chosen)
        if many and (self._concept == "dhp" or self._standing.alone_is_best) and self._is_optimal:
            return
        unfinished = None
        for home in sorted(homes, key=len):
            try:
                yield from self.splits(home)
            except Stopped as cause:
                self._limit.check()
                unfinished = cause
        if many and (screened := self._screened_unions()) is not None:
            for firsts in screened:
                yield from self._union(tuple(sorted(self._standing.partition.labels[firsts].tolist())))
        elif many and self._concept == "dhp-pareto":
            for union in self._search.meeting(Demand("one"), tuple(range(self._game.size)), homes):
                yield Witness(self._standing, self._concept, (union,))
        else:
            for chosen in unions:
                yield from self._union(chosen)
        if unfinished is not None and not self._is_optimal:
            raise unfinished

    def _possible_unions(self) -> Iterator[tuple[int, ...]]:
        """The numbers of two or more coalitions, fewest first, leaving out some whose union cannot form."""
        standing, homes = self._standing, self._standing.coalitions
        if (listed := self._game.listed()) is not None:
            for members in listed:
                chosen = tuple(sorted(set(standing.partition.labels[list(members)].tolist())))
                if len(chosen) > 1 and sum(len(homes[at]) for at in chosen) == len(members):
                    yield chosen
            return
        if isinstance(self._game, Located) and self._concept == "dhp":
            # N times a union's gain is the sum, over its pairs, of (N_i + N_j) times theirs.
            yield from combinations(range(len(homes)), 2)
            return
        sizes = np.array([len(home) for home in homes])
        caps = np.array([min(self._caps[at] for at in home) for home in homes])
        pending = deque[tuple[int, ...]]((at,) for at in range(len(homes)))
        while pending:
            self._limit.check()
            chosen = pending.popleft()
            later, parts = chosen[-1] + 1, list(chosen)
            fits = sizes[parts].sum() + sizes[later:] <= np.minimum(caps[parts].min(), caps[later:])
            for at in (np.flatnonzero(fits) + later).tolist():
                pending.append((*chosen, at))
                yield pending[-1]

    def _screened_unions(self) -> Iterator[list[int]] | None:
        """Where the game can rule most out: the first members of coalitions whose union may gain."""
        game, homes, pareto = self._game, self._standing.coalitions, self._concept == "dhp-pareto"
        if isinstance(game, Pooled):
            return RegroupingScreen(game, homes, pareto, self._limit).unions()
        if not isinstance(game, Located) or len(homes) > MOST_COALITIONS:
            return None
        screen, firsts = (
            HedonicScreen(game, homes, pareto, self._limit),
            np.array([home[0] for home in homes]),
        )
        pairs = (
            [other, first]
            for at, first in enumerate(firsts.tolist())
            for other in firsts[:at][screen.may_pair(first, firsts[:at])].tolist()
        )
        return chain(pairs, screen.unions())

    def _hinted_unions(self) -> Iterator[tuple[int, ...]]:
        """Among many coalitions, those between which someone wants to move are the likeliest to unite."""
        labels = self._standing.partition.labels
        for move in islice(single_moves(self._standing, "nash", self._limit), _HINTS):
            if len(chosen := set(labels[list(move.formed[0])].tolist())) > 1:
                yield tuple(sorted(chosen))

    def _union(self, chosen: tuple[int, ...]) -> Iterator[Witness]:
        self._limit.check()
        homes = [self._standing.coalitions[at] for at in chosen]
        union = tuple(sorted(chain(*homes)))
        if self._concept == "dhp":
            if self._home_worths.beats([mask_of(chosen)], [1 << at for at in chosen]):
                yield self._by_value([union], homes)
        elif self._standing.forms(union) and Demand("one").met(self._standing, union):
            yield Witness(self._standing, self._concept, (union,))

    def _pareto(self) -> Iterator[Witness]:
        everyone = tuple(range(self._game.size))
        if not self._standing.small:
            for move in single_moves(self._standing, "contractual", self._limit):
                yield Witness(self._standing, self._concept, move.formed)
            if self._is_optimal:
                return
        yield from self._rearrangements(everyone)

    def _rearrangements(self, pool: Members) -> Iterator[Witness]:
        """Ways to regroup whole coalitions of the pool so that all agree and one gains."""
        standing = self._standing
        if next(self._search.meeting(Demand("one"), pool), None) is None:
            return
        options: dict[int, list[int]] = {at: [] for at in pool}
        openings, count, due = [], 0, 1
        for members in _at_most(self._search.meeting(Demand("none"), pool), "agreeable coalitions"):
            mask, count = mask_of(members), count + 1
            for at in members:
                options[at].append(mask)
            if 1 in standing.changes(members):
                openings.append(mask)
            if count == due:  # the list may be endless, and a witness near
                due *= 4
                yield from self._covers(openings, options, steps=4 * count)
        yield from self._covers(openings, options, steps=None)

    def _covers(
        self, openings: list[int], options: dict[int, list[int]], steps: int | None
    ) -> Iterator[Witness]:
        """Start from an opening, and go on placing someone whom the new coalitions have left behind."""
        labels, home_mask = (
            self._standing.partition.labels,
            cache(lambda label: mask_of(self._standing.coalitions[label])),
        )
        pending: list[tuple[int, tuple[int, ...]]] = [(0, (opening,)) for opening in reversed(openings)]
        seen: set[int] = set()
        while pending and (steps is None or len(seen) < steps):
            self._limit.check()
            upset, formed = pending.pop()
            if (placed := sum(formed)) in seen:
                continue
            if len(seen) > 4 * MOST_TRIED:
                raise Stopped("there are too many ways to regroup")
            seen.add(placed)
            for at in members_of(formed[-1]):
                upset |= home_mask(labels[at])
            if upset == placed:
                yield Witness(self._standing, self._concept, tuple(sorted(map(members_of, formed))))
                return
            stranded = min(members_of(upset & ~placed), key=lambda at: len(options[at]))
            fitting = sorted(
                (m for m in options[stranded] if not m & placed), key=lambda m: (m & ~upset == 0, m & upset)
            )
            pending += [(upset, (*formed, mask)) for mask in fitting]

    def _dc(self) -> Iterator[Witness]:
        game = self._game
        if isinstance(game, Located) and len(self._standing.coalitions) == game.size:
            # A set's loss is its pairs' losses, weighted.
            least = least_pair_loss(game)
            if least > 0 or (least == 0 and self._concept == "dc"):
                return
        worths = Worths(game, members_of, self._limit.check)
        for new, old in _at_most(self._dc_comparisons(), "sets", 4 * MOST_TRIED):
            self._limit.check()
            if worths.beats(new, old, ties=self._concept == "strict-dc"):
                yield self._by_value(map(members_of, new), map(members_of, old))

    def _dc_comparisons(self) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
        """Pairs of groups of masks, the first of which must not beat the second. Small sets come first."""
        standing = self._standing

        def crossing(members: Members) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
            pieces: dict[int, int] = {}
            for at in members:
                pieces[standing.home(at)[0]] = pieces.get(standing.home(at)[0], 0) | 1 << at
            if len(pieces) > 1:
                yield [mask_of(members)], list(pieces.values())

        listed, largest = self._game.listed(), max(self._caps)
        for members in listed or ():
            yield from crossing(members)
        for size in range(2, 1 + (largest if listed is None else max(map(len, standing.coalitions)))):
            inner = (mask_of(part) for home in standing.coalitions for part in combinations(home, size))
            outer = combinations(range(self._game.size), size) if listed is None else ()
            yield from _in_turns(
                ((pair, [mask]) for mask in inner for pair in halves(mask)),
                (comparison for members in outer for comparison in crossing(members)),
            )

    @cached_property
    def _is_optimal(self) -> bool:
        """An optimum has no gainful union or split, and no partition dominates it."""
        with suppress(Stopped):
            share = self._limit.within(min(self._limit.remaining / 2, 600))
            outcome = challenge(self._game, self._standing.partition, share)
            self._optimum = None if isinstance(outcome, Partition) else outcome
        return self._optimum is not None

    @cached_property
    def _caps(self) -> list[int]:
        caps = self._game.size_caps() if isinstance(self._game, Pooled) else None
        return caps or [self._game.size] * self._game.size

    @cached_property
    def _home_worths(self) -> Worths:
        return self._worths(self._standing.coalitions)

    def _worths(self, units: Sequence[Members]) -> Worths:
        """Bit i of a mask stands for the agents of `units[i]`."""
        return Worths(
            self._game,
            lambda mask: tuple(sorted(at for bit in members_of(mask) for at in units[bit])),
            self._limit.check,
        )

    def _by_value(self, formed: Iterable[Members], replaced: Iterable[Members]) -> Witness:
        return Witness(self._standing, self._concept, tuple(sorted(formed)), replaced=tuple(sorted(replaced)))


def _at_most(items: Iterator[T], what: str, most: int = MOST_TRIED) -> Iterator[T]:
    yield from islice(items, most)
    if next(items, None) is not None:
        raise Stopped(f"there are more than {most:,} {what} to try")


def _in_turns(*streams: Iterator[T]) -> Iterator[T]:
    return (item for items in zip_longest(*streams) for item in items if item is not None)
