"""Figures without pyplot, colours, and users' text as plain text."""

import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from cpfl_opt.errors import printable
from cpfl_opt.extras import require
from cpfl_opt.numerics.arrays import Floats, Ints

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

Axes: TypeAlias = "matplotlib.axes.Axes"
Figure: TypeAlias = "matplotlib.figure.Figure"

WIDTH = 8.0
PALETTE = (
    *("#3b75af", "#e5862b", "#3f9a5c", "#c9484d", "#8d6bb8"),
    *("#2aa5b5", "#9a6a4f", "#d873b0", "#a3a32b", "#6b7785"),
)
INK, FAINT, GOOD, BAD = "#1f2933", "#c9d0d8", PALETTE[0], PALETTE[3]
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The keywords under which Matplotlib reads no formula in a text."""
LETTER = 0.64
"""The width of a letter as a share of the font's size, on the safe side."""
_MOST_COLOURED_APART = 2000


@contextmanager
def house_style() -> Iterator[None]:
    """For the figures that we save ourselves: the same whatever the user's settings, with text as text."""
    require("plot")
    import matplotlib.style

    settings = {
        "svg.fonttype": "none",
        "svg.hashsalt": "cpfl-opt",
        "font.sans-serif": ["DejaVu Sans", "Verdana", "Helvetica", "Arial"],
        "font.size": 9,
        "axes.edgecolor": PALETTE[-1],
    }
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # The browser draws the letters, from its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


def new_figure(height: float) -> Figure:
    require("plot")
    from matplotlib.figure import Figure

    return Figure(figsize=(WIDTH, height), layout="constrained")


def axes_for(given: "Axes | None", height: float) -> Axes:
    """The user's axes, or those of a new figure."""
    return tidied(new_figure(height).add_subplot() if given is None else given)


def figure_of(axes: Axes) -> Figure:
    return axes.figure.figure  # a subfigure's `figure` is the root


def tidied(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    return axes


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows 0, 1, ... from the top."""
    axes.set_yticks(range(len(names)), [label(name, 32) for name in names], **PLAIN)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color=FAINT, linewidth=0.5)


def height_of_rows(count: int, each: float = 0.24) -> float:
    return 1.1 + each * count


def label(text: str, most: int = 22) -> str:
    """One line of at most so many letters' width. Names often differ at their ends, so both are kept."""
    shown = printable(text if len(text) <= 4 * most else text[: 2 * most] + text[-2 * most :])
    if breadth(shown) <= most:
        return shown
    return _start(shown, most - most // 3 - 1) + "…" + _start(shown[::-1], most // 3)[::-1]


def breadth(text: str) -> int:
    return sum(_breadths(text))


def shades(places: Floats, colours: int = len(PALETTE)) -> Ints:
    """For each coalition one of the first colours of `PALETTE`, such that those which share one lie apart."""
    count = len(places)
    if count <= colours:
        return np.arange(count)
    if count > _MOST_COLOURED_APART or places.shape[1] == 1:
        return np.argsort(np.argsort(places[:, 0])) % colours
    nearest, chosen = np.full((count, colours), np.inf), np.zeros(count, np.int64)
    for at, place in enumerate(places):
        shade = chosen[at] = nearest[at].argmax()
        nearest[:, shade] = np.minimum(nearest[:, shade], np.abs(places - place).sum(axis=1))
    return chosen


def number_places(axes: Axes, places: Floats, colours: Iterable[str]) -> None:
    """Write each coalition's number at its place."""
    for number, (place, colour) in enumerate(zip(places, colours, strict=True), start=1):
        box = {"boxstyle": "round,pad=0.22", "facecolor": "white", "edgecolor": colour, "linewidth": 1.2}
        x, y = place
        axes.text(x, y, str(number), ha="center", va="center", fontsize=7.5, color=INK, bbox=box, zorder=5)


def _breadths(text: str) -> list[int]:
    return [2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text]


def _start(text: str, most: int) -> str:
    return text[: sum(reach <= most for reach in accumulate(_breadths(text)))]
