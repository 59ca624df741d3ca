"""The concepts in which one coalition breaks away, in a game of any size."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.lists.scan import as_members
from cpfl_opt.checker.reading import UNDERFLOW, Members
from cpfl_opt.checker.stability import moves
from cpfl_opt.checker.stability.hedonic_blocking import Search
from cpfl_opt.checker.stability.silo import SiloBounds
from cpfl_opt.checker.stability.state import State

MOST_TRIED_PLAINLY = 6

Wish = str | int
"""Who must gain while all agree: "all", "one" or "none". Or the one member who must gain and has a say."""


def holds(state: State, concept: str) -> bool:
    game, everyone = state.game, tuple(range(state.game.size))
    if isinstance(game, Hedonic) and not game.together:
        # Where S <= V min n, no error is below S / n_k, the error alone.
        samples, unit, _, _ = game.whole
        if game.noise * unit <= game.prior * samples.min():
            return moves.holds(state, "rational")
    searches: list[tuple[Members, Wish]]
    if concept == "perfect":
        searches = [(everyone, agent) for agent in set(state.classes)]
    elif concept == "in-coalition-core":
        searches = [(state.homes[label], "one") for label in set(state.kinds) if len(state.homes[label]) > 1]
    else:
        searches = [(everyone, "all" if concept == "core" else "one")]
    return not any(any(deviations(state, pool, wish)) for pool, wish in searches)


def deviations(state: State, pool: Members, wish: Wish, whole: Sequence[Members] = ()) -> Iterator[Members]:
    """Subsets of the pool that can form, meet the wish and cut no set of `whole`.

    For "none" it gives them all, perhaps repeatedly. Otherwise it gives one if there is any.
    """
    forced = {wish} if isinstance(wish, int) else set()
    pending, together = [(forced, set(pool) - forced)], [*state.game.together, *whole]
    symmetric = wish != "none" and not whole
    while pending:
        inside, free = pending.pop()
        for members in state.work.each(_candidates(state, sorted(inside), sorted(free), wish, symmetric)):
            if (broken := _broken_group(set(members), state.game.apart, together)) is None:
                if state.game.forms(members) and _meets(state, members, wish):
                    yield members
            elif state.bounds is not None and len(free) > MOST_TRIED_PLAINLY:
                # The searches ignore groups, so begin again with and without one of this group. If none
                # of them is free, every coalition here breaks it.
                for agent in sorted(free.intersection(broken))[:1]:
                    pending += _both_ways(inside, free, agent, together)
                break


def _broken_group(members: set[int], apart: Sequence[Members], together: Sequence[Members]) -> Members | None:
    pairs = (pair for group in apart for pair in combinations(members.intersection(group), 2))
    cut = (group for group in together if 0 < len(members.intersection(group)) < len(group))
    return next(pairs, None) or next(cut, None)


def _both_ways(
    inside: set[int], free: set[int], agent: int, together: Sequence[Members]
) -> list[tuple[set[int], set[int]]]:
    tied = {agent}.union(*(group for group in together if agent in group))
    possible = [(inside, tied.isdisjoint(inside)), (inside | tied, tied <= inside | free)]
    return [(held, free - tied) for held, allowed in possible if allowed]


def _objectors(state: State, members: Members, wish: Wish) -> set[int]:
    if isinstance(wish, int):
        return {wish} if state.change(wish, members) <= 0 else set()
    changes = zip(members, state.changes(members), strict=True)
    return {at for at, change in changes if change < 0 or (change == 0 and wish == "all")}


def _meets(state: State, members: Members, wish: Wish) -> bool:
    return not _objectors(state, members, wish) and (wish != "one" or 1 in state.changes(members))


def _candidates(
    state: State, inside: list[int], free: list[int], wish: Wish, symmetric: bool
) -> Iterator[Members]:
    game, agents = state.game, np.array(inside + free, dtype=np.int64)
    if len(free) <= MOST_TRIED_PLAINLY:
        parts = (part for size in range(not inside, len(free) + 1) for part in combinations(free, size))
        return (tuple(sorted((*inside, *part))) for part in parts)
    if (listed := game.listed()) is not None:
        held, allowed = set(inside), {*inside, *free}
        return (members for members in listed if allowed.issuperset(members) and held.issubset(members))
    if isinstance(state.bounds, SiloBounds):
        return _by_size(state, state.bounds, inside, free, wish)
    floors = state.floors(agents)
    if isinstance(wish, int):
        floors[agents != wish] = -np.inf
    if isinstance(game, Hedonic):
        classes = np.array([state.classes[at] for at in agents]) if symmetric else agents
        return Search(game, agents, floors, classes).coalitions(len(inside))
    return _scan(state, inside, free, dict(zip(inside + free, floors, strict=True)))


def _scan(state: State, inside: list[int], free: list[int], floors: dict[int, float]) -> Iterator[Members]:
    state.work.hold(len(free), "agents in a scan", 30)
    height = max(1, (1 << 17) // state.game.size)
    least = np.array([floors.get(at, 0.0) for at in range(state.game.size)])
    for start in state.work.each(range(not inside, 1 << len(free), height)):
        masks = np.arange(start, min(start + height, 1 << len(free)))
        rows = np.zeros((len(masks), state.game.size), dtype=np.bool_)
        rows[:, inside], rows[:, free] = True, masks[:, None] >> np.arange(len(free)) & 1
        utilities, error = state.game.estimate_utilities(rows)
        yield from as_members(rows[~(rows & (utilities + 2 * error + UNDERFLOW < least)).any(axis=1)])


def _by_size(
    state: State, bounds: SiloBounds, inside: list[int], free: list[int], wish: Wish
) -> Iterator[Members]:
    waived = (
        np.arange(state.game.size) != wish
        if isinstance(wish, int)
        else np.zeros(state.game.size, dtype=np.bool_)
    )

    def objectors(gainer: int | None) -> Callable[[Members], set[int]]:
        return lambda members: (
            (set() if gainer is None else _objectors(state, members, gainer))
            or _objectors(state, members, wish)
        )

    for size in range(max(1, len(inside)), len(inside) + len(free) + 1):
        if (rest := bounds.narrowed(size, inside, free, waived)) is None:
            continue
        if wish != "one":
            yield from bounds.coalitions(size, inside, rest, waived, objectors(None))
        for gainer in inside + rest if wish == "one" else ():
            others = [at for at in rest if at != gainer]
            yield from bounds.coalitions(size, sorted({*inside, gainer}), others, waived, objectors(gainer))
