"""Building the distributions, and running the README with one that is installed."""

import shlex
import shutil
import subprocess
import sys

from tests.examples import ROOT, blocks_of, sessions_in


def run(*words, codes=(0,), **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **options)
    assert done.returncode in codes, f"{words}\n{done.stdout}\n{done.stderr}"
    return done


def build(folder):
    """The sdist, and the wheel that is built from it. A copy keeps build products out of the checkout."""
    shutil.copytree(
        ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, folder / "source")
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


def run_readme(python, command, **options):
    """In an empty folder, so the README itself has to fetch the instances."""
    blocks = blocks_of("README.md")
    sessions = [
        session for language, block in blocks if language == "console" for session in sessions_in(block)
    ]
    scripts = [block for language, block in blocks if language == "python"]
    assert sessions and scripts
    for words, excerpts in sessions:
        printed = " ".join(run(*command, *shlex.split(words), codes=(0, 1), **options).stdout.split())
        assert printed and all(" ".join(line.split()) in printed for line in excerpts.splitlines()), printed
    run(*python, "-c", "\n".join(scripts), **options)
