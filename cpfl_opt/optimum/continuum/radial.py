"""A lower bound for normal densities in any dimension, from prices that depend on the radius alone.

Charge the agent at t of a standard normal the price a + b |t|^2. As in the plane, k coalitions have a
distortion of at least the mean price less k G, where G is the most that one centre can gain. Here a centre
serves a ball, so its gain has a closed form in the noncentral chi-squared distribution.
"""

import numpy as np

from cpfl_opt.games.density.components import Component
from cpfl_opt.games.density.laws import Normal
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats

_SEARCHED, _CHECKED = 40, 4000
"""Distances of a centre from the origin, while choosing prices and for the bound."""
_SLACK = 1e-9
"""Added to G: covers rounding, and the centres beyond the farthest that is checked."""


def least_distortions(component: Component, near: int, counts: Floats, limit: Limit) -> Floats:
    """For each count, with prices that suit the count `near`. Only normal coordinates count.

    Narrowing a coordinate, or ignoring it, cannot raise the least distortion. So the m widest coordinates
    count as if they were all as narrow as the last of them.
    """
    variances = np.sort([law.variance for law in component.laws if isinstance(law, Normal)])[::-1]
    if not len(variances):
        return np.zeros(len(counts))
    sizes = np.arange(1, len(variances) + 1)
    size = int((variances * sizes * near ** (-2 / sizes)).argmax()) + 1
    income, gain = _prices(size, near, limit)
    return np.asarray(variances[size - 1] * (income - counts * gain))


def _prices(dimension: int, near: int, limit: Limit) -> tuple[float, float]:
    """The mean price and G."""
    from scipy.optimize import minimize

    def prices(guess: Floats) -> tuple[float, float]:
        return dimension * float(np.exp(min(guess[0], 2))), float(np.clip(guess[1], 0, 0.9))

    def loss(guess: Floats) -> float:
        limit.check()
        base, slope = prices(guess)
        distances = np.linspace(0, dimension**0.5 + 2, _SEARCHED)
        return near * float(_gains(dimension, base, slope, distances).max()) - base - slope * dimension

    share = near ** (-2 / dimension)
    start = np.array([np.log(share), share / 3])
    options = {"maxfev": 150, "initial_simplex": np.vstack([start, start + np.diag([0.3, share / 6])])}
    base, slope = prices(minimize(loss, start, method="Nelder-Mead", options=options).x)
    return base + slope * dimension, _greatest_gain(dimension, base, slope)


def _greatest_gain(dimension: int, base: float, slope: float) -> float:
    # A centre at r serves nobody nearer the origin than (r - sqrt a) / 2, and gains at most their prices.
    farthest = base**0.5 + 2 * (dimension**0.5 + 9)
    distances, step = np.linspace(0, farthest, _CHECKED, retstep=True)
    # The best centre is a centroid, so at a distance s from it the gain is at most s^2 lower.
    return float(_gains(dimension, base, slope, distances).max() + (step / 2) ** 2) + _SLACK


def _gains(dimension: int, base: float, slope: float, distances: Floats) -> Floats:
    """The mean of max(0, a + b |t|^2 - |t - c|^2), for centres c at these distances."""
    from scipy.special import chndtr

    offset = (distances / (1 - slope)) ** 2
    radius = base / (1 - slope) + slope * offset
    inside, first, second = (chndtr(radius, dimension + more, offset) for more in (0, 2, 4))
    return np.asarray((1 - slope) * (radius * inside - dimension * first - offset * second))
