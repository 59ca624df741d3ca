"""Coalitions of weighted points in which every member reaches a floor."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.growth import Batch, grown
from cpfl_opt.games.hedonic.blocking_kernel import FREE, IN, advance
from cpfl_opt.games.hedonic.radii import Radii
from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints, slack

_PROBED_CELLS = 1 << 17
_PROBE_ROUNDS = 6
_MOST_STACKED = 1 << 28
_CELLS_A_TURN = 1 << 19
_TURNS_ALONE = 12
_TURNS_A_MARGIN = 60
_FEW_AXES = 3
_MOST_GROWN = 1000
_HEAD_START = 32
_MARGINS = (1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 1e-5, 1e-7)


class Cloud:
    """Some agents of a game, with floats below the utilities that they demand."""

    def __init__(self, game: Located, agents: Ints, floors: Floats) -> None:
        self._game, self._agents, self._caps = game, agents, -floors
        self._samples = game.exact_samples.floats[agents]
        whole, scale = game.exact_means.integers(agents)
        self._means: Floats = ((whole - whole[0]) / scale).astype(np.float64)  # an offset costs no accuracy
        self._noise, self._prior = float(game.sampling_variance), float(game.prior_variance)

    def likely(self, limit: Limit) -> Iterator[Members]:
        """A quick guess: about many centres, take those with most to spare, and move to their centroid."""
        centres = self._means[:: max(1, self._means.size * len(self._means) // _PROBED_CELLS)]
        for _ in range(_PROBE_ROUNDS):
            limit.check()
            spare = self._caps - self._distances(centres)
            order = np.argsort(-spare, axis=1)
            counts, squares = (np.cumsum(self._samples[order] ** power, axis=1) for power in (1, 2))
            shared = (self._noise + self._prior * squares / counts) / counts
            margins = np.take_along_axis(spare, order, axis=1) - shared
            margins[:, 0] = -np.inf if len(self._means) > 1 else 0
            inside = np.argsort(order, axis=1) <= margins.argmax(axis=1)[:, None]
            shares = inside * self._samples
            count = shares.sum(axis=1, keepdims=True)
            shares /= count
            centres = shares @ self._means
            spread = 1 + (shares * shares).sum(axis=1, keepdims=True) - 2 * shares
            errors = self._distances(centres) + self._prior * spread + self._noise / count
            least = np.where(inside, self._caps - errors, np.inf).min(axis=1)
            if least.max() > 0:
                yield tuple(sorted(self._agents[inside[least.argmax()]].tolist()))

    def coalitions(self, forced: int, classes: Ints, limit: Limit) -> Iterator[Members]:
        """All that hold the first `forced` agents and meet the demands, and a few that miss by a rounding.

        Of coalitions that differ only by swaps within `classes`, at least one is given.
        """
        by_boxes = self._by_boxes(forced, classes, limit)
        if self._means.shape[1] <= _FEW_AXES or len(self._means) > _MOST_GROWN:
            yield from filter(None, by_boxes)
            return
        # Boxes weaken with every axis, and growing with every agent. Whichever ends first has given all.
        for turn, found in enumerate(self._by_growing(forced, limit), start=1):
            yield from found
            if turn > _HEAD_START and turn % 2:
                if (members := next(by_boxes, None)) is None:
                    return
                yield from [members] * bool(members)

    def _by_growing(self, forced: int, limit: Limit) -> Iterator[Iterator[Members]]:
        distances = np.empty((len(self._means),) * 2)
        for agent, mean in enumerate(self._means):
            limit.check()
            distances[agent] = self._distances(mean[None])
        radii = Radii(self._game, self._samples, distances, self._padded_caps())

        def narrow(inside: Bools, free: Bools) -> Batch:
            hopeful = radii.may_grow(inside, free)
            return inside[hopeful], free[hopeful]

        for rows in grown(radii.compatible(), self._samples, narrow, limit, forced):
            yield (tuple(sorted(self._agents[row].tolist())) for row in rows[radii.may_hold(rows)])

    def _by_boxes(self, forced: int, classes: Ints, limit: Limit) -> Iterator[Members]:
        """Turn by turn, a coalition or ()."""
        # A search that lands on the edge of what is feasible can stay there for ages. So beside it run
        # others that demand more than is needed: at their edge, a rounded solution will do.
        guesses = chain.from_iterable(
            islice(self._search(forced, classes, margin, limit), _TURNS_A_MARGIN) for margin in _MARGINS
        )
        for turn, members in enumerate(self._search(forced, classes, 0.0, limit)):
            yield members or (next(guesses, ()) if turn >= _TURNS_ALONE else ())

    def _search(self, forced: int, classes: Ints, margin: float, limit: Limit) -> Iterator[Members]:
        """Turn by turn, a coalition or (). A margin lowers the caps by that share of a typical one."""
        points = np.column_stack([self._means, self._samples])
        sides = np.array([way * axis for axis in points.T for way in (-1, 1)])
        error = slack(4 * len(points) + points.shape[1])
        pads = 4 * error * np.abs(points).max(axis=0) + UNDERFLOW
        caps = self._padded_caps()
        rooms = caps * (1 + error) - self._prior * (1 - 8 * error) + UNDERFLOW
        goals = self._caps * (1 - 1e-9) if margin else np.empty(0)
        if margin:
            rooms -= margin * np.median(caps[np.isfinite(caps)])
        states = np.full((16, len(points)), FREE, dtype=np.int8)
        states[0, :forced] = IN
        boxes = np.zeros((len(states), points.shape[1] + 1, 2))
        boxes[0, :-1] = np.column_stack([points.min(axis=0) - pads, points.max(axis=0) + pads])
        boxes[0, -1] = self._samples.min() * (1 - error), self._samples.sum() * (1 + error)
        data = (
            points,
            sides,
            np.argsort(-sides, axis=1),
            pads,
            rooms,
            goals,
            classes,
            self._noise,
            self._prior,
        )
        top, passes = 0, 4
        while top >= 0:
            limit.check()
            if top == len(states) - 1:
                if states.nbytes + boxes.nbytes > _MOST_STACKED:
                    raise Stopped("the search for a blocking coalition needs too much memory")
                states, boxes = np.concatenate([states, states]), np.concatenate([boxes, boxes])
            step = advance.sized(10 * passes * points.size, limit)
            top, found = step(states, boxes, top, *data, error, passes)
            yield tuple(sorted(self._agents[states[top] == IN].tolist())) if found else ()
            top, passes = (top - 1, 4) if found else (top, min(2 * passes, 1 + _CELLS_A_TURN // points.size))

    def _padded_caps(self) -> Floats:
        """Rounding the means, and their centroids, moves them by less than this allows."""
        error = slack(4 * len(self._means) + self._means.shape[1] + 1)
        caps: Floats = (
            np.sqrt(self._caps) + (4 * error * np.abs(self._means).max(axis=0) + UNDERFLOW).sum()
        ) ** 2
        return caps

    def _distances(self, centres: Floats) -> Floats:
        offsets = centres[:, None] - self._means
        distances: Floats = np.einsum("ijk,ijk->ij", offsets, offsets)
        return distances
