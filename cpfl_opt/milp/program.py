"""The Pyomo model: one binary variable for each coalition."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import pyomo.environ as pyomo
from pyomo.core.expr import LinearExpression

from cpfl_opt.errors import InputError
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.milp.formulation import Formulation


class CoalitionModel(pyomo.ConcreteModel):  # type: ignore[misc]
    """A Pyomo model whose methods give linear expressions in terms of agents' names.

    `chosen[j]` is 1 if the coalition `members[j]`, a tuple of names, forms. `objective` is the game's value.
    """

    def formed(self, *agents: Any) -> Any:
        """1 if exactly these agents are a coalition."""
        wanted = tuple(self.game.names.of(self.game.names.members(agents)))
        return self.total(lambda members: members == wanted)

    def together(self, *agents: Any) -> Any:
        """1 if these agents share a coalition."""
        wanted = set(self.game.names.of(self.game.names.members(agents)))
        return self.total(wanted.issubset)

    def outcome(self, agent: Any) -> Any:
        """The agent's error or payoff."""
        name = self.game.names[self.game.names.position(agent)]
        return self.total(lambda members: name in members and self.game.outcomes(members)[name])

    def total(self, amount: Callable[[tuple[str, ...]], Any]) -> Any:
        """The sum of `amount(names)` over the coalitions that form. True counts as 1."""
        return self.weighted(float(amount(members)) for members in self.members)

    def weighted(self, weights: Iterable[float]) -> Any:
        """The sum of the columns, with one weight each."""
        pairs = zip(weights, self.chosen.values(), strict=True)
        return self.linear(weight * variable for weight, variable in pairs if weight)

    def linear(self, terms: Iterable[Any]) -> Any:
        """A sum that is an expression even when empty: Pyomo refuses a constraint without variables."""
        return LinearExpression(list(terms) or [self.zero])

    def partition(self) -> Partition:
        """The partition that the solved model holds."""
        levels = [variable.value for variable in self.chosen.values()]
        if all(level is None for level in levels):
            raise InputError("the model holds no solution: solve it first")
        if any(0.01 < (level or 0) < 0.99 for level in levels):
            raise InputError("the solution is fractional, so it is no partition")
        chosen = [members for members, level in zip(self.members, levels, strict=True) if (level or 0) > 0.5]
        return Partition.read(self.game.names, chosen)


def build(formulation: Formulation, coalitions: int | None, limit: Limit) -> CoalitionModel:
    """All variables and rows, but no objective."""
    game, model = formulation.game, CoalitionModel(name="coalitions")
    model.game = game
    names = list(game.names)
    model.members = [tuple(names[at] for at in members) for members in formulation.columns]
    model.chosen = pyomo.Var(range(len(model.members)), domain=pyomo.Binary)
    model.zero = pyomo.Var(bounds=(0, 0))
    places: dict[str, list[Any]] = {name: [] for name in names}
    for members, variable in zip(model.members, model.chosen.values(), strict=True):
        limit.check()
        for name in members:
            places[name].append(variable)
    model.placed = pyomo.Constraint(names, rule=lambda _, name: model.linear(places[name]) == 1)
    if coalitions is not None:
        model.counted = pyomo.Constraint(expr=model.linear(model.chosen.values()) == coalitions)
    if formulation.demands:
        _add_demands(model, formulation, limit)
    return model


def _add_demands(model: CoalitionModel, formulation: Formulation, limit: Limit) -> None:
    floors = sorted({floor for demand in formulation.demands for floor in demand.floors})
    _add_levels(model, formulation, floors, limit)
    model.stable = pyomo.ConstraintList()
    for demand in formulation.demands:
        limit.check()
        reached = model.linear(model.reaches[floor] for floor in demand.floors)
        model.stable.add(reached >= (1 if demand.when is None else model.chosen[demand.when]))


def _add_levels(
    model: CoalitionModel, formulation: Formulation, floors: list[tuple[int, int]], limit: Limit
) -> None:
    """`reaches[i, r]` is 1 if agent i has rank r or better.

    Each is the next one up plus the columns between them. Summing all better columns in every stability
    row instead would take a number of nonzeros quadratic in the columns.
    """
    model.reaches = pyomo.Var(floors, bounds=(0, 1))
    terms: dict[tuple[int, int], list[Any]] = defaultdict(list)
    for ranks, variable in zip(formulation.ranks, model.chosen.values(), strict=True):
        limit.check()
        for agent, rank in ranks.items():
            if (above := bisect_right(floors, (agent, rank))) and floors[above - 1][0] == agent:
                terms[floors[above - 1]].append(variable)
    model.levels = pyomo.ConstraintList()
    for floor, higher in zip(floors, [*floors[1:], (-1, 0)], strict=True):
        limit.check()
        better = [model.reaches[higher]] if higher[0] == floor[0] else []
        model.levels.add(model.linear(terms[floor] + better) == model.reaches[floor])
