"""Errors in the hedonic game, exactly and in floats."""

import copy
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from cpfl_opt.errors import InputError, quoted
from cpfl_opt.games.game import Game, Groups
from cpfl_opt.games.grid import Grid, member_sums, pair_sums
from cpfl_opt.games.hedonic.line_sums import scatter
from cpfl_opt.games.names import Members, Names
from cpfl_opt.games.partition import Partition
from cpfl_opt.games.samples import index_names, is_list, read_samples, require_aligned
from cpfl_opt.limits import Limit
from cpfl_opt.numerics.arrays import UNDERFLOW, Bools, Floats, Ints, Objects, slack
from cpfl_opt.numerics.decimals import Decimals, non_negative, plain
from cpfl_opt.numerics.reals import Exact

LARGEST_MEAN = 1e100
LARGEST_VARIANCE = 1e200
_MOST_CACHED = 1 << 21
_FEW_AGENTS = 2000
_SCALARS = {int, float, str}


class Hedonic(Game):
    """Agent k has `samples` n_k and a prior mean x_k. Lower errors are better.

    In a coalition with N = sum n, Q = sum n^2 and centroid x_C, agent k has the error
    |x_C - x_k|^2 + V (Q - n_k^2 + (N - n_k)^2) / N^2 + S / N. The value is the sum of n_k times that.

    >>> Hedonic(means=[1, 2, 4, 6], sampling_variance=13, prior_variance=1).value(["1", "2"])
    Fraction(29, 2)
    """

    kind = "hedonic"
    sense = -1

    def __init__(
        self,
        means: Any,
        samples: Any = 1,
        *,
        sampling_variance: Any,
        prior_variance: Any = 0,
        names: Iterable[Any] | None = None,
        apart: Groups = None,
        together: Groups = None,
        description: str = "",
    ) -> None:
        if not is_list(means):
            raise InputError(f"means must hold a number or a list for each agent, not {quoted(means)}")
        super().__init__(
            Names(index_names(means) if names is None else names, len(means)), apart, together, description
        )
        self.sampling_variance = non_negative(sampling_variance, "sampling_variance", LARGEST_VARIANCE)
        self.prior_variance = non_negative(prior_variance, "prior_variance", LARGEST_VARIANCE)
        self.exact_samples = read_samples(samples, self.names)
        self.exact_means = _read_means(means, self.names)
        self.dimension: int = self.exact_means.floats.shape[1]

    @property
    def samples(self) -> Floats:
        return self.exact_samples.floats

    @property
    def means(self) -> Floats:
        """One row an agent, even in one dimension."""
        return self.exact_means.floats

    @property
    def restricted(self) -> bool:
        return bool(self.apart_groups or self.together_groups)

    def worth(self, members: Members) -> Fraction:
        counts, count_scale, points, point_scale = self._integers(members)
        count, moment = counts.sum(), counts @ points
        spread = count * (counts @ (points * points).sum(axis=1)) - moment @ moment
        crossed = count * count - counts @ counts
        prior, prior_scale = self.prior_variance.as_integer_ratio()
        return -self.sampling_variance - Fraction(
            spread * prior_scale + prior * crossed * point_scale**2,
            count * count_scale * point_scale**2 * prior_scale,
        )

    def partition_worth(self, partition: Partition) -> Exact:
        if self.size < _FEW_AGENTS:
            return super().partition_worth(partition)
        spread = scatter(self.exact_means, self.exact_samples, *partition.runs, self.prior_variance)
        return self.shared_worth(len(partition)) - spread

    def utilities(self, members: Members) -> list[Exact]:
        tops, bottom = self._errors(members, lambda terms: terms.sum(axis=0, keepdims=True))
        return [Fraction(-top, bottom[0]) for top in tops]

    def rounded_outcomes(self, coalitions: Sequence[Members]) -> Floats:
        sizes = np.array(list(map(len, coalitions)))
        tops, bottoms = self._errors(
            tuple(chain.from_iterable(coalitions)),
            lambda terms: np.repeat(np.add.reduceat(terms, np.cumsum(sizes) - sizes), sizes, axis=0),
        )
        return np.array(tops / bottoms, dtype=np.float64)

    def _errors(self, agents: Members, summed: Callable[[Objects], Objects]) -> tuple[Objects, Objects]:
        """Numerators and denominators. `summed` adds the agents' terms over each one's coalition."""
        counts, count_scale, points, point_scale = self._integers(agents)
        count, squares = summed(counts), counts * counts
        biases = ((summed(counts[:, None] * points) - count[:, None] * points) ** 2).sum(axis=1)
        spreads = summed(squares) - squares + (count - counts) ** 2
        prior, prior_scale = self.prior_variance.as_integer_ratio()
        noise, noise_scale = self.sampling_variance.as_integer_ratio()
        unit = point_scale**2 * prior_scale
        tops = biases * (prior_scale * noise_scale) + spreads * (prior * point_scale**2 * noise_scale)
        return tops + count * (noise * count_scale * unit), count * count * (unit * noise_scale)

    def shared_worth(self, coalitions: int) -> Fraction:
        return -coalitions * self.sampling_variance

    def unshared(self) -> "Hedonic":
        game = copy.copy(self)
        game.sampling_variance = Fraction(0)
        return game

    @cached_property
    def squared_distances(self) -> Floats:
        """Between all pairs of means, each correctly rounded: no offset or scale costs any accuracy."""
        _, _, points, scale = self._integers(tuple(range(self.size)))
        return np.array(_squared_distances(points) / scale**2, dtype=np.float64)

    def worth_ratios(self, masks: Ints) -> tuple[Objects, Objects]:
        counts, count_scale, points, point_scale = self._integers(tuple(range(self.size)))
        prior, prior_scale = (2 * self.prior_variance * point_scale**2).as_integer_ratio()
        noise, noise_scale = self.sampling_variance.as_integer_ratio()
        pairs = np.triu(np.outer(counts, counts) * (_squared_distances(points) * prior_scale + prior), 1)
        bottoms = member_sums(masks, counts * (count_scale * point_scale**2 * prior_scale))
        return -noise * bottoms - pair_sums(masks, pairs * noise_scale), bottoms * noise_scale

    def utility_bounds(self, coalitions: Bools) -> tuple[Floats, Floats]:
        counts = coalitions * self.samples
        count = counts.sum(axis=1, keepdims=True)
        shares = counts / count
        # |x_C - x_k|^2 is k's mean squared distance to the members, less half of everyone's.
        reach = shares @ self.squared_distances
        inertia = (shares * reach).sum(axis=1, keepdims=True) / 2
        prior = float(self.prior_variance)
        spread = 1 + (shares * shares).sum(axis=1, keepdims=True)
        added = reach + prior * spread + float(self.sampling_variance) / count
        removed = inertia + 2 * prior * shares
        error = slack(4 * self.size) * (added + removed) + UNDERFLOW
        return removed - added - error, removed - added + error

    def _ceilings(self, grid: Grid, limit: Limit) -> Callable[[slice], Floats]:
        # The value is S + sum over pairs of n_i n_j (D_ij + 2V) / N. No term is negative, so none cancels.
        shrink = 1 - slack(6 * self.size)
        pairs = np.outer(self.samples, self.samples) * (
            self.squared_distances + 2 * float(self.prior_variance)
        )
        pairs *= shrink
        np.fill_diagonal(pairs, 0)
        towards = grid.row_members @ pairs
        within_rows = (towards * grid.row_members).sum(axis=1) / 2
        within_columns = (grid.column_members @ pairs * grid.column_members).sum(axis=1) / 2
        used = grid.column_members.any(axis=0)
        left = np.column_stack([towards[:, used], within_rows, np.ones(len(grid.rows))])
        right = np.vstack([grid.column_members.T[used], np.ones(len(grid.columns)), within_columns])
        counts = grid.sums(self.samples)
        noise = float(self.sampling_variance) * shrink
        return lambda block: -noise - left[block] @ right / counts(block)

    def _traits(self) -> Iterable[Hashable]:
        counts, _, points, _ = self._integers(tuple(range(self.size)))
        return zip(counts, map(tuple, points), strict=True)

    def _data(self, arrays: bool) -> dict[str, Any]:
        agents: Any
        if arrays:
            samples, means = self.exact_samples.compact(), self.exact_means.compact()
            agents = {"name": self.names.given, "samples": samples, "mean": means}
        else:
            rows = zip(self.names, self.exact_samples.to_list(), self.exact_means.to_list(), strict=True)
            agents = [{"name": n, "samples": s, "mean": m if len(m) > 1 else m[0]} for n, s, m in rows]
        variances = {"sampling_variance": self.sampling_variance, "prior_variance": self.prior_variance}
        return {**{key: plain(variance) for key, variance in variances.items()}, "agents": agents}

    def _integers(self, members: Members) -> tuple[Objects, int, Objects, int]:
        """The members' samples and means as Python integers, each with their denominator."""
        rows = np.array(members)
        if self.means.size > _MOST_CACHED:
            return (*self.exact_samples.integers(rows), *self.exact_means.integers(rows))
        counts, count_scale, points, point_scale = self._all_integers
        return counts[rows], count_scale, points[rows], point_scale

    @cached_property
    def _all_integers(self) -> tuple[Objects, int, Objects, int]:
        return (*self.exact_samples.integers(), *self.exact_means.integers())


