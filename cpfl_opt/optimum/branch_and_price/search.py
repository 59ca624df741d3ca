"""The search of the tree: dive from the branch with the best bound until a branch closes."""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import count

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.pricing import Estimate, Pricer, Prices, labelled
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.highs import SolverFailed
from cpfl_opt.numerics.reals import Exact
from cpfl_opt.optimum.branch_and_price import branching
from cpfl_opt.optimum.branch_and_price.annealing import Annealing
from cpfl_opt.optimum.branch_and_price.branch import Bound, Branch
from cpfl_opt.optimum.branch_and_price.exhaust import Exhaustion
from cpfl_opt.optimum.branch_and_price.generation import FITS, Aim, rounds
from cpfl_opt.optimum.branch_and_price.incumbent import Incumbent
from cpfl_opt.optimum.branch_and_price.master import Columns, Master
from cpfl_opt.optimum.branch_and_price.proofs import Attempts
from cpfl_opt.optimum.branch_and_price.tree import Node
from cpfl_opt.optimum.problem import Finding

_FEW_COLUMNS, _FEW_MOVES = 2000, 100_000
"""What an exhaustion may take where branching is an alternative."""
_MOST_COLUMNS = 1 << 20
_MOST_ROWS = 4000
"""The barrier factors a dense matrix with a row for each agent, and cannot be stopped meanwhile."""
_LEAST_ANNEALED = 250
"""Agents. With fewer, the barrier alone is as quick."""
_COMBINING = {2 * 3**power for power in range(20)}
"""After so many nodes, an integer program looks for a better partition."""
_FIRST_EXCESS = 0.3
"""A guess at the error of the first prices, as a share of their widths."""


@dataclass(frozen=True)
class Start:
    """Where column generation at a node begins."""

    estimate: Estimate
    columns: Columns | None
    excess: float


