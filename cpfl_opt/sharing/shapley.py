"""The Shapley value: what an agent adds to those before it, on average over all orders."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from math import comb, prod
from typing import NamedTuple

import numpy as np

from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.grid import Grid
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Floats, Ints, slack
from cpfl_opt.numerics.decimals import Decimals
from cpfl_opt.numerics.digits import shortest_digits
from cpfl_opt.numerics.reals import Exact, total
from cpfl_opt.numerics.threads import core_count, on_all_cores
from cpfl_opt.sharing import hedonic_shapley
from cpfl_opt.sharing.figures import Figure, Interval, TooLarge
from cpfl_opt.sharing.parts import complete_values
from cpfl_opt.sharing.worths import MOST_AGENTS, Worths


class Term(NamedTuple):
    """A summand of the worths in some rows of the grid: the unit, times each entry, times its factor."""

    rows: Ints
    unit: Fraction
    whole: Ints
    """Below 2^58."""
    factors: Floats | None = None
    """Whole numbers up to 100."""


Terms = Callable[[Ints], Iterable[Term]]

_FEW_CELLS = 1 << 10
_MOST_CELLS_ONE_BY_ONE = 1 << 18
_MOST_CELLS_BY_TEXT = 1 << 17
_MOST_THREADS = 4
"""Each keeps sums of its own."""
_LIMB = 29
_POWERS = np.array([0.0, 100, 10, 1, 0])


def shapley_value(worths: Worths) -> list[Figure]:
    """Exact, unless logarithms or denominators would run to many thousands. Then it gives intervals."""
    game = worths.game
    worths.require_all()
    if isinstance(game, Located) and (
        hedonic_shapley.has_few_totals(game)
        or (worths.grid.cells > _FEW_CELLS and hedonic_shapley.can_visit_all(game))
    ):
        return list(hedonic_shapley.shapley_value(game, worths.limit))
    cells = worths.grid.cells
    if cells <= _FEW_CELLS or (game.size > MOST_AGENTS and cells <= _MOST_CELLS_ONE_BY_ONE):
        return list(_one_by_one(worths))
    if game.size > MOST_AGENTS:
        raise TooLarge(f"it takes up to {MOST_AGENTS} agents, or more of a few kinds")
    grid = Grid([(at,) for at in range(game.size)])
    floats = worths.ceilings if cells == grid.cells else game.ceilings(grid, worths.limit)
    return _from_floats(worths, grid, floats)


def _from_floats(worths: Worths, grid: Grid, floats: Floats) -> list[Figure]:
    game, limit = worths.game, worths.limit
    filled = floats.reshape(-1)[1:]
    scale = max(float(filled.max()), -float(filled.min()))
    scale += 2 * float(game.charge(game.size)) if isinstance(game, Pooled) else 0
    # Ceilings are within slack(12 K + 64) of this scale. The rest covers the checker's coarser rounding.
    error = slack(32 * game.size + 256) * scale + 4 * UNDERFLOW

    def multiples(unit: Fraction) -> Terms:
        return lambda rows: [Term(rows, unit, np.rint(_worths_in(floats, rows) / float(unit)).astype(int))]

    if error < (step := game.step()) / 4:
        return list(_from_terms(grid, multiples(step), limit))
    values = complete_values(game)
    if values is not None and values.dtype == np.float64:
        decimals = _decimals_by_text if grid.cells <= _MOST_CELLS_BY_TEXT else partial(_decimals, limit)
        return list(_from_terms(grid, partial(decimals, floats), limit))
    if not isinstance(game, Located | Pooled) and worths.grid.cells <= _MOST_CELLS_ONE_BY_ONE:
        return list(_one_by_one(worths))
    reach = 2 * Fraction(error)  # a mean of differences of two worths
    return [Interval(x - reach, x + reach) for x in _from_terms(grid, multiples(reach / 2048), limit)]


def _worths_in(floats: Floats, rows: Ints) -> Floats:
    """A copy, in which the empty coalition is worth 0."""
    worths = floats[rows]
    worths[rows == 0, 0] = 0
    return worths


def _decimals(limit: Limit, floats: Floats, rows: Ints) -> Iterator[Term]:
    """What the floats mean. Three neighbouring counts of places share a unit, and most rows need only it."""
    found = shortest_digits(_worths_in(floats, rows).reshape(-1), limit)
    digits, places = found.digits.reshape(len(rows), -1), found.places.reshape(len(rows), -1)
    fewest, most = places.min(axis=1), places.max(axis=1)
    for last in range(int(fewest.min()) + 2, int(most.max()) + 3, 3):
        near = np.flatnonzero((fewest <= last) & (most > last - 3))
        if (factors := _POWERS.take(places[near] - (last - 3), mode="clip")).any():
            yield Term(rows[near], Fraction(10) ** -last, digits[near], factors)


def _decimals_by_text(floats: Floats, rows: Ints) -> Iterator[Term]:
    """The same for a table too small to repay loading a kernel."""
    whole, scale = Decimals(_worths_in(floats, rows)).integers()
    sizes, signs = np.abs(whole), np.sign(whole)
    for shift in range(0, sizes.max().bit_length(), 2 * _LIMB):
        yield Term(rows, Fraction(2**shift, scale), (signs * (sizes >> shift & 4**_LIMB - 1)).astype(int))


def _chances(agents: int) -> list[Fraction]:
    """That just a given set of k others comes before an agent. The last entry, 0, also serves k = -1."""
    return [*(Fraction(1, agents * comb(agents - 1, others)) for others in range(agents)), Fraction(0)]


def _one_by_one(worths: Worths) -> list[Exact]:
    agents, masks = worths.game.size, worths.grid.masks(slice(None)).reshape(-1)[1:]
    chances = _chances(agents)
    terms: list[list[Exact]] = [[] for _ in worths.classes]
    for mask, counts in zip(masks.tolist(), worths.counts(masks).tolist(), strict=True):
        worths.limit.check()
        size, weighted = sum(counts), worths.of(mask) * prod(map(comb, worths.sizes, counts))
        joined, passed = weighted * chances[size - 1], weighted * -chances[size]
        for own, count, twins in zip(terms, counts, worths.sizes, strict=True):
            own += [joined] * count + [passed] * (twins - count)
    return worths.by_agent([total(own) / twins for own, twins in zip(terms, worths.sizes, strict=True)])


def _from_terms(grid: Grid, terms: Terms, limit: Limit) -> list[Fraction]:
    """The value is linear in the worths, so each core takes some blocks as if the others were worth 0."""
    hands = min(core_count(), _MOST_THREADS, len(grid.blocks))
    parts = on_all_cores(lambda at: _from_blocks(grid, grid.blocks[at::hands], terms, limit), range(hands))
    return [sum(own, Fraction(0)) for own in zip(*parts, strict=True)]


def _from_blocks(grid: Grid, blocks: list[slice], terms: Terms, limit: Limit) -> list[Fraction]:
    """Needs only the sums of worths by size, over all coalitions and over those of each agent."""
    sums = _LayerSums(grid)
    for block in blocks:
        limit.check()
        for term in terms(np.arange(len(grid.rows))[block]):
            sums.add(term)
    chances = _chances(grid.agents)
    shares = [Fraction(0)] * grid.agents
    for unit, (*inside, overall) in sums.totals():
        for at, own in enumerate(inside):
            layers = enumerate(zip(own, overall, strict=True))
            shares[at] += unit * sum(chances[k - 1] * a - chances[k] * (b - a) for k, (a, b) in layers)
    return shares


class _LayerSums:
    """Exact sums in floats: a limb times its factor is below 2^36, and no float sum has over 2^15 of them."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._row_sizes, self._column_sizes = (np.bitwise_count(half) for half in (grid.rows, grid.columns))
        self._layers = np.equal.outer(self._column_sizes, np.arange(self._column_sizes.max() + 1)) * 1.0
        self._sums: dict[Fraction, tuple[Floats, Floats]] = {}

    def add(self, term: Term) -> None:
        rows, unit, whole, factors = term
        for part, limb in ((unit * 2**_LIMB, whole >> _LIMB), (unit, whole & 2**_LIMB - 1)):
            if part not in self._sums:
                self._sums[part] = (
                    np.zeros((len(self._row_sizes), self._layers.shape[1])),
                    np.zeros((self._row_sizes.max() + 1, len(self._column_sizes))),
                )
            by_row, by_column = self._sums[part]
            floats = limb.astype(np.float64) if factors is None else limb * factors
            by_row[rows] += floats @ self._layers
            for size, line in zip(self._row_sizes[rows].tolist(), floats, strict=True):
                by_column[size] += line

    def totals(self) -> Iterator[tuple[Fraction, list[list[int]]]]:
        """For each unit: one row an agent and a last row for all coalitions, one column a size."""
        grid = self._grid
        for unit, (by_row, by_column) in self._sums.items():
            rows = self._by_size(by_row, self._row_sizes)
            inside = grid.row_members.T @ rows
            inside += grid.column_members.T @ self._by_size(by_column.T, self._column_sizes)
            yield unit, [*inside.tolist(), rows.sum(axis=0).tolist()]

    def _by_size(self, sums: Floats, own_sizes: Ints) -> Ints:
        shifted = np.zeros((len(sums), self._grid.agents + 1), dtype=np.int64)
        np.put_along_axis(shifted, own_sizes[:, None] + np.arange(sums.shape[1]), sums.astype(np.int64), 1)
        return shifted
