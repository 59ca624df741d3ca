"""Users' own algorithms: a callable, FILE.py:FUNCTION or exec:COMMAND."""

import json
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted, unknown
from cpfl_opt.games.game import Game
from cpfl_opt.heuristics.outcome import Failed, Options, Outcome
from cpfl_opt.heuristics.programs import Program
from cpfl_opt.limits import Limit

_POLL_SECONDS = 0.05


class _Overdue(BaseException):
    """Raised inside a user's function, past its `except Exception`."""


class OwnFunction:
    """Has a heuristic's two functions, for `function(game, rng)`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def obstacle(self, game: Any) -> str | None:
        return None

    def run(self, game: Any, options: Options, limit: Limit) -> Outcome:
        try:
            with redirect_stdout(sys.stderr), _interrupting(limit):
                answer = self._function(game, np.random.default_rng(options.seed))
                answer = list(answer) if isinstance(answer, Iterator) else answer
        except _Overdue:
            limit.check()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise Failed(f"it raised {_described(error)}") from error
        return _outcome(game, answer)


class OwnProgram:
    """Has a heuristic's two functions, for a program that reads an instance and prints JSON."""

    def __init__(self, command: str) -> None:
        self.program = Program(command)

    def obstacle(self, game: Any) -> str | None:
        return None

    def run(self, game: Any, options: Options, limit: Limit) -> Outcome:
        line = self.program.ask(json.dumps(game.to_dict()), limit)
        try:
            answer = json.loads(line)
        except (ValueError, RecursionError):
            raise Failed(f"it printed no JSON: {quoted(line[:100].decode(errors='replace'))}") from None
        stated = isinstance(answer, dict) and isinstance(answer.get("partition"), list)
        return _outcome(game, answer["partition"] if stated else answer)


def load_function(text: str) -> Callable[..., Any]:
    """Run FILE.py as a module, which may import its neighbours, and take FUNCTION from it."""
    file, _, name = text.rpartition(":")
    path = Path(file)
    spec = spec_from_file_location(f"_own_{path.stem}", path) if path.is_file() else None
    if spec is None or spec.loader is None:
        raise InputError(f"{quoted(file)}: there is no such Python file")
    module = sys.modules[spec.name] = module_from_spec(spec)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        with redirect_stdout(sys.stderr):
            spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"{quoted(file)}: loading it raised {_described(error)}") from error
    functions: dict[str, Callable[..., Any]] = {
        key: entry for key, entry in vars(module).items() if callable(entry)
    }
    if name not in functions:
        raise InputError(f"{quoted(file)}: {unknown('function', name, functions)}")
    return functions[name]


def _outcome(game: Any, answer: Any) -> Outcome:
    try:
        if isinstance(game, Game):
            return Outcome(game.partition(answer))
        from cpfl_opt.games.density.regions import Regions

        return Outcome(regions=Regions.read(game, answer))
    except (ValueError, TypeError) as error:
        raise Failed(f"it returned no partition: {error}") from None


def _described(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)[1:]
    places = [f" ({Path(f.filename).name}, line {f.lineno})" for f in frames if f.filename[:7] != "<frozen"]
    return f"{type(error).__name__}{f': {str(error)[:300]}' * bool(str(error))}{''.join(places[:1])}"


@contextmanager
def _interrupting(limit: Limit) -> Iterator[None]:
    """End the block at the limit. Signals reach only the main thread, and Windows has no such timer."""
    if threading.current_thread() is not threading.main_thread() or sys.platform == "win32":
        yield
        return

    def poll(number: int, frame: Any) -> None:
        if inside and limit.reached:
            raise _Overdue

    inside = True
    handler = signal.signal(signal.SIGALRM, poll)
    timer = signal.setitimer(signal.ITIMER_REAL, _POLL_SECONDS, _POLL_SECONDS)
    try:
        yield
    finally:
        inside = False
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
