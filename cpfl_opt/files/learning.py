"""`fit` and `train`, on a file, a data frame or a dict of columns."""

import os
from pathlib import Path
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from cpfl_opt.errors import InputError, choice
from cpfl_opt.files import observations
from cpfl_opt.files.columns import Columns, columns_of
from cpfl_opt.files.idx import is_idx
from cpfl_opt.files.named_rows import write_named_rows
from cpfl_opt.files.partitions import read_partition
from cpfl_opt.files.sources import Location
from cpfl_opt.files.tables import Layout
from cpfl_opt.games.hedonic.game import Hedonic
from cpfl_opt.games.names import Names
from cpfl_opt.games.partition import Partition
from cpfl_opt.learning.classify import Examples, train_classifiers
from cpfl_opt.learning.curve import Curve, fit_curve
from cpfl_opt.learning.design import Design
from cpfl_opt.learning.fedavg import Schedule
from cpfl_opt.learning.fit import FittedGame, fit_rows, fit_summaries
from cpfl_opt.learning.observations import positive, share, whole
from cpfl_opt.learning.train import train_linear
from cpfl_opt.learning.trial import Trial
from cpfl_opt.limits import Limit, Limited, Progress
from cpfl_opt.numerics.decimals import rational

MODELS = ("mean", "least-squares", "logistic")


class _Reading(TypedDict, total=False):
    count: str | None
    sheet: str | int | None
    decimal: str | None
    encoding: str | None


class _GameOptions(_Reading, total=False):
    features: Any
    intercept: bool
    weights: str | None
    prior: Any
    pilot: Any
    seed: int
    variance: Any


