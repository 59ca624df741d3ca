"""The numbers that a division is made of, and the reasons for which there may be none."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any, TypeAlias

from cpfl_opt.numerics.reals import Exact, enclose, exact_text, fraction_text, log_terms

Figure: TypeAlias = "Exact | Interval"


class NoNumber(Exception):
    """The figure is not defined for this game. The message says why."""


class TooLarge(NoNumber):
    """The figure is beyond a stated limit on size."""


@dataclass(frozen=True)
class Interval:
    """Proven bounds on a number whose exact form would be too long."""

    low: Fraction
    high: Fraction

    @classmethod
    def around(cls, figure: "Figure | int") -> "Interval":
        return (
            figure
            if isinstance(figure, Interval)
            else cls(*enclose(Fraction(figure) if isinstance(figure, int) else figure))
        )

    def __float__(self) -> float:
        return float((self.low + self.high) / 2)

    def __mul__(self, factor: "Figure | int") -> "Interval":
        other = Interval.around(factor)
        corners = [own * end for own in (self.low, self.high) for end in (other.low, other.high)]
        return Interval(min(corners), max(corners))

    def __repr__(self) -> str:
        return f"Interval({float(self.low)!r}, {float(self.high)!r})"


def figure_text(figure: Figure) -> str | list[str]:
    """ "p/q", or two decimals around the number."""
    if not isinstance(figure, Interval):
        return exact_text(figure)
    ends = ((figure.low, ROUND_FLOOR), (figure.high, ROUND_CEILING))
    return [str(Context(22, way).divide(end.numerator, end.denominator)) for end, way in ends]


def spelt_out(numbers: Iterable[Exact]) -> list[Any]:
    """For evidence: each as "p/q", or as its rational part and a factor for each logarithm."""
    stated: list[Any] = []
    for terms in map(log_terms, numbers):
        assert terms is not None, "worths are linear in logarithms"
        rational = fraction_text(terms.pop(0, Fraction(0)))
        logs = [[fraction_text(Fraction(argument)), fraction_text(f)] for argument, f in terms.items()]
        stated.append({"rational": rational, "logs": logs} if logs else rational)
    return stated
