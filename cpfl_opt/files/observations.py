"""Turning columns into the data of `fit` and `train`. Whatever is left out is reported."""

import unicodedata
import warnings
from pathlib import Path

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.files.columns import Columns, is_missing
from cpfl_opt.files.idx import read_images
from cpfl_opt.games.names import Names
from cpfl_opt.learning.classify import Examples
from cpfl_opt.learning.observations import Observations, counted, omit, omit_sites
from cpfl_opt.numerics.arrays import Bools, Floats, Ints

_ROWS_NAMED = 8
_MOST_COUNT = 1e15


def read_observations(
    columns: Columns, agent: str, targets: list[str], features: list[str], priors: list[str]
) -> Observations:
    require_distinct([agent, *targets, *features], priors)
    names, sites = _sites(columns, agent)
    outputs, inputs = (columns.matrix(group, len(columns)) for group in (targets, features))
    omissions: list[str] = []
    kept = _complete(columns, (sites < 0) | _gaps(outputs) | _gaps(inputs), omissions)
    means = _one_a_site(columns, priors, names, sites) if priors else None
    labels = features if len(features) == inputs.shape[1] else [f"#{at + 1}" for at in range(inputs.shape[1])]
    outputs, inputs = (matrix.compress(kept, axis=0) for matrix in (outputs, inputs))
    return Observations(names, sites[kept], outputs, inputs, labels, means, omissions)


def read_summaries(
    columns: Columns, agent: str, count: str, targets: list[str], variances: list[str], priors: list[str]
) -> tuple[Names, Floats, Floats | None, list[str]]:
    """The names; each site's count, means and variances; the prior means; and the omissions."""
    require_distinct([agent, count, *targets, *variances], priors)
    names, sites = _sites(columns, agent)
    counts, means, spreads = (columns.matrix(group, len(columns)) for group in ([count], targets, variances))
    if counts.shape[1] != 1 or means.shape != spreads.shape:
        raise InputError("summaries need one count, and one variance column for each target")
    for row in np.flatnonzero((sites >= 0) & (sites <= np.maximum.accumulate(np.append(-1, sites[:-1]))))[:1]:
        raise InputError(f"{columns.place(row, agent)}: {quoted(names[int(sites[row])])} is repeated")
    for row in np.flatnonzero((counts < 0) | (counts % 1 > 0) | (counts > _MOST_COUNT))[:1]:
        raise InputError(f"{columns.place(row, count)} must be a whole number from 0 to {_MOST_COUNT:g}")
    for row in np.flatnonzero((spreads < 0).any(axis=1))[:1]:
        raise InputError(f"row {columns.row_number(row)}: a variance is negative")
    omissions: list[str] = []
    kept = _complete(columns, (sites < 0) | ~(counts[:, 0] > 0) | _gaps(means), omissions, " or a count of 0")
    if silent := sites[kept & _gaps(spreads) & (counts[:, 0] > 1)].tolist():
        omit(omissions, f"S is estimated without {names.braces(silent)}, whose variance is missing.")
    given = _one_a_site(columns, priors, names, sites)[sites[kept]] if priors else None
    kept_names = Names(names.of(sites[kept].tolist()), int(kept.sum()))
    return kept_names, np.hstack([counts, means, spreads])[kept], given, omissions


def read_curve(columns: Columns, count: str, targets: list[str]) -> tuple[Floats, Floats, list[str]]:
    """The numbers of samples, the accuracies, and the omissions."""
    require_distinct([count, *targets], [])
    points = columns.matrix([count, *targets], len(columns))
    if points.shape[1] != 2:
        raise InputError("a learning curve has one target, the accuracy")
    for row in np.flatnonzero((points[:, 0] < 0) | (points[:, 0] > _MOST_COUNT))[:1]:
        raise InputError(f"{columns.place(row, count)} must be from 0 to {_MOST_COUNT:g}")
    omissions: list[str] = []
    samples, accuracies = points[_complete(columns, _gaps(points), omissions)].T
    return samples, accuracies, omissions


