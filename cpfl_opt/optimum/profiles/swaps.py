"""Balancing the samples of coalitions by swaps, which keep their sizes."""

import math

import numpy as np

from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.kernels import Kernel, inner
from cpfl_opt.optimum.profiles.region import APART, TOGETHER

_MODULUS = 2147483647


@inner
def _breaches(at: int, labels: Ints, groups: tuple[Ints, Ints, Ints]) -> int:
    """How many of an agent's pairs are wrongly apart or together."""
    place_of, named, relations = groups
    breaches = 0
    if place_of[at] >= 0:
        for place in range(len(named)):
            shared = labels[named[place]] == labels[at]
            breaches += relations[place_of[at], place] & (APART if shared else TOGETHER) > 0
    return breaches


@inner
def _change(pooled: float, moved: float, rate: float, linear: bool) -> float:
    return rate * moved if linear else math.log1p(max(rate * moved / (1 + rate * pooled), -1 + 1e-15))


@Kernel
def anneal(
    labels: Ints,
    agents: tuple[Floats, Ints, Ints],
    groups: tuple[Ints, Ints, Ints],
    coalitions: tuple[Ints, Floats, Floats],
    curve: tuple[float, bool],
    schedule: tuple[float, float, int, int],
) -> None:
    """Simulated annealing in place. No swap breaks a cap or adds to the broken pairs.

    `agents` are samples, caps and the order by samples; `coalitions` are sizes, weights and samples;
    `schedule` is the first temperature, its factor at each step, the steps and a seed.
    """
    samples, caps, order = agents
    sizes, weights, pooled = coalitions
    rate, linear = curve
    temperature, cooling, steps, seed = schedule
    count = len(labels)
    for step in range(steps):
        temperature *= cooling
        seed = seed * 48271 % _MODULUS
        # Agents with similar samples make the swaps that cost little, so near ones are tried more often.
        place = step % count
        reach = max(4, count >> 2 * (seed & 3))
        first, second = order[place], order[(place + 1 + (seed >> 2) % reach) % count]
        here, there = labels[first], labels[second]
        if here == there or caps[first] < sizes[there] or caps[second] < sizes[here]:
            continue
        moved = samples[second] - samples[first]
        gain = weights[here] * _change(pooled[here], moved, rate, linear)
        gain += weights[there] * _change(pooled[there], -moved, rate, linear)
        seed = seed * 48271 % _MODULUS
        accepted = gain > 0 or (gain > -16 * temperature and gain > temperature * np.log(seed / _MODULUS))
        if groups[0][first] >= 0 or groups[0][second] >= 0:
            mended = _breaches(first, labels, groups) + _breaches(second, labels, groups)
            labels[first], labels[second] = there, here
            mended -= _breaches(first, labels, groups) + _breaches(second, labels, groups)
            labels[first], labels[second] = here, there
            accepted = mended > 0 or (mended == 0 and accepted)
        if accepted:
            labels[first], labels[second] = there, here
            pooled[here] += moved
            pooled[there] -= moved
