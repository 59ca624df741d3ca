"""Somebody's algorithm for the hedonic game on a line. It is optimal unless samples differ and V > 0."""

import numpy as np


def best_intervals(game, rng=None):
    """The best partition into intervals, as lists of names."""
    order = [game.names[at] for at in np.argsort(game.means[:, 0])]
    best = [(0, [])]
    for end in range(1, len(order) + 1):
        options = [
            (error + game.value(order[start:end]), [*coalitions, order[start:end]])
            for start, (error, coalitions) in enumerate(best)
        ]
        best.append(min(options))
    return best[-1][1]


def balanced(game):
    """An assumption for `hunt --assume`."""
    return game.samples.max() <= 5 * game.samples.min()
