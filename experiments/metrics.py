"""Figures of merit of one flight log. `docs/experiments.md` defines each one.

A figure that a flight does not have (it never settled, or the log lacks the columns) is NaN.
"""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..sim.flight_log import FlightLog

Array = NDArray[np.float64]

BAND_M = 0.05
"""A height within this distance of the target counts as held..."""
DWELL_S = 3.0
"""...once it has stayed there this long."""
STEADY_FROM_S = 10.0
SCORED_FROM_S = 5.0
TARGET_WORLD = (0.0, 0.0, 1.0)
_TIME_TOLERANCE_S = 1e-4  # logged times are sums of float32 steps


def position_error_world(log: FlightLog) -> Array:
    """Position minus target, shape (rows, 3). An axis that was not logged has no error."""
    error = np.zeros((len(log["t_s"]), 3))
    for index, axis in enumerate("xyz"):
        if f"{axis}_m" in log.columns:
            target = log.columns.get(f"target_{axis}_m", TARGET_WORLD[index])
            error[:, index] = log[f"{axis}_m"] - target
    return error


def up_axis_world(log: FlightLog) -> Array:
    """The body's z axis in the world, shape (rows, 3)."""
    x, y, z, w = _stack(log, ("qx", "qy", "qz", "qw")).T
    axis = np.stack([2 * (x * z + w * y), 2 * (y * z - w * x), w * w - x * x - y * y + z * z], 1)
    return np.asarray(axis / np.linalg.norm(axis, axis=1, keepdims=True))


def euler_deg(log: FlightLog) -> Array:
    """Roll, pitch and yaw (z-y-x order), shape (rows, 3)."""
    x, y, z, w = _stack(log, ("qx", "qy", "qz", "qw")).T
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    pitch = np.arcsin(np.clip(2 * (w * y - z * x), -1, 1))
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return np.asarray(np.degrees(np.stack([roll, pitch, yaw], axis=1)))


def channels(log: FlightLog, prefix: str) -> Array:
    """The columns `prefix_0`, `prefix_1`... side by side, or one column of NaN if there is none."""
    names = [name for k in range(4) if (name := f"{prefix}_{k}") in log.columns]
    return _stack(log, names or [prefix])


def settling_time_s(t_s: Array, error_m: Array, from_s: float = -math.inf) -> float:
    """The first time from `from_s` at which the error is inside the band and then stays there."""
    outside_s = np.append(t_s[~(np.abs(error_m) <= BAND_M)], math.inf)
    next_exit_s = outside_s[np.searchsorted(outside_s, t_s)]
    until_s = t_s + DWELL_S
    holds = (next_exit_s > until_s + _TIME_TOLERANCE_S) & (until_s <= t_s[-1] + _TIME_TOLERANCE_S)
    times_s = t_s[holds & _since(t_s, from_s)]
    return float(times_s[0]) if len(times_s) else math.nan


def recovery_time_s(t_s: Array, error_m: Array, gust_s: tuple[float, float]) -> float:
    """From the gust's start until the height is held again; 0 if the gust never pushed it out."""
    start_s, end_s = gust_s
    if t_s[-1] < end_s + DWELL_S - _TIME_TOLERANCE_S:
        return math.nan
    # A lagging vehicle can still be inside the band when the gust ends, and leave just after.
    exposed = _since(t_s, start_s) & (t_s <= end_s + DWELL_S)
    exits_s = t_s[exposed & ~(np.abs(error_m) <= BAND_M)]
    if not len(exits_s):
        return 0.0
    return settling_time_s(t_s, error_m, float(exits_s[0])) - start_s


