"""Exact numbers: fractions, and ratios of polynomials in logarithms.

Logarithms can tie with no term in common (3 * 8 * 10 = 4 * 5 * 12), so equality is found by factoring
their arguments over a coprime base. Other signs come from intervals, refined up to a cap.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import product
from typing import Any, TypeAlias

from cpfl_opt.errors import Stopped

# The key (2, 3) stands for ln 2 * ln 3, and () for 1. Arguments exceed 1, so every key is positive.
Polynomial = dict[tuple[int, ...], Fraction]
Exact: TypeAlias = "Fraction | LogNumber"

_ONE: Polynomial = {(): Fraction(1)}
_DIGITS = (32, 128, 512, 2048)


class LogNumber:
    """A number built from fractions and their logarithms, with exact arithmetic and comparisons.

    >>> log(3) + log(8) + log(10) == log(4) + log(5) + log(12)
    True
    """

    __slots__ = ("_bottom", "_top")

    def __init__(self, top: Polynomial, bottom: Polynomial = _ONE) -> None:
        self._top, self._bottom = top, bottom  # the bottom is positive

    def __add__(self, other: Any) -> Exact:
        top, bottom = _ratio(other)
        if bottom == self._bottom:
            return _number(_sum([self._top, top]), bottom)
        crossed = [_times(self._top, bottom), _times(top, self._bottom)]
        return _number(_sum(crossed), _times(self._bottom, bottom))

    def __mul__(self, other: Any) -> Exact:
        top, bottom = _ratio(other)
        return _number(_times(self._top, top), _times(self._bottom, bottom))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "LogNumber":
        return LogNumber({key: -weight for key, weight in self._top.items()}, self._bottom)

    def __abs__(self) -> "LogNumber":
        return -self if sign(self) < 0 else self

    def __sub__(self, other: Any) -> Exact:
        return self.__add__(-other)

    def __rsub__(self, other: Any) -> Exact:
        return (-self).__add__(other)

    def __truediv__(self, other: Any) -> Exact:
        return self * _inverse(other)

    def __rtruediv__(self, other: Any) -> Exact:
        return _inverse(self) * LogNumber(*_ratio(other))

    def _compare(self, other: Any) -> float:
        return -other if isinstance(other, float) and not math.isfinite(other) else sign(self - other)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, int | float | Fraction | LogNumber):
            return NotImplemented
        return self._compare(other) == 0

    def __lt__(self, other: Any) -> bool:
        return self._compare(other) < 0

    def __le__(self, other: Any) -> bool:
        return self._compare(other) <= 0

    def __gt__(self, other: Any) -> bool:
        return self._compare(other) > 0

    def __ge__(self, other: Any) -> bool:
        return self._compare(other) >= 0

    def __bool__(self) -> bool:
        return sign(self) != 0

    def __float__(self) -> float:
        low, high = enclose(self)
        return float((low + high) / 2)

    def __round__(self, digits: int | None = None) -> float:
        return round(float(self), digits)

    def __format__(self, specification: str) -> str:
        return format(float(self), specification)

    def __repr__(self) -> str:
        return f"LogNumber({float(self)!r})"


def log(number: Fraction | int) -> Exact:
    """The natural logarithm of a positive rational."""
    parts = ((number.numerator, 1), (number.denominator, -1))
    return _number({(argument,): Fraction(weight) for argument, weight in parts if argument != 1}, _ONE)


def total(numbers: Iterable[Exact]) -> Exact:
    """A sum in linear time: plain `sum` copies its growing terms and denominators at every step."""
    numerators: dict[int, int] = defaultdict(int)
    linear: list[Polynomial] = []
    ratios: list[LogNumber] = []
    for number in numbers:
        if not isinstance(number, LogNumber):
            numerators[number.denominator] += number.numerator
        elif number._bottom == _ONE:
            linear.append(number._top)
        else:
            ratios.append(number)
    fractions = [Fraction(top, bottom) for bottom, top in numerators.items()] or [Fraction(0)]
    while len(fractions) > 1:
        fractions = [sum(fractions[at : at + 2], Fraction(0)) for at in range(0, len(fractions), 2)]
    result = _number(_sum([*linear, {(): fractions[0]}]), _ONE)
    for ratio in ratios:
        result = ratio + result
    return result


def log_terms(number: Exact) -> dict[int, Fraction] | None:
    """The factor of each integer's logarithm, with the rational part under 0. None if it is no such sum."""
    if not isinstance(number, LogNumber):
        return {0: number}
    if number._bottom != {(): 1} or any(len(key) > 1 for key in number._top):
        return None
    return {sum(key): factor for key, factor in number._top.items()}


def magnitude(number: Exact) -> Exact:
    return -number if number < 0 else number


def sign(number: Exact) -> int:
    """-1, 0 or 1. Raises `Stopped` if 2,048 digits cannot tell."""
    if not isinstance(number, LogNumber):
        return (number > 0) - (number < 0)
    for low, high in _intervals(number._top):
        if low > 0 or high < 0 or low == high:
            return sign(low)
    raise Stopped(f"two numbers agree to {_DIGITS[-1]} digits, yet are not known to be equal")


def enclose(number: Exact) -> tuple[Fraction, Fraction]:
    """Rationals below and above a number, which agree to about 24 digits."""
    if not isinstance(number, LogNumber):
        return number, number
    tops, bottoms = _narrow(number._top), _narrow(number._bottom)
    corners = [top / bottom for top in tops for bottom in bottoms]
    return min(corners), max(corners)


