"""Wrapping a result as a certificate, and handing one to the checker."""

import os
from typing import Any

import numpy as np

from cpfl_opt.checker import certificate as checker
from cpfl_opt.checker.certificate import Verification
from cpfl_opt.checker.reading import read_json
from cpfl_opt.checker.work import Work
from cpfl_opt.errors import InputError
from cpfl_opt.games.game import Game
from cpfl_opt.limits import Limit

MOST_EMBEDDED = (1 << 20) + 1000
"""An instance with more numbers than this stands in a certificate as its hash."""


def certify(game: Game, query: dict[str, Any], result: dict[str, Any], evidence: Any) -> dict[str, Any]:
    bulk = game.to_dict(arrays=True)
    if _numbers_in(bulk) > MOST_EMBEDDED:
        instance = {"sha256": checker.read_game(bulk, Work(np.inf)).fingerprint}
    else:
        instance = game.to_dict()
    return {
        "format": checker.FORMAT,
        "instance": instance,
        "query": query,
        "result": result,
        "evidence": evidence,
    }


def verify(
    certificate: dict[str, Any] | str | os.PathLike[str],
    instance: Game | None = None,
    *,
    time_limit: float | None = None,
) -> Verification:
    """Check a certificate, or the file that holds one, in exact arithmetic.

    With `instance`, also check that it is about that game. The result's `valid` is None if the time limit
    (by default ten minutes), the checker's memory limits or Ctrl-C ended the check.
    """
    seconds = Limit(checker.DEFAULT_SECONDS if time_limit is None else time_limit).remaining
    if instance is not None and not isinstance(instance, Game):
        raise InputError("the instance must be a finite game, as `load` returns it")
    if isinstance(certificate, str | os.PathLike):
        try:
            certificate = read_json(certificate)
        except OSError as error:
            raise InputError(f"{certificate}: {error.strerror}") from None
        except ValueError as error:
            raise InputError(f"{certificate}: not a JSON certificate: {error}") from None
    try:
        return checker.verify(
            certificate, None if instance is None else instance.to_dict(arrays=True), seconds
        )
    except checker.InstanceNeeded as error:
        raise InputError(str(error)) from None
    except KeyboardInterrupt:
        return Verification(None, reason="interrupted")


def _numbers_in(document: Any) -> int:
    if isinstance(document, dict):
        return sum(map(_numbers_in, document.values()))
    if isinstance(document, np.ndarray):
        return document.size
    return len(document) if isinstance(document, list) else 0
