"""Training a classifier in each coalition, as in the cross-silo paper."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, choice
from cpfl_opt.games.names import Members, Names
from cpfl_opt.games.partition import Partition
from cpfl_opt.learning.curve import Curve
from cpfl_opt.learning.design import draw
from cpfl_opt.learning.fedavg import Schedule, Shard, Singles, error_rate, fedavg
from cpfl_opt.learning.observations import counted
from cpfl_opt.learning.trial import Scores, Split, Trial, repeat, with_baselines
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Ints

DIVISIONS = ("equal", "random")
MOST_CLASSES = 1000
_LARGEST_SQUARED_NORM = 50
"""About that of MNIST's centred pixels, so that one learning rate suits images and tables."""


@dataclass(frozen=True)
class Examples:
    features: np.ndarray[Any, Any]
    labels: Ints
    """Classes counted from 0."""
    names: Names
    sites: Ints | None = None
    """Each row's site. Without, the rows are dealt out, and all sites share the held-out ones."""
    test_rows: Bools | None = None
    """The rows to hold out, where the data prescribes them."""
    omissions: list[str] = field(default_factory=list)


def train_classifiers(
    examples: Examples,
    partition: Partition | None,
    limit: Limit,
    *,
    held_out: float,
    splits: int,
    seed: int,
    schedule: Schedule,
    division: str,
    curve: Curve | None,
) -> Trial:
    classes, division = int(examples.labels.max()) + 1, choice("division", division, DIVISIONS)
    if not 2 <= classes <= MOST_CLASSES:
        raise InputError(
            f"the target has {classes:,} different values, where 2 to {MOST_CLASSES:,} are needed"
        )
    schemes, rng = with_baselines(examples.names, partition), np.random.default_rng(seed)

    def run(number: int) -> Split:
        training, tests = _shards(examples, held_out, division, rng)
        rows = np.array([len(labels) for _, labels in training])
        weights = rows * np.array([float(len(labels) > 0) for _, labels in tests])

        @cache
        def errors(members: Members) -> list[float]:
            limit.report(f"split {number + 1} of {splits}: training {examples.names.braces(members)}")
            own_rng = np.random.default_rng([seed, number, *members])  # the same model in any partition
            model = fedavg([training[at] for at in members], classes, schedule, own_rng, limit)
            return [error_rate(model, tests[at]) for at in members]

        split = {}
        for scheme, chosen in schemes.items():
            rates = np.empty(len(rows))
            for members in chosen.coalitions:
                rates[list(members)] = errors(members)
            figures = {"held_out": rates, "accuracy": 1 - rates}
            if curve is not None:
                figures["predicted"] = 1 - curve.accuracy(np.bincount(chosen.labels, rows)[chosen.labels])
            split[scheme] = Scores(chosen, rows, weights, figures)
        return split

    return repeat("logistic", splits, run, _notes(examples, schedule, division), limit)


def _notes(examples: Examples, schedule: Schedule, division: str) -> list[str]:
    notes = [
        "held-out is the share of wrong classes. Sites are weighted by their samples.",
        f"FedAvg: up to {counted(schedule.rounds, 'round')} of {counted(schedule.epochs, 'epoch')}, with "
        f"batches of {schedule.batch} and a learning rate of {schedule.learning_rate:g}.",
    ]
    if examples.sites is None:
        notes.append(f"The rows were dealt out in {division} shares, and all are tested on the same ones.")
    elif lone := np.flatnonzero(np.bincount(examples.sites) == 1).tolist():
        notes.append(f"Sites with one row took part without being measured: {examples.names.braces(lone)}.")
    return notes + examples.omissions


def _shards(
    examples: Examples, held_out: float, division: str, rng: np.random.Generator
) -> tuple[list[Shard], list[Shard]]:
    """Each site's training rows and test rows."""
    count = len(examples.names)
    sites = np.zeros(len(examples.labels), dtype=np.int64) if examples.sites is None else examples.sites
    if (test_rows := examples.test_rows) is None:
        sizes = np.bincount(sites)
        wanted = np.minimum(np.maximum(1, np.rint(sizes * held_out).astype(np.int64)), sizes - 1)
        test_rows = draw(sites, np.ones(len(sites), dtype=np.bool_), wanted, rng)
    if not test_rows.any():
        raise InputError("no site has a row to spare for holding out")
    inputs = _scaled(examples.features, ~test_rows)

    def shard(rows: Any) -> Shard:
        return inputs[rows], examples.labels[rows]

    if examples.sites is None:
        hands = deal(np.flatnonzero(~test_rows), count, division, rng)
        return [shard(hand) for hand in hands], [shard(test_rows)] * count
    by_site = np.split(np.argsort(sites, kind="stable"), np.cumsum(np.bincount(sites))[:-1])
    return [shard(own[~test_rows[own]]) for own in by_site], [shard(own[test_rows[own]]) for own in by_site]


def deal(rows: Ints, count: int, division: str, rng: np.random.Generator) -> list[Ints]:
    """Shuffle the rows and cut them into so many parts, none empty, at equal steps or at random."""
    if count > len(rows):
        raise InputError(f"{counted(len(rows), 'training row')} cannot serve {count:,} organisations")
    if division == "equal":
        return np.array_split(rng.permutation(rows), count)
    return np.split(rng.permutation(rows), 1 + np.sort(rng.choice(len(rows) - 1, count - 1, replace=False)))


def _scaled(features: np.ndarray[Any, Any], training: Bools) -> Singles:
    """Centred, and divided by ranges: standard deviations would blow up pixels that are rarely lit."""
    seen = features[training]
    centre, spans = seen.mean(axis=0), np.ptp(seen, axis=0).astype(np.float64)
    spans[spans == 0] = np.inf
    inputs = np.ones((len(features), features.shape[1] + 1), dtype=np.float32)
    squares = 0.0
    for start in range(0, len(features), 4096):
        rows = slice(start, start + 4096)
        inputs[rows, :-1] = block = (features[rows] - centre) / spans
        squares += float((block[training[rows]] ** 2).sum())
    if squares:
        inputs[:, :-1] *= (min(features.shape[1], _LARGEST_SQUARED_NORM) * len(seen) / squares) ** 0.5
    return inputs
