"""The concepts in which one agent moves."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.stability.standing import MoveScreen, Standing
from cpfl_opt.stability.witness import Witness

Move = tuple[int, Members]
"""A mover, and the coalition that it joins, which is empty if it goes alone."""

_MOST_CELLS = 1 << 16


def single_moves(standing: Standing, concept: str, limit: Limit) -> Iterator[Witness]:
    """Moves that break the concept: at least one if there is any, and all if the standing is thorough."""
    for mover, target in _candidates(standing, concept, limit):
        limit.check()
        joined = tuple(sorted((*target, mover)))
        if mover in target or not standing.forms(joined) or not standing.gains(mover, joined):
            continue
        left = tuple(at for at in standing.home(mover) if at != mover) if concept == "contractual" else ()
        formed = (joined, left) if left else (joined,)
        if concept == "nash" or all(map(standing.agreeable, formed)):
            yield Witness(standing, concept, formed, mover)


def _candidates(standing: Standing, concept: str, limit: Limit) -> Iterator[Move]:
    agents = range(standing.game.size)
    if standing.screen is not None:
        yield from _screened(standing, standing.screen, concept, limit)
        return
    yield from product(agents, [()])
    if concept == "rational":
        return
    if standing.small or (listed := standing.game.listed()) is None:
        yield from product(agents, standing.coalitions)
        return
    for members in listed:
        for at, mover in enumerate(members):
            if (target := members[:at] + members[at + 1 :]) and standing.home(target[0]) == target:
                yield mover, target


def _screened(standing: Standing, screen: MoveScreen, concept: str, limit: Limit) -> Iterator[Move]:
    labels, consent = standing.partition.labels, concept != "nash"
    everyone = np.arange(len(labels))
    if concept != "contractual":
        yield from product(screen.may_gain_alone(everyone).tolist(), [()])
    if concept == "rational":
        return
    # One agent speaks for its class, and two coalitions for their kind: one of them may be its own.
    speakers = np.unique(standing.classes, return_index=True)[1]
    by_kind = np.argsort(standing.kinds, kind="stable")
    kinds = np.concatenate([[-1, -1], standing.kinds[by_kind]])
    boxes = _Boxes(screen, by_kind[kinds[2:] != kinds[:-2]])
    for movers in screen.may_be_released(speakers, limit) if concept == "contractual" else [speakers]:
        if concept == "contractual":
            yield from product(screen.may_gain_alone(movers).tolist(), [()])
        for near, targets in boxes.within_reach(movers, consent, limit):
            away = labels[near] != targets
            for able, joined in screen.may_join(near[away], targets[away], consent, limit):
                yield from ((int(at), standing.coalitions[to]) for at, to in zip(able, joined, strict=True))


class _Boxes:
    """A k-d tree over coalitions. Node i has the children 2i and 2i + 1, and bounds their features."""

    def __init__(self, screen: MoveScreen, coalitions: Ints) -> None:
        self._screen, self._depth = screen, (len(coalitions) - 1).bit_length()
        self._leaves = _halved(np.resize(coalitions, 1 << self._depth), screen.places)
        lows, highs = [screen.features[self._leaves]], [screen.features[self._leaves]]
        for _ in range(self._depth):
            lows.append(np.minimum(lows[-1][::2], lows[-1][1::2]))
            highs.append(np.maximum(highs[-1][::2], highs[-1][1::2]))
        self._low, self._high = (np.concatenate([ends[-1], *ends[::-1]]) for ends in (lows, highs))

    def within_reach(self, movers: Ints, consent: bool, limit: Limit) -> Iterator[tuple[Ints, Ints]]:
        """Blocks of (mover, coalition) that the screen cannot rule out."""
        pending = [(movers, np.ones(len(movers), dtype=np.int64))]
        most = max(1, _MOST_CELLS // self._low.shape[1])
        while pending:
            limit.check()
            movers, nodes = pending.pop()
            if len(movers) > most:
                half = len(movers) // 2
                pending += [(movers[half:], nodes[half:]), (movers[:half], nodes[:half])]
                continue
            kept = self._screen.may_reach(
                movers, self._low.take(nodes, 0), self._high.take(nodes, 0), consent
            )
            movers, nodes = movers[kept], nodes[kept]
            if len(nodes) and nodes[0] >= len(self._leaves):
                yield movers, self._leaves[nodes - len(self._leaves)]
            elif len(nodes):
                pending.append((movers.repeat(2), np.column_stack([2 * nodes, 2 * nodes + 1]).reshape(-1)))


def _halved(items: Ints, places: Floats) -> Ints:
    """Reorder 2^n items so that each half, quarter, ... is cut across its widest coordinate."""
    axes = np.ascontiguousarray(places.T)
    rows = items[None]
    while rows.shape[1] > 2:
        widest = np.ptp(axes[:, rows], axis=2).argmax(axis=0)
        order = np.argpartition(axes[widest[:, None], rows], rows.shape[1] // 2, axis=1)
        rows = np.take_along_axis(rows, order, axis=1).reshape(2 * len(rows), -1)
    return rows.reshape(-1)
