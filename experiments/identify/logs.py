"""Reading a flight for identification: our own logs here, and ArduPilot's next door."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ...hardware.link import import_extra
from ...sim import flight_log as names
from ...sim.actions import action_map
from ...sim.building import LONGEST_PHYSICS_STEP_S
from ...sim.errors import InputError
from ...sim.flight_log import FlightLog
from ...sim.tasks.settings import Task, task_from_dict
from .recording import Array, Recording, filter_delay_s

MAX_FILE_BYTES = 500_000_000
_SIMULATED = ("pybullet", "fast")
_MOTION = (*names.VELOCITY, *names.QUATERNION, *names.RATES, *names.SPECIFIC_FORCE)
_CLEAR_OF_FLOOR_M = 0.1


def read_flight(path: Path, start_s: float | None = None, end_s: float | None = None) -> Recording:
    """Read the longest flight in a CSV log, a flight's folder, or an ArduPilot .bin or .tlog."""
    path = path / "flight.csv" if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"there is no log at {path}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the {MAX_FILE_BYTES // 10**6} MB limit of a log")
    is_ardupilot = path.suffix.lower() in (".bin", ".tlog")
    log = None if is_ardupilot else FlightLog.load(path)
    try:
        if log is None:
            import_extra("pymavlink", "ardupilot")
            from .ardupilot_logs import read_ardupilot

            return read_ardupilot(path).longest_flight(start_s, end_s)
        return recording_of(log).longest_flight(start_s, end_s)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def recording_of(log: FlightLog) -> Recording:
    """Take from one of our logs what a real flight would show, and the wind if it is there."""
    if not isinstance(log.meta.get("task"), dict):
        raise InputError("its .meta.json file, which says what the actions mean, is not beside it")
    task = task_from_dict(log.meta["task"])
    needed: tuple[str, ...] = ("z_m",) if task.kind == "altitude" else ("z_m", *_MOTION)
    actions = names.ACTION[:1] if task.kind == "altitude" else names.ACTION
    if absent := [name for name in (*needed, *actions) if name not in log]:
        raise InputError(f"a fit needs the columns {', '.join(absent)}")
    commands = _commands(log, task)
    sent = np.isfinite(commands).all(axis=1)
    if "phase" in log:
        sent &= log["phase"] == "control"
    if not sent.any():
        raise InputError("no controller flew in this log")

    t_s = log["t_s"].copy()
    if "state_age_s" in log:  # the usual age is part of the loop's delay, but its jitter is noise
        t_s -= log["state_age_s"] - np.nanmean(log["state_age_s"][sent])
    if task.kind == "attitude" and all(name in log for name in names.WIND):
        needed += names.WIND
    states = FlightLog({"t_s": t_s} | {name: log[name] for name in needed})
    whole = np.isfinite(states.stack(list(states.columns))).all(axis=1)
    newest_s = np.maximum.accumulate(np.where(whole, t_s, -np.inf))
    fresh = whole & (t_s > np.append(-np.inf, newest_s[:-1]) + 1e-4)
    if not fresh.any():
        raise InputError(f"no row has all of {', '.join(needed)}")
    airborne = sent & (log["z_m"] > task.vehicle.leg_height_m + _CLEAR_OF_FLOOR_M)
    kinds: dict[str, Any] = {"climb": "climb", "motors": "rotors"}
    return Recording(
        states=states.select(fresh),
        airborne=airborne[fresh],
        command_t_s=log["t_s"][sent],
        commands=commands[sent],
        kind=kinds.get(task.action, "thrust"),
        accelerometer_delay_s=_accelerometer_delay_s(log, task),
    )


def _accelerometer_delay_s(log: FlightLog, task: Task) -> float:
    if log.meta.get("source") in _SIMULATED:  # it is the mean over the physics step before
        return task.period_s / math.ceil(task.period_s / LONGEST_PHYSICS_STEP_S[task.kind]) / 2
    return filter_delay_s(log.meta.get("accelerometer_filter_hz", 0.0))


def _commands(log: FlightLog, task: Task) -> Array:
    if task.kind == "altitude":
        return log.stack(names.ACTION[:1])
    meaning = action_map(task)
    # In the paper's preset an action is itself the change of speed.
    span = 1.0 if task.preset == "paper" else meaning.speed_span
    speeds = np.minimum(meaning.hover_speed * (1 + span * log.stack(names.ACTION)), 1.0)
    if task.action == "motors":
        return speeds
    if "thrust_per_weight" in log:
        hover_thrust = log.meta.get("hover_thrust", 1 / task.vehicle.thrust_to_weight)
        thrust = hover_thrust * log["thrust_per_weight"]
    else:  # the autopilot's angle boost divides by the cosine of the tilt
        thrust = speeds[:, 3] ** 2 / np.maximum(1 - 2 * (log["qx"] ** 2 + log["qy"] ** 2), 0.1)
    return np.asarray(np.sqrt(np.clip(thrust, 0, 1))[:, None])
