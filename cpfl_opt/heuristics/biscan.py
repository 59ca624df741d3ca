"""BISCAN (Algorithm 1 of the hedonic paper). Against its Theorem 3.5, the result may be unstable.

The printed algorithm is read as follows. A favourite coalition extends through ties. A mover must gain, the
receivers must agree, and the mover leaves its old coalition. Empty coalitions vanish, the sweep stops at the
first coalition, and T <= 0 leaves everyone alone.

The scans run in floats. If any decision is closer than their rounding, the same code runs on integers.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from cpfl_opt.games.hedonic.line import Line, size_penalty, why_no_equal_line
from cpfl_opt.games.hedonic.line_sums import BLOCK, repays
from cpfl_opt.heuristics.outcome import Options, Outcome
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import Floats, Ints, slack
from cpfl_opt.numerics.digits import shortest_digits
from cpfl_opt.numerics.kernels import Kernel, inner

_GAP_ERRORS = (2.0**-28, 2.0**-36)
"""Relative, of a product of two gaps, in a quick try and a careful one. Distinct shortest decimals differ
in their first 17 digits, and residuals hold 28."""
_TERM_ERROR = slack(1)
_WHOLE_FLOATS = 2.0**53

Rounding = tuple[float, float]
"""The relative error that the gaps bring, and the size below which results are exact."""


def obstacle(game: Any) -> str | None:
    return why_no_equal_line(game)


def run(game: Any, options: Options, limit: Limit) -> Outcome:
    """O(K) after sorting."""
    line, penalty = Line(game.exact_means, game.exact_samples), size_penalty(game)
    if penalty <= 0:
        return Outcome(line.partition(game.names, np.arange(line.size + 1)), details={"moves": 0})
    cuts, moves = _in_floats(line, penalty, limit) or _exactly(line, penalty)
    return Outcome(line.partition(game.names, cuts), details={"moves": moves})


def _in_floats(line: Line, penalty: Fraction, limit: Limit) -> tuple[Ints, int] | None:
    if line.points.typed or not 1e-100 < penalty < 1e100 or not repays(_compiled_scan, line.size, 4):
        return None
    cuts, behind = np.empty(line.size + 1, np.int64), np.empty(line.size)
    scan = _compiled_scan.sized(30 * line.size, limit)
    for gaps, scaled, rounding in _tries(line, penalty, limit):
        count, moves, unsure = scan(gaps, scaled, rounding, behind, cuts)
        if not unsure:
            return _without_empty(cuts[: count + 1]), moves
    return None


def _tries(line: Line, penalty: Fraction, limit: Limit) -> Iterator[tuple[Floats, float, Rounding]]:
    """The gaps and the penalty, ever more precisely."""
    quick, careful = _GAP_ERRORS
    yield _gaps(line, quick, limit), float(penalty), (quick, 0.0)
    if step := line.points.step():  # short decimals often tie, but are whole in some unit
        top, bottom = (penalty / step**2).as_integer_ratio()
        if bottom < _WHOLE_FLOATS:
            gaps = np.diff(np.rint(line.sorted_floats() * float(1 / step))) * bottom
            yield gaps, float(top * bottom), (careful, _WHOLE_FLOATS)
    yield _gaps(line, careful, limit), float(penalty), (careful, 0.0)


def _exactly(line: Line, penalty: Fraction) -> tuple[Ints, int]:
    points, unit, _, _ = line.integers
    top, bottom = (penalty * unit**2).as_integer_ratio()
    gaps = [(right - left) * bottom for left, right in pairwise(points)]
    cuts = [0] * (line.size + 1)
    count, moves, _ = _scan(gaps, top * bottom, (0.0, np.inf), [0] * line.size, cuts)
    return _without_empty(np.array(cuts[: count + 1])), moves


def _gaps(line: Line, error: float, limit: Limit) -> Floats:
    """Between the neighbours' decimals. Only where a gap is small do those differ much from the floats."""
    points, gaps = line.sorted_floats(), np.empty(line.size - 1)
    for start in range(0, len(gaps), BLOCK):
        block, own = points[start : start + BLOCK + 1], gaps[start : start + BLOCK]
        np.subtract(block[1:], block[:-1], out=own)
        small = np.flatnonzero(own < 4 * np.spacing(max(-block[0], block[-1])) / error)
        if 2 * len(small) > len(own):
            own += np.diff(shortest_digits(block, limit).residuals)
        else:
            left, right = np.split(shortest_digits(block[np.append(small, small + 1)], limit).residuals, 2)
            own[small] += right - left
    return gaps


