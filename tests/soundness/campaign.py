"""The differential campaign: seeded small games through every method and concept, beside brute force.

    python -m tests.soundness.campaign [--first SEED] [--games N] [--workers N] [--only TRIAL] [--log FILE]

Each seed is one game, so `--first SEED --games 1` repeats a fault. The exit code is 1 if there is any.
"""

import argparse
import json
import multiprocessing
import random
import sys
import time
import traceback
from collections import Counter
from functools import partial

import pytest

from tests.soundness.trials import WEIGHTS, Trial


def play(seed, only=None, compiled=True):
    """What one game showed: `seen` has labels to count, and `fault` any disagreement or crash."""
    rng, start = random.Random(f"campaign {seed}"), time.process_time()
    chosen = rng.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
    run = {trial.__name__: trial for trial in WEIGHTS}[only] if only else chosen
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CPFL_OPT_COMPILE", "always" if rng.random() < 0.7 and compiled else "never")
        patch.setenv("CPFL_OPT_THREADS", rng.choice("1112"))
        trial, fault = Trial(rng, patch), None
        try:
            run(trial)
        except Exception:
            fault = f"seed {seed}: {trial.asked}\n{json.dumps(trial.instance)}\n{traceback.format_exc()}"
    seen = [f"trial {run.__name__}", *trial.seen]
    return {"seed": seed, "seconds": time.process_time() - start, "seen": seen, "fault": fault}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--games", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=multiprocessing.cpu_count())
    parser.add_argument("--only", choices=[trial.__name__ for trial in WEIGHTS])
    parser.add_argument("--log", type=argparse.FileType("a", 1), help="add a JSON line for each game")
    options = parser.parse_args()
    seeds, seen, faults = range(options.first, options.first + options.games), Counter(), 0
    with multiprocessing.get_context("spawn").Pool(options.workers) as pool:
        for game in pool.imap(partial(play, only=options.only), seeds, chunksize=20):
            seen.update(game["seen"])
            if options.log:
                print(json.dumps(game), file=options.log)
            if game["fault"]:
                faults += 1
                print(game["fault"], flush=True)
    for label, times in sorted(seen.items()):
        print(f"{times:9,}  {label}")
    print(f"{len(seeds):,} games, {faults:,} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
