"""ArduPilot's onboard (.bin) and telemetry (.tlog) logs, as pymavlink reads them."""

import contextlib
import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pymavlink import DFReader, mavutil
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d
from scipy.spatial.transform import Rotation, Slerp

from ...hardware.ardupilot.frames import quaternion_from_mavlink, swap_body, swap_world
from ...sim import flight_log as names
from ...sim.errors import InputError
from ...sim.flight_log import FlightLog
from ...sim.vehicle import GRAVITY_MPS2
from .recording import Array, Recording

Sample = tuple[str, float, tuple[float, ...]]
"""A stream's name, the seconds since the autopilot started, and values in SI and our frames."""

_STREAMS = {
    "imu": "IMU or RAW_IMU",
    "attitude": "ATT or ATTITUDE",
    "motion": "XKF1, NKF1, EKF1 or GLOBAL_POSITION_INT",
    "outputs": "RCOU or SERVO_OUTPUT_RAW",
}
_OUTPUTS = 16
_X_FRAME_MOTORS = (1, 4, 2, 3)  # front right, rear right, rear left, front left
_MOTOR_FUNCTION = 32  # SERVOn_FUNCTION of motor k is this plus k
_AIRBORNE_M = 0.4


def read_ardupilot(path: Path) -> Recording:
    """Return the states at the times of the inertial samples, and the motor outputs."""
    parameters: dict[str, float] = {}
    streams = _gather(path, parameters)
    t_s, imu = streams["imu"]
    attitude_t_s, angles = streams["attitude"]
    inside = (t_s >= attitude_t_s[0]) & (t_s <= attitude_t_s[-1])
    t_s, imu = t_s[inside], imu[inside]
    if len(t_s) < 2:
        raise InputError("its attitude and inertial samples do not overlap in time")
    turns = Slerp(attitude_t_s, Rotation.from_euler("ZYX", angles[:, ::-1]))(t_s)
    quaternion = quaternion_from_mavlink(*np.roll(turns.as_quat(), 1, axis=1).T)
    motion = [np.interp(t_s, streams["motion"][0], values) for values in streams["motion"][1].T]
    columns = (*names.RATES, *names.SPECIFIC_FORCE, *names.QUATERNION, *names.VELOCITY, "z_m")
    states: dict[str, Any] = dict(zip(columns, (*imu.T, *quaternion, *motion), strict=True))

    notes: list[str] = []
    output_t_s, outputs = streams["outputs"]
    speeds, is_x_frame = _rotor_speeds(outputs, parameters, notes)
    # On the ground the height may have drifted, but the motors idle.
    second = max(1, round(1 / np.median(np.diff(t_s))))
    effort = uniform_filter1d(np.interp(t_s, output_t_s, speeds.mean(axis=1)), second)
    airborne = (states["z_m"] > _AIRBORNE_M) & (effort > 0.15)
    if airborne.any():
        airborne &= effort > 0.7 * np.median(effort[airborne])
    # Bridge a chop of the throttle, and leave out the take-off and the landing or crash.
    airborne = minimum_filter1d(maximum_filter1d(airborne, 2 * second + 1), 4 * second + 1)
    half_step_s = np.median(np.diff(output_t_s)) / 2  # a sample stands for the time around it
    return Recording(
        states=FlightLog({"t_s": t_s, **states}),
        airborne=airborne,
        command_t_s=output_t_s - half_step_s,
        commands=speeds if is_x_frame else np.sqrt(np.mean(speeds**2, axis=1, keepdims=True)),
        kind="rotors" if is_x_frame else "thrust",
        at_motors=True,
        notes=notes,
    )


def _gather(path: Path, parameters: dict[str, float]) -> dict[str, tuple[Array, Array]]:
    """Each stream's times and values. Time runs on across a restart of the autopilot."""
    reader = _onboard if path.suffix.lower() == ".bin" else _telemetry
    rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    offset_s = latest_s = 0.0
    noise = io.StringIO()  # pymavlink prints a line for each damaged record
    try:
        with contextlib.redirect_stdout(noise), contextlib.redirect_stderr(noise):
            for stream, boot_s, values in reader(path, parameters):
                if boot_s + offset_s < latest_s - 10:
                    offset_s = latest_s + 10 - boot_s
                latest_s = boot_s + offset_s
                if not rows[stream] or latest_s > rows[stream][-1][0]:
                    rows[stream].append((latest_s, *values))
    except (struct.error, LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"not a readable ArduPilot log: {error}") from None
    tables = {name: np.array(rows[name], ndmin=2) for name in _STREAMS}
    tables = {name: table[np.isfinite(table).all(axis=1)] for name, table in tables.items()}
    if absent := [_STREAMS[name] for name, table in tables.items() if len(table) < 2]:
        raise InputError(f"a fit needs messages that it does not hold: {'; '.join(absent)}")
    return {name: (table[:, 0], table[:, 1:]) for name, table in tables.items()}


