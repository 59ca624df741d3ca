"""What the benchmarks share."""

import time


def timed(function, *arguments, **keywords):
    """The result, and the seconds that it took."""
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return result, time.perf_counter() - start


def verdict(met):
    return "met" if met else "MISSED"
