"""Any game, as a table."""

from fractions import Fraction
from functools import cached_property
from typing import Any, cast

import numpy as np

from cpfl_opt.checker.games.base import COMMON_KEYS, Game, common_step
from cpfl_opt.checker.reading import ROUNDOFF, Bools, Floats, Members, Vector, array, rational, record
from cpfl_opt.checker.reals import Real, add_up
from cpfl_opt.checker.work import Work, require


def read_table(document: Any, work: Work) -> Game:
    record(document, "the instance", ["game", "agents", "values"], COMMON_KEYS)
    values = document["values"]
    by_entry = isinstance(values, list) and (not values or isinstance(values[0], dict))
    names = array(document["agents"], "the agents")
    return (ListedTable if by_entry else CompleteTable)(document, names, work)


class ListedTable(Game):
    def __init__(self, document: Any, names: list[Any], work: Work) -> None:
        super().__init__(document, names, len(names), work)
        self.payoffs: dict[Members, list[Fraction]] = {}
        for entry in document["values"]:
            work.tick()
            shared = isinstance(entry, dict) and "value" in entry
            record(entry, "an entry of the table", ["coalition", "value" if shared else "payoffs"])
            members = self.members(entry["coalition"])
            require(members not in self.payoffs, "a coalition is listed twice")
            if shared:
                self.payoffs[members] = [rational(entry["value"], "a value", 1e300) / len(members)] * len(
                    members
                )
            else:
                by_name = dict(
                    zip(entry["coalition"], array(entry["payoffs"], "payoffs", len(members)), strict=True)
                )
                self.payoffs[members] = [
                    rational(by_name[self.names[at]], "a payoff", 1e300) for at in members
                ]
        for at in range(self.size):
            self.payoffs.setdefault((at,), [Fraction(0)])

    def utilities(self, members: Members) -> list[Real]:
        return list(self.payoffs[members])

    def allows(self, members: Members) -> bool:
        return members in self.payoffs

    def listed(self) -> list[Members]:
        return list(self.payoffs)

    def step(self) -> Fraction:
        return self._step

    @cached_property
    def _step(self) -> Fraction:
        return common_step(cast(Fraction, add_up(payoffs)) for payoffs in self.payoffs.values())

    def canonical(self) -> list[Any]:
        return [sorted(self.payoffs.items())]


class CompleteTable(Game):
    """Entry m is the value of the coalition whose agents are the bits of m."""

    def __init__(self, document: Any, names: list[Any], work: Work) -> None:
        super().__init__(document, names, len(names), work)
        self.values = Vector(document["values"], "the values", 1e300)
        require(self.size < 40 and len(self.values) == 1 << self.size, "a complete table needs 2^K values")

    def worth(self, members: Members) -> Fraction:
        return self.values[sum(1 << at for at in members)]

    def utilities(self, members: Members) -> list[Real]:
        return [self.worth(members) / len(members)] * len(members)

    def estimate(self, rows: Bools, columns: Bools) -> tuple[Floats, Floats]:
        bits = 1 << np.arange(self.size)
        values = self.values.floats[np.add.outer(rows @ bits, columns @ bits)]
        return values, np.abs(values) * (2 * ROUNDOFF)

    def estimate_utilities(self, inside: Bools) -> tuple[Floats, Floats]:
        shares = (self.values.floats[inside @ (1 << np.arange(self.size))] / inside.sum(axis=1))[
            :, None
        ] * inside
        return shares, np.abs(shares) * (4 * ROUNDOFF)

    def interchangeable(self, first: int, second: int) -> bool:
        low, high = sorted((first, second))
        cube = self.values.floats.reshape(-1, 2, 1 << (high - low - 1), 2, 1 << low)
        both = 1 << low | 1 << high
        moved = (mask for mask in self.values.typed if mask & both not in (0, both))
        return np.array_equal(cube[:, 0, :, 1], cube[:, 1, :, 0]) and all(
            self.values[mask] == self.values[mask ^ both] for mask in moved
        )

    def step(self) -> Fraction:
        # If m / 10^p rounds to a float and m has at most 15 digits, it is that float's shortest decimal.
        floats = (
            np.delete(self.values.floats, list(self.values.typed))
            if self.values.typed
            else self.values.floats
        )
        largest = max(floats.max(initial=0), -floats.min(initial=0))
        blocks = np.array_split(floats, 1 + len(floats) // 65536)
        for scale in (10**places for places in range(23) if largest < 1e15 / 10**places):
            if all((np.rint(block * float(scale)) / float(scale) == block).all() for block in blocks):
                return common_step([Fraction(1, scale), *self.values.typed.values()])
        return Fraction(0)

    def canonical(self) -> list[Any]:
        return self.values.canonical()
