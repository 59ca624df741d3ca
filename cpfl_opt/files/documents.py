"""JSON in which no digit is lost and no key goes unread."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from cpfl_opt.errors import InputError, quoted, unknown
from cpfl_opt.files.sources import Location, decoded, opened

_CONTENT = re.compile(r"\S")


def read_json(source: Location) -> Any:
    """The one value in a file. A number that no float can say stays text."""
    with opened(source) as stream:
        return parse_one(stream.read())


def parse_one(data: bytes, encoding: str | None = None) -> Any:
    values = parse_each(data, encoding)
    _, value = next(values)
    for line, _ in values:
        raise InputError(f"line {line}: a second JSON value starts here, where one is expected")
    return value


def parse_each(data: bytes, encoding: str | None = None) -> Iterator[tuple[int, Any]]:
    """One or more values in a row, as in JSON Lines, each with the line on which it starts."""
    text = decoded(data, encoding) if data else ""
    decoder = json.JSONDecoder(parse_float=_number, object_pairs_hook=_unique)
    start, end, line = 0, 0, 1
    while found := _CONTENT.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(f"line {error.lineno}, column {error.colno}: not JSON: {error.msg}") from None
        except RecursionError:
            raise InputError("it is nested too deeply") from None
        except InputError:
            raise
        except ValueError:
            raise InputError("a whole number has too many digits") from None
        yield line, value
    if end == 0:
        raise InputError("it is empty")


def record(given: Any, known: Collection[str], required: Collection[str] = ()) -> Mapping[str, Any]:
    """An object that has the required keys, and only known ones."""
    if not isinstance(given, Mapping):
        raise InputError(f"expected an object with the keys {', '.join(known)}, not {quoted(given)}")
    for key in given:
        if key not in known:
            raise unknown("key", key, known)
    for key in required:
        if given.get(key) is None:
            raise InputError(f"{quoted(key)} is missing")
    return given


def _number(text: str) -> float | str:
    near = float(text)
    # Decimals of up to 15 digits survive the trip through a normal float.
    faithful = (len(text) <= 15 and 1e-300 < abs(near) < 1e300) or repr(near) == text
    return near if faithful or not text.lower().partition("e")[0].strip("-0.") else text


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {quoted(key)} is repeated in the object that starts {quoted(found)}")
    return found
