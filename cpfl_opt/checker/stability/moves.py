"""The concepts in which one agent moves, in a game of any size."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np

from cpfl_opt.checker.reading import Floats, Ints, Members
from cpfl_opt.checker.stability.state import State

Move = tuple[int, Members]


def holds(state: State, concept: str) -> bool:
    candidates = _all_moves(state, concept) if state.bounds is None else _screened_moves(state, concept)
    return not any(is_move(state, concept, mover, target) for mover, target in state.work.each(candidates))


def is_move(state: State, concept: str, mover: int, target: Members) -> bool:
    """Whether joining the target, a coalition of the partition or nobody, breaks the concept."""
    joined = tuple(sorted((*target, mover)))
    if mover in target or not state.game.forms(joined) or state.change(mover, joined) <= 0:
        return False
    if concept == "contractual":
        left = tuple(at for at in state.home(mover) if at != mover)
        return state.agreeable(joined) and (not left or state.agreeable(left))
    return (
        {"rational": not target, "nash": True}[concept]
        if concept != "individual"
        else state.agreeable(joined)
    )


def _all_moves(state: State, concept: str) -> Iterator[Move]:
    agents, listed, homes = range(state.game.size), state.game.listed(), set(state.homes)
    yield from product(agents, [()] if concept == "rational" or listed is not None else [(), *homes])
    for members in state.work.each(listed or ()):
        cuts = ((mover, members[:at] + members[at + 1 :]) for at, mover in enumerate(members))
        yield from (move for move in cuts if move[1] in homes)


def _screened_moves(state: State, concept: str) -> Iterator[Move]:
    """One mover stands for its class. Two targets stand for their kind, as the mover may be in one."""
    bounds, consent, seen = state.bounds, concept != "nash", Counter[int]()
    assert bounds is not None
    targets = []
    for label, kind in enumerate(state.kinds):
        seen[kind] += 1
        targets += [label] * (seen[kind] <= 2)
    leaves, low, high = _tree(np.array(targets), bounds.places, bounds.features)
    everyone = np.unique(state.classes)
    for free in bounds.released(everyone) if concept == "contractual" else [everyone]:
        yield from product(bounds.going_alone(free).tolist(), [()])
        pending = [(free, np.ones_like(free))] * (concept != "rational")
        while pending:
            state.work.tick()
            movers, nodes = pending.pop()
            if len(movers) > 1 and len(movers) * low.shape[1] > 1 << 16:
                pending += zip(np.array_split(movers, 2), np.array_split(nodes, 2), strict=True)
                continue
            kept = bounds.near(movers, low[nodes], high[nodes], consent)
            movers, nodes = movers[kept], nodes[kept]
            if (nodes < len(leaves)).any():  # all nodes of a block are of one depth
                pending.append((np.tile(movers, 2), np.concatenate([2 * nodes, 2 * nodes + 1])))
            elif len(movers):
                labels = leaves[nodes - len(leaves)]
                away = labels != state.labels[movers]
                for able, joined in bounds.joining(movers[away], labels[away], consent):
                    yield from zip(able.tolist(), (state.homes[label] for label in joined), strict=True)


def _tree(targets: Ints, places: Floats, features: Floats) -> tuple[Ints, Floats, Floats]:
    """The leaves of a binary tree in which node i is above 2i and 2i + 1, and each node's box of features.

    Any order of the leaves is sound. Halving by the widest of the `places` makes the boxes small.
    """
    groups = np.resize(targets, (1, 1 << (len(targets) - 1).bit_length()))
    while groups.shape[1] > 1:
        axes = np.argmax([np.ptp(axis[groups], axis=1) for axis in places.T], axis=0)
        groups = np.take_along_axis(groups, np.argsort(places[groups, axes[:, None]]), axis=1)
        groups = groups.reshape(2 * len(groups), -1)
    leaves = groups.reshape(-1)
    low, high = np.tile(features[leaves], (2, 2, 1))
    for width in (len(leaves) >> up for up in range(1, len(leaves).bit_length())):
        low[width : 2 * width] = low[2 * width : 4 * width].reshape(width, 2, -1).min(axis=1)
        high[width : 2 * width] = high[2 * width : 4 * width].reshape(width, 2, -1).max(axis=1)
    return leaves, low, high
