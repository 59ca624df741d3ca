"""A user's script. mypy checks it with the source, and against the installed wheel."""

from typing import Any, assert_type

import cpfl_opt as cp
from cpfl_opt import solve

game = cp.Hedonic(means=[1, 2, 4, 6], samples=1, sampling_variance=13, prior_variance=1)
best = solve(game)
assert_type(best, cp.Solution)
assert_type(best.value, float | None)
assert_type(best.partition, cp.Partition | None)
assert_type(cp.verify(best.certificate()).valid, bool | None)
assert_type(cp.check(game, best.partition)["core"].holds, bool | None)
assert_type(cp.price(game, "core").price_of_stability, float | None)
assert_type(cp.shares(game).shapley, dict[str, float] | None)
assert_type(cp.fit({"site": list("aabb"), "y": [1, 2, 4, 6]}, "site", "y", pilot=0).notes, list[str])
assert_type(cp.fit({"samples": [1, 2], "y": [0.5, 0.6]}, target="y", worth=1).theta, float)
assert_type(cp.schema("solve"), dict[str, Any])


def mistakes() -> None:
    """Strict mypy objects to an `ignore` that silences nothing, so each of these must be caught."""
    cp.slove(game)  # type: ignore[attr-defined]
    cp.solve(game, time_limt=1)  # type: ignore[call-overload]
    cp.examples(digits="yes")  # type: ignore[arg-type]
