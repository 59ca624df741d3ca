"""The files that a plan's rows depend on, so that a resumed sweep notices an edit."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from modulefinder import ModuleFinder

_SCRIPTS = (".py", ".sh", ".r", ".jl", ".m", ".js", ".rb", ".pl", ".java", ".jar")


def files_of_command(words: list[str]) -> list[str]:
    """The programs that it names, or else the one on the search path. Any other file may be its own log."""
    named = [part for word in words for part in (word, word.partition("=")[2]) if os.path.isfile(part)]
    programs = [file for file in named if file.lower().endswith(_SCRIPTS) or os.access(file, os.X_OK)]
    return programs or list(filter(None, [shutil.which(words[0])]))


def digests_of(files: Iterable[str]) -> dict[str, str]:
    """By path from the working folder. A Python file brings along the neighbours that it imports."""
    digests = {}
    for file in (one for named in files for one in (named, *_imported(named))):
        with open(file, "rb") as stream:
            digests[file] = hashlib.file_digest(stream, "sha256").hexdigest()
    return digests


def _imported(file: str) -> list[str]:
    finder = ModuleFinder([os.path.dirname(file) or os.curdir])
    if file.endswith(".py"):
        # A file that cannot be followed fails in its rows, which then name the cause.
        with suppress(SyntaxError, ImportError, AttributeError, ValueError):
            finder.run_script(file)
    found = (getattr(module, "__file__", None) for module in finder.modules.values())
    return [os.path.normpath(path) for path in found if path not in (None, file)]
