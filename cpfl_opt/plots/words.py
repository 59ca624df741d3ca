"""Words that plots and pages share."""

from typing import Any

import numpy as np


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def outcome_of(game: Any) -> str:
    """What an agent cares about."""
    return "error" if game.sense < 0 else "payoff"


def measure_of(game: Any) -> str:
    """What a partition's value is called."""
    return "social error" if game.sense < 0 else str(game.objective)


def percent(share: float) -> str:
    """To three digits, and without an exponent unless it is tiny."""
    if 0 < abs(share) < 1e-12:
        return f"{100 * share:.3g}%"
    return np.format_float_positional(100 * share, 3, fractional=False, trim="-") + "%"
