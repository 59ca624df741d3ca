"""`to_pyomo`: a game as an integer program that users can extend."""

import warnings
from typing import Any

import pyomo.environ as pyomo

from cpfl_opt.errors import InputError, Stopped, quoted
from cpfl_opt.games.game import Game
from cpfl_opt.limits import Limit
from cpfl_opt.milp.formulation import formulate
from cpfl_opt.milp.program import CoalitionModel, build
from cpfl_opt.optimum.count import read_count
from cpfl_opt.stability.concepts import read_concepts

_COMFORTABLE_VALUES = (1e-4, 1e12)


def to_pyomo(
    game: Game,
    *,
    objective: str = "welfare",
    stable: Any = None,
    worst: bool = False,
    coalitions: int | None = None,
) -> CoalitionModel:
    """The set-partitioning model, with one binary variable for each coalition that can form.

    - `objective`: "welfare", or for a silo game "satisfaction" (OPCENTRAL).
    - `stable`: any of "rational", "nash", "individual", "in-coalition-core", "core" and "strict-core",
      as comma-separated text or a list. The model's solutions are exactly the partitions that meet them all.
    - `worst`: reverse the objective's direction.
    - `coalitions`: demand exactly so many.

    The limits are 262,144 columns, 5 million nonzeros and 150 agents (500 in a sparse table).

    >>> from cpfl_opt import Hedonic
    >>> model = to_pyomo(Hedonic(means=[1, 2, 4, 6], sampling_variance=13, prior_variance=1))
    >>> model.mine = pyomo.Constraint(expr=model.together("2", "3") == 1)
    >>> _ = pyomo.SolverFactory("highs").solve(model)
    >>> model.partition()
    [['1', '2', '3', '4']]
    """
    if not isinstance(game, Game):
        raise InputError(f"a MILP needs a game with finitely many agents, not {quoted(game)}")
    game, count, limit = game.with_objective(objective), read_count(game, coalitions), Limit()
    try:
        formulation = formulate(game, read_concepts(stable) if stable else (), limit)
    except Stopped as cause:
        raise InputError(f"the model cannot be built: {cause}") from None
    values = [game.sense * float(game.worth(members)) for members in formulation.columns]
    _warn_of_scale(values)
    model = build(formulation, count, limit)
    sense = pyomo.maximize if (game.sense > 0) != bool(worst) else pyomo.minimize
    model.objective = pyomo.Objective(expr=model.weighted(values), sense=sense)
    return model


def _warn_of_scale(values: list[float]) -> None:
    largest = max(map(abs, values), default=0)
    if largest and not _COMFORTABLE_VALUES[0] <= largest <= _COMFORTABLE_VALUES[1]:
        warnings.warn(
            f"the largest coalition value is {largest:.3g}; at this scale a solver may call a wrong "
            "partition optimal, so change the unit, or use solve, which rescales",
            stacklevel=3,
        )
