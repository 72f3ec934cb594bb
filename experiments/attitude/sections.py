"""Parts of a report on position hold, for any set of controllers and winds.

`results` has a row for each `controller`, wind and `seed`; `by` names its column of winds.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...sim.flight_log import FlightLog
from ..intervals import mean_interval, paired_difference, paired_ratio
from ..metrics import SCORED_FROM_S, channels, euler_deg, position_error_world, scored_from_s
from ..report import Report, colour, legend, log_axis, new_figure, new_panels, plain, plot_intervals

Logs = Mapping[Any, Mapping[str, FlightLog]]
"""For each wind's label, one flight of each controller."""

CRASH_NOTE = "A flight that crashed is scored up to the crash, which flatters it."
_TRACE_POINTS = 625
_SHARED_SCALE = 10
"""Controllers within this factor of the best share a scale, which others must not stretch."""
_TRACE_NAMES = ("Roll, °", "Pitch, °", "Yaw, °", "x error, cm", "y error, cm", "z error, cm")


def wind_name(label: Any) -> str:
    """A number is a Beaufort level."""
    return label if isinstance(label, str) else f"Beaufort {label}"


def with_crashes(text: object, rows: pd.DataFrame) -> str:
    """A figure, followed by the crashes behind it if there were any."""
    crashes = rows["crashes"].sum()
    return f"{text} ({crashes} of {rows['flights'].sum()} crashed)" if crashes else str(text)


def accuracy_table(results: pd.DataFrame, by: str = "wind") -> pd.DataFrame:
    """Position RMSE in cm, with a row a controller and a column a wind."""
    return pd.DataFrame(
        {"Controller": name}
        | {
            wind_name(label): with_crashes(mean_interval(100 * rows["pos_rmse_m"]), rows)
            for label, rows in flown.groupby(by, sort=False)
        }
        for name, flown in results.groupby("controller", sort=False)
    )


def add_accuracy(report: Report, results: pd.DataFrame, by: str = "wind") -> None:
    """Error against wind, as a table and a figure."""
    caption = "Position RMSE in cm: means over seeds, with 95 % intervals."
    report.table(accuracy_table(results, by), f"{caption} {CRASH_NOTE}")
    labels = list(results[by].unique())
    totals = results.groupby("controller", sort=False)[["crashes", "flights"]].sum()
    wrecked = totals.index[totals["crashes"] == totals["flights"]]
    caption = "Error against wind: geometric means over seeds, with 95 % intervals."
    if 0 < len(wrecked) < len(totals):  # they would take most of the scale
        results = results[~results["controller"].isin(wrecked)]
        caption += f" Not drawn, because every flight crashed: {', '.join(wrecked)}."
    figure, grid = new_figure(1, 2, row_height_in=3.8, sharey=True)
    panels = {"pos_rmse_m": "Position RMSE, cm", "pos_peak_m": "Peak position error, cm"}
    for axes, (column, title) in zip(grid.flat, panels.items(), strict=True):
        controllers = results.groupby("controller", sort=False)
        for number, (name, flown) in enumerate(controllers):
            aside = 0.3 * ((number + 0.5) / len(controllers) - 0.5)  # so that no bar hides another
            winds = [rows for _, rows in flown.groupby(by, sort=False)]
            x = np.array([labels.index(rows[by].iloc[0]) for rows in winds]) + aside
            errors = [paired_ratio(rows[column], 0.01) for rows in winds]
            plot_intervals(axes, x, errors, str(name))
            crashed = [bool(rows["crashes"].any()) for rows in winds]
            _mark_crashes(axes, x[crashed], np.array([e.mean for e in errors])[crashed])
        axes.set_xticks(
            range(len(labels)), [plain(str(label)).replace(" ", "\n") for label in labels]
        )
        axes.set(title=title, xlabel="Wind" if isinstance(labels[0], str) else "Beaufort level")
    errors_cm = 100 * results[list(panels)].to_numpy()
    if (errors_cm > 0).any():
        grid[0, 0].set_ylim(0.6 * errors_cm[errors_cm > 0].min(), 1.6 * np.nanmax(errors_cm))
        log_axis(grid[0, 0])
    legend(figure)
    report.figure("error_against_wind", figure, caption)


def add_differences(report: Report, results: pd.DataFrame, rival: str, by: str = "wind") -> None:
    """Each controller's RMSE minus `rival`'s, on paired seeds."""
    pairs = results.merge(
        results[results["controller"] == rival], on=[by, "seed"], suffixes=("", "_rival")
    )

    def difference(rows: pd.DataFrame) -> str:
        interval = paired_difference(rows["pos_rmse_m"], rows["pos_rmse_m_rival"]).scaled(100)
        return with_crashes(f"{interval:+.3g}", rows)

    table = pd.DataFrame(
        {f"Minus {rival}": name}
        | {wind_name(label): difference(rows) for label, rows in flown.groupby(by, sort=False)}
        for name, flown in pairs.groupby("controller", sort=False)
        if name != rival
    )
    caption = f"Position RMSE minus {rival}'s in the same gusts, in cm, with 95 % intervals."
    report.table(table, f"{caption} Negative is better.")