def _squared_distances(points: Objects) -> Objects:
    products = points @ points.T
    lengths = products.diagonal()
    distances: Objects = lengths[:, None] + lengths - 2 * products
    return distances


def _read_means(means: Any, names: Names) -> Decimals:
    require_aligned(means, "means", names)
    if hasattr(means, "to_numpy"):
        # A frame of mixed types would round its large integers to floats.
        mixed = getattr(means, "ndim", 1) == 2 and len(set(means.dtypes)) > 1
        means = (means.astype(object) if mixed else means).to_numpy()
    listed = getattr(means, "dtype", np.dtype(object)) == np.dtype(object) and getattr(means, "ndim", 1) == 1
    if listed and set(map(type, means)) <= _SCALARS:
        means = list(means)
    elif listed:
        means = [list(mean) if is_list(mean) else [mean] for mean in means]
        for at, mean in enumerate(means):
            if len(mean) != len(means[0]):
                raise InputError(
                    f"the means are ragged: {quoted(names[0])} has {len(means[0])} coordinates, "
                    f"but {quoted(names[at])} has {len(mean)}"
                )
    width = max(1, np.size(np.array(means[0], dtype=object)))
    read = Decimals.read(means, lambda at: f"the mean of {quoted(names[at // width])}", LARGEST_MEAN)
    if read.floats.ndim > 2 or read.floats.size == 0:
        raise InputError("each mean must be a number or a list of numbers")
    return Decimals(read.floats.reshape(len(names), -1), read.typed)
