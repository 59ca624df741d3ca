"""Hypothesis strategies for games, and assertions about partitions."""

from importlib import import_module
from typing import TYPE_CHECKING

from cpfl_opt.extras import require
from cpfl_opt.testing.assertions import assert_optimal, assert_stable, assert_within_gap

if TYPE_CHECKING:
    from cpfl_opt.testing.strategies import (
        family_games,
        games,
        hedonic_games,
        partitions,
        silo_games,
        table_games,
    )

__all__ = [
    "assert_optimal",
    "assert_stable",
    "assert_within_gap",
    "family_games",
    "games",
    "hedonic_games",
    "partitions",
    "silo_games",
    "table_games",
]


def __getattr__(name: str) -> object:
    """The strategies load on first use, so that the assertions work without Hypothesis."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("testing")
    return getattr(import_module(f"{__name__}.strategies"), name)
