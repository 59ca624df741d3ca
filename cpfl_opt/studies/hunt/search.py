"""Random draws, then local search on the numbers of many instances side by side."""

from dataclasses import dataclass

import numpy as np

from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.studies.families.family import Numbers
from cpfl_opt.studies.hunt.goals import Catch, Goal
from cpfl_opt.studies.hunt.space import Space, along, pick, size_of

_MOST_CONFIRMED = 3
"""In one step. Scores mislead only at ties, which may be everywhere."""
_CULL_EVERY = 10


@dataclass(frozen=True)
class Specimen:
    """A catch, with the numbers that make it."""

    space: Space
    numbers: Numbers
    catch: Catch


def climb(
    goal: Goal, space: Space, steps: int, rng: np.random.Generator, starts: Numbers | None = None
) -> Specimen | None:
    """The first catch or, while a graded goal has no bar, the largest."""
    count, open_ended = goal.batch_size(space), goal.graded and not goal.bar
    batch, scores = space.draw(rng, count), np.full(count, -np.inf)
    for step in range(steps):
        if starts is not None and step == 0:
            proposed = pick(starts, np.arange(count) % size_of(starts))
        elif step < steps // 4 or not np.isfinite(scores).any():
            proposed = space.draw(rng, count)
        else:
            proposed = space.nudge(batch, rng)
        rated = goal.scores(space, proposed)
        if not open_ended:
            if (specimen := _best_catch(goal, space, proposed, rated)) is not None:
                return specimen
            rated[goal.promising(rated)] = -np.inf
        accepted = rated >= scores - goal.slips * rng.exponential(size=count)
        batch = {key: np.where(along(accepted, old), proposed[key], old) for key, old in batch.items()}
        scores = np.where(accepted, rated, scores)
        if step % _CULL_EVERY == _CULL_EVERY - 1:
            order = np.argsort(scores)
            order[: count // 4] = order[-(count // 4) :]
            batch, scores = pick(batch, order), scores[order]
    return _best_catch(goal, space, batch, scores) if open_ended else None


def _best_catch(goal: Goal, space: Space, batch: Numbers, scores: Floats) -> Specimen | None:
    promising = goal.promising(scores)
    for at in promising[np.argsort(-scores[promising], kind="stable")][:_MOST_CONFIRMED]:
        if (catch := goal.catch(space, pick(batch, at))) is not None:
            return Specimen(space, pick(batch, at), catch)
    return None
