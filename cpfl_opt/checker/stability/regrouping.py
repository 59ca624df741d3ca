"""The concepts in which several coalitions change at once, in a game of any size."""

import copy
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, combinations, islice
from typing import Any

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.games.parts import part_of
from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.lists import agents
from cpfl_opt.checker.pricing import Pricing
from cpfl_opt.checker.reading import Members, array, positions, record
from cpfl_opt.checker.reals import add_up, bounds
from cpfl_opt.checker.refutation import Goal, refute
from cpfl_opt.checker.region import Region
from cpfl_opt.checker.stability.blocking import deviations
from cpfl_opt.checker.stability.small import Table, value_worth
from cpfl_opt.checker.stability.state import State, compare
from cpfl_opt.checker.work import require

_FEW_UNIONS = 2048
_MOST_PRICED = 2000


def holds(state: State, concept: str, evidence: Any) -> bool:
    game, everyone = state.game, tuple(range(state.game.size))
    evidence = record({} if evidence is None else evidence, "the evidence", [], ["optimum", "splits"])
    require(
        len(evidence) <= 1 and (concept == "dhp" or "splits" not in evidence), "the evidence is not of use"
    )
    if "optimum" in evidence:
        # A value is a sum of utilities with positive weights, so any of these deviations would raise it.
        _require_optimal(game, state.homes, evidence["optimum"])
        return True
    if concept == "pareto":
        return not _can_rearrange(state, everyone)
    if concept == "dhp":
        unsplit = _unsplit(state, evidence.get("splits", []))
        unions = state.work.each(_promising_unions(state))
        return not any(beats(game, [_union(parts)], parts) for parts in unions) and all(
            home in unsplit or _table(game, home).holds([home], concept) for home in state.homes
        )
    few = list(islice(_unions(state), _FEW_UNIONS))
    if len(few) == _FEW_UNIONS:
        unites = any(deviations(state, everyone, "one", [home for home in state.homes if len(home) > 1]))
    else:
        unites = any(state.agreeable(union) and 1 in state.changes(union) for union in map(_union, few))
    return not unites and not any(_can_rearrange(state, home) for home in state.homes if len(home) > 1)


def dc_holds(state: State, concept: str) -> bool:
    game = state.game
    if isinstance(game, Hedonic) and len(state.homes) == game.size:
        # N times a set's loss is the sum of its pairs' (n_i + n_j) times theirs, each at least V min n - S.
        samples, unit, _, _ = game.whole
        least = game.prior * samples.min() - game.noise * unit
        if least > 0 or (least == 0 and concept == "dc"):
            return True
    sizes = range(2, max(_caps(game)) + 1)
    sets = game.listed() or (members for size in sizes for members in combinations(range(game.size), size))
    for members in game.work.each(sets):
        if len(parts := pieces(state, members)) > 1 and beats(game, [members], parts, concept == "strict-dc"):
            return False
    return all(_table(game, home).holds([home], concept) for home in state.homes)


def pieces(state: State, members: Members) -> list[Members]:
    """A set, cut along the partition."""
    parts: dict[int, list[int]] = {}
    for at in members:
        parts.setdefault(state.label_of[at], []).append(at)
    return sorted(map(tuple, parts.values()))


def beats(game: Game, new: Sequence[Members], old: Sequence[Members], ties: bool = False) -> bool:
    """What cannot form is worth minus infinity, and beats nothing."""
    if not all(map(game.forms, new)):
        return False
    if not all(map(game.forms, old)):
        return True
    worths = [add_up(value_worth(game, members) for members in side) for side in (new, old)]
    return compare(*worths) >= (0 if ties else 1)


def _table(game: Game, home: Members) -> Table:
    game.work.hold(len(home), "members of a coalition whose subsets", 16)
    return Table(game, home)


def _union(parts: Sequence[Members]) -> Members:
    return tuple(sorted(chain(*parts)))


def _caps(game: Game) -> list[int]:
    return (game.caps if isinstance(game, Silo) else None) or [game.size] * game.size


