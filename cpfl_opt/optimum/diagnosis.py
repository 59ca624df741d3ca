"""Saying in plain words why no partition exists. The proof is the certificate; this only explains it."""

from contextlib import suppress

from cpfl_opt.errors import Stopped, quoted
from cpfl_opt.optimum.problem import Problem

_MOST_CAUSES = 5


def why_infeasible(problem: Problem) -> str:
    """If every smallest group could form, they would make a partition: so name those that cannot."""
    game, causes = problem.game, []
    for members in game.smallest_groups:
        with suppress(Stopped):
            if (cause := game.why_not(members)) is not None:
                who = quoted(game.names[members[0]]) if len(members) == 1 else game.names.braces(members)
                causes.append(
                    f"{who} cannot stay {'alone' if len(members) == 1 else 'by themselves'} ({cause})"
                )
    wanted = f"partition into {problem.coalitions} coalitions" if problem.coalitions else "partition"
    if not causes:
        return f"the coalitions that can form make no {wanted}"
    more = [f"nor can {len(causes) - _MOST_CAUSES:,} more"] * (len(causes) > _MOST_CAUSES)
    return f"{'; '.join(causes[:_MOST_CAUSES] + more)}; and no {wanted} has a place for everyone"