def add_effort(report: Report, rows: pd.DataFrame, limits: Mapping[str, float]) -> None:
    """Accuracy against effort in one wind. `limits` holds the budget for some of the columns."""
    efforts = {
        "rate_rms_rad_s": "Body rate RMS, rad/s",
        "chatter": "Command chatter",
        "power_w": "Power, W",
    }
    figure, grid = new_figure(1, len(efforts), sharey=True)
    for axes, (column, title) in zip(grid.flat, efforts.items(), strict=True):
        for name, seeds in rows.groupby("controller", sort=False):
            x, error_cm = seeds[column], 100 * seeds["pos_rmse_m"]
            axes.plot(x, error_cm, "o", color=colour(str(name)), label=plain(str(name)), alpha=0.85)
            _mark_crashes(axes, x[seeds["crashes"] > 0], error_cm[seeds["crashes"] > 0])
        if column in limits:
            axes.axvline(limits[column], color="k", linestyle="--", linewidth=0.8, label="Budget")
        axes.set_xlabel(title)
    grid[0, 0].set_ylabel("Position RMSE, cm")
    log_axis(grid[0, 0])
    legend(figure)
    report.figure(
        "accuracy_against_effort", figure, "Accuracy against effort. Each point is a seed."
    )


def add_traces(report: Report, logs: Logs) -> None:
    """Attitude and position against time in each wind, then the ground tracks."""
    for number, (label, flights) in enumerate(logs.items()):
        figure, grid = new_figure(2, 3, row_height_in=1.9, sharex=True)
        traces = {name: _traces(log) for name, log in flights.items()}
        framed = _framed(flights)
        held = np.concatenate([_traces(_scored(flights[name]))[1] for name in framed])
        for index, (axes, title) in enumerate(zip(grid.flat, _TRACE_NAMES, strict=True)):
            for name, (t_s, values) in traces.items():
                style = {"color": colour(name), "label": plain(name), "linewidth": 0.7}
                axes.plot(t_s, values[:, index], **style)
            low, high = held[:, index].min(), held[:, index].max()
            margin = 0.15 * (high - low) + 0.01
            axes.set_ylim(low - margin, high + margin)
            axes.set_title(title, fontsize=9)
        grid[1, 1].set_xlabel("Time, s")
        legend(figure)
        caption = (
            f"{wind_name(label)}: one flight of each controller, in the same wind. The axes fit "
            f"{', '.join(framed)} after the first {SCORED_FROM_S:g} s."
        )
        if crashed := [name for name, log in flights.items() if log.meta.get("crashed")]:
            caption += f" Crashed: {', '.join(crashed)}."
        report.figure(f"traces_{number}", figure, caption)
    label, flights = list(logs.items())[-1]
    _add_ground_tracks(report, wind_name(label), flights)


def add_commands(report: Report, flights: Mapping[str, FlightLog], wind: str) -> None:
    """How each controller's commands are distributed, and their second moments."""
    figure, panels = new_panels(list(flights))
    moments = []
    for axes, (name, log) in zip(panels, flights.items(), strict=True):
        commands = channels(log, "action")
        span = commands.min() - 1e-3, commands.max() + 1e-3
        for index, command in enumerate(commands.T):
            axes.stairs(*np.histogram(command, 50, span, density=True), label=f"Command {index}")
        squares = {f"Command {k}": value for k, value in enumerate((commands**2).mean(axis=0))}
        moments.append({"Controller": name} | squares | {"SD of all": commands.std()})
    legend(figure)
    report.figure(
        "commands", figure, f"The density of the four commands over one flight in {wind}."
    )
    report.table(pd.DataFrame(moments), "Their second moments (mean squares), in action units.")


def _add_ground_tracks(report: Report, wind: str, flights: Mapping[str, FlightLog]) -> None:
    figure, panels = new_panels(list(flights))
    tracks = {name: _traces(_scored(log))[1][:, 3:5] for name, log in flights.items()}
    reaches = {name: 1.1 * np.abs(track).max() + 0.01 for name, track in tracks.items()}
    shared = max(reaches[name] for name in _framed(flights))
    for axes, (name, track) in zip(panels, tracks.items(), strict=True):
        reach = max(shared, reaches[name])
        axes.plot(*track.T, color=colour(name), linewidth=0.6)
        axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    caption = (
        f"Scored ground tracks in {wind}, in cm east and north of the target. Scales can differ."
    )
    report.figure("ground_tracks", figure, caption)


def _traces(log: FlightLog) -> tuple[np.ndarray, np.ndarray]:
    log = log.select(slice(None, None, max(1, len(log) // _TRACE_POINTS)))
    return log["t_s"], np.hstack([euler_deg(log), 100 * position_error_world(log)])


def _scored(log: FlightLog) -> FlightLog:
    return log.select(log["t_s"] >= scored_from_s(log))


def _framed(flights: Mapping[str, FlightLog]) -> list[str]:
    peaks_m = {
        name: np.abs(position_error_world(_scored(log))).max() for name, log in flights.items()
    }
    return [name for name in flights if peaks_m[name] <= _SHARED_SCALE * min(peaks_m.values())]


def _mark_crashes(axes: Axes, x: Any, y: Any) -> None:
    if len(x):
        axes.plot(x, y, "x", color="red", markersize=9, label="With a crash", zorder=3)
