"""Hypothesis strategies for games, and assertions about partitions."""

from importlib import import_module
from typing import Any

from cpfl_opt.testing.assertions import assert_optimal, assert_stable, assert_within_gap

_STRATEGIES = ("family_games", "games", "hedonic_games", "partitions", "silo_games", "table_games")
__all__ = ["assert_optimal", "assert_stable", "assert_within_gap", *_STRATEGIES]


def __getattr__(name: str) -> Any:
    """The assertions work without Hypothesis."""
    if name not in _STRATEGIES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.strategies"), name)
