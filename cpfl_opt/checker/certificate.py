"""The way in: read a certificate, and hand its claim to the module of its command."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from cpfl_opt.checker.games.base import Game
from cpfl_opt.checker.games.hedonic import Hedonic
from cpfl_opt.checker.games.silo import Silo
from cpfl_opt.checker.games.table import read_table
from cpfl_opt.checker.reading import integer, record, word
from cpfl_opt.checker.work import Invalid, Undecided, Work, require

FORMAT = 1
DEFAULT_SECONDS = 600.0
COMMANDS = ("solve", "check", "price", "shares")
"""The modules of `claims`, each with `check(game, query, result, evidence)`, which returns the claim."""

_GAMES = {"hedonic": Hedonic, "silo": Silo, "table": read_table}


class InstanceNeeded(Exception):
    """The certificate holds only the hash of its instance."""


@dataclass(frozen=True)
class Verification:
    """Whether a certificate proves its claim. True in a condition only if it does."""

    valid: bool | None
    """None where the checker met its work limit."""
    claim: str | None = None
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"valid": self.valid, **({"claim": self.claim} if self.valid else {"reason": self.reason})}

    def __bool__(self) -> bool:
        return self.valid is True

    def __str__(self) -> str:
        opening = {True: "Valid", False: "Invalid", None: "Undecided"}[self.valid]
        return f"{opening}: {self.claim or self.reason}."


def read_game(instance: Any, work: Work) -> Game:
    require(isinstance(instance, dict), "the instance must be an object")
    return _GAMES[word(instance.get("game"), "the game", _GAMES)](instance, work)


def verify(certificate: Any, instance: Any = None, seconds: float = DEFAULT_SECONDS) -> Verification:
    """Check a certificate and, if an instance is given, that it is about that one. Both are JSON values."""
    try:
        with Work(seconds) as work:
            return Verification(True, claim=_check(certificate, instance, work))
    except Invalid as error:
        return Verification(False, reason=str(error))
    except Undecided as error:
        return Verification(None, reason=str(error))
    except (MemoryError, RecursionError, OverflowError):
        return Verification(None, reason="it is too large or too deep for the checker")


def _check(certificate: Any, instance: Any, work: Work) -> str:
    record(certificate, "the certificate", ["format", "instance", "query", "result", "evidence"])
    integer(certificate["format"], "the format", FORMAT, FORMAT)
    stated, query = certificate["instance"], certificate["query"]
    if isinstance(stated, dict) and "sha256" in stated:
        if instance is None:
            raise InstanceNeeded(
                "the certificate holds only the hash of its instance, so give the instance too"
            )
        game = read_game(instance, work)
        matches = record(stated, "the instance", ["sha256"])["sha256"] == game.fingerprint
    else:
        game = read_game(stated, work)
        matches = instance is None or read_game(instance, work).fingerprint == game.fingerprint
    require(matches, "the certificate is about another instance")
    require(isinstance(query, dict), "the query must be an object")
    claims = import_module(f"{__package__}.claims.{word(query.get('command'), 'the command', COMMANDS)}")
    return str(claims.check(game, query, certificate["result"], certificate["evidence"]))
