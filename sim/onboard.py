"""The state of the software that flies a vehicle, simulated or real.

Nothing here is the simulator's truth. Controllers, filters and observations are hooks with the
signature `(context, avionics: Avionics, onboard: Onboard, block: int)`, so they cannot see it.
"""

import math
from typing import Annotated, Any

from .actions import ActionMap, action_map
from .autopilot import Autopilot
from .dynamics import Airframe, Body, airframe_of
from .region import Region, region_of
from .simd import Hook, Mask, Quaternion, Real, Struct, Table, Vec2, Vec3, Vec4
from .tasks.settings import Task
from .tracker import Track, TrackerModel, tracker_model

HISTORY = 16
"""The most past actions, and past positions, that are kept."""


class Estimate(Struct):
    """What `estimator.py` works out from the sensors and the commands. Unused for altitude."""

    wind_world: Vec3
    """Horizontal. It is the wind that explains the accelerometer on the nominal vehicle."""
    thrust_scale: Real
    """Thrust per mass, relative to the nominal vehicle's."""
    push_world: Vec3
    """This sample's acceleration, m/s^2, that gravity and nominal thrust do not explain."""
    disturbance_world: Vec3
    """`push_world`, smoothed over the sensors' `estimator_time_s`."""
    modelled_angular_acceleration: Vec3
    angular_bias_body: Vec3
    """`motors` only: rad/s^2 that nominal rotors and the estimated wind do not explain."""
    previous_rates_body: Vec3
    track: Track
    autopilot: Autopilot
    """`rates` and `attitude` only: the autopilot's smoothed target, from the commands sent."""


class Onboard(Struct):
    body: Body
    """As measured, with rotor speeds modelled from the commands sent."""
    specific_force_body: Vec3
    estimate: Estimate
    target_world: Vec3
    heading: Quaternion
    """The level attitude to hold."""
    error_integral: Vec3
    """A leaky integral of target minus position, m s."""
    steps: Real
    """Actions sent so far. Every field starts a flight at zero."""
    advice: Vec4
    """The demonstrator's action for the present measurement. Altitude uses `x` alone."""
    proposed: Vec4
    """The controller's action, clipped."""
    action: Vec4
    """What is sent: `proposed`, after the fallback and the filter."""
    status: Real
    """A `FilterStatus`."""
    correction: Real
    """How far the filter moved the last action."""
    fallback: Mask
    monitor_memory: Vec2
    filter_memory: Vec3
    slow_angular_bias_body: Vec3
    sent: Annotated[Any, Table(Vec4, HISTORY)]
    """Past actions, newest first; `Avionics.history` of them are kept up."""
    controller_memory: Annotated[Any, Table(Vec4, 8)]


class Avionics(Struct):
    """What the onboard software is told, the same for every vehicle of a fleet."""

    actions: ActionMap
    airframe: Airframe
    """The nominal vehicle."""
    region: Region
    period_s: float
    delay_periods: float
    """The middle of the command delay's range."""
    history: int
    estimator_time_s: float
    tracker: TrackerModel
    demonstrate: Hook
    """Writes `advice`, once for each measurement."""
    monitor: Hook
    filter: Hook
    """These two may change `action`."""
    observe: Hook
    """Writes `observation`, and changes nothing else."""
    observation: Annotated[Any, Table(Real, 128)]


def avionics_of(task: Task) -> Avionics:
    """Avionics with no hooks set."""
    delay_periods = sum(task.delay_s) / 2 / task.period_s
    if task.action in ("rates", "attitude"):
        # The autopilot limits acceleration, so a blend of two commands is not their mean effect.
        delay_periods = round(delay_periods)
    return Avionics(
        actions=action_map(task),
        airframe=airframe_of(task.vehicle),
        region=region_of(task.safe_set),
        period_s=task.period_s,
        delay_periods=delay_periods,
        history=max(4, math.ceil(task.delay_s[1] / task.period_s) + 2),
        estimator_time_s=task.sensors.estimator_time_s,
        tracker=tracker_model(task.sensors, task.period_s),
    )
