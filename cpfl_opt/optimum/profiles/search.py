"""Branch and bound: first on the profile of sizes, and on pairs only where a class will not balance."""

import heapq
from functools import partial
from itertools import count

import numpy as np

from cpfl_opt.errors import Stopped
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints
from cpfl_opt.numerics.decimals import shortest
from cpfl_opt.optimum.problem import Finding
from cpfl_opt.optimum.profiles import partitions
from cpfl_opt.optimum.profiles.bounding import Bounding, first_evidence
from cpfl_opt.optimum.profiles.branching import WHOLE, fractional_count, fractional_pair
from cpfl_opt.optimum.profiles.goal import Goal
from cpfl_opt.optimum.profiles.model import Model
from cpfl_opt.optimum.profiles.region import Groups, Region
from cpfl_opt.optimum.profiles.relaxation import Relaxed
from cpfl_opt.optimum.profiles.tree import Node

_MOST_NODES = 500_000
_NODES_A_DIVE = 64
_DESCENT_SWEEPS, _ANNEALING_SWEEPS = 200, 2000


class Search:
    def __init__(self, finding: Finding, model: Model, limit: Limit) -> None:
        problem, game = finding.problem, finding.problem.game
        self._finding, self._model, self._limit = finding, model, limit
        self._groups = Groups(game.size, game.apart_groups, game.together_groups)
        finding.offer_plain_starts()
        if (labels := partitions.first_labels(model, problem.coalitions)) is not None:
            finding.offer_if_admissible(Partition(game.names, labels))
        self._goal = Goal(finding, model)
        counts = {1: (problem.coalitions, problem.coalitions)} if problem.coalitions else {}
        self._root = Node(Region(self._groups, counts), first_evidence(model))
        self._bounding = Bounding(model, self._groups, self._goal, limit)
        self._balancer = partitions.Balancer(model, self._groups, limit)
        self._open: list[tuple[float, int, Node]] = []
        self._serial = count()
        self._best_of_profile: dict[bytes, tuple[float, Ints]] = {}
        self.nodes = 0

    def run(self) -> None:
        try:
            self._explore()
        finally:
            self._publish()
        if not self._finding.settled:
            raise Stopped("floating-point prices cannot close the remaining gap")

    def _explore(self) -> None:
        """Best first, but now and then all the way down, since only whole profiles give partitions."""
        self._push(self._root)
        next_dive = 0
        while self._open:
            node: Node | None = heapq.heappop(self._open)[2]
            diving = self.nodes >= next_dive
            while node is not None and node.bound > self._goal.cutoff:
                node = self._visit(node, diving)
            if diving:
                next_dive = self.nodes + max(_NODES_A_DIVE, self.nodes // 4)
                self._publish()
                self._limit.report(self._finding.describe(f"{self.nodes:,} branches"))
            if self.nodes > _MOST_NODES:
                raise Stopped(f"more than {_MOST_NODES:,} branches would have to be held")

    def _visit(self, node: Node, diving: bool) -> Node | None:
        """Close, refine or split a node. Returns the one to go on with, if not the best."""
        self.nodes += 1
        relaxed = self._bounding.solve(node)
        if node.bound <= self._goal.cutoff:
            return None
        if (fractional := fractional_count(node.region, relaxed)) is not None:
            size, level = fractional
            regions = node.region.split_count(size, int(level))
            children = node.split({"size": size, "at_most": int(level)}, regions)
        elif relaxed.misses > WHOLE:
            return node if self._bounding.relaxation.raise_penalty() else None
        else:
            before = self._goal.cutoff
            losses = self._losses(relaxed, self._round(relaxed))
            if self._goal.cutoff - before > abs(relaxed.worth - before) / 2:
                self._push(node)  # its prices were only exact enough for the old goal
                return None
            pair = fractional_pair(node.region, relaxed, losses, self._model.samples)
            # Pooled classes ignore branches on pairs, so such a branch is never empty while they are used.
            if self._discount(relaxed, losses, last_resort=pair is None or self._finding.worth is None):
                self._push(node)
                return None
            if pair is None:
                return None
            members, level = pair
            children = node.split({"pair": list(members)}, node.region.split_pair(members))
        nearer, farther = children[::-1] if level % 1 >= 0.5 else children
        self._push(farther)
        if diving:
            return nearer
        self._push(nearer)
        return None

    def _push(self, node: Node) -> None:
        heapq.heappush(self._open, (-node.bound, -next(self._serial), node))

    def _round(self, relaxed: Relaxed) -> Ints | None:
        """The best partition known with the solution's profile, after new tries from the solution."""
        profile, goal = np.rint(relaxed.profile).astype(np.int64), self._goal
        key = profile.tobytes()

        def worth(labels: Ints) -> float:
            return float(self._model.coalition_worths(labels).sum())

        def improved(labels: Ints, hot: float, cold: float, sweeps: int) -> Ints:
            if goal.cutoff < relaxed.worth + goal.tolerance / 5:
                labels = self._balancer.annealed(labels, hot, cold, sweeps)
                self._keep(key, labels)
            return labels

        tries = []
        for labels in partitions.roundings(self._model, self._groups, relaxed):
            self._keep(key, labels)
            tries.append(improved(labels, 0, 0, _DESCENT_SWEEPS))
        if not tries:
            return None
        labels = max(tries, key=worth)
        hot, cold = (relaxed.worth - worth(labels)) / profile.sum(), goal.tolerance / profile.sum() / 30
        improved(labels, max(hot, cold), cold, _ANNEALING_SWEEPS)
        return self._best_of_profile.get(key, (0.0, labels))[1]

    def _keep(self, profile: bytes, labels: Ints) -> None:
        worth = float(self._model.coalition_worths(labels).sum())
        inside = partitions.membership(labels)
        admitted = self._groups.admits(inside)
        if admitted.all() and worth > self._best_of_profile.get(profile, (-np.inf,))[0]:
            self._best_of_profile[profile] = worth, labels
            self._bounding.relaxation.add_coalitions(inside)
            if worth > self._goal.best:
                self._finding.offer_if_admissible(Partition(self._finding.problem.game.names, labels))
                self._goal.update()

    def _losses(self, relaxed: Relaxed, labels: Ints | None) -> Floats:
        """By size, how far a partition's coalitions fall short of their prices."""
        model = self._model
        if labels is None:
            return np.zeros(model.largest + 1)
        sizes = np.bincount(labels)
        paid = np.bincount(labels, relaxed.prices) + np.cumsum(relaxed.count_prices)[sizes]
        broken = ~self._groups.admits(partitions.membership(labels))
        losses = np.maximum(0, paid - model.coalition_worths(labels)) + broken * self._goal.scale / 100
        return np.bincount(sizes, losses, model.largest + 1).astype(np.float64)

    def _discount(self, relaxed: Relaxed, losses: Floats, last_resort: bool) -> bool:
        """Move the pooled classes that lose most towards real coalitions. False if there are none."""
        discounts = self._bounding.discounts
        pooled = (relaxed.pooled > WHOLE) & (discounts < self._goal.scale * 2.0**32)
        chosen = pooled & (losses >= losses.max() / 5)
        if last_resort and not chosen.any():
            chosen = pooled & (losses >= losses[pooled].max(initial=0) / 5)
        each = np.maximum(losses, self._goal.tolerance / 10) / np.maximum(relaxed.profile, 1)
        self._bounding.discounts = np.where(chosen, np.maximum(4 * discounts, 2 * each), discounts)
        return bool(chosen.any())

    def _publish(self) -> None:
        finding, root = self._finding, self._root
        ceiling = root.ceiling()
        if finding.worth is None and ceiling <= self._goal.floor:
            finding.close(partial(root.steps, ceiling, "empty", self._model.heaviest_charge))
        elif finding.worth is not None and shortest(ceiling) < finding.worth + self._goal.step:
            finding.close(partial(root.steps, ceiling))
        else:
            finding.tighten(shortest(ceiling), partial(root.steps, ceiling))
