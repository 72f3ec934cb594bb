"""The autopilot settings that a flight depends on. They are read and judged, never written."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ...sim.autopilot import INPUT_TIME_S, TILT_ACCELERATION_RAD_S2
from ...sim.tasks.settings import Task
from ..link import Check

SPELLINGS = (
    ("GUID_OPTIONS",),
    ("GUID_TIMEOUT",),
    ("MOT_THST_HOVER",),
    ("ATC_ANGLE_BOOST",),
    ("ATC_RATE_FF_ENAB",),
    ("ATC_INPUT_TC",),
    ("ATC_ACCEL_R_MAX", "ATC_ACC_R_MAX"),
    ("ATC_ACCEL_P_MAX", "ATC_ACC_P_MAX"),
    ("INS_ACCEL_FILTER",),
    ("SYSID_MYGCS", "MAV_GCS_SYSID"),
    ("FS_GCS_ENABLE",),
    ("FS_GCS_TIMEOUT",),
    ("FS_OPTIONS",),
    ("FS_THR_ENABLE",),
    ("FS_EKF_ACTION",),
    ("RTL_ALT", "RTL_ALT_M"),
    ("ARMING_CHECK", "ARMING_SKIPCHK"),
    ("EK3_SRC1_POSXY",),
)
"""Each parameter's name up to ArduCopter 4.6, then its name from 4.7 if that differs."""
GPS_SOURCE = 3
_THRUST_AS_THRUST = 8
_KEEP_PILOT_MODES = 16
_UNLEARNED_HOVER = 0.35
_HOVER_TOLERANCE = 1.5


@dataclass(frozen=True)
class _Rule:
    name: str
    accepts: Callable[[float], object]
    fix: str


def check_parameters(values: dict[str, float], task: Task, system_id: int) -> list[Check]:
    """One failed check for each setting to change, or one that passed for them all."""
    failed = [
        Check(group[0], False, f"no answer for {' or '.join(group)}: ArduCopter 4.1+ has it")
        for group in SPELLINGS
        if not any(math.isfinite(values.get(name, math.nan)) for name in group)
    ]
    values = {name: value for name, value in values.items() if math.isfinite(value)}
    failed += [
        Check(rule.name, False, f"is {values[rule.name]:g}: {rule.fix}")
        for rule in (*_control_rules(values, task), *_failsafe_rules(values, task, system_id))
        if rule.name in values and not rule.accepts(values[rule.name])
    ]
    hover = values.get("MOT_THST_HOVER", math.nan)
    return failed or [Check("parameters", True, f"{len(SPELLINGS)} read; hover thrust {hover:.2f}")]


def _control_rules(values: dict[str, float], task: Task) -> list[_Rule]:
    expected_hover = 1 / task.vehicle.thrust_to_weight
    tilt_deg_s2 = math.degrees(TILT_ACCELERATION_RAD_S2)
    as_trained = "as in the model that the policy and the filter rely on"

    def acceleration(name: str, scale: float) -> _Rule:
        least = 0.7 * tilt_deg_s2 * scale
        fix = f"set it to about {tilt_deg_s2 * scale:.0f} or more, {as_trained}"
        return _Rule(name, lambda value: value == 0 or value >= least, fix)

    return [
        _Rule(
            "GUID_OPTIONS",
            lambda value: int(value) & _THRUST_AS_THRUST,
            f"set it to {int(values.get('GUID_OPTIONS', 0)) | _THRUST_AS_THRUST}, or thrust is "
            "read as a climb rate",
        ),
        _Rule(
            "MOT_THST_HOVER",
            lambda value: abs(value - _UNLEARNED_HOVER) > 1e-6,
            "that is the factory value. Hover for 30 s in ALT_HOLD with MOT_HOVER_LEARN 2",
        ),
        _Rule(
            "MOT_THST_HOVER",
            lambda value: 1 / _HOVER_TOLERANCE < value / expected_hover < _HOVER_TOLERANCE,
            f"a {task.vehicle.name} hovers at {expected_hover:.2f}, so this seems to be another "
            "vehicle. Describe it in a vehicle file, and train for that",
        ),
        _Rule("ATC_RATE_FF_ENAB", lambda value: value == 1, f"set it to 1, {as_trained}"),
        _Rule(
            "ATC_INPUT_TC",
            lambda value: 0.099 < value < 0.201,
            f"set it to {INPUT_TIME_S:g}, {as_trained}",
        ),
        *(acceleration(f"ATC_ACCEL_{axis}_MAX", 100) for axis in "RP"),
        *(acceleration(f"ATC_ACC_{axis}_MAX", 1) for axis in "RP"),
        _Rule(
            "INS_ACCEL_FILTER",
            lambda value: 10 <= value <= 30,
            "set it to 20: less delays the wind estimate, and more lets vibration alias into it",
        ),
    ]


def _failsafe_rules(values: dict[str, float], task: Task, system_id: int) -> list[_Rule]:
    our_id = f"set it to {system_id}, or the failsafe will not notice when this computer stops"
    return_m = values.get("RTL_ALT_M", values.get("RTL_ALT", math.inf) / 100)
    return [
        _Rule(
            "GUID_TIMEOUT",
            lambda value: value <= 0.5,
            "set it to 0.3: the last setpoint stays in force this long if we stop",
        ),
        _Rule("SYSID_MYGCS", lambda value: value == system_id, our_id),
        _Rule("MAV_GCS_SYSID", lambda value: value == system_id, our_id),
        _Rule(
            "FS_GCS_ENABLE",
            lambda value: value in (5, 7),
            "set it to 5, so that the drone lands if this computer stops",
        ),
        _Rule(
            "FS_GCS_TIMEOUT",
            lambda value: value <= 5,
            "set it to 2: the drone drifts with the wind this long if we stop",
        ),
        _Rule(
            "FS_OPTIONS",
            lambda value: int(value) & _KEEP_PILOT_MODES,
            f"set it to {int(values.get('FS_OPTIONS', 0)) | _KEEP_PILOT_MODES}, or our leaving "
            "would take the drone from a pilot who has taken over",
        ),
        _Rule(
            "FS_THR_ENABLE",
            lambda value: value == 3 or (value and return_m <= task.safe_set.ceiling_m),
            f"set it to 3, to land if the transmitter is lost. A return climbs to {return_m:g} m",
        ),
        _Rule(
            "FS_EKF_ACTION",
            lambda value: value in (1, 3),
            "set it to 1, so that the drone lands if it loses its position",
        ),
        _Rule("ARMING_CHECK", lambda value: value != 0, "set it to 1, to run the arming checks"),
        _Rule("ARMING_SKIPCHK", lambda value: value >= 0, "set it to 0, to run the arming checks"),
    ]
