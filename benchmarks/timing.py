"""What the benchmarks share."""

import time


def timed(function, *arguments, **keywords):
    """The result, and the seconds that it took."""
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return result, time.perf_counter() - start


def verdict(met):
    return "met" if met else "MISSED"


def versus(seconds, peer, peer_seconds, wanted_ratio):
    ratio = peer_seconds / seconds
    target = f"{wanted_ratio}x {verdict(ratio >= wanted_ratio)}"
    return f"{seconds:.3f} s, {peer} {peer_seconds:.1f} s, {ratio:.0f}x; {target}"
