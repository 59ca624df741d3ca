"""Running the examples on a page of the docs.

In a `console` block, the lines under `$ cpfl-opt ...` are excerpts of its output. A `python` block must run,
and a `pycon` block must print what it shows. The Python blocks of a page share their variables. A `py` block
is a file of examples/ in full. `json` and `toml` must parse, and an instance must load. `sh` is for
installing, benchmarks, long studies and clusters, which have tests of their own.
"""

import doctest
import io
import json
import re
import shlex
import shutil
import tomllib
from contextlib import chdir, redirect_stdout
from pathlib import Path

import cpfl_opt as cp
from cpfl_opt.cli.main import main

ROOT = Path(__file__).parent.parent


def blocks_of(page):
    """Each block's language and text."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


def sessions_in(block):
    """Each command without the program's name, and its excerpts."""
    sessions = re.findall(r"^\$ cpfl-opt (.*)\n((?:[^$].*\n)*)", block.replace("\\\n", ""), re.M)
    assert len(sessions) == len(re.findall(r"^\$", block, re.M)) > 0, f"not all of this can be run:\n{block}"
    return sessions


def run_session(command, excerpts):
    with redirect_stdout(io.StringIO()) as output:
        assert main(shlex.split(command)) in (0, 1), command
    printed = " ".join(output.getvalue().split())
    for excerpt in excerpts.splitlines():
        assert " ".join(excerpt.split()) in printed, f"{command}\nlacks: {excerpt}\n{output.getvalue()}"


def run_page(page, folder):
    """All of a page in order, in a scratch folder that holds a copy of the instances and examples."""
    for name in ("instances", "examples"):
        shutil.copytree(ROOT / name, folder / name)
    variables = {}
    with chdir(folder):
        for language, block in blocks_of(page):
            match language:
                case "console":
                    for session in sessions_in(block):
                        run_session(*session)
                case "python":
                    exec(compile(block, page, "exec"), variables)
                case "pycon":
                    example = doctest.DocTestParser().get_doctest(block, variables, page, page, 0)
                    failed, attempted = doctest.DocTestRunner(verbose=False).run(example, clear_globs=False)
                    assert attempted and not failed, block
                    variables = example.globs
                case "py":
                    assert block in [file.read_text("utf-8") for file in Path("examples").glob("*.py")]
                case "json":
                    if "game" in (document := json.loads(block)):
                        cp.load(document)
                case "toml":
                    tomllib.loads(block)
                case "sh":
                    assert not re.findall(r"^cpfl-opt (?!.*(?:HOST|benchmarks/plans)).*", block, re.M), block
                case _:
                    assert language == "text", f"a block of {language!r} is not run:\n{block}"
