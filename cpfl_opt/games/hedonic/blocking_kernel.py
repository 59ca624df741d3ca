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
_DIRECTIONS = 8
_TINY = 1e-150
"""No product with a longer direction loses more to underflow than the pads allow."""
_AGENT_BIAS = 0.15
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
def _farthest(
    state: States, samples: Floats, places: Floats, order: Ints, least: float, taken: Floats
) -> float:
    """The largest weighted mean of the places at N >= least: a fractional knapsack.

    `order` has the free agents by falling place. `taken` receives the samples that each contributes.
    """
    count, moment = 0.0, 0.0
    for agent in range(len(state)):
        taken[agent] = samples[agent] if state[agent] == IN else 0.0
        count, moment = count + taken[agent], moment + taken[agent] * places[agent]
    for agent in order:
        if state[agent] == FREE:
            part = samples[agent]
            if count > 0 and places[agent] * count <= moment:  # it pulls back, so take only what N needs
                part = min(part, least - count)
                if part <= 0:
                    break
            taken[agent], count, moment = part, count + part, moment + part * places[agent]
    return moment / count if count > 0 else -math.inf


@inner
def _narrow_centroid(
    state: States, box: Floats, sides: Floats, orders: Ints, pads: Floats, taken: Floats
) -> bool:
    """Rows 2i and 2i + 1 of `sides` hold minus and plus the agents' coordinate i."""
    for axis in range(len(pads)):
        low = -_farthest(state, sides[-1], sides[2 * axis], orders[2 * axis], box[-1, 0], taken)
        high = _farthest(state, sides[-1], sides[2 * axis + 1], orders[2 * axis + 1], box[-1, 0], taken)
        box[axis, 0], box[axis, 1] = max(box[axis, 0], low - pads[axis]), min(box[axis, 1], high + pads[axis])
        if box[axis, 0] > box[axis, 1]:
            return False
    return True


@inner
def _centroid(points: Floats, taken: Floats, centre: Floats) -> None:
    for axis in range(len(centre)):
        count, moment = 0.0, 0.0
        for agent in range(len(taken)):
            count, moment = count + taken[agent], moment + taken[agent] * points[agent, axis]
        centre[axis] = moment / count


@inner
def _out_of_reach(
    state: States, box: Floats, points: Floats, samples: Floats, pads: Floats, taken: Floats
) -> bool:
    """Whether the box lies beyond every centroid in some slanting direction.

    Any direction is sound. Gilbert's method looks for one, by moving a reachable centroid towards the box.
    """
    axes = len(pads) - 1
    near, far, way, places = np.empty(axes), np.empty(axes), np.empty(axes), np.empty(len(state))
    for agent in range(len(state)):
        taken[agent] = samples[agent] if state[agent] != OUT else 0.0
    _centroid(points, taken, near)
    free = _free_agents(state)
    for _ in range(_DIRECTIONS):
        needed, missing, stride = 0.0, 0.0, 0.0
        for axis in range(axes):
            way[axis] = min(max(near[axis], box[axis, 0]), box[axis, 1]) - near[axis]
            needed += way[axis] * box[axis, 0 if way[axis] > 0 else 1] - 2 * abs(way[axis]) * pads[axis]
            missing += way[axis] ** 2
        if missing < _TINY:
            break
        for agent in range(len(state)):
            places[agent] = 0.0
            for axis in range(axes):
                places[agent] += way[axis] * points[agent, axis]
        _sort(free, places)
        if _farthest(state, samples, places, free, box[-1, 0], taken) < needed:
            return True
        _centroid(points, taken, far)
        gain = 0.0
        for axis in range(axes):
            gain, stride = gain + way[axis] * (far[axis] - near[axis]), stride + (far[axis] - near[axis]) ** 2
        for axis in range(axes):
            near[axis] += (far[axis] - near[axis]) * (gain / stride if 0 < gain < stride else 1.0)
    return False


@inner
def _suits_all(points: Floats, taken: Floats, goals: Floats, noise: float, prior: float) -> bool:
    """Round a knapsack's solution up to whole agents, and see in floats whether all beat their goals."""
    count, centre = 0.0, np.empty(points.shape[1])
    for agent in range(len(taken)):
        taken[agent] = points[agent, -1] if taken[agent] > 0 else 0.0
        count += taken[agent]
    _centroid(points, taken, centre)
    for agent in range(len(taken)):
        if taken[agent] > 0:
            error = prior + (noise + prior * (centre[-1] - 2 * taken[agent])) / count
            for axis in range(len(centre) - 1):
                error += (centre[axis] - points[agent, axis]) ** 2
            if error >= goals[agent]:
                return False
    return True


@inner
def _sort(agents: Ints, places: Floats) -> None:
    """By falling place. A Shell sort compiles quickly, and gains from the order of the last direction."""
    gap = len(agents)
    while gap > 1:
        gap = max(1, gap // 4) | 1
        for turn in range(gap, len(agents)):
            agent = agents[turn]
            while turn >= gap and places[agents[turn - gap]] < places[agent]:
                agents[turn] = agents[turn - gap]
                turn -= gap
            agents[turn] = agent


@inner
def _free_agents(state: States) -> Ints:
    free, count = np.empty(len(state), dtype=np.int64), 0
    for agent in range(len(state)):
        free[count] = agent
        count += int(state[agent] == FREE)
    return free[:count]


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
    sides: Floats,
    orders: Ints,
    pads: Floats,
    rooms: Floats,
    goals: Floats,
    classes: Ints,
    noise: float,
    prior: float,
    error: float,
    passes: int,
) -> tuple[int, bool]:
    """Work on the stack of nodes until it is empty or full, the passes are spent, or a coalition is found.

    Returns the index of the top node, and whether that node is a coalition. With `goals`, a node is given up
    for any coalition of its own that beats them, so the search is then no longer complete.
    """
    taken = np.empty(len(points))
    while passes > 0 and 0 <= top < len(states) - 1:
        passes -= 1
        state, box = states[top], boxes[top]
        before = len(_free_agents(state))
        if not (
            _narrow_centroid(state, box, sides, orders, pads, taken)
            and _drop_hopeless(state, box, points, rooms, noise, prior, error)
        ):
            top -= 1
        elif before == 0:
            if _drop_hopeless(state, box, points, rooms, noise, prior, error):  # now with its own N
                return top, True
            top -= 1
        elif len(_free_agents(state)) == before:
            if len(pads) > 2 and _out_of_reach(state, box, points, sides[-1], pads, taken):
                top -= 1
                continue
            if len(goals) and _suits_all(points, taken, goals, noise, prior):
                for agent in range(len(state)):
                    state[agent] = IN if taken[agent] > 0 else OUT
                return top, True
            heaviest = 0
            for agent in orders[-2]:
                heaviest = agent if state[agent] == FREE else heaviest
            row = _row_to_halve(state, box, points, pads, noise + prior * box[-2, 0], points[heaviest, -1])
            _branch(states, boxes, top, row, heaviest, classes)
            top += 1
    return top, False
