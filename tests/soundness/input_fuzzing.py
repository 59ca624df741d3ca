"""Fuzz the readers and the options: `python -m tests.soundness.input_fuzzing FIRST_SEED COUNT [TRIAL...]`.

Whatever goes in, out comes the right game, or one message and exit code 2. Each failure prints its seed.
"""

import argparse
import csv
import io
import json
import random
import signal
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from unittest import mock

import numpy as np

from cpfl_opt.cli.main import main
from tests.soundness import input_cases as cases

OPTION_VALUES = [
    "",
    " ",
    "0",
    "-1",
    "1",
    "2",
    "0.5",
    "1,5",
    "1/0",
    "1/3",
    "nan",
    "inf",
    "-inf",
    "1e999999999",
]
OPTION_VALUES += ["1e-999999999", "1e300", "1e-300", "9" * 30, "9" * 5000, "a", "a,b", "a|b", "a,a", ",", "|"]
OPTION_VALUES += [
    "[[",
    "[[1]]",
    "[" * 5000,
    "1..2",
    "2..1",
    "x=1",
    "=",
    "\x1b[2J",
    "\udcff",
    "é",
    "²",
    "-",
    ".",
]
OPTION_VALUES += ["missing.json", "missing/x.csv", "game.json", "rows.csv", "missing.py:f", "core", "silo"]
LIMIT = ["--time-limit", "2"]
COMMANDS = [
    ["solve", "game.json", *LIMIT],
    ["solve", "rows.csv", "--sampling-variance", "1", "--name-column", "who", *LIMIT],
    ["solve", "density.json", *LIMIT],
    ["check", "game.json", "a,b", *LIMIT],
    ["check", "density.json", "0.5", *LIMIT],
    ["price", "game.json", "--concept", "core", *LIMIT],
    ["verify", "proof.json", "game.json", *LIMIT],
    ["run", "merge-split", "game.json", *LIMIT],
    ["run", "lloyd-max", "density.json", *LIMIT],
    ["compare", "game.json", *LIMIT],
    ["shares", "game.json", "a,b", *LIMIT],
    ["export", "game.json", "-o", "model.lp"],
    ["generate", "cloud"],
    ["oracle", "game.json", *LIMIT],
    ["hunt", "--goal", "price", "--time-limit", "0.1"],
    ["sweep", "missing.toml", "-o", "folder"],
    ["fit", "rows.csv", "--agent", "site", "--target", "mean"],
    ["train", "rows.csv", "--agent", "site", "--target", "mean", "--splits", "1", *LIMIT],
]
_NEVER_VARIED = {"--help", "--scheduler", "--solver", "--time-limit"}
"""An address is never made up, nor the name of a program."""
_MOST_CPU_SECONDS = 30


class Hang(BaseException):
    pass


def command(words, given=b"", about=None):
    """Standard output, or None after a proper refusal, which names the file `about`."""
    out, err = io.StringIO(), io.StringIO()
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(given))),
    ):
        code = main(words)
    notes = [line for line in err.getvalue().splitlines() if not line.startswith("cpfl-opt: warning: ")]
    context = f"{str(words)[:300]} gave {code}\n{err.getvalue()[-3000:]}"
    assert code in (0, 1, 2, 3) and "out of memory" not in context, context
    assert all(map(str.isprintable, notes)) and "\x1b" not in out.getvalue(), context
    if code != 2:
        return out.getvalue()
    assert len(notes) == 1 and notes[0].startswith(f"cpfl-opt: error: {about or ''}"), context
    return None


def read(data, suffix, rng, *options):
    """The instance that the command makes of a file or of standard input, or None."""
    Path(name := f"given{suffix}").write_bytes(data)
    source, about = rng.choice([(name, name), (name, name), ("-", "standard input")])
    if command(["export", source, "-o", "read.json", *options], data, f"{about}: ") is None:
        return None
    return json.loads(Path("read.json").read_text(), parse_float=str)


def read_rows(data, suffix, rng):
    saved = read(data, suffix, rng, "--sampling-variance", "1")
    if saved is None:
        return None
    return _exactly(
        [agent["name"], agent["samples"], *np.ravel(np.array(agent["mean"], object))]
        for agent in saved["agents"]
    )


def _exactly(rows):
    return [[name, *map(cases.exact, numbers)] for name, *numbers in rows]


def json_structure(rng):
    return _judge_json(cases.restructured(rng.choice(cases.DOCUMENTS), rng), rng)


def json_bytes(rng):
    return _judge_json(cases.damaged(json.dumps(rng.choice(cases.DOCUMENTS), indent=1).encode(), rng), rng)


def _judge_json(data, rng):
    saved = read(data, ".json", rng)
    if saved is not None and data.isascii():
        assert cases.says_the_same(json.loads(data, parse_float=str), saved), (data[:1000], saved)
        if saved["game"] != "density" and command(
            ["solve", "read.json", "--certificate", "proof.json", *LIMIT]
        ):
            assert command(["verify", "proof.json"]).startswith("Valid"), data[:1000]
    return saved


