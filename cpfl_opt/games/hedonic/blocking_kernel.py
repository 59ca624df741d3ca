"""Branch-and-bound for coalitions in which every member's error is at most its cap.

With c the centroid and r = Q/N, agent k's error is |c - x_k|^2 + V + (S + V r - 2 V n_k) / N. Since r is the
weighted mean of the n_k, it is one more coordinate of the centroid of the `points` (x_k, n_k).
A node says who is in, out or free, and has a box: a row (low, high) for each coordinate and a last one for N.
`rooms` are the caps less V, with a margin for the roundings in one error. `pads` cover those of a centroid.
"""

import math

import numpy as np
from numpy.typing import NDArray

from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.kernels import Kernel, inner

States = NDArray[np.int8]
OUT, FREE, IN = 0, 1, 2
_AGENT_BIAS = 1.0
"""How much coarser than the heaviest free agent's effect a box must be to be worth halving."""


@inner
def _drop_hopeless(
    state: States, box: Floats, points: Floats, rooms: Floats, noise: float, prior: float, error: float
) -> bool:
    """Put out whoever is over its cap all through the box, and narrow N. False if the node is empty."""
    last = points.shape[1] - 1
    least, most = box[-1, 0], box[-1, 1]
    fixed, total, easiest, hardest = 0.0, 0.0, math.inf, 0.0
    for agent in range(len(state)):
        if state[agent] == OUT:
            continue
        own, room = points[agent, last], rooms[agent]
        for axis in range(last):
            room -= max(0.0, box[axis, 0] - points[agent, axis], points[agent, axis] - box[axis, 1]) ** 2
        load = noise + prior * (box[last, 0] - 2 * own)
        if own > most or load / (most if load > 0 else max(least, own)) > room:
            if state[agent] == IN:
                return False
            state[agent] = OUT
            continue
        needed = max(own, load / room) if load > 0 and room > 0 else own
        total, easiest = total + own, min(easiest, needed)
        if state[agent] == IN:
            fixed, hardest = fixed + own, max(hardest, needed)
    box[-1, 0] = max(least, max(fixed, easiest, hardest) * (1 - error))
    box[-1, 1] = min(most, total * (1 + error))
    for agent in range(len(state)):
        if state[agent] == FREE:
            if (fixed + points[agent, last]) * (1 - error) > box[-1, 1]:
                state[agent] = OUT
            elif total * (1 + error) - points[agent, last] < box[-1, 0]:
                state[agent] = IN
    return bool(box[-1, 0] <= box[-1, 1])


@inner
def _farthest(state: States, points: Floats, order: Ints, axis: int, way: int, least: float) -> float:
    """The most that `way` times the centroid's coordinate can be at N >= least: a fractional knapsack."""
    count, moment = 0.0, 0.0
    for agent in range(len(state)):
        if state[agent] == IN:
            count += points[agent, -1]
            moment += points[agent, -1] * way * points[agent, axis]
    for turn in range(len(order)):
        agent = order[turn] if way < 0 else order[len(order) - 1 - turn]
        if state[agent] == FREE:
            taken, place = points[agent, -1], way * points[agent, axis]
            if count > 0 and place * count <= moment:  # it pulls back, so take only what N needs
                taken = min(taken, least - count)
                if taken <= 0:
                    break
            count, moment = count + taken, moment + taken * place
    return moment / count if count > 0 else -math.inf


@inner
def _narrow_centroid(state: States, box: Floats, points: Floats, orders: Ints, pads: Floats) -> bool:
    for axis in range(points.shape[1]):
        low = -_farthest(state, points, orders[axis], axis, -1, box[-1, 0]) - pads[axis]
        high = _farthest(state, points, orders[axis], axis, 1, box[-1, 0]) + pads[axis]
        box[axis, 0], box[axis, 1] = max(box[axis, 0], low), min(box[axis, 1], high)
        if box[axis, 0] > box[axis, 1]:
            return False
    return True


@inner
def _openness(state: States) -> int:
    free = 0
    for agent in range(len(state)):
        free += int(state[agent] == FREE)
    return free


@inner
def _row_to_halve(state: States, box: Floats, points: Floats, pads: Floats, noise: float, own: float) -> int:
    """The row of the box that leaves errors most open, or -1 if an agent with `own` samples does so more."""
    last = points.shape[1] - 1
    scatter, count, widest = 0.0, 0.0, 0
    for axis in range(last):
        if box[axis, 1] - box[axis, 0] > box[widest, 1] - box[widest, 0]:
            widest = axis
    for agent in range(len(state)):
        if state[agent] != OUT:
            count += 1
            for axis in range(last):
                scatter += (points[agent, axis] - (box[axis, 0] + box[axis, 1]) / 2) ** 2
    least, most, width = box[-1, 0], box[-1, 1], box[widest, 1] - box[widest, 0]
    by_place = width * math.sqrt(scatter / count) if width > 8 * pads[widest] else 0.0
    by_count = noise * (1 / least - 1 / most) if most > least * (1 + 1e-6) else 0.0
    if max(by_place, by_count) <= _AGENT_BIAS * own / most * (scatter / count + noise / most):
        return -1
    return widest if by_place > by_count else len(box) - 1


@inner
def _branch(states: States, boxes: Floats, top: int, row: int, agent: int, classes: Ints) -> None:
    """Replace the top node by two: halve a row of the box, or decide on an agent."""
    for other in range(states.shape[1]):
        states[top + 1, other] = states[top, other]
        # Of interchangeable free agents, a coalition that takes any may as well take this one.
        if row < 0 and classes[other] == classes[agent] and states[top, other] == FREE:
            states[top, other] = OUT
    for each in range(boxes.shape[1]):
        boxes[top + 1, each, 0], boxes[top + 1, each, 1] = boxes[top, each, 0], boxes[top, each, 1]
    if row < 0:
        states[top + 1, agent] = IN
    else:
        low, high = boxes[top, row, 0], boxes[top, row, 1]
        middle = math.sqrt(low * high) if row == boxes.shape[1] - 1 else (low + high) / 2
        boxes[top, row, 1] = boxes[top + 1, row, 0] = middle


@Kernel
def advance(
    states: States,
    boxes: Floats,
    top: int,
    points: Floats,
    orders: Ints,
    pads: Floats,
    rooms: Floats,
    classes: Ints,
    noise: float,
    prior: float,
    error: float,
    passes: int,
) -> tuple[int, bool]:
    """Work on the stack of nodes until it is empty or full, the passes are spent, or a coalition is found.

    Returns the index of the top node, and whether that node is a coalition.
    """
    while passes > 0 and 0 <= top < len(states) - 1:
        passes -= 1
        state, box = states[top], boxes[top]
        before = _openness(state)
        if not (
            _narrow_centroid(state, box, points, orders, pads)
            and _drop_hopeless(state, box, points, rooms, noise, prior, error)
        ):
            top -= 1
        elif before == 0:
            if _drop_hopeless(state, box, points, rooms, noise, prior, error):  # now with its own N
                return top, True
            top -= 1
        elif _openness(state) == before:
            heaviest = 0
            for agent in orders[-1]:
                heaviest = agent if state[agent] == FREE else heaviest
            row = _row_to_halve(state, box, points, pads, noise + prior * box[-2, 0], points[heaviest, -1])
            _branch(states, boxes, top, row, heaviest, classes)
            top += 1
    return top, False
