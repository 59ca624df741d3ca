"""A user's Python function as an algorithm."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from importlib.util import module_from_spec, spec_from_file_location
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted, unknown
from cpfl_opt.heuristics import deadlines
from cpfl_opt.heuristics.outcome import Failed, Options, Outcome
from cpfl_opt.limits import Limit


class OwnFunction:
    """Has a heuristic's two functions, for `function(game, rng)`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def obstacle(self, game: Any) -> str | None:
        return None

    def run(self, game: Any, options: Options, limit: Limit) -> Outcome:
        def answer() -> Any:
            given = self._function(game, np.random.default_rng(options.seed))
            # One more than any partition has shows that an endless iterator is none.
            return (
                list(islice(given, 1 + getattr(game, "size", 1 << 20)))
                if isinstance(given, Iterator)
                else given
            )

        return Outcome.read(game, call(answer, limit))


def call(function: Callable[[], Any], limit: Limit) -> Any:
    """A user's code. Raises `Failed` if it raises, and `Stopped` at the limit."""
    try:
        return deadlines.call_within(limit, function)
    except deadlines.Overdue:
        limit.check()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise Failed(f"it raised {_described(error)}") from error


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


def _described(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    called = max(
        at for at, frame in enumerate(frames) if Path(frame.filename).parent == Path(__file__).parent
    )
    ours = ("<frozen", str(Path(__file__).parents[1]) + os.sep)
    theirs = [frame for frame in frames[called + 1 :] if not frame.filename.startswith(ours)]
    place = "".join(f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in theirs[:1])
    return f"{type(error).__name__}{f': {str(error)[:300]}' * bool(str(error))}{place}"
