"""Start-up, and reading and writing large files, each beside a library that does less.

Run `python -m benchmarks.files [start] [read] [write] [--rows N]`. Each file is read in a fresh process,
whose peak memory is shown. The baselines neither validate nor keep decimals exact.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import cpfl_opt as cp
from benchmarks.timing import timed
from cpfl_opt.cli.commands import NAMES

EXAMPLE = Path(__file__).parents[1] / "instances/optimum-not-stable.json"
_READER = """
import re, sys, time
from pathlib import Path
{imports}
start = time.perf_counter()
{call}
seconds, status = time.perf_counter() - start, Path("/proc/self/status").read_text()
print(f"{{seconds:.2f}} s, {{int(re.search('VmHWM:.(.*)kB', status)[1]) >> 10}} MB")
"""
_BASELINES = {
    ".csv": ("import pandas", "pandas.read_csv(sys.argv[1], float_precision='round_trip')"),
    ".json": ("import json", "json.loads(Path(sys.argv[1]).read_text())"),
    ".xlsx": ("import pandas", "pandas.read_excel(sys.argv[1], engine='calamine')"),
    ".npy": ("import numpy", "numpy.load(sys.argv[1])"),
}


def python(*words):
    return subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, check=True, text=True
    ).stdout


def agents(rows):
    rng = np.random.default_rng(0)
    names = [f"site{at}" for at in range(rows)]
    return pd.DataFrame({"name": names, "samples": rng.integers(1, 500, rows), "mean": rng.normal(size=rows)})


def start(rows):
    def least(*words):
        return min(timed(python, *words)[1] for _ in range(3))

    print(f"python -c 'import numpy': {least('-c', 'import numpy'):.2f} s")
    for words in (["--help"], ["solve", EXAMPLE]):
        print(f"cpfl-opt {words[0]}: {least('-m', 'cpfl_opt', *words):.2f} s")
    print(
        "COMMAND --help:",
        ", ".join(f"{name} {least('-m', 'cpfl_opt', name, '--help'):.2f} s" for name in NAMES),
    )


def read(rows):
    frame = agents(rows)
    frame.round(6).to_csv("six-places.csv", index=False)
    frame[["mean"]].to_csv("17-digits.csv", index=False)
    np.savetxt("19-digits.csv", frame["mean"], header="mean", comments="")
    wide = frame["mean"].round(6).to_numpy()[: rows - rows % 100].reshape(100, -1)
    pd.DataFrame(wide).add_prefix("x").to_csv("100-wide-rows.csv", index=False)
    Path("six-places.json").write_text(json.dumps({"agents": frame.round(6).to_dict("records")}))
    frame.round(6)[: rows // 10].to_excel("a-tenth-of-the-rows.xlsx", index=False)
    np.save("25-agents.npy", np.random.default_rng(0).random(1 << 25))
    for path in sorted(Path().iterdir()):
        variance = None if path.suffix == ".npy" else 1
        ours = ("from cpfl_opt import load", f"load(sys.argv[1], sampling_variance={variance})")
        figures = [
            python("-c", _READER.format(imports=imports, call=call), path).strip()
            for imports, call in (ours, _BASELINES[path.suffix])
        ]
        print(f"{path}: {figures[0]}; {_BASELINES[path.suffix][1].partition('(')[0]} {figures[1]}")


def write(rows):
    frame = agents(rows).round(6)
    game = cp.load(frame.drop(columns="samples"), sampling_variance=1)
    result = cp.run("biscan", game)
    jobs = {
        "print the result": lambda: str(result),
        "--json": lambda: json.dumps(result.to_dict()),
        "-o rows.csv": lambda: cp.write_partition("rows.csv", game, result.partition),
        "read rows.csv as a partition": lambda: cp.read_partition(game, "rows.csv"),
        "save the instance": lambda: cp.save(game, "game.json"),
    }
    for name, job in jobs.items():
        print(f"{name}: {timed(job)[1]:.2f} s")
    _, seconds = timed(pd.read_csv("rows.csv").to_csv, "rows.csv", index=False)
    print(f"pandas to_csv of those rows: {seconds:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, read, write)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--rows", type=int, default=10**6)
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            parts[part](arguments.rows)
