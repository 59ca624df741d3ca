"""What the concepts demand of a cover, in terms of each agent's exact ranks.

Every rule here holds for each stable partition, whichever coalitions that can form are known. If all the
rational ones are known, the rules of the six `NATIVE` concepts are also sufficient.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.lists.scan import as_members
from cpfl_opt.checker.reading import Bools, Ints, Members
from cpfl_opt.checker.reals import Real
from cpfl_opt.checker.search.pool import MOST_CELLS, Alone, batches, can_form, utility_range

NATIVE = {"rational", "nash", "individual", "in-coalition-core", "core", "strict-core"}
OUTSIDE = 1 << 30
"""The rank of an agent that is not a member."""


class Rules:
    def __init__(
        self, game: Game, concepts: set[str], options: Bools, deviations: Bools | None, twins: list[Members]
    ) -> None:
        """`deviations` are further coalitions that can form, or None if the options are the whole pool."""
        self._game = game
        known = [options, options[:0] if deviations is None else deviations]
        if "nash" in concepts or (
            deviations is not None and concepts & {"individual", "core", "strict-core"}
        ):
            known += self._joins(options, "nash" in concepts)
        rows = np.concatenate(known)
        rows = rows[np.unique(_firsts(rows))]
        self.orbits = _firsts(_canonical(rows, twins))
        self.ranks = self._rank(rows, twins)
        self.places = {key: at for at, key in enumerate(_keys(rows))}
        self.strict = "strict-core" in concepts

        threatening = bool(concepts & {"core", "strict-core"})
        unblocked = np.ones(len(rows) if threatening else len(options), dtype=np.bool_)
        if "perfect" in concepts:
            tops = np.where(rows, self.ranks, 0).max(axis=0, initial=0)
            unblocked = (self.ranks >= tops).all(axis=1)
        elif concepts & {"core", "strict-core", "in-coalition-core"}:
            asked, which = np.unique(self.orbits[: len(unblocked)], return_inverse=True)
            all_gain = not concepts & {"strict-core", "in-coalition-core"}
            unblocked = ~self._blocked_from_within(rows, asked, all_gain)[which]
        self.options = np.flatnonzero(unblocked[: len(options)])
        self.threats = self.ranks[np.flatnonzero(unblocked & threatening)]
        """Each needs a member who does at least as well as in it; if `strict`, better, unless all tie."""
        self.needs = np.where(options, self.ranks[: len(options)], -1)
        """With an option in use, each agent has at least this rank."""
        self.has_moves = bool(concepts & {"nash", "individual"})
        if self.has_moves:
            self._add_moves(rows, "nash" in concepts)

    def row_of(self, members: Members) -> int:
        return self.places.get(sum(1 << at for at in members), -1)

    def _joins(self, options: Bools, unasked: bool) -> Iterator[Bools]:
        """Options with one more agent, leaving out only moves that surely fail."""
        game, count = self._game, 0
        alone = Alone(game).low
        for batch in batches(game, options):
            before = np.where(batch, utility_range(game, batch)[0], -np.inf)
            for agent in game.work.each(range(game.size)):
                joined = batch | (np.arange(game.size) == agent)
                hosts = np.flatnonzero(~batch[:, agent])
                hosts = hosts[can_form(game, joined[hosts])]
                after = utility_range(game, joined[hosts])[1]
                kept = (after[:, agent] >= alone[agent]) & (unasked or (after >= before[hosts]).all(axis=1))
                count += int(kept.sum())
                game.work.hold(count * game.size, "cells of coalitions", MOST_CELLS)
                yield joined[hosts[kept]]

    def _rank(self, rows: Bools, twins: list[Members]) -> Any:
        game = self._game
        leader = {at: members[0] for members in twins for at in members}
        ends = [np.array(utility_range(game, batch))[:, batch] for batch in batches(game, rows)]
        lows, highs = np.concatenate([np.zeros((2, 0)), *ends], axis=1)
        owners, agents = np.nonzero(rows)

        @cache
        def utilities(row: int) -> dict[int, Real]:
            game.work.tick()
            members = next(as_members(rows[row : row + 1]))
            return dict(zip((leader.get(at, at) for at in members), game.utilities(members), strict=True))

        ranks = np.full(rows.shape, OUTSIDE, dtype=np.int32)
        for agent in game.work.each(range(game.size)):
            own = np.flatnonzero(agents == agent)
            own = own[np.argsort(lows[own])]
            ranks[owners[own], agent] = np.arange(len(own))
            breaks = 1 + np.flatnonzero(lows[own[1:]] > np.maximum.accumulate(highs[own[:-1]]))
            starts = np.concatenate([[0], breaks, [len(own)]])
            for run in np.flatnonzero(np.diff(starts) > 1):  # floats cannot order these
                tied = owners[own[starts[run] : starts[run + 1]]]
                distinct, which = np.unique(self.orbits[tied], return_inverse=True)
                exact = [utilities(row)[leader.get(agent, agent)] for row in distinct.tolist()]
                steps = np.zeros(len(exact), dtype=np.int32)
                for before, at in game.work.each(pairwise(sorted(range(len(exact)), key=exact.__getitem__))):
                    steps[at] = steps[before] + (exact[at] > exact[before])
                ranks[tied, agent] = starts[run] + steps[which]
        return ranks

    def _blocked_from_within(self, rows: Bools, asked: Ints, all_gain: bool) -> Bools:
        """Look up the subsets of one coalition, or of several alike at once."""
        blocked = np.zeros(len(asked), dtype=np.bool_)
        popular = np.argsort(-rows.sum(axis=0), kind="stable")
        waiting = [(np.arange(len(asked)), np.arange(len(rows)), 0)]
        while waiting:
            self._game.work.tick()
            places, subsets, depth = waiting.pop()
            own = self.ranks[asked[places]]
            # A blocking subset has no outsider, and no member who loses against all these coalitions.
            subsets = subsets[(self.ranks[subsets] >= own.min(axis=0, initial=OUTSIDE)).all(axis=1)]
            if len(places) > 1 and len(places) * len(subsets) > 2000 and depth < len(popular):
                holds = own[:, popular[depth]] < OUTSIDE
                waiting += [
                    (part, subsets, depth + 1) for part in (places[holds], places[~holds]) if len(part)
                ]
                continue
            other = self.ranks[subsets][:, None]
            gains = (other > own) & (other < OUTSIDE)
            agreed = (gains | (other == OUTSIDE) if all_gain else other >= own).all(axis=2)
            blocked[places] = (agreed & gains.any(axis=2)).any(axis=0)
        return blocked

    def _add_moves(self, rows: Bools, unasked: bool) -> None:
        keys = list(self.places)
        for agent in self._game.work.each(range(self._game.size)):
            joined = np.flatnonzero(rows[:, agent])
            hosts = np.array(
                [self.places.get(keys[at] ^ 1 << agent, OUTSIDE) for at in joined.tolist()], dtype=np.int64
            )
            joined, hosts = joined[hosts < len(self.needs)], hosts[hosts < len(self.needs)]
            if not unasked:
                agreed = ((self.ranks[joined] >= self.ranks[hosts]) | ~rows[hosts]).all(axis=1)
                joined, hosts = joined[agreed], hosts[agreed]
            self.needs[hosts, agent] = self.ranks[joined, agent]


def _keys(rows: Bools) -> list[int]:
    packed = np.packbits(rows, axis=1, bitorder="little")
    data, width = packed.tobytes(), packed.shape[1]
    return [int.from_bytes(data[at : at + width], "little") for at in range(0, len(data), width)]


def _firsts(rows: Bools) -> Ints:
    """For each row, the first that equals it."""
    first: dict[int, int] = {}
    return np.array([first.setdefault(key, at) for at, key in enumerate(_keys(rows))], dtype=np.int64)


def _canonical(rows: Bools, twins: list[Members]) -> Bools:
    rows = rows.copy()
    for members in twins:
        rows[:, members] = np.arange(len(members)) < rows[:, members].sum(axis=1, keepdims=True)
    return rows