def read_examples(
    columns: Columns, holders: str | Names, targets: list[str], features: list[str]
) -> Examples:
    """`holders` is the column of sites, or the organisations to which the rows are dealt out."""
    if len(targets) != 1:
        raise InputError("the logistic model has one target, the class")
    roles = [holders, *targets] if isinstance(holders, str) else targets
    features = features or [name for name in columns.header if name and name not in roles]
    require_distinct([*roles, *features], [])
    if not features:
        raise InputError("the logistic model needs features")
    inputs = columns.matrix(features, len(columns))
    classes, labels = columns.coded(targets[0])
    lacking = _gaps(inputs) | np.array([*map(_is_no_class, classes), True])[labels]
    omissions: list[str] = []
    if isinstance(holders, Names):
        kept, names, sites = _complete(columns, lacking, omissions), holders, None
    else:
        names, all_sites = _sites(columns, holders)
        kept = _complete(columns, lacking | (all_sites < 0), omissions)
        present, sites = np.unique(all_sites[kept], return_inverse=True)
        if empty := np.setdiff1d(np.arange(len(names)), present).tolist():
            omit_sites(omissions, names.of(empty), "with no complete row")
        names = Names(names.of(present.tolist()), len(present))
    return Examples(
        inputs[kept], np.unique(labels[kept], return_inverse=True)[1], names, sites, None, omissions
    )


def read_image_examples(path: Path, names: Names) -> Examples:
    parts = read_images(path)
    images, labels = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    test_rows = np.arange(len(labels)) >= len(parts[0][1]) if len(parts) > 1 else None
    return Examples(images, np.unique(labels, return_inverse=True)[1], names, None, test_rows)


def require_distinct(names: list[str], priors: list[str]) -> None:
    seen = set()
    for name in (*names, *dict.fromkeys(priors)):
        if name in seen:
            raise InputError(f"the column {quoted(name)} is used twice")
        seen.add(name)


def _is_no_class(text: str) -> bool:
    """ "none" and "-" are missing numbers, but plausible classes."""
    return is_missing(text) and text.lower() not in ("none", "-")


def _sites(columns: Columns, agent: str) -> tuple[Names, Ints]:
    distinct, sites = columns.coded(agent)
    if not distinct:
        raise InputError(f"the column {quoted(agent)} names no site")
    first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(sites), prepend=-1))
    columns.refuse_totals(agent, first_rows)
    _warn_of_respellings(distinct)
    for name in filter(is_missing, distinct):
        message = f"{quoted(name)} counts as a site; leave the cell blank where it means an unknown one"
        warnings.warn(message, stacklevel=2)
    return Names(distinct, len(distinct)), sites


def _warn_of_respellings(names: list[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        words = unicodedata.normalize("NFKC", name).casefold().split()
        bare = "".join(filter(str.isprintable, "".join(words))).rstrip(".")
        if (other := first.setdefault(bare, name)) != name:
            message = (
                f"{quoted(other)} and {quoted(name)} count as two sites; spell them alike if they are one"
            )
            warnings.warn(message, stacklevel=2)
            return


def _gaps(matrix: Floats) -> Bools:
    return np.asarray(np.isnan(matrix).any(axis=1))


def _complete(columns: Columns, lacking: Bools, omissions: list[str], other_cause: str = "") -> Bools:
    if lacking.all():
        raise InputError(f"every row has a missing cell{other_cause}")
    if len(rows := np.flatnonzero(lacking)):
        listed = ", ".join(str(columns.row_number(row)) for row in rows[:_ROWS_NAMED])
        which = f"{'rows' if len(rows) > 1 else 'row'} {listed}{', ...' * (len(rows) > _ROWS_NAMED)}"
        omit(omissions, f"Left out {counted(len(rows), 'row')} with a missing cell{other_cause} ({which}).")
    return ~lacking


def _one_a_site(columns: Columns, priors: list[str], names: Names, sites: Ints) -> Floats:
    """Columns that hold one number for each site, in at least one of its rows."""
    found = []
    for name in priors:
        for cells in columns.matrix([name], len(columns)).T:
            rows = np.flatnonzero((sites >= 0) & ~np.isnan(cells))
            own = np.full(len(names), np.nan)
            own[sites[rows[::-1]]] = cells[rows[::-1]]
            for row in rows[own[sites[rows]] != cells[rows]][:1]:
                site = quoted(names[int(sites[row])])
                raise InputError(f"{columns.place(row, name)}: the prior of {site} differs between its rows")
            if lacking := np.flatnonzero(np.isnan(own)).tolist():
                raise InputError(f"the column {quoted(name)} gives no prior for {names.braces(lacking)}")
            found.append(own)
    return np.column_stack(found)
