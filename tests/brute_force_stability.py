"""The stability concepts word for word, on `Reference`. Shares no code with the package."""

from tests.brute_force import compare, partitions, subsets

CONCEPTS = (
    *("rational", "nash", "individual", "contractual", "in-coalition-core", "core", "strict-core"),
    *("pareto", "perfect", "dhp", "dhp-pareto", "dc", "strict-dc"),
)


def holds(reference, partition, concept):
    """`partition` is a tuple of ascending tuples of positions, all of which can form."""
    return not any(_threats(_View(reference, partition), concept))


def stable_partitions(reference, concepts):
    """Each partition that meets all the concepts, with its value."""
    return [
        (p, value) for p, value in reference.partitions() if all(holds(reference, p, c) for c in concepts)
    ]


class _View:
    def __init__(self, reference, partition):
        self.reference, self.partition = reference, partition
        self.now = {
            at: outcome for members in partition for at, outcome in reference.outcomes(members).items()
        }

    def changes(self, *coalitions):
        """For each member 1 if it gains, 0 or -1; None if one of the coalitions cannot form."""
        outcomes = [self.reference.outcomes(members) for members in coalitions]
        if None in outcomes:
            return None
        sense = self.reference.sense
        return {at: sense * compare(new, self.now[at]) for each in outcomes for at, new in each.items()}

    def improves(self, *coalitions):
        """All agree and one gains."""
        changes = self.changes(*coalitions)
        return changes is not None and min(changes.values()) >= 0 and max(changes.values()) > 0

    def worth(self, coalitions):
        """The value whatever the objective, with more being better; None for minus infinity."""
        reference = self.reference
        if any(reference.outcomes(members) is None for members in coalitions):
            return None
        if reference.kind == "hedonic":
            return -sum(map(reference.value, coalitions))
        return sum(sum(reference.outcomes(members).values()) for members in coalitions)

    def beats(self, new, old, ties=False):
        new, old = self.worth(new), self.worth(old)
        return new is not None and (old is None or compare(new, old) >= (0 if ties else 1))


def _union(coalitions):
    return tuple(sorted(at for members in coalitions for at in members))


def _threats(view, concept):
    everyone = view.reference.everyone
    match concept:
        case "rational" | "nash" | "individual" | "contractual":
            return _moves(view, concept)
        case "in-coalition-core":
            return (view.improves(part) for members in view.partition for part in subsets(members))
        case "core":
            return (min(c.values()) > 0 for c in map(view.changes, subsets(everyone)) if c)
        case "strict-core":
            return map(view.improves, subsets(everyone))
        case "perfect":
            return (max(c.values()) > 0 for c in map(view.changes, subsets(everyone)) if c)
        case "pareto":
            return (view.improves(*other) for other in partitions(everyone))
        case "dhp":
            return (view.beats(new, old) for new, old in _unions_and_splits(view.partition))
        case "dhp-pareto":
            return (view.improves(*new) for new, _ in _unions_and_splits(view.partition))
        case "dc" | "strict-dc":
            return (view.beats(new, old, concept == "strict-dc") for new, old in _dc_pairs(view))
    raise ValueError(concept)


def _moves(view, concept):
    for home in view.partition:
        targets = [()] if concept == "rational" else [(), *(c for c in view.partition if c != home)]
        for mover in home:
            rest = tuple(at for at in home if at != mover)
            for target in targets:
                left = [rest] if rest and concept == "contractual" else []
                changes = view.changes(_union([target, (mover,)]), *left)
                if changes and changes[mover] > 0:
                    yield concept == "nash" or min(changes.values()) >= 0


def _unions_and_splits(partition):
    for chosen in subsets(partition):
        yield [_union(chosen)], chosen
    for members in partition:
        for parts in partitions(members):
            yield parts, [members]


def _dc_pairs(view):
    for members in view.partition:
        for first in subsets(members):
            for second in subsets([at for at in members if at not in first]):
                yield [first, second], [_union([first, second])]
    for crossing in subsets(view.reference.everyone):
        pieces = [
            piece for members in view.partition if (piece := tuple(a for a in members if a in crossing))
        ]
        if len(pieces) > 1:
            yield [crossing], pieces
