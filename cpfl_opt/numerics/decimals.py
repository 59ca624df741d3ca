"""Users' numbers. Each means the decimal that was typed, and a float means its shortest decimal."""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.numerics.arrays import Floats, Ints, Objects
from cpfl_opt.numerics.digits import shortest_digits
from cpfl_opt.numerics.reals import common_step, fraction_text

LARGEST = 1e300
SMALLEST_EXPONENT = -324
MOST_DIGITS = 400

_MANY_TENS = 10**64
_MOST_BY_TEXT = 300_000
"""Reading so many floats through their text takes about as long as loading a kernel."""

Place = Callable[[int], str]
"""Names an entry, given its position, for an error message."""


def rational(number: object, place: str, largest: float = LARGEST) -> Fraction:
    """The exact meaning of a number, or of text such as "0.1" or "1/3"."""
    if isinstance(number, Fraction | int | np.integer) and not isinstance(number, bool):
        exact = number if isinstance(number, Fraction) else Fraction(int(number))
        if exact.denominator.bit_length() > 8 * MOST_DIGITS:
            raise InputError(f"{place} has more than {MOST_DIGITS} digits")
    elif isinstance(number, str) and number.count("/") == 1:
        top, bottom = (_decimal(part, number, place) for part in number.split("/"))
        if bottom == 0:
            raise InputError(f"{place} divides by zero: {quoted(number)}")
        exact = top / bottom
    elif isinstance(number, str | float | np.floating | Decimal):
        exact = _decimal(str(number), number, place)
    else:
        raise InputError(f"{place} is missing" if number is None else _not_a_number(place, number))
    if abs(exact.numerator) > int(largest) * exact.denominator:
        raise InputError(f"{place} is too large: the limit is {largest:g}")
    if exact and not exact.numerator / exact.denominator:
        raise InputError(f"{place} is too close to 0: the limit is 1e{SMALLEST_EXPONENT + 1}")
    return exact


def non_negative(number: object, place: str, largest: float = LARGEST) -> Fraction:
    exact = rational(number, place, largest)
    if exact < 0:
        raise InputError(f"{place} must not be negative, but is {plain(exact)}")
    return exact


def plain(number: Fraction) -> int | float | str:
    """A JSON value that reads back as exactly this number."""
    top, bottom = number.as_integer_ratio()
    if bottom == 1 and abs(top) < 2**53:
        return top
    if bottom < 2**64 and _MANY_TENS % bottom:  # no decimal ends
        return fraction_text(number)
    return top / bottom if shortest(top / bottom) == number else fraction_text(number)


