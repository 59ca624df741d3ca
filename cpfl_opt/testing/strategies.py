"""Games for Hypothesis. Numbers are small integers by default, so ties abound and failures read well.

Every argument is a value or a strategy for one.
"""

from typing import Any

from hypothesis import strategies as st

from cpfl_opt.games.game import Game
from cpfl_opt.games.hedonic.game import Hedonic
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.silo.game import PAYOFFS, SATISFACTIONS, SHARINGS, Silo
from cpfl_opt.games.table import Table
from cpfl_opt.studies.families import generate

_AGENTS = st.integers(1, 7)
_HEDONIC = {
    "dimension": st.integers(1, 3),
    "means": st.integers(0, 12),
    "samples": st.integers(1, 10),
    "sampling_variance": st.integers(0, 60),
    "prior_variance": st.integers(0, 3),
}
_SILO = {
    "samples": st.integers(1, 30).map(lambda count: 500 * count),
    "budgets": st.none() | st.integers(5, 12).map(lambda count: count / 20),
    "theta": 10,
    "lambda_": 8e-6,
    "alpha": 0.05,
    "beta": 0.2,
    "satisfaction": st.sampled_from(SATISFACTIONS),
    "payoff": st.sampled_from(PAYOFFS),
    "sharing": st.sampled_from(SHARINGS),
}
_VALUES = st.integers(-5, 20)


def _strategy(given: Any) -> st.SearchStrategy[Any]:
    return given if isinstance(given, st.SearchStrategy) else st.just(given)


def _several(given: Any, count: int) -> st.SearchStrategy[list[Any]]:
    return st.lists(_strategy(given), min_size=count, max_size=count)


def _each(draw: st.DrawFn, given: dict[str, Any]) -> dict[str, Any]:
    return {key: draw(_strategy(entry)) for key, entry in given.items()}


@st.composite
def hedonic_games(draw: st.DrawFn, /, agents: Any = _AGENTS, **keywords: Any) -> Hedonic:
    """Takes `dimension` and the keywords of `Hedonic`. `means` and `samples` are for one number each."""
    count, given = draw(_strategy(agents)), _HEDONIC | keywords
    point = _several(given.pop("means"), draw(_strategy(given.pop("dimension"))))
    means, samples = draw(_several(point, count)), draw(_several(given.pop("samples"), count))
    return Hedonic(means, samples, **_each(draw, given))


@st.composite
def silo_games(draw: st.DrawFn, /, agents: Any = _AGENTS, **keywords: Any) -> Silo:
    """Takes the keywords of `Silo`, with `samples` and `budgets` for one agent each."""
    count, given = draw(_strategy(agents)), _SILO | keywords
    samples, budgets = (draw(_several(given.pop(key), count)) for key in ("samples", "budgets"))
    return Silo(samples, budgets, **_each(draw, given))


@st.composite
def table_games(draw: st.DrawFn, agents: Any = _AGENTS, values: Any = _VALUES) -> Table:
    """Complete tables. `values` is for one coalition."""
    return Table([0, *draw(_several(values, (1 << draw(_strategy(agents))) - 1))])


@st.composite
def family_games(draw: st.DrawFn, /, family: Any, agents: Any = _AGENTS, **settings: Any) -> Any:
    """As `generate` draws them."""
    seed = st.integers(0, 2**32 - 1)
    return generate(**_each(draw, {"family": family, "agents": agents, "seed": seed} | settings))


def games(agents: Any = _AGENTS) -> st.SearchStrategy[Game]:
    """Hedonic, silo and table games."""
    return st.one_of(hedonic_games(agents), silo_games(agents), table_games(agents))


@st.composite
def partitions(draw: st.DrawFn, game: Game) -> Partition:
    """Those whose coalitions can all form, provided that the smallest groups can."""
    coalitions: list[tuple[int, ...]] = []
    for group in game.smallest_groups:
        at = draw(st.integers(0, len(coalitions))) - 1
        if at >= 0 and game.forms(joined := tuple(sorted(coalitions[at] + group))):
            coalitions[at] = joined
        else:
            coalitions.append(group)
    return game.partition(Partition.from_members(game.names, coalitions))