class Search:
    def __init__(self, finding: Finding, pricer: Pricer, limit: Limit) -> None:
        self._finding, self._pricer, self._limit = finding, pricer, limit
        self.incumbent = Incumbent(finding, pricer)
        branch = Branch.root(finding.problem)
        bound = Bound.plain(pricer, branch)
        self.root = Node(branch, bound, self.incumbent.stepped(bound.total))
        self._waiting: list[tuple[Fraction, int, Node, Start]] = []
        self._numbers = count()
        self._current: Node | None = self.root
        self._left_behind: Exact | None = None
        """The highest ceiling of the leaves that need no more work."""
        self._stranded, self._solved = False, 0
        self._failed_gap = np.inf
        """An exhaustion is tried only on a gap below this."""
        self._publish()

    def first_start(self) -> Start:
        """Search locally, and begin at the prices that the best partition suggests."""
        self.incumbent.search_locally(1.0, self._limit)
        labels = None if self._finding.partition is None else self._finding.partition.labels
        estimate, columns = self._pricer.estimate(labels, self._limit), None
        if labels is not None:
            coalitions = labelled(labels)
            columns = Columns(coalitions, self._pricer.worths(coalitions), np.ones(coalitions.shape[0]))
        return Start(estimate, columns, _FIRST_EXCESS * float(estimate.widths.sum()))

    def run(self) -> None:
        following: tuple[Node, Start] | None = self.root, self.first_start()
        try:
            while following is not None:
                self._current = following[0]
                following = self._work_on(*following)
                self._current = None if following is None else following[0]
                self._publish()
                if following is None and self._waiting:
                    following = heapq.heappop(self._waiting)[2:]
        finally:
            if self._finding.problem.ties and self._finding.partition is not None and self._finding.settled:
                self._finding.ties = list(self.incumbent.ties | {self._finding.partition})
        if self._stranded and not (self._finding.settled and not self._finding.problem.ties):
            raise Stopped(f"more than {_MOST_COLUMNS:,} coalitions, or too many covers, lie within the gap")
        if self._finding.problem.ties and self._finding.worth is not None:
            self._finding.all_ties = self.incumbent.collecting
            self._finding.close(partial(self.root.steps, self._finding.worth, self._finding.all_ties))

    def bound(self, node: Node, start: Start, aim: Aim, to_the_end: bool = False) -> Master:
        """Generate columns until the node closes, or cannot. With `to_the_end`, until the aim is met."""
        agents, attempts = node.branch.rules.agents, Attempts()
        if (
            node is self.root
            and self._pricer.anneals
            and agents >= _LEAST_ANNEALED
            and start.columns is not None
        ):
            annealing, own_aim = Annealing(self._pricer, node.branch, start.estimate, start.columns), Aim()
            self._follow(node, annealing, annealing.rounds(own_aim, attempts, self._limit), own_aim)
            if self.incumbent.closes(node.bound.total) and not to_the_end:
                return annealing
            start = self._continued(annealing, 0.0)
        if agents > _MOST_ROWS and not self._pricer.lists_everything:
            raise Stopped(f"the search branches only for up to {_MOST_ROWS:,} agents")
        master = Master(self._pricer, node.branch, start.estimate, start.columns)
        with suppress(SolverFailed):  # the node keeps the prices that it has
            bounds = rounds(master, aim, start.excess, attempts, self._limit)
            self._follow(node, master, bounds, None if to_the_end else aim)
        return master

    def _follow(self, node: Node, master: Master, bounds: Iterator[Bound | None], aim: Aim | None) -> None:
        """Take up each bound and round each solution. With an aim to steer, only until the node closes."""
        self.incumbent.steer(aim or Aim())
        for bound in bounds:
            if bound is None:
                self.incumbent.round(master.columns, self._limit)
                self.incumbent.steer(aim or Aim())
            else:
                self._adopt(node, bound)
            self._limit.report(self._finding.describe(f"pricing, {len(self._waiting):,} branches open"))
            if aim is not None and self.incumbent.closes(node.bound.total):
                return

    def _continued(self, master: Master, least_excess: float) -> Start:
        aim = Aim()
        self.incumbent.steer(aim)
        distance = min(master.branch.total(master.prices) - aim.reached, float(master.widths.sum()))
        excess = max(distance, master.excess, least_excess)
        return Start(Estimate(master.prices, master.widths), master.columns, excess)

    def _adopt(self, node: Node, bound: Bound) -> None:
        if bound.total < node.bound.total:
            node.bound, node.ceiling = bound, self.incumbent.stepped(bound.total)
            self._publish()

    def _work_on(self, node: Node, start: Start) -> tuple[Node, Start] | None:
        """Close the node, or divide it and return the child to go on with."""
        if not self.incumbent.closes(node.bound.total):
            master = self.bound(node, start, Aim())
            self._solved += 1
            if (
                self._solved in _COMBINING
                and master.misfit < FITS
                and not self.incumbent.closes(node.bound.total)
            ):
                with suppress(SolverFailed):
                    self.incumbent.combine(master, self._limit)
            if not (self.incumbent.closes(node.bound.total) or self._is_empty(node, master)):
                # Several branches on counts may each count the same tie.
                choice = (
                    branching.choose(master, not self._finding.problem.ties) if master.misfit < FITS else None
                )
                if not self._exhausts(node, last_resort=choice is None):
                    if choice is not None:
                        node.divide(choice[0])
                        return self._children(node, master, choice[1])
                    self._stranded = True
        self._left_behind = _highest([self._left_behind, node.ceiling])
        return None

    def _children(self, node: Node, master: Master, upwards: bool) -> tuple[Node, Start]:
        start = self._continued(master, master.unit / 10)
        later = node.children[not upwards]
        heapq.heappush(self._waiting, (-node.bound.total, next(self._numbers), later, start))
        return node.children[upwards], start

    def _is_empty(self, node: Node, master: Master) -> bool:
        """With every worth 0, feasible prices of a negative sum show that the LP has no solution."""
        if master.misfit < FITS:
            return False
        pricer, ones = self._pricer.worthless(), np.ones(node.branch.rules.agents)
        columns = replace(master.columns, worths=0 * master.columns.worths, levels=0 * master.columns.levels)
        empty = Master(pricer, node.branch, Estimate(Prices(0 * ones), ones), columns)
        with suppress(SolverFailed):
            for bound in rounds(empty, Aim(enough=-1.0, precision=1e-4), 1.0, Attempts(), self._limit):
                if bound is not None and bound.total < 0:
                    node.bound, node.ceiling, node.rule = bound, None, "empty"
                    return True
        return False

    def _exhausts(self, node: Node, last_resort: bool) -> bool:
        worth, bar = self._finding.worth, self.incumbent.cutoff
        gap = np.inf if bar is None else float(node.bound.total - bar)
        if not last_resort and gap >= self._failed_gap:
            return False
        if worth is not None and float(node.bound.total - worth) < 1.5 * gap:
            bar = worth
        for effort in [(_FEW_COLUMNS, _FEW_MOVES), *[(_MOST_COLUMNS, np.inf)] * last_resort]:
            is_exhausted = Exhaustion(self.incumbent, node.bound, bar, self._limit).run(*effort)
            if not is_exhausted and self.incumbent.collecting:
                self.incumbent.collect_nearby_ties(self._limit)
            if self._finding.problem.ties and self.incumbent.closes(node.bound.total):
                return True  # the list of ties is full
            if is_exhausted:
                node.rule, node.ceiling = "exhaust", bar
                return True
        self._failed_gap = min(self._failed_gap, 0.7 * gap)
        return False

    def _publish(self) -> None:
        """Hand the finding the highest ceiling of any leaf."""
        finding, nodes = self._finding, [self._current, *(entry[2] for entry in self._waiting[:1])]
        ceiling = _highest([self._left_behind, *(node.ceiling for node in nodes if node is not None)])
        if ceiling is None or (finding.worth is not None and ceiling <= finding.worth):
            finding.close(partial(self.root.steps, finding.worth, False))
        else:
            finding.tighten(ceiling, partial(self.root.steps, ceiling, False))


def _highest(ceilings: "list[Exact | None]") -> "Exact | None":
    return max((ceiling for ceiling in ceilings if ceiling is not None), default=None)
