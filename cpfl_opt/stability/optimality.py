"""Asking an exact method whether any partition beats a given one."""

from collections.abc import Callable

from cpfl_opt.errors import InputError, Stopped
from cpfl_opt.games.game import Game
from cpfl_opt.games.partition import Partition
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.reals import Exact
from cpfl_opt.optimum.methods import pick
from cpfl_opt.optimum.problem import Finding, Problem, Step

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
        pick(finding.problem, None)[1].optimise(finding, limit)
    except InputError:
        raise Stopped(f"no exact method finds the best partition of these {game.size:,} agents") from None
    except _Beaten:
        pass
    if finding.partition is not None and finding.worth != worth:
        return finding.partition
    if finding.proof is None or finding.bound != worth:
        raise Stopped("the optimum was not proven")
    return finding.proof