def altitude_metrics(log: FlightLog, gust_s: tuple[float, float] | None = None) -> dict[str, float]:
    """The altitude paper's figures. `gust_s` is when the test gust starts and ends, if one blew."""
    t_s = np.asarray(log["t_s"], dtype=np.float64)
    error_m = position_error_world(log)[:, 2]
    settle_s = settling_time_s(t_s, error_m)
    settled_cm = 100 * error_m[_since(t_s, settle_s)]
    steady_cm = 100 * error_m[_since(t_s, STEADY_FROM_S)]
    return {
        "rmse_cm": _rms(settled_cm),
        "rmse_10_60_cm": _rms(steady_cm),
        "jitter_cm": _rms(settled_cm - _mean(settled_cm)),
        "peak_cm": _peak(steady_cm),
        "overshoot_cm": 100 * float(error_m[~_since(t_s, STEADY_FROM_S)].max(initial=0.0)),
        "settle_s": settle_s,
        "ttr_s": math.nan if gust_s is None else recovery_time_s(t_s, error_m, gust_s),
        "intervention_pct": _percent_nonzero(log, "filter_status"),
    }


def scored_from_s(log: FlightLog) -> float:
    """Where a test flight's score starts. One that crashed before then is scored as a whole."""
    return SCORED_FROM_S if log["t_s"][-1] > SCORED_FROM_S + 1 else 0.0


def hold_metrics(log: FlightLog, from_s: float = SCORED_FROM_S) -> dict[str, float]:
    """Accuracy and effort of a position hold, from `from_s` to the end of the log."""
    scored = _since(np.asarray(log["t_s"], dtype=np.float64), from_s)
    error_m = position_error_world(log)[scored]
    distance_m = np.linalg.norm(error_m, axis=1)
    sd_x, sd_y, sd_z = (_rms(axis - _mean(axis)) for axis in error_m.T)
    up = up_axis_world(log)[scored]
    mean_up = np.array([_mean(axis) for axis in up.T])
    excursion_deg = _angle_deg(up, mean_up)
    tilt_deg = _angle_deg(up_axis_world(log), np.array([0.0, 0.0, 1.0]))
    rates = _stack(log, ("p_rad_s", "q_rad_s", "r_rad_s"))[scored]
    return {
        "pos_rmse_m": _rms(distance_m),
        "pos_mean_m": _mean(distance_m),
        "pos_peak_m": _peak(distance_m),
        "pos_sd_x_m": sd_x,
        "pos_sd_y_m": sd_y,
        "pos_sd_z_m": sd_z,
        "tilt_mean_deg": _mean(tilt_deg[scored]),
        "tilt_peak_deg": _peak(tilt_deg),
        "tilt_excursion_deg": _peak(excursion_deg),
        "tilt_excursion_rms_deg": _rms(excursion_deg),
        "heading_rms_deg": _rms(euler_deg(log)[scored, 2]),
        "rate_rms_rad_s": _rms(np.linalg.norm(rates, axis=1)),
        "chatter": _rms(np.diff(channels(log, "action")[scored], axis=0)),
        "power_w": _mean(_stack(log, ["power_w"])[scored]),
        "intervention_pct": _percent_nonzero(log, "filter_status"),
        "fallback_pct": _percent_nonzero(log, "fallback"),
    }


def safety_metrics(log: FlightLog) -> dict[str, int]:
    """A simulated flight's crash, and its control steps with time outside the safe set."""
    return {"crashes": int(log.meta["crashed"]), "flight_violations": log.meta["violations"]}


def _stack(log: FlightLog, names: Iterable[str]) -> Array:
    absent = np.full(len(log["t_s"]), np.nan)
    return np.stack([log.columns.get(name, absent) for name in names], axis=1).astype(np.float64)


def _since(t_s: Array, from_s: float) -> NDArray[np.bool_]:
    return t_s >= from_s - _TIME_TOLERANCE_S


def _angle_deg(vectors: Array, direction: Array) -> Array:
    sine = np.linalg.norm(np.cross(vectors, direction), axis=1)
    return np.asarray(np.degrees(np.arctan2(sine, vectors @ direction)))


def _percent_nonzero(log: FlightLog, name: str) -> float:
    return 100 * _mean(np.sign(_stack(log, [name])))


def _mean(values: Array) -> float:
    return float(values.mean()) if values.size else math.nan


def _rms(values: Array) -> float:
    return math.sqrt(_mean(values**2))


def _peak(values: Array) -> float:
    return float(np.abs(values).max()) if values.size else math.nan
