"""Tables, plots and sentences that compare the arms of a study."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..attitude.sections import CRASH_NOTE
from ..intervals import Interval, paired_ratio
from ..report import Report, log_axis, new_figure, plain, print_table, summarise

COLUMNS = {
    "pos_rmse_m": "Test RMSE, cm",
    "learning_rmse_m": "Median RMSE while learning, cm",
    "heading_rms_deg": "Heading RMS, °",
    "rate_rms_rad_s": "Body rate RMS, rad/s",
    "chatter": "Chatter",
    "violations": "Training violations",
    "convergence_steps": "Steps to converge",
}


def add_arms(
    report: Report, results: pd.DataFrame, by: Sequence[str], columns: Sequence[str]
) -> None:
    """A table of the arms, also printed, and a plot of each one's seeds."""
    shown = pd.concat(rows for _, rows in results.groupby(by[0], sort=False))
    headings = {column: COLUMNS[column] for column in columns if column in results}
    shown[[column for column in headings if column.endswith("_m")]] *= 100
    groups = shown.groupby(list(by), sort=False, dropna=False)
    table = summarise(shown, by, headings)
    for heading in headings.values():
        table[heading] = [
            _with_gaps(interval, len(rows))
            for interval, (_, rows) in zip(table[heading], groups, strict=True)
        ]
    table["Crashes"] = [f"{rows['crashes'].sum()} of {rows['flights'].sum()}" for _, rows in groups]
    print_table(table)
    report.table(table, f"Means over seeds, with 95 % intervals. {CRASH_NOTE}")

    plotted = [column for column in headings if (shown[column] > 0).any()][:4]
    height_in = 0.6 + 0.27 * len(table)
    figure, grid = new_figure(1, max(len(plotted), 1), row_height_in=height_in, sharey=True)
    for axes, column in zip(grid.flat, plotted, strict=False):
        for y, (_, rows) in enumerate(groups):
            values = rows[column].where(np.isfinite(rows[column]) & (rows[column] > 0))
            axes.scatter(values, [y] * len(rows), 14, np.where(rows["crashes"], "red", "#0072B2"))
            axes.plot(paired_ratio(values, 1).mean, y, "k|", markersize=12)
        axes.set_xlabel(headings[column], fontsize=9)
        log_axis(axes, "x")
    names = [plain(", ".join(map(str, values))) for values, _ in groups]
    grid[0, 0].set_yticks(range(len(names)), names)
    grid[0, 0].invert_yaxis()
    caption = "Each point is a seed, red if it crashed. The bar is their geometric mean."
    report.figure("arms", figure, caption)


def where(results: pd.DataFrame, values: Mapping[str, object]) -> pd.DataFrame:
    return results[(results[list(values)] == pd.Series(values)).all(axis=1)]


def ratio(first: pd.DataFrame, second: pd.DataFrame, column: str = "pos_rmse_m") -> Interval:
    """`first` over `second`, paired by seed. Several rows of a seed give their geometric mean."""
    with np.errstate(divide="ignore"):
        means = [
            np.exp(np.log(rows[column]).groupby(rows["seed"]).mean()) for rows in (first, second)
        ]
    return paired_ratio(*means)


def effect(first: pd.DataFrame, second: pd.DataFrame, column: str = "pos_rmse_m") -> str:
    """The ratio in words. It is called higher or lower only if its interval leaves out 1."""
    change = ratio(first, second, column)
    if math.isnan(change.mean):
        return "not measured"
    verdict = "lower" if change.high < 1 else "higher" if change.low > 1 else "no clear change"
    bounds = f"{change.low:.2f} to {change.high:.2f}"
    if math.isnan(change.low):
        bounds, verdict = "one seed", "no interval"
    seeds, crashes = first["seed"].nunique(), [rows["crashes"].sum() for rows in (first, second)]
    if change.samples < seeds:  # those that are left are a biased sample
        verdict = f"only {change.samples} of {seeds} seeds have a value"
    if column == "pos_rmse_m" and any(crashes):  # a crash ends a flight, which flatters its error
        verdict = f"crashes: {crashes[0]} against {crashes[1]}"
    return f"{change.mean:.2f}x ({bounds}: {verdict})"


def _with_gaps(interval: Interval, seeds: int) -> str:
    """Seeds that have no value, such as those that never converged, are not hidden."""
    text = f"{interval:{',.0f' if abs(interval.mean) >= 100 else '.3g'}}"
    return f"{text} ({interval.samples} of {seeds} seeds)" if 0 < interval.samples < seeds else text
