"""Bounds on excesses: a coalition's worth less its members' shares of a point."""

from collections.abc import Sequence
from fractions import Fraction
from math import gcd
from typing import Any

import numpy as np

from cpfl_opt.checker.games.base import Game, common_step, whole_numbers
from cpfl_opt.checker.lists.scan import candidates, classes_of
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import Bools, Floats, Members, array, positions, rational, record
from cpfl_opt.checker.reals import Real, add_up, bounds, ln
from cpfl_opt.checker.region import Region
from cpfl_opt.checker.work import Invalid, require

Weights = list[tuple[Members, Fraction]]


def read_point(game: Game, given: Any, twins: list[Members]) -> list[Real]:
    point = [_read_real(game, entry) for entry in game.work.each(array(given, "a point", game.size))]
    require(all(point[at] == point[c[0]] for c in twins for at in c), "twins have different shares")
    return point


def read_weights(game: Game, given: Any) -> Weights:
    weights = []
    for entry in game.work.each(array(given, "the weights")):
        members, weight = array(entry, "a weighted coalition", 2)
        weights.append((positions(members, "a weighted coalition", game.size), rational(weight, "a weight")))
        require(weights[-1][1] > 0, "a weight must be positive")
        require(game.forms(weights[-1][0]), "a weighted coalition cannot form")
    return weights


def cover(game: Game, weights: Weights) -> list[Fraction]:
    """Each agent's total weight."""
    tops, under = whole_numbers((weight for _, weight in weights), game.work)
    totals = [0] * game.size
    for (members, _), top in game.work.each(zip(weights, tops, strict=True)):
        for at in members:
            totals[at] += top
    return [Fraction(total, under) for total in game.work.each(totals)]


def balanced_worth(game: Game, weights: Weights) -> Real:
    require(all(total == 1 for total in cover(game, weights)), "the weights do not cover each agent once")
    return add_up(game.worth(members) * weight for members, weight in game.work.each(weights))


def excess(game: Game, point: list[Real], members: Members) -> Real:
    return game.worth(members) - add_up(point[at] for at in members)


class Span:
    """The combinations of some coalitions, where twins count as one. Held as the vectors normal to them."""

    def __init__(self, game: Game, twins: list[Members]) -> None:
        self._work, classes = game.work, classes_of(game, twins)
        self.normals = [[int(at in members) for at in range(game.size)] for members in classes]

    def holds(self, vector: Sequence[Fraction]) -> bool:
        tops, _ = whole_numbers(vector, self._work)
        return not any(sum(a * b for a, b in zip(n, tops, strict=True)) for n in self.normals)

    def holds_coalition(self, members: Members) -> bool:
        return not any(sum(normal[at] for at in members) for normal in self.normals)

    def add(self, members: Members) -> None:
        products = [sum(normal[at] for at in members) for normal in self.normals]
        if (place := next((at for at, product in enumerate(products) if product), None)) is not None:
            pivot, factor = self.normals.pop(place), products.pop(place)
            combined = [
                [own * factor - other * product for own, other in zip(normal, pivot, strict=True)]
                for normal, product in zip(self.normals, products, strict=True)
            ]
            self.normals = [[entry // d for entry in normal] for normal in combined for d in [gcd(*normal)]]


def require_at_most(
    game: Game, point: list[Real], most: Real, twins: list[Members], settled: Span | None = None
) -> None:
    """No coalition that can form has a larger excess, the settled ones aside."""
    prices, allowance = [bounds(share)[0] for share in point], bounds(most)[0]
    if all(isinstance(number, Fraction) for number in (*point, most)) and (step := game.step()):
        allowance += common_step([step, allowance, *prices]) / 2  # a larger excess is a whole step larger
    scanned = game if settled is None else _Unsettled(game, settled)
    pricing = Pricing(scanned, Region(game.size), 1, prices, {1: allowance}, twins)
    for members in game.work.each(candidates(pricing, Fraction(0), {"method": "scan"})):
        matters = settled is None or not settled.holds_coalition(members)
        if matters and game.forms(members) and excess(game, point, members) > most:
            raise Invalid(f"the coalition {game.show(members)} has a larger excess than claimed")


class _Unsettled(Game):
    """For a scan, which may pass over the settled coalitions."""

    def __init__(self, game: Game, settled: Span) -> None:
        super().__init__({}, game.names, game.size, game.work)
        self._game = game
        game.work.hold(max(max(map(abs, n)) for n in settled.normals), "units of a normal", 1 << 56)
        self._normals = np.array(settled.normals, dtype=np.int64).T

    def estimate(self, rows: Bools, columns: Bools) -> tuple[Floats, Floats]:
        worths, error = self._game.estimate(rows, columns)
        labels: dict[bytes, int] = {}
        by_row, by_column = (
            [labels.setdefault(line.tobytes(), len(labels)) for line in half]
            for half in (rows @ self._normals, -(columns @ self._normals))
        )
        return np.where(np.equal.outer(by_row, by_column), np.nan, worths), error

    def listed(self) -> list[Members] | None:
        return self._game.listed()

    def utilities(self, members: Members) -> list[Real]:
        return self._game.utilities(members)

    def canonical(self) -> list[Any]:
        return self._game.canonical()


def _read_real(game: Game, given: Any) -> Real:
    if not isinstance(given, dict):
        return rational(given, "a share", 1e306)
    record(given, "a share", ["rational", "logs"])
    terms: list[Real] = [rational(given["rational"], "a share", 1e306)]
    for term in game.work.each(array(given["logs"], "the logarithms")):
        argument, factor = (rational(entry, "a logarithm") for entry in array(term, "a logarithm", 2))
        require(argument.denominator == 1 and 1 < argument < 1 << 16384, "a logarithm has a bad argument")
        require(abs(factor) < 1e300, "a logarithm's factor is too large")
        terms.append(ln(argument) * factor)
    return add_up(terms)