def _onboard(path: Path, parameters: dict[str, float]) -> Iterator[Sample]:
    with path.open("rb") as file:
        if file.read(2) != b"\xa3\x95":
            raise InputError("it does not start as a DataFlash log does")
    with contextlib.closing(DFReader.DFReader_binary(str(path), zero_time_base=True)) as log:
        filters = [name for name in ("XKF1", "NKF1", "EKF1") if _count(log, name)][:1]
        while m := log.recv_match(type=["PARM", "IMU", "ATT", "RCOU", *filters]):
            kind, fields = m.get_type(), m.to_dict()
            if kind == "PARM":
                parameters[m.Name] = m.Value
                continue
            t_s = m.TimeUS / 1e6 if "TimeUS" in fields else m.TimeMS / 1e3
            if kind == "IMU" and not fields.get("I"):
                rates, force = (m.GyrX, m.GyrY, m.GyrZ), (m.AccX, m.AccY, m.AccZ)
                yield "imu", t_s, swap_body(rates) + swap_body(force)
            elif kind == "ATT":
                yield "attitude", t_s, tuple(np.radians([m.Roll, m.Pitch, m.Yaw]))
            elif kind == "RCOU":
                pulses = (fields.get(f"C{n}", fields.get(f"Ch{n}", 0)) for n in _channels())
                yield "outputs", t_s, tuple(pulses)
            elif kind in filters and not fields.get("C"):
                yield "motion", t_s, (*swap_world((m.VN, m.VE, m.VD)), -m.PD)


def _count(log: Any, name: str) -> int:
    return int(log.counts[log.name_to_id[name]]) if name in log.name_to_id else 0


def _telemetry(path: Path, parameters: dict[str, float]) -> Iterator[Sample]:
    vehicle, boot_s, wrap_s = None, 0.0, 2**32 / 1e6
    early: dict[int, dict[str, float]] = defaultdict(dict)
    with contextlib.closing(mavutil.mavlogfile(str(path))) as log:
        while m := log.recv_msg():
            kind, sender = m.get_type(), m.get_srcSystem()
            if kind == "PARAM_VALUE":
                early[sender][m.param_id] = m.param_value
            if vehicle is None and kind == "ATTITUDE":
                vehicle = sender
            if sender != vehicle:
                continue
            if kind == "ATTITUDE":
                boot_s = m.time_boot_ms / 1e3
                yield "attitude", boot_s, (m.roll, m.pitch, m.yaw)
            elif kind == "GLOBAL_POSITION_INT":
                velocity = swap_world((m.vx / 100, m.vy / 100, m.vz / 100))
                yield "motion", m.time_boot_ms / 1e3, (*velocity, m.relative_alt / 1e3)
            elif kind in ("RAW_IMU", "SERVO_OUTPUT_RAW"):
                t_s = m.time_usec / 1e6  # 32 bits in some, which wrap after 71 minutes
                t_s += wrap_s * round((boot_s - t_s) / wrap_s)
                if kind == "RAW_IMU":
                    rates = np.array([m.xgyro, m.ygyro, m.zgyro]) / 1e3
                    force = np.array([m.xacc, m.yacc, m.zacc]) * (GRAVITY_MPS2 / 1e3)
                    yield "imu", t_s, swap_body(rates.tolist()) + swap_body(force.tolist())
                elif not m.port:
                    yield "outputs", t_s, tuple(getattr(m, f"servo{n}_raw", 0) for n in _channels())
    parameters.update(early[vehicle or 0])


def _channels() -> range:
    return range(1, _OUTPUTS + 1)


def _rotor_speeds(
    pulses_us: Array, parameters: dict[str, float], notes: list[str]
) -> tuple[Array, bool]:
    """Undo ArduPilot's thrust curve, and say whether the rotors' places are known."""
    assumed = []

    def value(name: str, default: float) -> float:
        if name not in parameters:
            assumed.append(f"{name} = {default:g}")
        return parameters.get(name, default)

    if parameters.get("FRAME_CLASS", 1) != 1:
        raise InputError(f"FRAME_CLASS is {parameters['FRAME_CLASS']:g}: only quads are modelled")
    if "THR_MIN" in parameters:  # before Copter 3.4
        idle, top = parameters["THR_MIN"] / 1000, value("MOT_THST_MAX", 0.95)
    else:
        idle, top = value("MOT_SPIN_MIN", 0.15), value("MOT_SPIN_MAX", 0.95)
    if parameters.get("MOT_PWM_TYPE", 0) >= 4:  # DShot and its like have a fixed range
        low_us, high_us = 1000.0, 2000.0
    else:
        low_us = parameters.get("MOT_PWM_MIN") or value("RC3_MIN", 1000)
        high_us = parameters.get("MOT_PWM_MAX") or value("RC3_MAX", 2000)
    if not (low_us < high_us and idle < top):
        raise InputError("its parameters give the motor outputs no range")
    functions = {parameters.get(f"SERVO{n}_FUNCTION"): n for n in _channels()}
    channels = [functions.get(_MOTOR_FUNCTION + motor, motor) - 1 for motor in _X_FRAME_MOTORS]
    drive = ((pulses_us[:, channels] - low_us) / (high_us - low_us) - idle) / (top - idle)
    drive, expo = np.clip(drive, 0, 1), value("MOT_THST_EXPO", 0.65)
    if assumed:
        notes.append(f"The log lacks some parameters. Assumed: {', '.join(assumed)}.")
    is_x_frame = parameters.get("FRAME_TYPE", parameters.get("FRAME")) in (1, 2, 3)  # X, V, H
    return np.sqrt(np.maximum((1 - expo) * drive + expo * drive**2, 0)), is_x_frame
