import time


def halves(game, rng):
    time.sleep(0.05)
    return [at % 2 for at in range(game.size)]
