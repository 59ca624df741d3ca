"""Changing one field of a JSON document, or a few of its bytes."""

import copy
import json
import math
import re
from fractions import Fraction
from itertools import pairwise

GONE = object()
DEEP = []
for _ in range(3000):
    DEEP = [DEEP]
_ANYWHERE = [None, True, False, 0, -1, 1.5, "x", [], {}, math.nan, 1e308, "1e999999999", DEEP]
_NUMBERS = [1, math.inf, 10**400, 10**5000, "1e9999", "1e300", 5e-324, "1e-3000", "1e-999999999", "1/0"]
_TOKENS = [
    *(b"1e999999999", b"1e-999999999", b"1e99999999999999999999", b"9" * 5000, b"0." + b"0" * 5000 + b"1"),
    *(b"NaN", b"-Infinity", b"null", b"true", b"-0.0", b'"\\ud800"', b'"\\u0000"', b"[]", b"{}"),
    *(b"[" * 100_000, b'{"a":' * 100_000, b"[" * 500 + b"]" * 500, b"\xff\xfe", b"\xef\xbb\xbf", b"\x00"),
]


def fields(document, path=()):
    """The path to every field at any depth, with what it holds."""
    if isinstance(document, dict | list):
        for key, entry in document.items() if isinstance(document, dict) else enumerate(document):
            yield (*path, key), entry
            yield from fields(entry, (*path, key))


def leaves(document, path=()):
    return [(at, entry) for at, entry in fields(document, path) if not isinstance(entry, dict | list)]


def replaced(document, path, entry):
    """A copy that shares all that is unchanged. `GONE` deletes the field."""
    if not path:
        return entry
    changed = copy.copy(document)
    if len(path) == 1 and entry is GONE:
        del changed[path[0]]
    else:
        changed[path[0]] = replaced(document[path[0]], path[1:], entry) if path[1:] else entry
    return changed


def as_number(entry):
    is_text = isinstance(entry, str) and re.fullmatch(r"-?\d[\d./E+e-]*", entry)
    return Fraction(str(entry)) if is_text or type(entry) in (int, float) else None


def alternatives(entry):
    """What a field is replaced with."""
    found = [GONE, *_ANYWHERE, [entry]]
    if (number := as_number(entry)) is not None:
        near = [number + 1, number - 1, -number, number * (1 + Fraction(1, 10**12))]
        near += [number + side * (abs(number) or 1) / Fraction(10**30) for side in (1, -1)]
        spelt = str if isinstance(entry, str) else lambda x: int(x) if x.denominator == 1 else float(x)
        found += [*_NUMBERS, *map(spelt, near[:4]), *map(str, near[4:]), [str(number)] * 2]
    elif isinstance(entry, str):
        found += [entry.upper(), entry + "\ud800", "1" * 100_000 + "x"]
    elif isinstance(entry, list) and entry:
        found += [entry[::-1], entry[1:] + entry[:1], [entry[0], *entry], entry * 2, entry * 2000]
    elif isinstance(entry, dict):
        keys, values = list(entry), list(entry.values())
        found += [entry | {"extra": 1}, values, dict(zip(keys, values[1:] + values[:1], strict=True))]
        found += [entry | {one: entry[other], other: entry[one]} for one, other in pairwise(keys)]
    return found


def with_repeated_key(document, path):
    """Text in which the field's key comes twice, first with another value."""
    key = json.dumps(path[-1])
    text = json.dumps(replaced(document, (*path[:-1], "\0"), None))
    return text.replace('"\\u0000": null', f"{key}: null").encode()


def damaged(data, rng):
    """A few bytes flipped, cut, copied or overwritten."""
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        start = rng.randrange(len(data) + 1)
        end, way = start + rng.choice([0, 1, 1, 3, 30]), rng.randrange(6)
        if way < 3 and (
            values := list(re.finditer(rb'-?\d[\d.e+-]*|"[^"]*"|null|true|false', data[:20_000]))
        ):
            start, end = rng.choice(values).span()
            new = rng.choice(values)[0] if way else rng.choice(_TOKENS)
        elif way == 3:
            new = bytes([rng.choice([rng.randrange(256), *b'0123456789-.e/,"[]{}'])])
        elif way == 4:
            new = data[(source := rng.randrange(len(data) + 1)) : source + rng.choice([0, 1, 10, 100])]
        else:
            new, end = b"", rng.choice([end, end, len(data)])
        data = data[:start] + new + data[end:]
    return data
