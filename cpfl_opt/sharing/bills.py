"""A silo partition's bills under one sharing rule, and an audit of that rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from cpfl_opt.games.capabilities import Pooled
from cpfl_opt.games.names import Members
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.reals import Exact, total
from cpfl_opt.sharing.figures import Figure, Interval, NoNumber
from cpfl_opt.sharing.parts import silo_of
from cpfl_opt.sharing.shapley import shapley_value
from cpfl_opt.sharing.worths import Worths


@dataclass(frozen=True)
class Billing:
    """Agents are positions."""

    bills: list[Figure]
    over_budget: list[int]
    rather_alone: list[int]
    """Who can afford to be alone, and then has more satisfaction less bill."""
    gains_by_under_reporting: list[int]
    """Whose bill falls if it declares fewer samples than it trains on."""
    dearer_pair: "tuple[int, int, Exact] | None"
    """An agent, a partner with whom it pays more than alone, and that bill. None if cross-monotone."""


def billing(game: Pooled, coalitions: list[Members], rule: str, limit: Limit) -> Billing:
    if rule in ("accuracy", "shapley") and game.gain(Fraction(1)) == 0:
        raise NoNumber("the satisfaction is 0, so it cannot weigh the bills")
    bills: dict[int, Figure] = {}
    over_budget, rather_alone = [], []
    under_reporting: list[int] = []
    for members in coalitions:
        gain = game.gain(sum((game.exact_samples[at] for at in members), Fraction(0)))
        own = _Bills(game, members, rule, gain, limit)
        for place, at in enumerate(members):
            limit.check()
            bills[at], budget = own.figures[place], game.budgets[at]
            if budget is not None and own.exceeds(place, budget):
                over_budget.append(at)
            alone = game.gain(game.exact_samples[at]) - game.cost(1)
            if (budget is None or game.cost(1) <= budget) and own.exceeds(place, gain - alone):
                rather_alone.append(at)
        # Under these rules a stake rises with its own samples, and no other stake does.
        rising = rule == "size" or (rule in ("accuracy", "shapley") and game.lambda_ > 0)
        if rising and len(members) > 1 and game.cost(len(members)) > 0:
            under_reporting += members
    figures = [bills[at] for at in range(len(bills))]
    return Billing(
        figures, sorted(over_budget), sorted(rather_alone), sorted(under_reporting), _dearer_pair(game, rule)
    )


class _Bills:
    def __init__(self, game: Pooled, members: Members, rule: str, gain: Exact, limit: Limit) -> None:
        self._silo, self._everyone = silo_of(game, members, sharing=rule), tuple(range(len(members)))
        stakes: Sequence[Figure]
        whole: Exact
        if game.cost(1) == 0 or len({game.exact_samples[at] for at in members}) == 1:
            stakes, whole = [Fraction(1)] * len(members), Fraction(len(members))
        elif rule == "shapley" and game.satisfaction == "log":
            satisfaction = silo_of(game, members, alpha=0, beta=0, payoff="transferable")
            stakes, whole = shapley_value(Worths(satisfaction, limit)), gain
        else:
            exact = self._silo.stakes(self._everyone)
            stakes, whole = exact, total(exact)
        rate = game.cost(len(members)) / whole
        self.figures: list[Figure] = [stake * rate for stake in stakes]
        self._stakes, self._rate = stakes, Interval.around(rate)

    def exceeds(self, place: int, amount: Exact) -> bool:
        """Bounds settle all but near ties, without multiplying out sums of logarithms."""
        bill, bounds = Interval.around(self._stakes[place]) * self._rate, Interval.around(amount)
        if bill.low > bounds.high or bill.high <= bounds.low:
            return bill.low > bounds.high
        exact = self.figures[place]
        return (self._silo.bills(self._everyone)[place] if isinstance(exact, Interval) else exact) > amount


def _dearer_pair(game: Pooled, rule: str) -> "tuple[int, int, Exact] | None":
    """Cross-monotonicity fails on the least and the most samples, if it fails at all.

    With alpha > 0, any pair pays more than two alone. Otherwise m members pay beta m, so all must pay beta.
    """
    order = sorted(range(len(game.exact_samples)), key=game.exact_samples.__getitem__)
    if len(order) == 1:
        return None
    pair = (order[0], order[-1])
    bills = silo_of(game, pair, sharing=rule).bills((0, 1))
    payer = int(bills[1] > bills[0])
    return (pair[payer], pair[1 - payer], bills[payer]) if bills[payer] > game.cost(1) else None
