"""The columns and stability rows of the integer programs, decided exactly and free of Pyomo.

Outcomes enter only through each agent's ranking of its coalitions, so every coefficient of a row is 1 or -1.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cpfl_opt.errors import InputError
from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.game import Game
from cpfl_opt.games.growth import batches
from cpfl_opt.games.names import Members
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools
from cpfl_opt.stability.search.kernel import Lists
from cpfl_opt.stability.search.pool import Screen, list_pool, members_in
from cpfl_opt.stability.search.ranks import orbits, rank_members, row_keys
from cpfl_opt.stability.search.subsets import blocked_from_within

CONCEPTS = ("rational", "nash", "individual", "in-coalition-core", "core", "strict-core")
MOST_AGENTS = 150
MOST_LISTED_AGENTS = 500
MOST_SHAPLEY_AGENTS = 14
MOST_COLUMNS = 1 << 18
MOST_NONZEROS = 5_000_000

Ranks = dict[int, int]
"""For each member of a coalition, a number that is larger where that agent does better."""


class Demand(NamedTuple):
    """One stability row: some agent among `floors` must reach the rank beside it."""

    floors: list[tuple[int, int]]
    when: int | None = None
    """The column whose being chosen raises the demand; None if it always stands."""


@dataclass(frozen=True)
class Formulation:
    game: Game
    columns: list[Members]
    ranks: list[Ranks]
    """One for each column, if there are demands."""
    demands: list[Demand]

    def admits(self, partition: Partition) -> bool:
        """Whether the partition consists of columns and meets every demand."""
        wanted = set(partition.coalitions)
        chosen = {at for at, members in enumerate(self.columns) if members in wanted}
        reached = {agent: rank for at in chosen if self.demands for agent, rank in self.ranks[at].items()}
        return len(chosen) == len(wanted) and all(
            any(reached[agent] >= rank for agent, rank in demand.floors)
            for demand in self.demands
            if demand.when is None or demand.when in chosen
        )


def require_possible(game: Game, concepts: Sequence[str]) -> None:
    """Refuse what can be refused without listing a coalition."""
    for concept in concepts:
        if concept not in CONCEPTS:
            raise InputError(
                f"there is no MILP for {concept!r}, only for {', '.join(CONCEPTS)}; "
                "solve without a solver handles every concept"
            )
    _require(game.size, MOST_AGENTS if game.listed() is None else MOST_LISTED_AGENTS, "agents")
    uncapped = isinstance(game, Pooled) and game.size_caps() is None  # each coalition's bills must be tested
    if isinstance(game, Pooled) and game.sharing == "shapley" and (uncapped or concepts):
        _require(game.size, MOST_SHAPLEY_AGENTS, "agents with Shapley bills")
    if uncapped or not (concepts or game.restricted):
        _require(2**game.size - 1, MOST_COLUMNS, "columns")


def formulate(game: Game, concepts: Sequence[str], limit: Limit) -> Formulation:
    """Each concept implies `rational`, so only rational coalitions are columns, or can block."""
    require_possible(game, concepts)
    screen = Screen(game, limit)
    pool = list_pool(screen, bool(concepts), MOST_COLUMNS, limit)
    if pool is None:
        raise _too_large(MOST_COLUMNS, "columns")
    pool = pool[np.lexsort([*np.packbits(~pool, axis=1).T[::-1], pool.sum(axis=1)])]
    _require(_nonzeros(pool, concepts), MOST_NONZEROS, "nonzeros")
    if set(concepts) <= {"rational"} or not len(pool):
        return Formulation(game, [members_in(row) for row in pool], [], [])
    return _with_demands(screen, pool, concepts, limit)


def _with_demands(screen: Screen, pool: Bools, concepts: Sequence[str], limit: Limit) -> Formulation:
    game = screen.game
    known = np.concatenate([pool, *_irrational_targets(screen, pool, limit)]) if "nash" in concepts else pool
    twins = game.twins()
    lists = rank_members(game, known, orbits(known, twins), twins, limit)
    ranks, keys = _as_ranks(lists), row_keys(known)
    kept = np.arange(len(pool))
    if "in-coalition-core" in concepts:
        kept = kept[~blocked_from_within(lists, known, kept, False, limit)]
    columns = [ranks[at] for at in kept]
    demands: list[Iterable[Demand]] = []
    if "nash" in concepts or "individual" in concepts:
        by_key = dict(zip(keys, ranks, strict=True))
        demands.append(_moves(game.size, [keys[at] for at in kept], by_key, "nash" not in concepts))
    if "strict-core" in concepts:
        demands.append(_weak_blocks(ranks[: len(pool)]))
    elif "core" in concepts:
        demands.append(Demand(list(threat.items())) for threat in ranks[: len(pool)])
    return Formulation(game, list(map(tuple, columns)), columns, _binding(demands, columns, limit))


def _irrational_targets(screen: Screen, pool: Bools, limit: Limit) -> Iterator[Bools]:
    """The coalitions outside the pool that arise when one agent joins a column uninvited."""
    seen = set(row_keys(pool))
    for agent in range(pool.shape[1]):
        grown = pool[~pool[:, agent]]
        grown[:, agent] = True
        grown = grown[np.array([key not in seen for key in row_keys(grown)], dtype=np.bool_)]
        for batch in batches(grown, limit):
            targets = grown[batch][screen.forms(grown[batch])]
            tempting = screen.game.utility_bounds(targets)[1][:, agent] >= screen.alone_low[agent]
            seen.update(row_keys(targets[tempting]))
            yield targets[tempting]


def _moves(agents: int, columns: list[int], ranks: dict[int, Ranks], consent: bool) -> Iterator[Demand]:
    """If a coalition forms, whoever could join it does at least as well already. Keys are masks."""
    for column, key in enumerate(columns):
        for mover in range(agents):
            if key >> mover & 1 or (after := ranks.get(key | 1 << mover)) is None:
                continue
            if not consent or all(after[agent] >= rank for agent, rank in ranks[key].items()):
                yield Demand([(mover, after[mover])], column)


def _weak_blocks(threats: list[Ranks]) -> Iterator[Demand]:
    """For each member who might gain: it does not, or another member would lose."""
    ties = Counter(entry for threat in threats for entry in threat.items())
    for threat in threats:
        # A member with no equally good coalition is indifferent only if the threat itself forms, so its row
        # implies the others.
        untied = [agent for agent, rank in threat.items() if ties[agent, rank] == 1]
        for gainer in untied[:1] or threat:
            yield Demand([(agent, rank + (agent != gainer)) for agent, rank in threat.items()])


def _binding(demands: list[Iterable[Demand]], columns: list[Ranks], limit: Limit) -> list[Demand]:
    """Leave out each demand that an agent meets even in its worst column."""
    worst: Ranks = {}
    for column in columns:
        worst.update({agent: rank for agent, rank in column.items() if rank < worst.get(agent, rank + 1)})
    binding, nonzeros = [], 2 * sum(map(len, columns))
    for family in demands:
        for demand in family:
            limit.check()
            if all(rank > worst.get(agent, rank) for agent, rank in demand.floors):
                binding.append(demand)
                nonzeros += len(demand.floors) + 1
                _require(nonzeros, MOST_NONZEROS, "nonzeros")
    return binding


def _as_ranks(lists: Lists) -> list[Ranks]:
    entries = list(zip(lists.agents.tolist(), lists.ranks.tolist(), strict=True))
    return [dict(entries[start:end]) for start, end in pairwise(lists.starts.tolist())]


def _nonzeros(pool: Bools, concepts: Sequence[str]) -> int:
    """An estimate from above, short of ties in `strict-core`, so that a refusal need not wait for ranks."""
    memberships = int(pool.sum())
    moves = 2 * (pool.size - memberships) if {"nash", "individual"} & set(concepts) else 0
    blocks = memberships if {"core", "strict-core"} & set(concepts) else 0
    levels = 3 * memberships if moves or blocks else 0
    return memberships + moves + blocks + levels


def _require(count: int, most: int, what: str) -> None:
    if count > most:
        raise _too_large(most, what)


def _too_large(most: int, what: str) -> InputError:
    return InputError(
        f"the game is too large for a MILP, where the limit is {most:,} {what}; "
        "solve without a solver reaches much further"
    )
