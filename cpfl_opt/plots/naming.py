"""Writing names beside dots, where there is room."""

from collections.abc import Sequence

import numpy as np

from cpfl_opt.numerics.arrays import Floats
from cpfl_opt.plots.canvas import INK, LETTER, PLAIN, Axes, breadth, figure_of, label

_SIDES = ((1, 0), (-1, 0), (0, -1), (0, 1))


def name_dots(axes: Axes, places: Floats, areas: Floats, names: Sequence[str], above: bool) -> None:
    """Larger dots choose first. A name that would cover a dot or another name is left out."""
    figure, size = figure_of(axes), 9 if len(names) <= 20 else 7
    figure.draw_without_rendering()  # settles the layout, from which the distances below are taken
    spots = axes.transData.transform(places) * 72 / figure.dpi
    frame = np.array(axes.bbox.extents) * 72 / figure.dpi
    radii = np.sqrt(areas) / 2
    taken = np.hstack([spots - radii[:, None], spots + radii[:, None]])
    for at in np.argsort(-areas, kind="stable").tolist():
        text = label(names[at])
        half = np.array([LETTER * size * breadth(text), size]) / 2
        for side in _SIDES[::-1] if above else _SIDES:
            offset = np.multiply(side, radii[at] + 2.5)
            middle = spots[at] + offset + side * half
            low, high = middle - half, middle + half
            covers = ((taken[:, :2] < high) & (taken[:, 2:] > low)).all(axis=1).any()
            if covers or (low < frame[:2]).any() or (high > frame[2:] + 4).any():
                continue
            taken = np.vstack([taken, [*low, *high]])
            axes.annotate(
                text,
                places[at],
                offset,
                textcoords="offset points",
                ha=("center", "left", "right")[side[0]],
                va=("center", "bottom", "top")[side[1]],
                fontsize=size,
                color=INK,
                in_layout=False,
                **PLAIN,
            )
            break
