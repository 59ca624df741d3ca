"""Words that plots and pages share."""

from typing import Any


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def outcome_of(game: Any) -> str:
    """What an agent cares about."""
    return "error" if game.sense < 0 else "payoff"


def measure_of(game: Any) -> str:
    """What a partition's value is called."""
    return "social error" if game.sense < 0 else str(game.objective)


def percent(share: float) -> str:
    return f"{100 * share:,.0f}%" if abs(share) >= 1 else f"{100 * share:.3g}%"
