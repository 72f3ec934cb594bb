"""The papers' flight figures, from the logs of real or rehearsed flights."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..hardware.summary import since_hand_over
from ..sim.errors import InputError
from ..sim.flight_log import QUATERNION, FlightLog
from . import metrics
from .report import Report, colour, legend, new_figure, plain, summarise, write_csv

MAX_FLIGHTS = 100
_TRACED_FLIGHTS = 6
_ALTITUDE_COLUMNS = {
    "rmse_cm": "RMSE once settled, cm",
    "jitter_cm": "Jitter SD, cm",
    "ttr_s": "Time to recover, s",
    "rmse_10_60_cm": "RMSE after 10 s, cm",
    "intervention_pct": "Filter acted, %",
}
_HOLD_COLUMNS = {
    "pos_sd_x_m": "SD east, m",
    "pos_sd_y_m": "SD north, m",
    "pos_sd_z_m": "SD height, m",
    "pos_rmse_m": "RMSE, m",
    "tilt_mean_deg": "Mean tilt, deg",
    "tilt_excursion_deg": "Tilt excursion, deg",
    "intervention_pct": "Filter acted, %",
}


@dataclass(frozen=True)
class Flight:
    path: Path
    log: FlightLog
    """From hand-over to the start of the landing."""
    label: str
    kind: str
    warnings: list[str]


def read_flights(paths: Sequence[Path]) -> list[Flight]:
    """Read logs, or flight folders: a rehearsal's also holds the true state."""
    if len(paths) > MAX_FLIGHTS:
        raise InputError(f"a report takes at most {MAX_FLIGHTS} flights, got {len(paths)}")
    files = []
    for path in paths:
        if path.is_dir() and not (path / "flight.csv").exists():
            raise InputError(f"{path} holds no flight.csv: name logs, or the folders of flights")
        files.append(path / "flight.csv" if path.is_dir() else path)
        if path.is_dir() and (path / "truth.csv").exists():
            files.append(path / "truth.csv")
    return [_read(path) for path in dict.fromkeys(files)]


def _read(path: Path) -> Flight:
    log = FlightLog.load(path)
    flown, warnings = since_hand_over(log), []
    if reason := log.meta.get("reason"):
        warnings.append(f"{path} was cut short: {reason}.")
    if "target_z_m" not in log:
        warnings.append(f"{path} names no target, so it is scored against {metrics.TARGET_WORLD}.")
    located = np.isfinite(metrics.position_error_world(flown).sum(axis=1))
    if gaps := np.count_nonzero(~located):
        warnings.append(f"{path}: rows without a position are left out: {gaps}.")
        flown = flown.select(located)
    if len(flown) < 2:
        raise InputError(f"{path}: the flight ended before the controller took over")
    label = str(log.meta.get("controller", path.stem))
    if source := log.meta.get("source"):
        label += f" ({source})"
    task = log.meta.get("task")
    usual = "attitude" if "x_m" in log and "climb_rate_mps" not in log else "altitude"
    kind = task.get("kind", usual) if isinstance(task, dict) else usual
    return Flight(path, flown, label, kind, warnings)


def write_flight_report(
    flights: Sequence[Flight], folder: Path, gust_s: tuple[float, float] | None = None
) -> Path:
    """Write `report.html` and `results.csv`. `gust_s` is when a fan blew, after the hand-over."""
    report = Report(
        folder,
        "Flight report",
        "Each flight counts from the hand-over to the start of its landing. Errors are those of "
        "the drone's own estimate, unless the source says true state.",
    )
    for flight in flights:
        for warning in flight.warnings:
            report.text(warning, warning=True)
    tables = []
    if altitude := [flight for flight in flights if flight.kind == "altitude"]:
        tables.append(_altitude_section(report, altitude, gust_s))
    if attitude := [flight for flight in flights if flight.kind != "altitude"]:
        tables.append(_attitude_section(report, attitude))
    write_csv(pd.concat(tables), folder / "results.csv")
    return report.write()


def _results(flights: Sequence[Flight], figures: Sequence[dict[str, float]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"Controller": flight.label, "log": str(flight.path), "flown_s": flight.log["t_s"][-1]}
        | values
        for flight, values in zip(flights, figures, strict=True)
    )


def _altitude_section(
    report: Report, flights: Sequence[Flight], gust_s: tuple[float, float] | None
) -> pd.DataFrame:
    results = _results(flights, [metrics.altitude_metrics(each.log, gust_s) for each in flights])
    report.section("Holding a height")
    report.table(
        summarise(results, "Controller", _ALTITUDE_COLUMNS),
        "The first three figures are those of the altitude paper's Table 4. A dash means that the "
        "height never stayed within 5 cm for 3 s, that the flight was too short, or that no "
        "--gust was given.",
    )
    for column, what in (("settle_s", "settled"), ("ttr_s", "recovered")):
        if (failed := results[column].isna().sum()) and (column == "settle_s" or gust_s):
            report.text(f"{failed} of {len(results)} logs never {what}.", warning=True)
    figure, grid = new_figure()
    axes = grid[0, 0]
    for flight in flights:
        error_cm = 100 * metrics.position_error_world(flight.log)[:, 2]
        axes.plot(
            flight.log["t_s"], error_cm, label=plain(flight.label), color=colour(flight.label)
        )
    axes.axhspan(-100 * metrics.BAND_M, 100 * metrics.BAND_M, color="0.9", zorder=0)
    if gust_s:
        axes.axvspan(*gust_s, color="tab:blue", alpha=0.12)
    axes.set(xlabel="Time since hand-over, s", ylabel="Height above the target, cm")
    legend(figure)
    report.figure("height", figure, "The grey band is 5 cm either side of the target.")
    return results


def _attitude_section(report: Report, flights: Sequence[Flight]) -> pd.DataFrame:
    figures = [
        metrics.hold_metrics(each.log, min(metrics.SCORED_FROM_S, each.log["t_s"][-1] / 2))
        for each in flights
    ]
    results = _results(flights, figures)
    report.section("Holding a position")
    report.table(
        summarise(results, "Controller", _HOLD_COLUMNS),
        "After the first 5 s, or the first half of a shorter flight. In flight at Beaufort 3 the "
        "attitude paper gives SDs of 0.15 m across and 0.07 m in height for PPO, and 0.30 m and "
        "0.10 m for PID.",
    )
    for number, flight in enumerate(flights[:_TRACED_FLIGHTS], 1):
        log = flight.log
        figure, grid = new_figure(1, 2)
        angles, offsets = grid[0]
        if all(name in log for name in QUATERNION):
            euler_deg = metrics.euler_deg(log)
            euler_deg[:, 2] = (euler_deg[:, 2] - euler_deg[0, 2] + 180) % 360 - 180
            angles.plot(log["t_s"], euler_deg, label=["roll", "pitch", "change in yaw"], lw=1)
            angles.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
        error_m = metrics.position_error_world(log)
        offsets.plot(log["t_s"], error_m, label=["east", "north", "up"], lw=1)
        offsets.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
        angles.set(xlabel="Time since hand-over, s", ylabel="Angle, deg")
        offsets.set(xlabel="Time since hand-over, s", ylabel="Offset from the target, m")
        report.figure(f"flight-{number}", figure, f"{flight.label}: {flight.path}")
    if len(flights) > _TRACED_FLIGHTS:
        report.text(f"Only the first {_TRACED_FLIGHTS} logs are drawn.")
    return results
