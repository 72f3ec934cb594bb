"""The look of every figure, and the two kinds of plot that carry intervals. No pyplot state."""

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from ..intervals import Interval, mean_band

_WIDTH_IN = 9.0
# Okabe and Ito's palette, which readers with colour blindness can tell apart, and two more.
_COLOURS = {
    "PID": "#444444",
    "LQR": "#999933",
    "PID-observer": "#E69F00",
    "PPO-paper": "#CC79A7",
    "PPO": "#0072B2",
    "PPO-Safety": "#56B4E9",
    "PPO-Lagrangian": "#7B4FB5",
    "Hybrid-DGRL": "#D55E00",
    "Hybrid-DGRL-tuned": "#009E73",
}


def colour(name: str) -> str:
    """A controller's colour, the same in every figure."""
    palette = list(_COLOURS.values())
    return _COLOURS.get(name) or palette[zlib.crc32(name.encode()) % len(palette)]


def plain(text: str) -> str:
    """Keep matplotlib from reading a user's text as mathematics."""
    return text.replace("$", r"\$")


def new_figure(
    rows: int = 1, columns: int = 1, row_height_in: float = 3.2, **sharing: Any
) -> tuple[Figure, NDArray[Any]]:
    """A page-wide figure and its axes, always as a (rows, columns) array."""
    figure = Figure(figsize=(_WIDTH_IN, row_height_in * rows + 0.5), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **sharing)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25, linewidth=0.6)
        axes.set_axisbelow(True)
        axes.tick_params(labelsize=8)
        axes.locator_params(nbins=5)
    return figure, grid


def new_panels(titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """A figure with one small panel for each title, four to a row."""
    columns = min(len(titles), 4)
    figure, grid = new_figure(math.ceil(len(titles) / columns), columns, row_height_in=2.1)
    for axes, title in zip(grid.flat, titles, strict=False):
        axes.set_title(plain(title), fontsize=9)
    for axes in grid.flat[len(titles) :]:
        axes.remove()
    return figure, list(grid.flat[: len(titles)])


def legend(figure: Figure) -> None:
    """One legend under the figure, with each label once."""
    handles: dict[str, Any] = {}
    for axes in figure.axes:
        drawn, labels = axes.get_legend_handles_labels()
        handles.update(zip(labels, drawn, strict=True))
    if handles:
        columns = len(handles) if len(handles) <= 6 else 4
        place: Any = "outside lower center"
        figure.legend(
            handles.values(), handles, loc=place, ncols=columns, frameon=False, fontsize=9
        )


def plot_band(axes: Axes, x: ArrayLike, samples: ArrayLike, label: str, **style: Any) -> None:
    """The mean of `samples` (one row a seed) against `x`, with its 95 % band."""
    mean, half = mean_band(samples)
    style = {"color": colour(label), "linewidth": 1.3, **style}
    axes.plot(x, mean, label=plain(label), **style)
    axes.fill_between(x, mean - half, mean + half, color=style["color"], alpha=0.18, linewidth=0)


def plot_intervals(
    axes: Axes, x: ArrayLike, intervals: Sequence[Interval], label: str, **style: Any
) -> None:
    """Means joined by a line, with their intervals as error bars."""
    mean, low, high = np.array([interval[:3] for interval in intervals]).reshape(-1, 3).T
    style = {"color": colour(label), "marker": "o", "markersize": 4, "capsize": 2, **style}
    axes.errorbar(x, mean, [mean - low, high - mean], label=plain(label), elinewidth=0.8, **style)


def log_axis(axes: Axes, which: str = "y") -> None:
    """A logarithmic axis with plain numbers, which read and draw faster than powers of ten."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.yaxis if which == "y" else axes.xaxis
    low, high = axis.get_view_interval()
    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 500 * low else (1,)))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())
