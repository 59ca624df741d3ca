"""Lloyd's iteration on weighted points, its seeding, and the search for a number of clusters."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints

_BLOCK = 1 << 17
"""Scores that fit the processor's cache."""
_CANCELLED = 1e-7
"""A squared distance below this share of the squared lengths has lost too many digits in a dot product."""


class Clusters(NamedTuple):
    centres: Floats
    """The centroids; a cluster that lost all its points keeps its last one."""
    labels: Ints
    distortion: float
    rounds: int


def nearest(points: Floats, centres: Floats) -> Ints:
    """The position of the nearest centre to each point."""
    origin = centres.mean(axis=0)
    shifted = centres - origin
    halves, step = (shifted**2).sum(axis=1) / 2, max(64, _BLOCK // max(centres.shape))
    labels, doubtful = np.empty(len(points), np.int64), np.empty(len(points), bool)
    for at in range(0, len(points), step):
        rows = slice(at, at + step)
        block = points[rows] - origin
        scores, lengths = halves - block @ shifted.T, _squares(block)
        labels[rows] = scores.argmin(axis=1)
        doubtful[rows] = lengths + 2 * scores[np.arange(len(block)), labels[rows]] < _CANCELLED * lengths
    again, step = np.flatnonzero(doubtful), max(1, _BLOCK // centres.size)
    for at in range(0, len(again), step):
        some = again[at : at + step]
        labels[some] = _squares(points[some, None] - centres).argmin(axis=1)
    return labels


def _squares(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", vectors, vectors))


def group_sums(points: Floats, weights: Floats, labels: Ints, count: int) -> tuple[Floats, Floats]:
    """Each group's weight, and its weighted sum of points."""
    width = points.shape[1]
    sums, step = np.zeros(count * width), max(count, _BLOCK // width)
    for at in range(0, len(points), step):
        block = slice(at, at + step)
        cells = labels[block, None] * width + np.arange(width)
        sums += np.bincount(cells.ravel(), (points[block] * weights[block, None]).ravel(), len(sums))
    return np.bincount(labels, weights, count).astype(np.float64), sums.reshape(count, width)


class Points:
    """Weighted points, held centred and scaled."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self.weights = weights
        self._origin = weights @ points / weights.sum()
        self._points = points - self._origin
        self._unit = float(max(self._points.max(), -self._points.min())) or 1.0
        self._points /= self._unit
        self._lengths = _squares(self._points)

    @cached_property
    def _single(self) -> Any:
        return self._points.astype(np.float32)

    def seeds(self, count: int, generator: np.random.Generator, limit: Limit | None = None) -> Floats:
        """Greedy k-means++, on a sample if the points are many. Fewer come back if fewer are distinct.

        At the limit, the rest are drawn all at once.
        """
        points, weights, lengths = self._points, self.weights, self._lengths
        if len(points) > (size := max(4000, 100 * count)):
            # Half the draws favour distant points, so that a small far cluster is not missed.
            odds = weights * (lengths + ((weights @ lengths) / weights.sum() or 1))
            rows = _drawn(odds, size, generator)
            points, weights, lengths = points[rows], weights[rows] / odds[rows], lengths[rows]
        chosen = [int(_drawn(weights, 1, generator)[0])]
        squares, noise = _squares(points - points[chosen[0]]), _CANCELLED * lengths
        while len(chosen) < count and (odds := weights * squares).any():
            if limit is not None and limit.reached:
                rest = min(count - len(chosen), int(np.count_nonzero(shares := odds / odds.sum())))
                chosen += generator.choice(len(odds), rest, replace=False, p=shares).tolist()
                break
            trials = _drawn(odds, 4 + 2 * int(np.log(count)), generator)
            reached = -2 * points[trials] @ points.T
            reached += lengths
            reached += lengths[trials, None]
            np.minimum(reached, squares, out=reached)
            best = int((reached @ weights).argmin())
            chosen.append(int(trials[best]))
            close = np.flatnonzero(reached[best] <= noise)
            reached[best, close] = np.minimum(squares[close], _squares(points[close] - points[chosen[-1]]))
            squares = reached[best]
        return np.asarray(self._origin + self._unit * points[chosen])

    def lloyd(self, start: Floats, tolerance: float, limit: Limit) -> Clusters:
        """Alternate nearest centres and centroids until a round gains at most this share of the distortion.

        It ends after the round in which the limit is reached.
        """
        centres, count = (start - self._origin) / self._unit, len(start)
        labels = nearest(self._points, centres)
        masses, sums = group_sums(self._points, self.weights, labels, count)
        total, previous, rounds = float(self.weights @ self._lengths), np.inf, 0
        leads = np.zeros(len(labels))
        while True:
            rounds, before = rounds + 1, centres.copy()
            filled = (np.bincount(labels, minlength=count) > 0) & (masses > 0)
            centres[filled] = sums[filled] / masses[filled, None]
            distortion = total - float((centres[filled] * sums[filled]).sum())
            if cancelled := distortion < _CANCELLED * total:
                distortion = float(self.weights @ _squares(self._points - centres[labels]))
            if previous - distortion <= tolerance * distortion or limit.reached:
                return Clusters(
                    self._origin + self._unit * centres, labels, distortion * self._unit**2, rounds
                )
            previous = distortion
            if cancelled:  # tight clusters far apart leave no digits for the short cuts below
                labels, leads = nearest(self._points, centres), np.zeros(len(labels))
                masses, sums = group_sums(self._points, self.weights, labels, count)
                continue
            # A point stays while its centre's lead exceeds what the centres have moved since (Hamerly).
            shifts = np.linalg.norm(centres - before, axis=1)
            leads -= (shifts + shifts.max())[labels]
            # Single precision may pick who moves while its rounding is far below the distances at stake.
            movers, targets = self._moves(centres, labels, leads, single=distortion > 1e-3 * total)
            moved = self._points[movers]
            for groups, sign in ((labels[movers], -1), (targets, 1)):
                mass, added = group_sums(moved, self.weights[movers], groups, count)
                masses += sign * mass
                sums += sign * added
            labels[movers] = targets

    def _moves(self, centres: Floats, labels: Ints, leads: Floats, single: bool) -> tuple[Ints, Ints]:
        """The points that have a nearer centre than their own, and that centre.

        It looks at the points whose lead is used up, and renews it.
        """
        points = self._single if single else self._points
        halves = ((centres**2).sum(axis=1, keepdims=True) / 2).astype(points.dtype)
        rounded, step = centres.astype(points.dtype), max(256, _BLOCK // len(centres))
        doubtful, movers, targets = np.flatnonzero(leads <= 0), [labels[:0]], [labels[:0]]
        for at in range(0, len(doubtful), step):
            rows = doubtful[at : at + step]
            scores = rounded @ points.take(rows, axis=0).T
            scores -= halves
            cells = labels[rows] * len(rows) + np.arange(len(rows))
            own = scores.take(cells)
            scores.put(cells, -np.inf)
            rival = scores.max(axis=0)
            near, far = np.sqrt(np.maximum(self._lengths[rows] - 2 * np.array([own, rival]), 0))
            leads[rows] = far - near
            better = np.flatnonzero(rival > own)
            movers.append(rows[better])
            targets.append(scores[:, better].argmax(axis=0))
        return np.concatenate(movers), np.concatenate(targets)


def _drawn(odds: Floats, count: int, generator: np.random.Generator) -> Ints:
    running = odds.cumsum()
    return np.asarray(np.searchsorted(running, (1 - generator.random(count)) * running[-1]))


def best_count(cost: Callable[[int], float], charge: float, most: int, limit: Limit) -> int:
    """A count whose cost, which is at least `charge` times the count, beats those of its neighbours.

    It doubles the count while that can pay, and then looks around the best with shrinking steps.
    """
    cost = cache(cost)
    best, count = 1, 1
    while count < min(most, 4 * best) and charge * (count + 1) < cost(best) and not limit.reached:
        count = min(2 * count, most)
        best = min(best, count, key=cost)
    step = max(2, best // 2)
    while step and not limit.reached:
        nearby = [n for n in (best - step, best + step) if 1 <= n <= most and charge * n < cost(best)]
        better = min([best, *nearby], key=cost)
        best, step = better, step // 2 if better == best else step
    return best
