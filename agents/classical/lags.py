"""How late a vehicle answers a command, which is what limits every gain."""

from typing import NamedTuple

from ...sim.autopilot import autopilot_gains
from ...sim.tasks.settings import AttitudeTask


class Lags(NamedTuple):
    delay_s: float
    """The mean delay of a command."""
    turn_s: float
    """Of the torque for `motors`, otherwise of the body rate under the autopilot's loop."""
    thrust_s: float


def lags_of(task: AttitudeTask) -> Lags:
    turn_s = thrust_s = task.vehicle.motor_lag_s
    if task.action != "motors":
        turn_s = 1 / float(autopilot_gains(task.vehicle, task.period_s).rate_per_s[0, 0])
    return Lags(sum(task.delay_s) / 2, turn_s, thrust_s)
