"""The stability concepts, by name. "Gains" is strict and "agrees" is weak."""

from collections.abc import Iterable
from typing import Any

from cpfl_opt.errors import InputError, choice, quoted, spelt

MEANINGS = {
    "rational": "nobody gains by being alone",
    "nash": "nobody gains by joining another coalition or being alone",
    "individual": "nobody gains by a move to which all the receivers agree",
    "contractual": "nobody gains by a move to which the receivers and those left behind agree",
    "in-coalition-core": "no subset of one coalition exists in which all agree and one gains",
    "core": "no coalition exists in which all gain",
    "strict-core": "no coalition exists in which all agree and one gains",
    "pareto": "no partition exists in which all agree and one gains",
    "perfect": "nobody gains in any coalition",
    "dhp": "no union of coalitions, and no split of one, improves the value",
    "dhp-pareto": "no union or split exists in which all its members agree and one gains",
    "dc": "uniting never loses value inside a coalition, and never adds value across coalitions",
    "strict-dc": "uniting always adds value inside a coalition, and always loses value across coalitions",
}
CONCEPTS = tuple(MEANINGS)
SINGLE_MOVES = CONCEPTS[:4]
"""The concepts in which one agent moves."""
BLOCKING = CONCEPTS[4:7]
"""The concepts in which one coalition breaks away."""


def read_concepts(given: Any) -> tuple[str, ...]:
    """From comma-separated text or a list, in the order given and without repeats.

    >>> read_concepts("core, Individual")
    ('core', 'individual')
    """
    if not isinstance(given, Iterable):
        raise InputError(f"concepts are names such as 'core,individual', not {quoted(given)}")
    entries = [given] if isinstance(given, str) else given
    words = [word for entry in entries for word in spelt(entry).split(",") if word.strip()]
    if not words:
        raise InputError(f"no concept is named; choose from {', '.join(CONCEPTS)}")
    return tuple(dict.fromkeys(choice("concept", word, CONCEPTS) for word in words))