@overload
def fit(data: Any, agent: str, target: Any, **options: Unpack[_GameOptions]) -> FittedGame: ...
@overload
def fit(
    data: Any, *, target: Any, worth: Any, baseline: Any = None, **options: Unpack[_Reading]
) -> Curve: ...
def fit(
    data: Any,
    agent: str | None = None,
    target: Any = None,
    *,
    features: Any = None,
    intercept: bool = True,
    weights: str | None = None,
    prior: Any = None,
    pilot: Any = None,
    seed: int = 0,
    count: str | None = None,
    variance: Any = None,
    worth: Any = None,
    baseline: Any = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> FittedGame | Curve:
    """A hedonic game from data, or a silo game's theta and lambda from a learning curve.

    - Rows: `agent` names the column of sites, and `target` one or more columns to estimate. With `features`
      the model is linear regression, and `weights` is "gaussian" (default) or "observed".
    - Summaries, one site a row: also name the `count` column, and a `variance` column for each target.
    - Prior means come from the `prior` columns, or else from a `pilot` share of each site's rows, which then
      are no samples. The default is 0.25 for rows, and for summaries 1, which describes a further round.
    - A learning curve: `target` is the accuracy at `count` samples, `worth` is what a unit of it is worth,
      and `baseline` is the accuracy without data (default 0).

    >>> rows = {"site": list("aabb"), "y": [1, 3, 6, 8], "guess": [2, 2, 5, 5]}
    >>> game = fit(rows, "site", "y", prior="guess")
    >>> game.sampling_variance, game.prior_variance
    (Fraction(2, 1), Fraction(1, 1))
    """
    regression = {"features": features, "weights": weights, "intercept": None if intercept else False}
    named = _names_in(agent, target, features, prior, count, variance)
    with columns_of(data, Layout(named, sheet, decimal, encoding)) as columns:
        if worth is not None:
            _refuse(
                "a learning curve", agent=agent, prior=prior, pilot=pilot, variance=variance, **regression
            )
            points = observations.read_curve(
                columns, columns.spelling(count or "samples"), _targets(columns, target)
            )
            return fit_curve(points[0], points[1], positive(worth, "worth"), _baseline(baseline), points[2])
        _refuse("a hedonic game; a learning curve needs worth", baseline=baseline)
        if count is None and variance is None:
            return fit_rows(_design(columns, agent, target, features, prior, intercept, weights), pilot, seed)
        _refuse("summaries", **regression)
        if count is None or variance is None:
            raise InputError(
                "summaries need both a count and a variance column; a learning curve needs worth"
            )
        names, summaries, priors, omissions = observations.read_summaries(
            columns,
            _agent(columns, agent),
            columns.spelling(count),
            _targets(columns, target),
            columns.picked(variance),
            columns.picked(prior),
        )
        return fit_summaries(names, summaries, priors, pilot, omissions)


def train(
    data: Any,
    partition: Any = None,
    *,
    agent: str | None = None,
    target: Any = None,
    features: Any = None,
    model: str | None = None,
    held_out: Any = 0.25,
    splits: int | None = None,
    seed: int = 0,
    intercept: bool = True,
    weights: str | None = None,
    prior: Any = None,
    pilot: Any = None,
    with_pilot: bool = False,
    organisations: Any = None,
    division: str | None = None,
    rounds: int | None = None,
    epochs: int | None = None,
    learning_rate: Any = None,
    batch: int | None = None,
    theta: Any = None,
    lambda_: Any = None,
    worth: Any = None,
    baseline: Any = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    time_limit: Limited = None,
    progress: Progress | None = None,
) -> Trial:
    """Train each coalition's model, and measure it beside staying alone and the grand coalition.

    - `model`: "mean", "least-squares" (the default with `features`) or "logistic" (for IDX files).
    - `held_out`: the share of each site's rows to test on, drawn `splits` times (20, or 1 for "logistic").
    - The linear models take the options of `fit`, and predict errors from the game that it gives. Without a
      `partition` they train that game's optimum. `with_pilot` trains on the pilot's rows too.
    - "logistic" runs FedAvg for up to `rounds` of `epochs` each. Instead of an `agent` column, it can deal
      the rows to `organisations` (a number or names) in an "equal" or "random" `division`.
      `theta`, `lambda_`, `worth` and `baseline` state a learning curve, which predicts the error.
    """
    images = isinstance(data, str | os.PathLike) and bool(os.fspath(data)) and is_idx(Path(data))
    usual = "logistic" if images or organisations is not None else MODELS[features is not None]
    model = choice("model", model or usual, MODELS)
    layout = Layout(_names_in(agent, target, features, prior), sheet, decimal, encoding)
    sampling: dict[str, Any] = {
        "held_out": share(held_out, "the held-out share", ends=False),
        "splits": whole((1 if model == "logistic" else 20) if splits is None else splits, "splits", 1),
        "seed": whole(seed, "the seed", 0),
    }
    steps = {"rounds": rounds, "epochs": epochs, "batch": batch, "learning_rate": learning_rate}
    curve = {"theta": theta, "lambda_": lambda_, "worth": worth, "baseline": baseline}
    with Limit.of(time_limit, progress) as limit:
        if model == "logistic":
            linear = {"intercept": None if intercept else False, "with_pilot": with_pilot or None}
            _refuse("the logistic model", weights=weights, prior=prior, pilot=pilot, **linear)
            sampling |= {
                "schedule": _schedule(steps),
                "curve": _curve(**curve),
                "division": division or "equal",
            }
            if organisations is None:
                _refuse("sites that a column names", division=division)
            examples = _examples(data, images, layout, agent, organisations, target, features)
            return train_classifiers(examples, _partition(examples.names, partition), limit, **sampling)
        _refuse(f"the {model} model", organisations=organisations, division=division, **steps, **curve)
        if (model == "mean") != (features is None):
            raise InputError("the least-squares model needs features, and the mean model takes none")
        with columns_of(data, layout) as columns:
            design = _design(columns, agent, target, features, prior, intercept, weights)
        chosen = _partition(design.names, partition)
        return train_linear(design, chosen, limit, pilot=pilot, with_pilot=with_pilot, **sampling)


def write_coalitions(path: Location, trial: Trial) -> None:
    """One trained coalition a row. For the logistic model that is a learning curve, which `fit` reads."""
    entries = trial.coalitions
    keys = [key for key in entries[0] if key != "members"] if entries else ["scheme", "samples"]
    members = (", ".join(entry["members"]) for entry in entries)
    write_named_rows(path, ["members", *keys], members, ([entry[key] for key in keys] for entry in entries))


def _names_in(*options: Any) -> list[str]:
    """The columns by which a file's header is recognised."""
    listed = [
        [option] if isinstance(option, str | int) else option for option in options if option is not None
    ]
    return [part for names in listed for name in map(str, names) for part in (name, *name.split(","))]


def _refuse(subject: str, **options: Any) -> None:
    for name, option in options.items():
        if option is not None:
            raise InputError(f"the option {name.rstrip('_').replace('_', '-')} does not apply to {subject}")


def _agent(columns: Columns, agent: str | None) -> str:
    if agent is None:
        raise InputError("name the column of sites with --agent")
    return columns.spelling(str(agent))


def _targets(columns: Columns, target: Any) -> list[str]:
    if not (targets := columns.picked(target)):
        raise InputError("name the column to estimate with --target")
    return targets


def _design(
    columns: Columns,
    agent: str | None,
    target: Any,
    features: Any,
    prior: Any,
    intercept: bool,
    weights: str | None,
) -> Design:
    roles = _agent(columns, agent), _targets(columns, target), columns.picked(features), columns.picked(prior)
    return Design(observations.read_observations(columns, *roles), bool(intercept), weights or "gaussian")


def _examples(
    data: Any, images: bool, layout: Layout, agent: str | None, organisations: Any, target: Any, features: Any
) -> Examples:
    if images:
        _refuse("IDX files", agent=agent, target=target, features=features)
        if organisations is None:
            raise InputError("say among how many to divide the images with --organisations")
        return observations.read_image_examples(Path(data), _organisations(organisations))
    if (agent is None) == (organisations is None):
        raise InputError("give either the column of sites, --agent, or a number of --organisations")
    with columns_of(data, layout) as columns:
        holders = _agent(columns, agent) if organisations is None else _organisations(organisations)
        return observations.read_examples(
            columns, holders, _targets(columns, target), columns.picked(features)
        )


def _organisations(given: Any) -> Names:
    if isinstance(given, str):
        given = int(given) if given.isdecimal() else [name.strip() for name in given.split(",")]
    if hasattr(given, "__len__"):
        return Names(given, len(given))
    return Names(None, whole(given, "organisations", 1))


def _partition(names: Names, given: Any) -> Partition | None:
    if given is None:
        return None
    roster = Hedonic(np.zeros(len(names)), sampling_variance=0, names=names)  # any coalition can form
    return read_partition(roster, given) if isinstance(given, str | os.PathLike) else roster.partition(given)


def _schedule(steps: dict[str, Any]) -> Schedule:
    read: dict[str, Any] = {
        name: positive(step, "the learning rate") if name == "learning_rate" else whole(step, name, 1)
        for name, step in steps.items()
        if step is not None
    }
    return Schedule(**read)


def _curve(theta: Any, lambda_: Any, worth: Any, baseline: Any) -> Curve | None:
    needed = {"theta": theta, "lambda": lambda_, "worth": worth}
    if baseline is None and all(number is None for number in needed.values()):
        return None
    if any(number is None for number in needed.values()):
        raise InputError("a prediction needs theta, lambda and worth")
    height, rate, unit = (positive(number, name) for name, number in needed.items())
    return Curve(height, rate, unit, _baseline(baseline))


def _baseline(baseline: Any) -> float:
    return 0.0 if baseline is None else float(rational(baseline, "the baseline"))
