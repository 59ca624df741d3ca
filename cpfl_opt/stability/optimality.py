"""Asking an exact method whether any partition beats a given one."""

from collections.abc import Callable

from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.games.capabilities import Located
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.reals import Exact
from cpfl_opt.optimum.enumeration import MOST_AGENTS
from cpfl_opt.optimum.methods import pick
from cpfl_opt.optimum.problem import Finding, Problem, Step

_MOST_ENUMERATED = 20
"""Distinct hedonic agents. Enumerating 28 takes seconds and 2 GB, and a verdict may need many such."""

Proof = Callable[[], list[Step]]


class _Beaten(Exception):
    pass


class _Challenge(Finding):
    """Ends the search at the first partition that beats the start."""

    def offer(self, partition: Partition, worth: "Exact | None" = None) -> bool:
        started = self.partition is not None
        if (kept := super().offer(partition, worth)) and started:
            raise _Beaten
        return kept


def challenge(game: Game, partition: Partition, limit: Limit) -> Partition | Proof:
    """A better partition, or what builds the proof that there is none. Raises `Stopped` for neither."""
    finding = _Challenge(Problem(game, start=partition))
    finding.offer(partition)
    worth = finding.worth
    try:
        pick(finding.problem, _quicker_method(finding.problem))[1].optimise(finding, limit)
    except InputError:
        raise Stopped(f"no exact method finds the best partition of these {game.size:,} agents") from None
    except _Beaten:
        pass
    if finding.partition is not None and finding.worth != worth:
        return finding.partition
    if finding.proof is None or finding.bound != worth:
        raise Stopped("the optimum was not proven")
    return finding.proof


def _quicker_method(problem: Problem) -> str | None:
    game = problem.game
    if not isinstance(game, Located) or game.size > MOST_AGENTS or len(game.twins()) <= _MOST_ENUMERATED:
        return None
    from cpfl_opt.optimum.intervals.method import obstacle

    return "intervals" if obstacle(problem) is None else "branch-and-price"
