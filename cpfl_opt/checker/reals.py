"""Exact arithmetic on fractions and their logarithms."""

import math
from collections import Counter
from collections.abc import Iterable
from decimal import Context
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, TypeAlias

from cpfl_opt.checker.work import Undecided, running

Terms = dict[tuple[int, ...], Fraction]
"""A polynomial: the key (2, 3) stands for ln 2 * ln 3, and () for 1. Every argument exceeds 1."""

Real: TypeAlias = "Fraction | Logs"
_UNIT: Terms = {(): Fraction(1)}
_MOST_FACTORED = 3000
_MOST_TERMS = 1 << 21
_SHORT = 1 << 12
"""So many bits need no reserve of time."""


class Logs:
    """One polynomial in logarithms over another, which is positive."""

    def __init__(self, over: Terms, under: Terms = _UNIT) -> None:
        self.over, self.under = over, under

    @cached_property
    def ends(self) -> tuple[Fraction, Fraction]:
        if self.under is _UNIT:
            return _enclose(self.over)
        corners = [over / under for over, under in product(_enclose(self.over), _enclose(self.under))]
        return min(corners), max(corners)

    def __add__(self, other: Any) -> "Logs":
        other = _lift(other)
        if self.under == other.under:
            return Logs(_collect([*self.over.items(), *other.over.items()]), self.under)
        crossed = [*_multiply(self.over, other.under).items(), *_multiply(other.over, self.under).items()]
        return Logs(_collect(crossed), _multiply(self.under, other.under))

    def __mul__(self, other: Any) -> "Logs":
        if type(other) is int and other == 1:
            return self
        if not isinstance(other, Logs):
            return Logs({key: factor * other for key, factor in self.over.items() if other}, self.under)
        return Logs(_multiply(self.over, other.over), _multiply(self.under, other.under))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Logs":
        return Logs({key: -factor for key, factor in self.over.items()}, self.under)

    def __sub__(self, other: Any) -> "Logs":
        return self + -_lift(other)

    def __rsub__(self, other: Any) -> "Logs":
        return -self + _lift(other)

    def __truediv__(self, other: Any) -> "Logs":
        if (sign := _lift(other).sign()) == 0:
            raise ZeroDivisionError
        return self * Logs(_lift(other).under, _lift(other * sign).over) * sign

    def __rtruediv__(self, other: Any) -> "Logs":
        return _lift(other) / self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, int | Fraction | Logs) and (self - _lift(other)).sign() == 0

    def __lt__(self, other: Any) -> bool:
        return (self - _lift(other)).sign() < 0

    def __le__(self, other: Any) -> bool:
        return (self - _lift(other)).sign() <= 0

    def __gt__(self, other: Any) -> bool:
        return (self - _lift(other)).sign() > 0

    def __ge__(self, other: Any) -> bool:
        return (self - _lift(other)).sign() >= 0

    def __float__(self) -> float:
        return float(sum(bounds(self)) / 2)

    def sign(self) -> int:
        low, high = _enclose(self.over)
        return (low > 0) - (high < 0)


def ln(number: Fraction) -> Real:
    if number == 1:
        return Fraction(0)
    parts = [((number.numerator,), Fraction(1)), ((number.denominator,), Fraction(-1))]
    return Logs({key: factor for key, factor in parts if key != (1,)})


def add_up(numbers: Iterable[Real]) -> Real:
    """Pairwise, so that terms and denominators do not pile up on one side."""
    level = list(numbers) or [Fraction(0)]
    while len(level) > 1:
        level = list(map(_sum, level[::2], level[1::2])) + level[len(level) & ~1 :]
    return level[0]


def common_denominator(bottoms: Iterable[int], count: int) -> int:
    """Reserves the time for arithmetic on so many numbers over it."""
    work, under = running(), 1
    for bottom in set(bottoms):
        under = math.lcm(under, bottom)
        work.reserve(under.bit_length(), count)
    return under


def footprint(number: Real) -> int:
    """About the bytes that it takes."""
    if isinstance(number, Logs):
        terms = (*number.over.items(), *number.under.items())
        return sum(100 + sum(map(int.bit_length, key)) // 8 + footprint(factor) for key, factor in terms)
    return 110 + (number.numerator.bit_length() + number.denominator.bit_length()) // 8


def bounds(number: Real) -> tuple[Fraction, Fraction]:
    """Rationals below and above, of the number's sign, that agree to about 25 digits."""
    return number.ends if isinstance(number, Logs) else (number, number)


def _sum(left: Any, right: Any) -> Any:
    total = left + right
    if type(total) is Fraction and (bits := total.denominator.bit_length()) > _SHORT:
        running().reserve(bits)
    return total


def _lift(number: Any) -> Logs:
    return number if isinstance(number, Logs) else Logs(_collect([((), Fraction(number))]))


def _collect(terms: Iterable[tuple[tuple[int, ...], Fraction]]) -> Terms:
    sums: Terms = {}
    work = running()
    for key, factor in terms:
        sums[key] = _sum(sums[key], factor) if key in sums else factor
        work.hold(len(sums), "terms with logarithms", _MOST_TERMS)
    return {key: factor for key, factor in sums.items() if factor}


def _multiply(left: Terms, right: Terms) -> Terms:
    if right is _UNIT:
        return left
    return _collect((tuple(sorted(a + b)), x * y) for (a, x), (b, y) in product(left.items(), right.items()))


@lru_cache(maxsize=1 << 17)
def _ln_within_two_units(argument: int, digits: int) -> int:
    context = Context(prec=digits + 12)  # Decimal's logarithm is correctly rounded
    return int(context.scaleb(context.ln(argument), digits))


def _enclose(terms: Terms) -> tuple[Fraction, Fraction]:
    for digits in (40, 160, 640, 2560):
        if digits == 640:  # so narrow a miss may be an equality
            terms = _factored(terms)
        degree = max(map(len, terms), default=0)
        under = common_denominator((factor.denominator for factor in terms.values()), 1)
        low = high = 0
        for key, factor in running().each(terms.items()):
            whole = factor.numerator * (under // factor.denominator) * 10 ** (digits * (degree - len(key)))
            ends = [whole * math.prod(_ln_within_two_units(a, digits) + off for a in key) for off in (-2, 2)]
            low, high = low + min(ends), high + max(ends)
        if (high - low) * 10**25 <= abs(low):
            return Fraction(low, under * 10 ** (digits * degree)), Fraction(
                high, under * 10 ** (digits * degree)
            )
    raise Undecided("two numbers agree to 2,560 digits, yet are not known to be equal")


def _factored(terms: Terms) -> Terms:
    """The same polynomial over arguments without common divisors, where equal terms cancel."""
    arguments = {argument for key in terms for argument in key}
    if len(arguments) > _MOST_FACTORED:
        raise Undecided("a near-tie has too many logarithms")
    base: set[int] = set()
    pending, work = list(arguments), running()
    while pending:
        if (number := pending.pop()) > 1:
            other = next((other for other in work.each(base) if math.gcd(number, other) > 1), None)
            if other is None:
                base.add(number)
            else:
                base.remove(other)
                divisor = math.gcd(number, other)
                pending += [divisor, number // divisor, other // divisor]
    powers = {argument: Counter[int]() for argument in arguments}
    for argument, member in work.each(product(arguments, base)):
        rest = argument
        while rest % member == 0:
            work.tick()
            rest //= member
            powers[argument][member] += 1
    return _collect(
        (tuple(sorted(member for member, _ in picked)), factor * math.prod(power for _, power in picked))
        for key, factor in terms.items()
        for picked in product(*(powers[argument].items() for argument in key))
    )
