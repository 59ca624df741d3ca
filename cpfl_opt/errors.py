"""The errors that callers may catch, and users' text in their messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or usage. The message names the place and the cause."""


class Stopped(Exception):
    """A limit ended a search. Public functions turn this into an undecided result."""


def spelt(given: object) -> str:
    """What a user gave as a name or a word."""
    try:
        return str(given)
    except (ValueError, RecursionError):  # Python spells out neither a huge integer nor a deep list
        raise InputError(f"expected a name, not {_enormous(given)}") from None


def quoted(text: object) -> str:
    """Users' text as a message may show it: short, and with control characters escaped."""
    try:
        return repr(shortened(spelt(text), 60))
    except InputError:
        return _enormous(text)


def _enormous(given: object) -> str:
    return f"an enormous {type(given).__name__}"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that a terminal obeys none."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def unknown(what: str, given: object, known: Iterable[str]) -> InputError:
    """The error for a word that is not among the known ones, suggesting the nearest."""
    options = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(given)[:200].casefold(), options, n=1) if len(options) <= 5000 else []
    if nearest:
        hint = f"; did you mean {quoted(options[nearest[0]])}?"
    elif len(options) <= 16:
        hint = f"; choose from {', '.join(map(quoted, options.values()))}"
    else:
        hint = ""
    return InputError(f"unknown {what} {quoted(given)}{hint}")


def choice(what: str, given: object, known: Iterable[str]) -> str:
    """The known word that `given` spells, in any letter case."""
    options = list(known)
    word = spelt(given).strip().casefold().replace("_", "-")
    if word not in options:
        raise unknown(what, given, options)
    return word
