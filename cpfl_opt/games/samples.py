"""Reading the per-agent numbers that several games have."""

from collections.abc import Iterable, Sized
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.names import Names
from cpfl_opt.numerics.decimals import Decimals, plain

MOST_SAMPLES = 1e30
FEWEST_SAMPLES = 1e-30


def is_list(given: Any) -> bool:
    """Whether this holds entries, as a list, array or data frame does and a number or text does not."""
    holds_entries = isinstance(given, Sized) and isinstance(given, Iterable) and getattr(given, "ndim", 1) > 0
    return holds_entries and not isinstance(given, str | bytes | dict | set)


def index_names(data: Any) -> list[Any] | None:
    """The names in the index of a data frame or series, unless it merely numbers the rows."""
    index = getattr(data, "index", None)
    return list(index) if getattr(index, "inferred_type", None) == "string" and index is not None else None


def require_aligned(entries: Any, what: str, names: Names) -> None:
    """One entry an agent and, if the entries are labelled, in the agents' order."""
    if len(entries) != len(names):
        raise InputError(f"{what} has {len(entries)} entries for {len(names)} agents")
    if (labels := index_names(entries)) is not None and names.given and names != labels:
        raise InputError(f"the index of {what} does not list the agents' names in their order")


def read_samples(samples: Any, names: Names) -> Decimals:
    """A positive number for each agent; one number serves all."""
    if is_list(samples):
        require_aligned(samples, "samples", names)
        read = Decimals.read(samples, lambda at: f"samples of {quoted(names[at % len(names)])}", MOST_SAMPLES)
        if read.floats.ndim != 1:
            raise InputError("samples must be one number for each agent")
    else:
        one = Decimals.read([samples], lambda at: "samples", MOST_SAMPLES)
        typed = dict.fromkeys(range(len(names)), one[0]) if one.typed else {}
        read = Decimals(np.broadcast_to(one.floats, len(names)), typed)
    if read.floats.min() < FEWEST_SAMPLES:
        at = int(read.floats.argmin())
        demand = "positive" if read[at] <= 0 else f"at least {FEWEST_SAMPLES:g}"
        raise InputError(f"samples of {quoted(names[at])} must be {demand}, not {plain(read[at])}")
    return read