def table_dialects(rng):
    header, rows = cases.agent_rows(rng)
    data, clear = cases.respelt(header, rows, rng)
    found = read_rows(data, ".csv", rng)
    assert found == _exactly(rows) or (found is None and not clear), (data, found)
    return found


def table_bytes(rng):
    plain = b"name,samples,mean\na,1,0.5\nbc,52,-1.074\nd,7500,2\n"
    data = cases.damaged(rng.choice([plain, plain, cases.respelt(*cases.agent_rows(rng), rng)[0]]), rng)
    found, expected = read_rows(data, rng.choice([".csv", ".tsv", ""]), rng), cases.plain_rows(data)
    assert found is None or expected is None or found == _exactly(expected), (data, found)
    return found


def workbooks(rng):
    header, rows = cases.agent_rows(rng)
    data = cases.workbook(header, rows, rng)
    assert read_rows(data, ".xlsx", rng) == _exactly(rows), rows
    assert read_rows(cases.damaged(data, rng), ".xlsx", rng) in (None, _exactly(rows)), (
        rows
    )  # it has checksums
    return read_rows(cases.with_damaged_part(data, rng), ".xlsx", rng)


def arrays(rng):
    data = cases.array_file(rng)
    data = cases.damaged(data, rng) if rng.random() < 0.5 else data
    if (saved := read(data, ".npy", rng)) is not None:
        values = np.load(stream := io.BytesIO(data)).ravel()
        assert list(map(cases.exact, values[1:])) == list(map(cases.exact, saved["values"][1:])), data
        assert not stream.read(), data
    return saved


def partitions(rng):
    names = rng.sample(cases.NAMES, 4)
    labels = [rng.randrange(3) for _ in names]
    groups = [
        [name for name, own in zip(names, labels, strict=True) if own == label]
        for label in dict.fromkeys(labels)
    ]
    csv.writer(table := io.StringIO(), delimiter=rng.choice(",;\t")).writerows(
        [("name", "coalition"), *zip(names, labels, strict=True)]
    )
    documents = [groups, labels, dict(zip(names, labels, strict=True)), {"result": {"partition": groups}}]
    sound = rng.choice([table.getvalue(), table.getvalue(), *map(json.dumps, documents)]).encode()
    data = rng.choice([sound, cases.damaged(sound, rng), cases.restructured(rng.choice(documents), rng)])
    agents = [{"name": name, "mean": at} for at, name in enumerate(names)]
    Path("game.json").write_text(json.dumps({"sampling_variance": 1, "agents": agents}))
    Path("given").write_bytes(data)
    printed = command(["check", "game.json", "given", "--concept", "rational", "--json"], about="given: ")
    found = printed and json.loads(printed)["partition"]
    assert (
        found == groups
        if data == sound
        else not found or sorted(name for group in found for name in group) == sorted(names)
    ), (data, found)
    return found


def write_inputs(certificate):
    agents = [{"name": "a", "mean": 0}, {"name": "b", "mean": 1}]
    Path("game.json").write_text(json.dumps({"sampling_variance": 3, "agents": agents}))
    Path("density.json").write_text(json.dumps(cases.DOCUMENTS[-1]))
    Path("rows.csv").write_text(
        "who,site,mean\n" + "".join(f"w{at},s{at % 3},{at % 5}\n" for at in range(24))
    )
    if certificate:
        command(["solve", "game.json", "--certificate", "proof.json"])


def options(rng):
    words = list(rng.choice(COMMANDS))
    write_inputs(certificate=words[0] == "verify")
    import_module(f"cpfl_opt.cli.commands.{words[0]}").configure(parser := argparse.ArgumentParser())
    actions = [action for action in parser._actions if not _NEVER_VARIED & set(action.option_strings)]
    for action in rng.sample(actions, rng.choice([1, 1, 2])):
        count = action.nargs if isinstance(action.nargs, int) else 1
        values = [rng.choice(OPTION_VALUES) for _ in range(count)]
        if not action.option_strings:
            words[1] = values[0]
        elif (words[0], action.dest, values) != ("generate", "count", ["9" * 30]):  # rightly endless
            words += [action.option_strings[-1], *values]
    return command(words)


TRIALS = {
    trial.__name__: trial
    for trial in (
        json_structure,
        json_bytes,
        table_dialects,
        table_bytes,
        workbooks,
        arrays,
        partitions,
        options,
    )
}


def attempt(name, seed):
    """Whether the input of this seed was accepted. A wrong outcome raises."""

    def give_up(*details):
        raise Hang

    handler = signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, _MOST_CPU_SECONDS)
    try:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            return TRIALS[name](random.Random(f"{name} {seed}")) is not None
    except BaseException as failure:
        failure.add_note(f"in the trial {name} with the seed {seed}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    failed = False
    for name in sys.argv[3:] or TRIALS:
        tally = Counter()
        for seed in range(first, first + count):
            try:
                tally["accepted" if attempt(name, seed) else "refused"] += 1
            except KeyboardInterrupt:
                raise
            except BaseException:
                tally["FAILED"] += 1
                traceback.print_exc(limit=-3)
        print(name, dict(tally), flush=True)
        failed |= "FAILED" in tally
    sys.exit(failed)
