"""Figures and tables about training, for either task."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from .page import Report
from .plots import colour, legend, log_axis, new_figure, plain, plot_band

Curves = Mapping[str, Sequence[pd.DataFrame]]
"""For each method, one table of curves a seed."""


def plot_curve(axes: Axes, curves: Curves, column: str, log_scale: bool = False) -> None:
    """Each method's `column` against training steps: the mean of its seeds, with their band.

    A band can reach below zero, so a log scale shows each seed, with gaps where it is infinite.
    """
    for name, tables in curves.items():
        tables = [table.dropna(subset=column) for table in tables if column in table]
        tables = [table for table in tables if len(table)]
        if log_scale:
            for table in tables:
                x, y = table["steps"], table[column].replace(np.inf, np.nan)
                axes.plot(x, y, ".-", color=colour(name), label=plain(name), lw=0.9, ms=3)
        elif tables:
            steps = np.unique(np.concatenate([table["steps"] for table in tables]))
            samples = [np.interp(steps, t["steps"], t[column], np.nan, np.nan) for t in tables]
            plot_band(axes, steps, samples, name, marker="." if len(steps) < 3 else "")
    if log_scale and axes.dataLim.y1 > 0:
        log_axis(axes)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("Training steps")


def add_safety_curves(report: Report, curves: Curves) -> None:
    """Violations and the filter's interventions, summed over training."""
    figure, grid = new_figure(1, 2)
    for axes, column in zip(grid.flat, ("violations", "interventions"), strict=True):
        plot_curve(axes, curves, column)
        axes.set_ylabel(f"{column.capitalize()} so far")
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    legend(figure)
    caption = "Exits from the safe set, and actions that a filter changed, during training."
    report.figure("training_safety", figure, caption)
