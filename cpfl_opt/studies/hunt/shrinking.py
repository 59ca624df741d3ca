"""Making a catch small: few agents, then small whole numbers. Every step stays within the family."""

from collections.abc import Iterator

import numpy as np

from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.studies.families.family import Numbers
from cpfl_opt.studies.hunt.goals import TIE, Goal
from cpfl_opt.studies.hunt.search import Specimen, climb
from cpfl_opt.studies.hunt.space import Space, along, pick, size_of, stack

_DECIMALS = range(-5, 7)
_BATCHES = 24
"""Of rescaled instances, in one attempt."""
_PATIENCE = 3
_MOST_CONFIRMED = 20


def shrink(
    goal: Goal, specimen: Specimen, fewest: int, steps: int, rng: np.random.Generator
) -> Iterator[Specimen]:
    """Ever smaller catches, so that a limit may end this at any time."""
    while specimen.space.agents > fewest:
        space, starts = specimen.space.smaller(), specimen.space.without_each(specimen.numbers)
        fewer = climb(goal, space, steps, rng, space.nearest(starts)) or climb(goal, space, steps, rng)
        if fewer is None:
            break
        yield (specimen := fewer)
    idle = 0
    while idle < _PATIENCE:
        before = specimen
        count = _BATCHES * goal.batch_size(specimen.space)
        yield (specimen := _simplest(goal, specimen, _rescaled(specimen, count, rng)))
        for key, values in specimen.numbers.items():
            for index in () if idle else np.ndindex(values.shape):
                yield (specimen := _simplest(goal, specimen, _one_changed(specimen, key, index)))
        idle = idle + 1 if specimen is before else 0
    yield _simplest(goal, specimen, _in_order(specimen), ties=True)


def _clutter(batch: Numbers) -> Floats:
    """How hard each instance is to read: decimals count most, then size and digits."""
    clutter = np.zeros(size_of(batch))
    for values in batch.values():
        decimals = np.full(values.shape, 17)
        for places in reversed(_DECIMALS):
            decimals[np.round(values, places) == values] = places
        each = np.log2(1 + np.abs(values)) + np.where(decimals > 0, 12 + 4 * decimals, 0.5 * decimals)
        clutter += (each + 0.1 * (values < 0)).reshape(len(values), -1).sum(axis=1)
    return np.round(clutter, 9)


def _simplest(goal: Goal, specimen: Specimen, batch: Numbers, ties: bool = False) -> Specimen:
    """The least cluttered catch among the batch and the specimen."""
    space, confirmed = specimen.space, 0
    batch = space.nearest(batch)
    clutter, present = _clutter(batch), _clutter(stack([specimen.numbers]))[0]
    flat = np.hstack([values.reshape(len(values), -1) for values in batch.values()])
    order = np.unique(flat, axis=0, return_index=True)[1]
    order = order[np.argsort(clutter[order], kind="stable")]
    order = order[clutter[order] <= present if ties else clutter[order] < present]
    for start in range(0, len(order), size := goal.batch_size(space)):
        part = pick(batch, order[start : start + size])
        scores = goal.scores(space, part)
        for at in goal.promising(scores):
            if confirmed >= _MOST_CONFIRMED and scores[at] < TIE:
                continue
            confirmed += 1
            if (catch := goal.catch(space, pick(part, at))) is not None:
                return Specimen(space, pick(part, at), catch)
    return specimen


def _rescaled(specimen: Specimen, count: int, rng: np.random.Generator) -> Numbers:
    """The same preferences at many scales, each rounded at random to whole numbers."""
    space = specimen.space
    numbers = {
        key: values - values.min(axis=0) if space.domains[key].movable else values
        for key, values in specimen.numbers.items()
    }
    factors = [_factors(space, numbers, unit, count, rng) for unit in ((1, 0), (0, 1))]
    looseness, batch = rng.choice([0, 0.5, 1, 2], count), {}
    for key, values in numbers.items():
        first, second = space.domains[key].powers
        scaled = np.multiply.outer(factors[0] ** first * factors[1] ** second, values)
        blur = 1 + 0.03 * scaled * (space.domains[key].per == "game")
        rounded = np.rint(scaled + rng.uniform(-0.5, 0.5, scaled.shape) * along(looseness, scaled) * blur)
        batch[key] = np.maximum(rounded, 0) if space.domains[key].movable else rounded
    return batch


def _factors(
    space: Space, numbers: Numbers, unit: tuple[int, int], count: int, rng: np.random.Generator
) -> Floats:
    """Those that make the largest number of this unit a whole one, and often 1."""
    measured = [values for key, values in numbers.items() if space.domains[key].powers == unit]
    largest = max((float(np.abs(values).max()) for values in measured), default=0.0)
    if not largest:
        return np.ones(count)
    whole = all((np.rint(values) == values).all() for values in measured)
    targets = np.rint((1.3 * largest if whole else 2000) ** rng.random(count))
    return np.where(rng.random(count) < 0.15, 1, targets / largest)


def _one_changed(specimen: Specimen, key: str, index: tuple[int, ...]) -> Numbers:
    number = float(specimen.numbers[key][index])
    units = 10.0 ** -np.array(_DECIMALS)
    rounded = [round(way(number / unit) * unit, 7) for unit in units for way in (np.floor, np.ceil)]
    smaller = np.trunc([0, 1, 2, number / 2, number * 0.75, number * 0.9, number - np.sign(number), -number])
    batch = stack([specimen.numbers] * (len(rounded) + len(smaller)))
    np.moveaxis(batch[key], 0, -1)[index] = [*rounded, *smaller]
    return batch


def _in_order(specimen: Specimen) -> Numbers:
    """With the agents sorted by their numbers, where those belong to one agent each."""
    numbers, domains = specimen.numbers, specimen.space.domains
    own = [key for key in numbers if domains[key].per == "agent"]
    if not own:
        return stack([numbers])
    order = np.lexsort(np.column_stack([numbers[key] for key in own]).T[::-1])
    return stack([numbers | {key: numbers[key][order] for key in own}])