def float_below(number: Exact) -> float:
    return _rounded_down(*enclose(number)[0].as_integer_ratio())


def float_above(number: Exact) -> float:
    top, bottom = enclose(number)[1].as_integer_ratio()
    return 0.0 - _rounded_down(-top, bottom)


def _rounded_down(top: int, bottom: int) -> float:
    near = top / bottom
    own_top, own_bottom = near.as_integer_ratio()
    return near if own_top * bottom <= top * own_bottom else math.nextafter(near, -math.inf)


def exact_text(number: Exact) -> str | list[str]:
    """A number as results state it: "p/q", or two decimals around it where logarithms occur."""
    if not isinstance(number, LogNumber):
        return fraction_text(number)
    ends = zip(enclose(number), (ROUND_FLOOR, ROUND_CEILING), strict=True)
    return [str(Context(22, way).divide(end.numerator, end.denominator)) for end, way in ends]


def fraction_text(number: Fraction) -> str:
    # Decimal prints integers of any length, where str stops at 4,300 digits.
    top = str(Decimal(number.numerator))
    return top if number.denominator == 1 else f"{top}/{Decimal(number.denominator)}"


def common_step(numbers: Iterable[Fraction]) -> Fraction:
    """The largest fraction of which all are whole multiples; 1 if all are 0."""
    ratios = [number.as_integer_ratio() for number in numbers]
    return Fraction(math.gcd(*{top for top, _ in ratios}) or 1, math.lcm(*{bottom for _, bottom in ratios}))


def _ratio(number: Any) -> tuple[Polynomial, Polynomial]:
    if isinstance(number, LogNumber):
        return number._top, number._bottom
    return ({(): Fraction(number)} if number else {}), _ONE


def _number(top: Polynomial, bottom: Polynomial) -> Exact:
    if not top or (top.keys() == {()} and bottom.keys() == {()}):
        return top[()] / bottom[()] if top else Fraction(0)
    return LogNumber(top, bottom)


def _inverse(number: Any) -> Exact:
    if not isinstance(number, LogNumber):
        return 1 / Fraction(number)
    direction = sign(number)
    if direction == 0:
        raise ZeroDivisionError("division by zero")
    return LogNumber(number._bottom, abs(number)._top) * direction


def _sum(polynomials: Iterable[Polynomial]) -> Polynomial:
    result: Polynomial = {}
    for polynomial in polynomials:
        for key, weight in polynomial.items():
            result[key] = result[key] + weight if key in result else weight
    return {key: weight for key, weight in result.items() if weight}


def _times(left: Polynomial, right: Polynomial) -> Polynomial:
    if right is _ONE:
        return left
    return _sum({tuple(sorted(a + b)): x * y for a, x in left.items()} for b, y in right.items())


@lru_cache(maxsize=1 << 17)
def _scaled_log(argument: int, digits: int) -> int:
    """Within 2 of ln(argument) * 10^digits: Decimal rounds its logarithm correctly."""
    context = Context(prec=digits + 10)
    return int(context.scaleb(context.ln(argument), digits))


def _interval(polynomial: Polynomial, digits: int) -> tuple[Fraction, Fraction]:
    degree = max(map(len, polynomial), default=0)
    bottom = math.lcm(*(weight.denominator for weight in polynomial.values()))
    low = high = 0
    for key, weight in polynomial.items():
        factor = weight.numerator * (bottom // weight.denominator) * 10 ** (digits * (degree - len(key)))
        ends = [factor * math.prod(_scaled_log(a, digits) + error for a in key) for error in (-2, 2)]
        low, high = low + min(ends), high + max(ends)
    bottom *= 10 ** (digits * degree)
    return Fraction(low, bottom), Fraction(high, bottom)


def _intervals(polynomial: Polynomial) -> Iterator[tuple[Fraction, Fraction]]:
    yield _interval(polynomial, _DIGITS[0])
    yield _interval(polynomial, _DIGITS[1])
    polynomial = _over_coprime_base(polynomial)
    for digits in _DIGITS[2:]:
        yield _interval(polynomial, digits)


def _narrow(polynomial: Polynomial) -> tuple[Fraction, Fraction]:
    for low, high in _intervals(polynomial):
        if (high - low) * 10**24 <= abs(low):
            break
    return low, high


def _coprime_base(arguments: Iterable[int]) -> list[int]:
    base: list[int] = []
    waiting = list(arguments)
    while waiting:
        number = waiting.pop()
        for at, member in enumerate(base):
            if (shared := math.gcd(number, member)) > 1:
                del base[at]
                waiting += [part for part in (shared, member // shared, number // shared) if part > 1]
                break
        else:
            base.append(number)
    return base


def _over_coprime_base(polynomial: Polynomial) -> Polynomial:
    arguments = {argument for key in polynomial for argument in key}
    base = _coprime_base(arguments)
    factors: dict[int, list[int]] = defaultdict(list)
    for argument in arguments:
        rest = argument
        for member in base:
            while rest % member == 0:
                rest //= member
                factors[argument].append(member)
    return _sum(
        {tuple(sorted(picked)): weight}
        for key, weight in polynomial.items()
        for picked in product(*(factors[argument] for argument in key))
    )