class Decimals:
    """A vector or matrix of exact numbers, held as floats plus the few entries that floats cannot say."""

    def __init__(self, floats: Floats, typed: dict[int, Fraction] | None = None) -> None:
        self.floats = floats
        """The nearest floats. Each is within a relative 2^-53 of its number, barring underflow."""
        self.typed = typed or {}
        """By flat position, the numbers that are not the shortest decimal of their float."""
        floats.flags.writeable = False

    @classmethod
    def read(cls, numbers: Any, place: Place, largest: float = LARGEST) -> "Decimals":
        """Copy and validate a rectangular array of numbers or of their texts."""
        array = _as_array(numbers)
        if array.dtype.kind == "f" and array.dtype.itemsize != 8:
            result = cls._read_other_floats(array, place)
        elif array.dtype == np.float64 and array.base is None and not array.flags.writeable:
            result = cls(np.asarray(array, order="C"))  # handed over for good, so it needs no copy
        elif array.dtype.kind == "f" or (array.dtype.kind in "iu" and _fits_floats(array)):
            result = cls(np.array(array, dtype=np.float64, order="C"))
        else:
            result = cls._read_entries(array, place)
        flat = result.floats.reshape(-1)
        if flat.size and not -largest < flat.min() <= flat.max() < largest:
            for at in np.flatnonzero(~(np.abs(flat) < largest)):
                rational(float(flat[at]), place(int(at)), largest * (1 + 2**-50))
        return result

    @classmethod
    def _read_other_floats(cls, array: Any, place: Place) -> "Decimals":
        """A float32 0.1 means 0.1 too."""
        if array.dtype.itemsize > 8:
            return cls._read_entries(array.astype(str), place)
        floats, flat = np.empty(array.size), array.reshape(-1)
        for start in range(0, array.size, 1 << 16):
            block = slice(start, start + (1 << 16))
            floats[block] = flat[block].astype("S").astype(np.float64)
        return cls(floats.reshape(array.shape))

    @classmethod
    def _read_entries(cls, array: Any, place: Place) -> "Decimals":
        entries = array.reshape(-1).tolist()
        kinds = set(map(type, entries))
        if kinds == {float} or (kinds <= {float, int} and all(-(2**53) < each < 2**53 for each in entries)):
            return cls(np.array(entries, dtype=np.float64).reshape(array.shape))
        floats, typed = [], {}
        for at, entry in enumerate(entries):
            if (read := _read_quickly(entry)) is None:
                exact = rational(entry, place(at))
                read = float(exact), None if shortest(float(exact)) == exact else exact
            floats.append(read[0])
            if read[1] is not None:
                typed[at] = read[1]
        return cls(np.array(floats, dtype=np.float64).reshape(array.shape), typed)

    def __len__(self) -> int:
        return len(self.floats)

    def __getitem__(self, at: int) -> Fraction:
        """The entry at a flat position."""
        return self.typed[at] if at in self.typed else shortest(float(self.floats.flat[at]))

    def __iter__(self) -> Iterator[Fraction]:
        return (self[at] for at in range(self.floats.size))

    @cached_property
    def common(self) -> Fraction | None:
        """The number that all entries equal, if they do."""
        repeated = not any(self.floats.strides) or self.floats.min() == self.floats.max()
        alike = not self.typed or (len(self.typed) == self.floats.size and len(set(self.typed.values())) == 1)
        return self[0] if repeated and alike else None

    def integers(self, rows: Ints | slice = slice(None)) -> tuple[Objects, int]:
        """Some rows exactly: Python integers, and the denominator that they share."""
        floats = self.floats[rows]
        if self.typed:
            width = self.floats.size // len(self)
            firsts = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
            positions = np.add.outer(width * firsts, np.arange(width))
            ratios = [self[at].as_integer_ratio() for at in positions.reshape(-1).tolist()]
        elif (scale := _decimal_scale(floats)) is not None:
            return np.rint(floats * scale).astype(np.int64).astype(object), scale
        elif self.floats.size > _MOST_BY_TEXT and floats.size > 100:
            return _scaled_digits(floats)
        else:
            ratios = [Decimal(repr(near)).as_integer_ratio() for near in floats.reshape(-1).tolist()]
        scale = math.lcm(*{bottom for _, bottom in ratios})
        integers = np.array([top * (scale // bottom) for top, bottom in ratios], dtype=object)
        return integers.reshape(floats.shape), scale

    def step(self) -> Fraction:
        """A number of which every entry is a whole multiple, or 0 if none is evident."""
        floats = self.floats.reshape(-1)
        if self.typed:
            floats = np.delete(floats, list(self.typed))
        scale = _decimal_scale(floats)
        return Fraction(0) if scale is None else common_step([Fraction(1, scale), *self.typed.values()])

    def to_list(self) -> list[Any]:
        """Nested lists of JSON values that read back exactly."""
        entries = self.floats.astype(object)
        whole = (self.floats == np.rint(self.floats)) & (np.abs(self.floats) < 2**53)
        entries[whole] = self.floats[whole].astype(np.int64).astype(object)
        for at, number in self.typed.items():
            entries.flat[at] = fraction_text(number)
        return list(entries.tolist())

    def compact(self) -> Floats | list[Any]:
        """The float array itself where it says everything."""
        return self.to_list() if self.typed else self.floats


def _not_a_number(place: str, number: object) -> str:
    return f"{place} must be a number, not {quoted(number)}"


def _decimal(text: str, number: object, place: str) -> Fraction:
    try:
        decimal = Decimal(text)
    except InvalidOperation:
        raise InputError(_not_a_number(place, number)) from None
    if not decimal.is_finite():
        raise InputError(f"{place} must be finite, not {'NaN' if decimal.is_nan() else 'infinity'}")
    if len(text) > 2 * MOST_DIGITS:
        raise InputError(f"{place} has more than {MOST_DIGITS} digits")
    if decimal and abs(decimal.adjusted()) > 3 * MOST_DIGITS:
        raise InputError(f"{place} is outside the range from 1e{SMALLEST_EXPONENT + 1} to {LARGEST:g}")
    return Fraction(decimal) if decimal else Fraction(0)


def shortest(near: float) -> Fraction:
    """What a float means."""
    return Fraction(*Decimal(repr(near)).as_integer_ratio())


def _as_array(numbers: Any) -> Any:
    if hasattr(numbers, "filled") and numbers.mask.any():  # a masked entry is a missing one
        return np.where(numbers.mask, np.array(None), numbers.data)
    # NumPy would round a list's large integers to floats, and read True as 1.
    return np.asarray(numbers) if hasattr(numbers, "dtype") else np.array(numbers, dtype=object)


def _fits_floats(integers: Any) -> bool:
    return integers.size == 0 or -(2**53) < int(integers.min()) <= int(integers.max()) < 2**53


def _read_quickly(entry: object) -> tuple[float, Fraction | None] | None:
    """The nearest float and, unless it is that float's shortest decimal, the number. None if in any doubt."""
    if isinstance(entry, float) or (type(entry) is int and abs(entry) < 2**53):
        return float(entry), None
    if not isinstance(entry, str | Decimal) or len(text := str(entry)) > MOST_DIGITS:
        return None
    try:
        near = float(text)
    except ValueError:
        return None
    if not 1e-300 < abs(near) < LARGEST:
        return None if text.strip("+-0.") else (0.0, None)
    if len(text) <= 15:  # so few digits survive the trip through a normal float
        return near, None
    decimal = Decimal(text)
    return near, None if decimal == Decimal(repr(near)) else Fraction(*decimal.as_integer_ratio())


def _scaled_digits(floats: Floats) -> tuple[Objects, int]:
    digits, places, _ = shortest_digits(floats.reshape(-1))
    most = int(places.max(initial=0))
    powers = np.array([10**power for power in range(most - places.min() + 1)], dtype=object)
    return (digits.astype(object) * powers[most - places]).reshape(floats.shape), 10**most


def _decimal_scale(floats: Floats) -> int | None:
    """A power of ten that turns every entry's shortest decimal into an integer of at most 15 digits."""
    flat = floats.reshape(-1)
    places = 0
    for start in range(0, flat.size, 1 << 16):
        block = flat[start : start + (1 << 16)]
        while (np.rint(block * 10.0**places) / 10.0**places != block).any():
            places += 1
            if places > 22 or np.abs(block).max() * 10.0**places >= 1e15:
                return None
    largest = max(-float(flat.min(initial=0)), float(flat.max(initial=0)))
    return 10**places if largest * 10.0**places < 1e15 else None
