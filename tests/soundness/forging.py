"""Mutated and forged certificates against the checker: python -m tests.soundness.forging --help

Whatever the checker accepts is judged by brute force. A fault is an accepted falsehood, an exception, a
warning, or an honest certificate that is refused.
"""

import argparse
import json
import random
import resource
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter, defaultdict
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

import cpfl_opt as cp
from cpfl_opt.checker import stability
from cpfl_opt.checker.certificate import InstanceNeeded, verify
from cpfl_opt.cli.main import main as command_line
from tests.brute_force_stability import CONCEPTS
from tests.random_games import build, cases, draw
from tests.routes import ROUTES, force
from tests.soundness import mutations
from tests.soundness.falsehoods import falsehood, truth_of
from tests.soundness.forgeries import forged
from tests.soundness.hostile import HOSTILE

SECONDS = 2
MEMORY = 2 << 30
OUTCOMES = {True: "accepted", False: "refused", None: "undecided"}
RELEASED = [
    (case["kind"], case["certificate"], case.get("instance"))
    for case in cases("certificates-format-1.jsonl")
    if len(case.get("instance", case["certificate"]["instance"])["agents"]) <= 11
]
"""Those that brute force can judge, each with its instance if it holds only a hash."""


class Tally:
    def __init__(self):
        self.counts, self.faults, self.overrun = Counter(), [], 0.0

    def attempt(self, label, certificate, instance=None, seconds=SECONDS):
        return self.judge(
            label,
            lambda: verify(certificate, instance, seconds).valid,
            lambda: certificate,
            instance,
            seconds,
        )

    def judge(self, label, verdict, certificate, instance=None, seconds=SECONDS):
        started, valid = time.monotonic(), False
        try:
            with warnings.catch_warnings(action="error"):
                valid = verdict()
            self.overrun = max(self.overrun, time.monotonic() - started - seconds)
            if valid and (untrue := falsehood(certificate(), instance)):
                self.faults.append(f"{label}: accepted, with a false {untrue}")
        except (InstanceNeeded, cp.InputError):
            pass
        except Exception:
            self.faults.append(f"{label}: {traceback.format_exc(limit=-3)}")
        self.counts[OUTCOMES[valid]] += 1
        return valid


def mutate_fields(tally, rng, count=None, part=slice(None)):
    """Every field in every way, or so many at random. One way is a value that the key has elsewhere."""
    elsewhere = defaultdict(list)
    for _, certificate, _ in RELEASED:
        for path, entry in mutations.fields(certificate):
            elsewhere[path[-1]].append(entry)
    places = [(case, *field) for case in RELEASED for field in mutations.fields(case[1])][part]
    for (kind, honest, instance), path, entry in places if count is None else rng.choices(places, k=count):
        ways = list(enumerate(mutations.alternatives(entry) + rng.choices(elsewhere[path[-1]], k=3)))
        for way, other in ways if count is None else [rng.choice(ways)]:
            if type(other) is not type(entry) or other is mutations.DEEP or other != entry:
                tally.attempt(f"{kind}, {path}, way {way}", mutations.replaced(honest, path, other), instance)


