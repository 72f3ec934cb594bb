"""Parts of a report on altitude flights, for any set of controllers."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...sim.flight_log import FlightLog
from ..intervals import mean_band
from ..metrics import BAND_M, position_error_world
from ..report import Report, legend, new_figure, plain, plot_band, summarise

Logs = Mapping[str, Sequence[Sequence[FlightLog]]]
"""For each method, the flights of each seed."""

FIGURES = {
    "rmse_cm": "RMSE, cm",
    "rmse_10_60_cm": "RMSE from 10 to 60 s, cm",
    "jitter_cm": "Jitter SD, cm",
    "ttr_s": "Time to recover, s",
}
FAILURES = {
    "unsettled_flights": "Flights that never settled",
    "unrecovered_flights": "Flights that never recovered",
    "crashes": "Crashes",
}


def accuracy_table(results: pd.DataFrame) -> pd.DataFrame:
    """One row a method, from one row a method and seed."""
    table = summarise(results, "method", FIGURES)
    totals = results.groupby("method", sort=False)[[*FAILURES, "flights"]].sum()
    for column, heading in FAILURES.items():
        table[heading] = [
            f"{n} of {of}" for n, of in zip(totals[column], totals["flights"], strict=True)
        ]
    return table


def add_accuracy(report: Report, results: pd.DataFrame) -> None:
    """The table of `accuracy_table`."""
    report.table(accuracy_table(results), "Means over seeds, with 95 % intervals.")


def add_traces(report: Report, logs: Logs, gust_s: tuple[float, float] | None = None) -> None:
    """Height against time: all methods together, then each by itself if there are several."""
    note = "the mean over seeds with its 95 % band. Green is the target within 5 cm"
    note += "." if gust_s is None else ", and grey is the gust."
    figure, grid = new_figure(row_height_in=3.8)
    _plot_heights(grid[0, 0], logs, gust_s)
    legend(figure)
    report.figure("height", figure, f"Height against time: {note}")
    if len(logs) == 1:
        return
    limits = grid[0, 0].get_ylim()
    for number, (name, seeds) in enumerate(logs.items(), start=1):
        figure, grid = new_figure(row_height_in=2.0)
        _plot_heights(grid[0, 0], {name: seeds}, gust_s)
        for first, *_ in seeds:
            grid[0, 0].plot(first["t_s"], 100 * first["z_m"], color="k", alpha=0.3, linewidth=0.5)
        grid[0, 0].set(title=plain(name), ylim=limits)
        caption = f"{name}. Each thin line is one seed's first flight."
        report.figure(f"height_{number}", figure, caption)


def _plot_heights(axes: Axes, logs: Logs, gust_s: tuple[float, float] | None) -> None:
    for name, seeds in logs.items():
        longest = max((log for flights in seeds for log in flights), key=len)
        heights_cm = [
            mean_band(
                [np.interp(longest["t_s"], f["t_s"], 100 * f["z_m"], right=np.nan) for f in flights]
            )[0]
            for flights in seeds
        ]
        plot_band(axes, longest["t_s"], heights_cm, name)
    target_m = longest["z_m"][-1] - position_error_world(longest)[-1, 2]
    band_cm = 100 * (target_m - BAND_M), 100 * (target_m + BAND_M)
    axes.axhspan(*band_cm, color="green", alpha=0.08, linewidth=0)
    if gust_s is not None:
        axes.axvspan(*gust_s, facecolor="#80808030", edgecolor="grey", linestyle=":")
    # With few seeds a band can be wider than any flight, and would flatten every curve.
    flown_cm = 100 * np.concatenate([f["z_m"] for s in logs.values() for fs in s for f in fs])
    limits = min(flown_cm.min(), band_cm[0]) - 5, max(flown_cm.max(), band_cm[1]) + 5
    axes.set(xlabel="Time, s", ylabel="Height, cm", ylim=limits, xmargin=0)
