"""From the optimum, make individually acceptable moves until none is left.

On a line with equal samples, only end agents move, to the adjacent coalition. That this ends in a stable
partition is observed, not proved.
"""

from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.game import Game
from cpfl_opt.games.hedonic.line import Line, size_penalty, why_no_equal_line
from cpfl_opt.games.partition import Partition
from cpfl_opt.heuristics.outcome import Options, Outcome
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Ints
from cpfl_opt.optimum.intervals.search import cheapest

_MOST_MOVES_EACH = 10
"""Beyond so many end moves for each agent, the general search takes over, since it notices cycles."""


def obstacle(game: Any) -> str | None:
    return None if isinstance(game, Game) else "it needs a finite game"


def needs_start(game: Game) -> bool:
    """Whether the caller must find the optimum, and pass it as the start."""
    return why_no_equal_line(game) is not None


def run(game: Any, options: Options, limit: Limit) -> Outcome:
    if options.start is not None:
        return _by_any_moves(game, game.partition(options.start), 0, limit)
    line, penalty = Line(game.exact_means, game.exact_samples), size_penalty(game)
    optimum = cheapest(line, penalty * game.exact_samples[0], limit).cuts
    if penalty <= 0:
        return Outcome(line.partition(game.names, optimum), details={"moves": 0})
    row = _Row(line, penalty, optimum)
    at_rest = row.settle(_MOST_MOVES_EACH * line.size, limit)
    partition = line.partition(game.names, row.cuts())
    if not at_rest:
        return _by_any_moves(game, partition, row.moves, limit)
    note = "No end agent has an acceptable move to the adjacent coalition."
    return Outcome(partition, details={"moves": row.moves}, note=note)


def _by_any_moves(game: Game, partition: Partition, moves: int, limit: Limit) -> Outcome:
    """Brent's method finds a cycle while it remembers one partition."""
    from cpfl_opt.stability.dynamics import next_move
    from cpfl_opt.stability.verdicts import judge

    mark, marked_at = partition, moves
    try:
        while (following := next_move(game, partition, "individual", limit)) is not None:
            partition, moves = following, moves + 1
            if partition == mark:
                cycle = [partition]
                while len(cycle) < moves - marked_at:
                    cycle.append(next_move(game, cycle[-1], "individual", limit) or partition)
                details = {"moves": moves, "cycle": [step.to_list() for step in cycle]}
                note = f"The moves run in a cycle of {len(cycle):,} partitions, so this one is not stable."
                return Outcome(partition, details=details, note=note)
            if moves.bit_count() == 1:
                mark, marked_at = partition, moves
            limit.report(f"{moves:,} moves")
            limit.check()
        # Only where some coalitions cannot form can a move lead nowhere.
        verdict = judge(game, partition, "individual", limit) if game.restricted else None
    except Stopped as cause:
        return Outcome(partition, details={"moves": moves}, stopped=str(cause))
    if verdict is not None and verdict.holds is None:
        return Outcome(partition, details={"moves": moves}, stopped=verdict.stopped)
    if verdict is not None and not verdict.holds:
        note = f"This is a dead end, and not stable. {verdict.witness} Those left behind cannot form."
        return Outcome(partition, details={"moves": moves, "dead_end": True}, note=note)
    return Outcome(partition, details={"moves": moves}, note="No agent has an acceptable move left.")


class _Row:
    """Adjacent intervals, in exact integers. Each cut knows the cuts before and after it."""

    def __init__(self, line: Line, penalty: Fraction, cuts: Ints) -> None:
        self._points, unit, _, _ = line.integers
        self._sums = [0, *accumulate(self._points)]
        self._top, self._bottom = (penalty * unit**2).as_integer_ratio()
        places = cuts.tolist()
        self._after = dict(pairwise(places))
        self._before = {right: left for left, right in pairwise(places)}
        self.moves = 0

    def cuts(self) -> Ints:
        return np.sort([0, *self._before])

    def settle(self, most_moves: int, limit: Limit) -> bool:
        """Always make the leftmost move. Returns whether none is left."""
        cut = self._after[0]
        while cut in self._after:
            low, high = self._before[cut], self._after[cut]
            if self._moves(cut - 1, low, cut, cut - 1, high, high - 1):
                self._shift(cut, cut - 1)
            elif self._moves(cut, cut, high, low, cut + 1, low):
                self._shift(cut, cut + 1)
            else:
                cut = high
                continue
            if self.moves >= most_moves or limit.reached:
                return False
            cut = low or self._after[0]
        return True

    def _moves(self, mover: int, start: int, end: int, new_start: int, new_end: int, farthest: int) -> bool:
        """Whether the mover gains, and the receiver farthest from it, and so every receiver, agrees."""
        if self._change(mover, start, end, new_start, new_end) >= 0:
            return False
        old_start, old_end = new_start + (mover == new_start), new_end - (mover != new_start)
        return self._change(farthest, old_start, old_end, new_start, new_end) <= 0

    def _change(self, agent: int, start: int, end: int, new_start: int, new_end: int) -> int:
        """Has the sign of the change in an agent's error."""
        point, size, new_size = self._points[agent], end - start, new_end - new_start
        bias = (self._sums[end] - self._sums[start] - size * point) * new_size
        new_bias = (self._sums[new_end] - self._sums[new_start] - new_size * point) * size
        return (new_bias**2 - bias**2) * self._bottom + self._top * size * new_size * (size - new_size)

    def _shift(self, cut: int, place: int) -> None:
        low, high = self._before.pop(cut), self._after.pop(cut)
        for left, right in ((low, place), (place, high)):
            if left < right:  # an interval that empties vanishes
                self._after[left], self._before[right] = right, left
        self.moves += 1
