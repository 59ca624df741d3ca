"""The optimum of a hedonic game on a line, with equal samples or no prior variance.

There a partition's social error is a constant, plus a penalty for each coalition, plus the weighted
scatter. For any number of coalitions, intervals have the least scatter.
"""

from fractions import Fraction

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.hedonic.line import Line, why_no_line
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.decimals import plain
from cpfl_opt.optimum.intervals.search import Split, cheapest, with_count
from cpfl_opt.optimum.problem import Finding, Problem


def obstacle(problem: Problem) -> str | None:
    game = problem.game
    if (cause := why_no_line(game)) is not None:
        return cause
    assert isinstance(game, Located)
    if game.prior_variance and game.exact_samples.common is None:
        return "with unequal samples and a prior variance, the optimum need not consist of intervals"
    return "it cannot list ties, which need not be intervals" if problem.ties else None


def optimise(finding: Finding, limit: Limit) -> None:
    search = _Search(finding)
    if finding.problem.start is not None:
        finding.offer(finding.problem.start)
    try:
        for exactly in (False, True):
            if not finding.settled:
                search.run(limit, exactly)
    except Stopped:
        search.fall_back()
        raise


class _Search:
    def __init__(self, finding: Finding) -> None:
        game = finding.problem.game
        assert isinstance(game, Located)
        self.finding, self.count = finding, finding.problem.coalitions
        self.line = Line(game.exact_means, game.exact_samples)
        own_variance = game.prior_variance * game.exact_samples[0]
        self.constant, self.penalty = own_variance * self.line.size, game.sampling_variance - own_variance

    def run(self, limit: Limit, exactly: bool) -> None:
        if self.count is None:
            split = cheapest(self.line, self.penalty, limit, exactly)
            self._offer(split)
            self._bound(self._worth(split.scatter - split.miss, split.count), self.penalty)
            return
        for split in with_count(self.line, self.count, limit, exactly):
            if split.count == self.count:
                self._offer(split)
            if split.penalty is not None and (least := split.least_scatter(self.count)) >= 0:
                self._bound(self._worth(least, self.count), split.penalty)
            limit.report(self.finding.describe(f"{split.count:,} intervals"))

    def fall_back(self) -> None:
        """Intervals of equal size, and the bound of no scatter at all."""
        count = self.count or self.line.size
        self._offer(Split(self.line, np.arange(count + 1) * self.line.size // count))
        self._bound(self._worth(0, 1 if self.count is None and self.penalty > 0 else count), Fraction(0))

    def _worth(self, scatter: Fraction | int, count: int) -> Fraction:
        return -(self.constant + self.penalty * count + scatter)

    def _offer(self, split: Split) -> None:
        partition = self.line.partition(self.finding.problem.game.names, split.cuts)
        self.finding.offer(partition, self._worth(split.scatter, split.count))

    def _bound(self, worth: Fraction, penalty: Fraction) -> None:
        self.finding.tighten(worth, lambda: [{"rule": "intervals", "penalty": plain(penalty)}])
