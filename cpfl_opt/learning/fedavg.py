"""FedAvg on multinomial logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cpfl_opt.errors import InputError
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Ints

Singles = NDArray[np.float32]
Shard = tuple[Singles, Ints]
"""One site's inputs, whose last column is 1, and their classes."""

CONVERGED = 1e-5
"""Training ends once a round changes the loss by less."""


@dataclass(frozen=True)
class Schedule:
    rounds: int = 30
    epochs: int = 2
    """Local passes in each round."""
    learning_rate: float = 0.1
    batch: int = 32


def fedavg(
    shards: Sequence[Shard], classes: int, schedule: Schedule, rng: np.random.Generator, limit: Limit
) -> Singles:
    """Each round, every site descends from the shared model, and the results are averaged by sample size."""
    total = sum(len(labels) for _, labels in shards)
    model, loss = np.zeros((shards[0][0].shape[1], classes), dtype=np.float32), np.inf
    for _ in range(schedule.rounds):
        average = np.zeros_like(model)
        for shard in shards:
            average += len(shard[1]) / total * _descend(model, shard, schedule, rng, limit)
        model, previous, loss = average, loss, sum(_summed_loss(average, shard) for shard in shards) / total
        if not np.isfinite(loss):
            raise InputError("training diverged; lower the learning rate")
        if abs(previous - loss) < CONVERGED:
            break
    return model


def error_rate(model: Singles, shard: Shard) -> float:
    inputs, labels = shard
    return float(np.count_nonzero((inputs @ model).argmax(axis=1) != labels) / max(1, len(labels)))


def _descend(
    model: Singles, shard: Shard, schedule: Schedule, rng: np.random.Generator, limit: Limit
) -> Singles:
    (inputs, labels), model = shard, model.copy()
    for _ in range(schedule.epochs):
        order = rng.permutation(len(labels))
        for start in range(0, len(order), schedule.batch):
            limit.check()
            rows = order[start : start + schedule.batch]
            batch = inputs[rows]
            surplus = np.exp(_log_probabilities(batch @ model))
            surplus[np.arange(len(rows)), labels[rows]] -= 1
            # A short last batch takes a shorter step, so that every row counts the same.
            model -= batch.T @ (surplus * (schedule.learning_rate / min(schedule.batch, len(order))))
    return model


def _summed_loss(model: Singles, shard: Shard) -> float:
    inputs, labels = shard
    return -float(_log_probabilities(inputs @ model)[np.arange(len(labels)), labels].sum(dtype=np.float64))


def _log_probabilities(scores: Singles) -> Singles:
    scores -= scores.max(axis=1, keepdims=True)
    scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
    return scores
