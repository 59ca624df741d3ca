"""Users' algorithms that misbehave on the instance with seed 1."""

import ctypes
import os
import signal
import time


def _on_seed_one(act):
    def algorithm(game, rng):
        print("chatter that must not reach the rows")
        if "seed 1," in game.description:
            act()
        return [0] * game.size

    return algorithm


raises = _on_seed_one(lambda: 1 / 0)
crashes = _on_seed_one(lambda: os._exit(7))
sleeps = _on_seed_one(lambda: time.sleep(100))
ignores_the_limit = _on_seed_one(lambda: ctypes.PyDLL(None).system(b"sleep 100"))
ends_its_dask_worker = _on_seed_one(lambda: (os.kill(os.getppid(), signal.SIGKILL), time.sleep(100)))


def dawdles(game, rng):
    time.sleep(0.02)
    return rng.integers(3, size=game.size)
