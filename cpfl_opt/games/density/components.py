"""The components of a mixture, and reading them from JSON values or SciPy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, choice, quoted, unknown
from cpfl_opt.games.density.laws import Laplace, Law, Normal
from cpfl_opt.games.density.panels import Histogram, Tabulated
from cpfl_opt.games.samples import is_list
from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.numerics.decimals import Decimals, non_negative, plain

LARGEST = 1e30
MOST_DIMENSIONS = 1000
_FINEST = 1e-10
"""The least width, relative to its position, that floats can still divide into coalitions."""
_KEYS = {
    "normal": ("mean", "sd"),
    "laplace": ("mean", "scale"),
    "uniform": ("low", "high"),
    "histogram": ("edges", "masses"),
}


@dataclass(frozen=True)
class Component:
    """Independent coordinates along some axes or, without laws, a distribution that can only be sampled."""

    weight: float
    dimension: int
    laws: tuple[Law, ...] = ()
    axes: Floats | None = None
    """Orthonormal rows, if they are not the coordinate axes."""
    source: Any = None
    """The SciPy distribution to sample."""
    document: dict[str, Any] | None = None

    def placed(self, coordinates: Floats) -> Floats:
        """Points, from their coordinates along the axes."""
        return coordinates if self.axes is None else coordinates @ self.axes


def require_keys(given: Mapping[str, Any], required: Collection[str], optional: Collection[str]) -> None:
    for key in given:
        if key not in required and key not in optional:
            raise unknown("key", key, [*required, *optional])
    for key in required:
        if given.get(key) is None:
            raise InputError(f"{quoted(key)} is missing")


def read_components(given: Any) -> list[Component]:
    entries = list(given) if is_list(given) else [given]
    if not entries:
        raise InputError("the density needs at least one component")
    components: list[Component] = []
    for number, entry in enumerate(entries, start=1):
        try:
            components.append(_component(entry))
            if (own := components[-1].dimension) != components[0].dimension:
                raise InputError(f"it has {own} dimensions, but the first has {components[0].dimension}")
            if own > MOST_DIMENSIONS:
                raise InputError(f"it has {own:,} dimensions: the limit is {MOST_DIMENSIONS:,}")
        except InputError as error:
            raise InputError(f"component {number} of the density: {error}") from None
    if not any(component.weight for component in components):
        raise InputError("the weights of the density are all 0")
    return components


def _component(entry: Any) -> Component:
    if not isinstance(entry, Mapping):
        return _from_scipy(entry, 1.0)
    weight = non_negative(entry.get("weight", 1), "weight", LARGEST)
    if "distribution" in entry:
        require_keys(entry, ["distribution"], ["weight"])
        return _from_scipy(entry["distribution"], float(weight))
    require_keys(entry, ["family"], ["weight", *(key for keys in _KEYS.values() for key in keys)])
    family = choice("family", entry["family"], _KEYS)
    require_keys(entry, _KEYS[family], ["family", "weight"])
    numbers = {key: _numbers(entry[key], key) for key in _KEYS[family]}
    laws = _laws(family, *(read.floats for read in numbers.values()))
    stated = {key: read.to_list() if is_list(entry[key]) else plain(read[0]) for key, read in numbers.items()}
    document = {"family": family, "weight": plain(weight), **stated}
    return Component(float(weight), len(laws), laws, document=document)


def _numbers(given: Any, key: str) -> Decimals:
    read = Decimals.read(given if is_list(given) else [given], lambda at: key, LARGEST)
    if read.floats.ndim != 1 or not len(read):
        raise InputError(f"{key} must be a number or a list of numbers")
    return read


def _laws(family: str, first: Floats, second: Floats) -> tuple[Law, ...]:
    if family == "histogram":
        if len(first) != len(second) + 1:
            raise InputError(f"{len(second)} masses need {len(second) + 1} edges, not {len(first)}")
        if second.min() < 0 or not second.any():
            raise InputError("masses must not be negative, and one must be positive")
        _require_widths(np.diff(first), first[1:], "each step of edges")
        return (Histogram(first, second),)
    keys = _KEYS[family]
    if len(first) != len(second) and min(len(first), len(second)) > 1:
        raise InputError(f"{keys[0]} has {len(first)} entries, but {keys[1]} has {len(second)}")
    pairs = np.column_stack(np.broadcast_arrays(first, second))
    if family == "uniform":
        _require_widths(second - first, first, "high less low")
        return tuple(Histogram(ends, np.ones(1)) for ends in pairs)
    _require_widths(second, first, keys[1])
    return tuple((Normal if family == "normal" else Laplace)(*pair) for pair in pairs.tolist())


def _require_widths(widths: Floats, positions: Floats, what: str) -> None:
    if not widths.min() > 0:
        raise InputError(f"{what} must be positive, not {widths.min():g}")
    if (widths < np.maximum(_FINEST * np.abs(positions), 1 / LARGEST)).any():
        raise InputError(
            f"{what} must be at least {1 / LARGEST:g}, and {_FINEST:g} times its distance from 0"
        )


def _from_scipy(given: Any, weight: float) -> Component:
    """A distribution, or a list of them for independent coordinates."""
    if is_list(given) and len(given):
        return Component(weight, len(given), tuple(map(_law_of, given)))
    if type(given).__name__ == "multivariate_normal_frozen":
        variances, axes = np.linalg.eigh(given.cov)
        if not variances[0] > 1e-14 * variances[-1]:
            raise InputError("the covariance is singular")
        laws = _laws("normal", given.mean @ axes, np.sqrt(variances))
        return Component(weight, len(laws), laws, axes.T if len(laws) > 1 else None)
    if hasattr(given, "rvs") and hasattr(given, "pdf") and not hasattr(given, "support"):
        if not type(given).__name__.endswith("_frozen"):
            raise InputError("give the distribution its parameters, as in multivariate_normal(mean, cov)")
        if getattr(given, "df", np.inf) <= 2 and hasattr(given, "loc"):
            raise InputError("the distribution needs a finite, positive variance")
        if (dimension := np.size(given.rvs(size=2, random_state=0)) // 2) == 1:
            raise InputError("in one dimension, give one of SciPy's univariate distributions")
        return Component(weight, dimension, source=given)
    return Component(weight, 1, (_law_of(given),))


def _law_of(given: Any) -> Law:
    if not (hasattr(given, "pdf") and hasattr(given, "support")):
        raise InputError(f"expected a family or a continuous SciPy distribution, not {quoted(given)}")
    try:
        mean = given.mean()
    except TypeError:
        raise InputError("give the distribution its parameters, as in gamma(2)") from None
    if np.ndim(mean):
        raise InputError("for independent coordinates, give a list of distributions with one mean each")
    if getattr(getattr(given, "dist", None), "name", None) == "norm" and np.isfinite(mean):
        return _laws("normal", np.array([mean]), np.array([given.std()]))[0]
    return Tabulated(given)
