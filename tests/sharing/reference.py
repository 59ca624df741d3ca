"""The solution concepts, plainly: all orders, and whole linear programs in a tableau of fractions."""

from fractions import Fraction
from itertools import permutations

from tests.brute_force import compare, subsets


def worths(reference, members):
    """More is better. None where a coalition cannot form."""
    values = {own: reference.value(own) for own in subsets(members)}
    return {own: None if value is None else reference.sense * value for own, value in values.items()}


def shapley(worth, members):
    orders = list(permutations(members))
    shares = dict.fromkeys(members, Fraction(0))
    for order in orders:
        steps = [0, *(worth[tuple(sorted(order[: at + 1]))] for at in range(len(order)))]
        for at, agent in enumerate(order):
            shares[agent] += Fraction(steps[at + 1] - steps[at]) / len(orders)
    return [shares[agent] for agent in members]


def maximum(costs, columns, sides):
    """Of costs . y over y >= 0 with sum y_j column_j = sides >= 0, by Bland's rule. None if there is no y."""
    count, height = len(columns), len(sides)
    rows = [
        [*(Fraction(column[r]) for column in columns), *(int(r == a) for a in range(height)), sides[r]]
        for r in range(height)
    ]
    basis = list(range(count, count + height))
    prices = [*((0, cost) for cost in costs), *[(-1, 0)] * height]  # feasibility first

    def gain(j):
        return tuple(
            prices[j][k] - sum(prices[b][k] * row[j] for b, row in zip(basis, rows, strict=True))
            for k in (0, 1)
        )

    while (j := next((j for j in range(count + height) if gain(j) > (0, 0)), None)) is not None:
        *_, r = min((Fraction(row[-1]) / row[j], basis[r], r) for r, row in enumerate(rows) if row[j] > 0)
        pivot = [Fraction(entry) / rows[r][j] for entry in rows[r]]
        rows = [
            pivot if at == r else [a - row[j] * b for a, b in zip(row, pivot, strict=True)]
            for at, row in enumerate(rows)
        ]
        basis[r] = j
    if any(b >= count and row[-1] for b, row in zip(basis, rows, strict=True)):
        return None
    return sum(prices[b][1] * row[-1] for b, row in zip(basis, rows, strict=True))


def _vector(own, members):
    return [int(agent in own) for agent in members]


def least_core(worth, members):
    """The dual: weights of total 1 that cover all agents equally."""
    others = [own for own, value in worth.items() if value is not None and own != members]
    columns = [*([*_vector(own, members), 1] for own in others), [*[-1] * len(members), 0]]
    return maximum([*(worth[own] for own in others), -worth[members]], columns, [*[0] * len(members), 1])


def fractional_optimum(worth, members):
    allowed = [own for own, value in worth.items() if value is not None]
    return maximum(
        [worth[own] for own in allowed], [_vector(own, members) for own in allowed], [1] * len(members)
    )


def is_nucleolus(worth, members, point):
    """Kohlberg: the coalitions above each excess are balanced, with the help of agents on their floors."""
    share = dict(zip(members, point, strict=True))
    excess = {own: value - sum(share[at] for at in own) for own, value in worth.items()}
    if compare(excess.pop(members), 0) or any(compare(excess.get((at,), 0), 0) > 0 for at in members):
        return False
    floors = [own for own in excess if len(own) == 1 and compare(excess[own], 0) == 0]
    for level in set(excess.values()):
        above = [own for own in excess if compare(excess[own], level) >= 0]
        everyone_once = [sum(agent in own for own in above) for agent in members]
        columns = [everyone_once, *(_vector(own, members) for own in above + floors)]
        if not maximum([1, *[0] * (len(columns) - 1)], columns, [1] * len(members)):
            return False
    return True