def damage_bytes(tally, rng, count):
    """Through the checker's own reader, and one in ten through the command's."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "certificate.json"

        def by_command():
            with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
                code = command_line(["verify", str(file), "--time-limit", str(SECONDS)])
            return {0: True, 1: False, 2: False, 3: None}[code]

        def by_function():
            return cp.verify(file, time_limit=SECONDS).valid

        for trial in range(count):
            kind, honest, _ = rng.choice([case for case in RELEASED if case[2] is None])
            keys = [path for path, _ in mutations.fields(honest) if isinstance(path[-1], str)]
            repeats = rng.random() < 0.1
            if repeats:
                file.write_bytes(mutations.with_repeated_key(honest, rng.choice(keys)))
            else:
                file.write_bytes(mutations.damaged(json.dumps(honest).encode(), rng))
            label, verdict = f"{kind}, trial {trial}", by_function if trial % 10 else by_command
            if tally.judge(label, verdict, lambda: _read(file)) and repeats:
                tally.faults.append(f"{label}: a repeated key is accepted")


def _read(file):
    def faithful(text):
        return float(text) if repr(float(text)) == text or len(text) < 10 else text

    data = file.read_bytes()
    return json.loads(data.decode(json.detect_encoding(data), "replace"), parse_float=faithful)


def forge(tally, rng, count):
    """Ten forgeries of each honest certificate: a released one, or one of an awkward game."""
    small = [case[1] for case in RELEASED if case[2] is None and len(case[1]["instance"]["agents"]) <= 6]
    for trial in range(count // 10):
        with pytest.MonkeyPatch.context() as monkeypatch:
            if trial % 2:
                _as_if_large(monkeypatch, rng)
            honest = rng.choice(small) if trial % 3 == 0 else _fresh(rng)
            if not Tally().attempt("", honest, seconds=600) or falsehood(honest):
                tally.faults.append(
                    f"trial {trial}: {verify(honest)}, {falsehood(honest)}: {json.dumps(honest)}"
                )
            for forgery in filter(None, (forged(honest, rng) for _ in range(10))):
                tally.counts["false"] += falsehood(forgery) is not None
                tally.attempt(f"trial {trial}: {json.dumps(forgery)}", forgery)


def _as_if_large(monkeypatch, rng):
    """Sends small games down the solver's and the checker's paths for large ones."""
    for part, routes in ROUTES.items():
        force(monkeypatch, part, "large" if part == "check" else rng.choice(list(routes)))
    monkeypatch.setattr(stability, "MOST_TABULATED", rng.choice([0, stability.MOST_TABULATED]))
    monkeypatch.setattr(stability.regrouping, "_FEW_UNIONS", 1)


def _fresh(rng):
    instance = draw(rng.choice(["hedonic", "silo", "table"]), rng.random(), rng.choice([2, 3, 4, 4, 5, 5]))
    game, truth, concept = build(instance), truth_of(instance), rng.sample(CONCEPTS, rng.choice([1, 1, 2]))
    count = rng.choice([None, None, rng.randint(1, game.size)])
    requests = [
        lambda: cp.solve(game, coalitions=count, all=rng.random() < 0.3),
        lambda: cp.solve(game, coalitions=count, method="branch-and-price", gap=rng.choice([0, 1e-6])),
        lambda: cp.solve(game, coalitions=count, stable=concept, worst=rng.random() < 0.5),
        lambda: cp.price(game, concept, list=rng.random() < 0.5),
        lambda: cp.shares(game, only=rng.choice(["shapley", "core", "nucleolus"])),
    ]
    if truth.valued():
        partition = truth.named(rng.choice(list(truth.valued())))
        requests += [lambda: cp.check(game, partition, concept)] * 3
        requests += [lambda: cp.shares(game, partition, only=rng.choice(["payments", "payments", None]))]
    try:
        return rng.choice(requests)().certificate()
    except cp.InputError:  # the method does not apply
        return cp.solve(game).certificate()


def overwork(tally, names, limit):
    """Certificates made to take long or to fill the memory. None of their claims is true."""
    for name in names:
        certificate, started = HOSTILE[name](), time.monotonic()
        if verdict := verify(certificate, None, limit):
            tally.faults.append(f"{name}: accepted")
        seconds, peak = time.monotonic() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        tally.overrun = max(tally.overrun, seconds - limit)
        tally.counts[OUTCOMES[verdict.valid]] += 1
        print(f"{seconds:4.1f} s, peak so far {peak:4} MB, {name}. {str(verdict)[:100]}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campaign", choices=["fields", "bytes", "forgeries", "hostile"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=10_000, help="of damaged files, or of forgeries")
    parser.add_argument(
        "--part", default="1/1", help="such as 2/8, to run every eighth field or hostile certificate"
    )
    parser.add_argument("--seconds", type=float, default=SECONDS, help="for each hostile certificate")
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    tally, rng = Tally(), random.Random(arguments.seed)
    first, step = map(int, arguments.part.split("/"))
    part = slice(first - 1, None, step)
    {
        "fields": lambda: mutate_fields(tally, rng, part=part),
        "bytes": lambda: damage_bytes(tally, rng, arguments.count),
        "forgeries": lambda: forge(tally, rng, arguments.count),
        "hostile": lambda: overwork(tally, list(HOSTILE)[part], arguments.seconds),
    }[arguments.campaign]()
    print(*tally.faults, sep="\n")
    print(
        f"{dict(tally.counts)}, {len(tally.faults)} faults, at most {tally.overrun:.1f} s past the time limit"
    )
    print(f"{time.process_time():.0f} CPU-seconds")
    sys.exit(bool(tally.faults))


if __name__ == "__main__":
    main()
