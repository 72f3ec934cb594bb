"""How late and how hard a vehicle answers a command, which is what bounds every gain."""

import math
from typing import NamedTuple

import numpy as np

from ...sim.actions import action_map
from ...sim.autopilot import TILT_ACCELERATION_RAD_S2, autopilot_gains
from ...sim.tasks.settings import AttitudeTask

_MOST_TILT_DEG = 53.0  # enough for the peaks of level 5, and within an `attitude` action's range
_SHARE_OF_SAFE_TILT = 0.9


class Limits(NamedTuple):
    delay_s: float
    """The mean delay of a command."""
    turn_lag_s: float
    """Of the torque for `motors`, otherwise of the body rate under the autopilot's loop."""
    thrust_lag_s: float
    tilt_acceleration_rad_s2: float
    """The most that is available in hover."""
    tilt_rad: float
    """The most that a controller asks for: inside the safe set, and with thrust to hold height."""


def limits_of(task: AttitudeTask) -> Limits:
    vehicle, mixer = task.vehicle, action_map(task).mixer
    hover = 1 / vehicle.thrust_to_weight
    room = min(hover - mixer.least_thrust, mixer.most_thrust - hover)
    acceleration = room / float(np.abs([mixer.roll, mixer.pitch]).max())
    turn_lag_s = vehicle.motor_lag_s
    if task.action != "motors":
        turn_lag_s = 1 / float(autopilot_gains(vehicle, task.period_s).rate_per_s[0, 0])
        acceleration = min(acceleration, TILT_ACCELERATION_RAD_S2)
    tilt_deg = min(_MOST_TILT_DEG, _SHARE_OF_SAFE_TILT * task.safe_set.max_tilt_deg)
    tilt_rad = min(math.radians(tilt_deg), math.acos(hover / mixer.most_thrust))
    return Limits(sum(task.delay_s) / 2, turn_lag_s, vehicle.motor_lag_s, acceleration, tilt_rad)