def _promising_unions(state: State) -> Iterator[list[Members]]:
    """If some union of coalitions raises the value, one of these does."""
    game = state.game
    if isinstance(game, Hedonic):
        # N times a union's gain is the sum over its pairs of (N_i + N_j) times theirs.
        return map(list, combinations(state.homes, 2))
    few = len(list(islice(_unions(state), _FEW_UNIONS))) < _FEW_UNIONS
    if few or not isinstance(game, Silo) or game.size > _MOST_PRICED:
        return _unions(state)
    # If each coalition's members pay at most its value, a union that gains has a negative reduced cost.
    game = _by_value(game)
    shares = [bounds(game.worth(home))[0] / len(home) for home in game.work.each(state.homes)]
    prices = [shares[label] for label in state.labels]
    pricing = Pricing(game, Region(game.size, together=tuple(state.homes)), 1, prices, {}, [])
    return (pieces(state, union) for union in agents.candidates(pricing, Fraction(0), {"method": "agents"}))


def _unions(state: State) -> Iterator[list[Members]]:
    """Every two or more coalitions whose union can form, and others."""
    if (listed := state.game.listed()) is not None:
        cuts = (pieces(state, members) for members in state.work.each(listed))
        yield from (parts for parts in cuts if len(parts) > 1 and all(p == state.home(p[0]) for p in parts))
        return
    by_agent, homes = _caps(state.game), sorted(state.homes, key=len)
    caps = [min(by_agent[at] for at in home) for home in homes]
    pending: list[tuple[list[Members], int, int, int]] = [([], 0, 0, state.game.size)]
    while pending:
        parts, later, size, cap = pending.pop()
        for at in state.work.each(range(later, len(homes))):
            if (grown := size + len(homes[at])) > cap:
                break
            if grown <= caps[at]:
                pending.append(([*parts, homes[at]], at + 1, grown, min(cap, caps[at])))
                state.work.hold(len(pending) * len(parts), "parts of unions")
                yield from [pending[-1][0]] * bool(parts)


def _can_rearrange(state: State, pool: Members) -> bool:
    """Whether the whole coalitions that make up the pool can regroup so that all agree and one gains."""
    if not any(deviations(state, pool, "one")):
        return False
    options: dict[int, set[frozenset[int]]] = {at: set() for at in pool}
    pending, held = [], 0
    for members in deviations(state, pool, "none"):
        state.work.hold(held := held + len(members), "members of agreeable coalitions", 1 << 25)
        option = frozenset(members)
        for at in members:
            options[at].add(option)
        pending += [option] * (1 in state.changes(members))
    # A coalition that nobody has left stays as it is, so only those left behind need a place.
    seen = set(pending)
    while pending:
        placed = pending.pop()
        homes = {state.label_of[at] for at in placed}
        stranded = [at for label in homes for at in state.homes[label] if at not in placed]
        if not stranded:
            return True
        fitting = min((options[at] for at in stranded), key=len)
        new = {placed | option for option in fitting if placed.isdisjoint(option)} - seen
        state.work.hold(held := held + sum(map(len, new)), "members of partial regroupings", 1 << 25)
        seen |= new
        pending += new
    return False


def _by_value(game: Game) -> Game:
    game = copy.copy(game)
    game.choose_objective("welfare")
    return game


def _require_optimal(game: Game, coalitions: Sequence[Members], steps: Any) -> None:
    game = _by_value(game)
    refute(Goal(game, game.partition_worth(coalitions)), steps)


def _unsplit(state: State, splits: Any) -> set[Members]:
    """The coalitions that are shown to be optimal in the game among their own members."""
    shown = set()
    for entry in state.work.each(array(splits, "the splits")):
        entry = record(entry, "a split", ["coalition", "steps"])
        home = positions(entry["coalition"], "a split's coalition", state.game.size)
        require(home == state.home(home[0]), "a split is not about a coalition of the partition")
        _require_optimal(part_of(state.game, home), [tuple(range(len(home)))], entry["steps"])
        shown.add(home)
    return shown
