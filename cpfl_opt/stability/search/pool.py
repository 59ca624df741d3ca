"""Listing the coalitions that can form, or those that are also individually rational, as rows of a matrix."""

from collections.abc import Iterator, Sequence

import numpy as np

from cpfl_opt.games.capabilities import Located, Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.games.growth import Batch, batches, grown
from cpfl_opt.games.hedonic.radii import Radii
from cpfl_opt.games.names import Members
from cpfl_opt.games.silo.screen import SiloScreen
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Floats, slack
from cpfl_opt.numerics.reals import Exact, float_above, float_below

_VISITS_PER_COALITION = 10


def as_rows(coalitions: Sequence[Members], agents: int) -> Bools:
    rows = np.zeros((len(coalitions), agents), dtype=np.bool_)
    rows[
        [row for row, members in enumerate(coalitions) for _ in members], [at for m in coalitions for at in m]
    ] = True
    return rows


def members_in(row: Bools) -> Members:
    return tuple(row.nonzero()[0].tolist())


class Screen:
    """Exact tests on many coalitions at once: floats settle most, and the game the rest."""

    def __init__(self, game: Game, limit: Limit) -> None:
        self.game, self._limit = game, limit
        self._alone: list[Exact | None] = [
            game.utilities((at,))[0] if game.forms((at,)) else None for at in range(game.size)
        ]
        self.alone_low = np.array([-np.inf if u is None else float_below(u) for u in self._alone])
        """Below each agent's utility alone; -inf where it cannot be alone."""
        self._alone_high = np.array([-np.inf if u is None else float_above(u) for u in self._alone])
        self._leaders = {at: members[0] for members in game.twins() for at in members}
        self._silo = SiloScreen(game) if isinstance(game, Pooled) else None
        self.caps = np.array(
            (game.size_caps() if isinstance(game, Pooled) else None) or [game.size] * game.size
        )

    def forms(self, rows: Bools) -> Bools:
        game = self.game
        kept: Bools = ~(rows & (self.caps < rows.sum(axis=1, keepdims=True))).any(axis=1)
        for group in game.apart_groups:
            kept &= rows[:, group].sum(axis=1) <= 1
        for group in game.together_groups:
            kept &= rows[:, group].sum(axis=1) % len(group) == 0
        if game.restricted and not (
            isinstance(game, Located) or (isinstance(game, Pooled) and game.size_caps())
        ):
            doubtful = kept if self._silo is None else kept & ~self._silo.surely_affordable(rows)
            for at in np.flatnonzero(doubtful):
                self._limit.check()
                kept[at] = game.forms(members_in(rows[at]))
        return kept

    def rational(self, rows: Bools) -> Bools:
        """Of coalitions that can form, those in which nobody gains by being alone."""
        low, high = self.game.utility_bounds(rows)
        kept: Bools = np.asarray(~(rows & (high < self.alone_low)).any(axis=1))
        known: dict[Members, bool] = {}  # twins make many coalitions alike
        for at in np.flatnonzero(
            kept & (rows & (low < self._alone_high)).any(axis=1) & (rows.sum(axis=1) > 1)
        ):
            self._limit.check()
            members = members_in(rows[at])
            if (makeup := tuple(sorted(self._leaders[member] for member in members))) not in known:
                pairs = zip(self.game.utilities(members), (self._alone[m] for m in members), strict=True)
                known[makeup] = all(alone is None or utility >= alone for utility, alone in pairs)
            kept[at] = known[makeup]
        return kept

    def worth_bounds(self, rows: Bools) -> tuple[Floats, Floats]:
        game = self.game
        bounds = np.empty((2, len(rows)))
        for batch in batches(rows, self._limit):
            if self._silo is not None:
                bounds[:, batch] = self._silo.worth_bounds(rows[batch])
            elif isinstance(game, Located):
                utilities = np.array(game.utility_bounds(rows[batch])) * rows[batch]
                outwards = slack(game.size) * np.abs(utilities) * np.array([-1, 1])[:, None, None]
                bounds[:, batch] = (utilities + outwards) @ game.exact_samples.floats
            else:
                worths = [game.worth(members_in(row)) for row in rows[batch]]
                bounds[:, batch] = [float_below(w) for w in worths], [float_above(w) for w in worths]
        return bounds[0], bounds[1]


def list_pool(screen: Screen, rational: bool, most: int, limit: Limit) -> Bools | None:
    """Every coalition that can form and, if asked, is rational. None if there are more than `most`."""
    found, count, visited = [np.zeros((0, screen.game.size), dtype=np.bool_)], 0, 0
    for rows in _candidates(screen, rational, limit):
        visited += len(rows)
        rows = rows[screen.forms(rows)]
        found.append(rows[screen.rational(rows)] if rational else rows)
        count += len(found[-1])
        if count > most or visited > _VISITS_PER_COALITION * most:
            return None
    return np.concatenate(found)


def _candidates(screen: Screen, rational: bool, limit: Limit) -> Iterator[Bools]:
    """Rationality is not inherited by subsets, so a coalition is dropped only if no superset can have it."""
    game = screen.game
    if (listed := game.listed()) is not None:
        rows = as_rows(listed, game.size)
        yield from (rows[batch] for batch in batches(rows, limit))
        return
    allowed, weights, radii = np.ones((game.size, game.size), dtype=np.bool_), np.zeros(game.size), None
    if rational and isinstance(game, Located):
        weights = game.exact_samples.floats
        radii = Radii(game, weights, game.squared_distances, -screen.alone_low)
        allowed = radii.compatible()
    for group in game.apart_groups:
        allowed[np.ix_(group, group)] = False

    def narrow(inside: Bools, free: Bools) -> Batch:
        cap = np.where(inside, screen.caps, game.size).min(axis=1, keepdims=True)
        free = free & (np.minimum(cap, screen.caps) > inside.sum(axis=1, keepdims=True))
        hopeful = slice(None) if radii is None else radii.may_grow(inside, free)
        return inside[hopeful], free[hopeful]

    yield from grown(allowed, weights, narrow, limit)
