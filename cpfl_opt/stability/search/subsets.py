"""Finding the coalitions that one of their own subsets blocks.

Coalitions in lexicographic order form a trie. A search from a coalition enters only branches whose agent is
one of its members and, somewhere below, does at least as well.
"""

import numpy as np

from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Bools, Ints
from cpfl_opt.numerics.kernels import Kernel
from cpfl_opt.stability.search.kernel import HIGHEST, Lists, Small

_BATCH = 2000


def blocked_from_within(members: Lists, rows: Bools, asked: Ints, all_gain: bool, limit: Limit) -> Bools:
    """Which asked coalitions have a subset in which all agree and one gains, or in which `all_gain`."""
    order = np.lexsort(np.packbits(~rows, axis=1).T[::-1])
    skips, tops = np.empty(len(members.agents), dtype=np.int32), members.ranks.copy()
    shared = np.zeros(len(rows) + 1, dtype=np.int32)
    _link.sized(3 * len(skips), limit)(members, order, shared, skips, tops)
    blocked = np.zeros(len(asked), dtype=np.bool_)
    own = np.full(rows.shape[1], HIGHEST, dtype=np.int32)
    for start in range(0, len(asked), _BATCH):
        limit.check()
        batch = slice(start, start + _BATCH)
        search = _search.sized(len(asked[batch]) * min(len(rows), 300), limit)
        search(members, order, shared, skips, tops, asked[batch], all_gain, own, blocked[batch])
    return blocked


@Kernel
def _link(members: Lists, order: Ints, shared: Small, skips: Small, tops: Small) -> None:
    """For each entry, where the coalitions with the same prefix end, and its agent's top rank among them."""
    starts, agents, _ = members
    for place in range(len(order) - 1, -1, -1):
        first, end = starts[order[place]], starts[order[place] + 1]
        after = order[min(place + 1, len(order) - 1)]
        other, same = starts[after], place + 1 < len(order)
        for entry in range(first, end):
            same = same and other < starts[after + 1] and agents[other] == agents[entry]
            skips[entry] = place + 1
            if same:
                skips[entry], tops[entry] = skips[other], max(tops[entry], tops[other])
                shared[place + 1] += 1
            other += 1


@Kernel
def _search(
    members: Lists,
    order: Ints,
    shared: Small,
    skips: Small,
    tops: Small,
    asked: Ints,
    all_gain: bool,
    own: Small,
    blocked: Bools,
) -> None:
    starts, agents, ranks = members
    for at in range(len(asked)):
        for entry in range(starts[asked[at]], starts[asked[at] + 1]):
            own[agents[entry]] = ranks[entry]
        place = 0
        while place < len(order) and not blocked[at]:
            first, end = starts[order[place]], starts[order[place] + 1]
            entry = first + shared[place]  # the shared prefix has passed already
            while entry < end and tops[entry] >= own[agents[entry]]:
                entry += 1
            if entry < end:
                place = skips[entry]
                continue
            agreeing, gaining = 0, 0
            for entry in range(first, end):
                agreeing += ranks[entry] >= own[agents[entry]]
                gaining += ranks[entry] > own[agents[entry]]
            blocked[at] = agreeing == end - first and gaining >= (end - first if all_gain else 1)
            place += 1
        for entry in range(starts[asked[at]], starts[asked[at] + 1]):
            own[agents[entry]] = HIGHEST