def _without_empty(cuts: Ints) -> Ints:
    return cuts[np.flatnonzero(np.diff(cuts, prepend=-1))]


@inner
def _scan(gaps: Any, penalty: Any, rounding: Rounding, behind: Any, cuts: Any) -> tuple[int, int, bool]:
    """Returns the number of coalitions and of moves, and whether any decision was too close to call."""
    count, unsure = _grow_favourites(gaps, penalty, rounding, behind, cuts)
    moves = 0
    for receiver in range(count - 1, 0, -1):
        taken, close = _take_from_left(gaps, penalty, rounding, behind, cuts, receiver)
        cuts[receiver] -= taken
        moves, unsure = moves + taken, unsure or close
        if taken == 0 or cuts[receiver] == cuts[receiver - 1]:
            break
    return count, moves, unsure


_compiled_scan = Kernel(_scan)


@inner
def _grow_favourites(gaps: Any, penalty: Any, rounding: Rounding, behind: Any, cuts: Any) -> tuple[int, bool]:
    """Lines 2 to 6. `behind` gets each agent's summed distances to the members on its left."""
    zero = 0 * penalty
    count, size, unsure = 0, 1, False
    span = anchored = pull = behind[0] = zero
    cuts[0] = 0
    for at in range(1, len(gaps) + 1):
        span, pull = span + gaps[at - 1], pull + size * gaps[at - 1]
        harm, help_ = _welcome(size, anchored, pull, penalty)
        unsure |= _close(harm, help_, size, rounding)
        if harm <= help_:
            size, anchored = size + 1, anchored + span
        else:
            count, size, span, anchored, pull = count + 1, 1, zero, zero, zero
            cuts[count] = at
        behind[at] = pull
    cuts[count + 1] = len(gaps) + 1
    return count + 1, unsure


@inner
def _take_from_left(
    gaps: Any, penalty: Any, rounding: Rounding, behind: Any, cuts: Any, receiver: int
) -> tuple[int, bool]:
    """Lines 7 to 20: how many agents join from the left. If its rightmost member agrees, all do."""
    first, last = cuts[receiver - 1], cuts[receiver + 1] - 1
    span = anchored = pull = 0 * penalty
    unsure = False
    for at in range(last - 1, first - 1, -1):
        size, home = last - at, at - first + 1
        span, pull = span + gaps[at], pull + size * gaps[at]
        if at < cuts[receiver]:
            harm, help_ = _welcome(size, anchored, pull, penalty)
            before = (behind[at] * behind[at] + penalty * home) * (size + 1) * (size + 1)
            after = (pull * pull + penalty * (size + 1)) * home * home
            unsure |= _close(harm, help_, size, rounding) or _close(before, after, size + home, rounding)
            if harm > help_ or after >= before:
                return cuts[receiver] - 1 - at, unsure
        anchored += span
    return cuts[receiver] - first, unsure


@inner
def _welcome(size: int, anchored: Any, pull: Any, penalty: Any) -> tuple[Any, Any]:
    """What a newcomer adds to the bias of the member farthest from it, and takes off its variance, to scale.

    `anchored` sums that member's distances to the members, and `pull` the newcomer's.
    """
    return pull * (2 * anchored * (size + 1) + pull), penalty * size * (size + 1)


@inner
def _close(first: Any, second: Any, terms: int, rounding: Rounding) -> Any:
    """Both are sums and products of non-negative numbers, so their errors are relative."""
    both, (error, exact_below) = first + second, rounding
    return both >= exact_below and abs(first - second) <= (error + terms * _TERM_ERROR) * both
