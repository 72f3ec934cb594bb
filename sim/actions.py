"""What an action in [-1, 1] asks of the vehicle, in each mode. Zero always means hover."""

import math

from .autopilot import ATTITUDE, CLIMB, MODES, MOTORS
from .mixer import Mixer, mix_rotors, mixer_of
from .simd import Real, Struct, Vec2, Vec3, Vec4, clip, inline, maximum, minimum, sqrt, vec
from .tasks.settings import Task

SPEED_SPAN = 0.7
"""Full throw changes the rotor speed by this fraction of its hover value."""
PAPER_SPEED_SPAN = 0.08
MAX_RATES_RAD_S = (4.0, 4.0, 2.0)
MAX_ANGLES_DEG = (60.0, 60.0, 30.0)


class ActionMap(Struct):
    mode: int
    hover_speed: float
    speed_span: float
    policy_limit: float
    """A controller's action is clipped to this. The filter has the whole range."""
    turn_scale: Vec3
    """Rates in rad/s, or a Rodrigues vector, at full throw."""
    mixer: Mixer
    """Stays within the rotor speeds that `motors` actions reach."""


def action_size(task: Task) -> int:
    return 1 if task.kind == "altitude" else 4


def action_limit(task: Task) -> float:
    """The bound of the actions that users pass. Compiled code works in [-1, 1]."""
    return PAPER_SPEED_SPAN if task.kind == "attitude" and task.preset == "paper" else 1.0


def action_unit(task: Task) -> float:
    """What users' actions are divided by: the `paper` preset's are fractions of hover speed."""
    return 1.0 if action_limit(task) == 1 else SPEED_SPAN


def action_map(task: Task) -> ActionMap:
    mode, hover = MODES[task.action], task.vehicle.hover_speed_fraction
    half_angles = [math.tan(math.radians(angle) / 2) for angle in MAX_ANGLES_DEG]
    return ActionMap(
        mode=mode,
        hover_speed=hover,
        speed_span=SPEED_SPAN,
        policy_limit=action_limit(task) / action_unit(task),
        turn_scale=half_angles if mode == ATTITUDE else MAX_RATES_RAD_S,
        mixer=mixer_of(task.vehicle, hover * (1 - SPEED_SPAN), min(hover * (1 + SPEED_SPAN), 1.0)),
    )


@inline
def setpoint_of(actions: ActionMap, action: Vec4, target_xy: Vec2) -> Vec4:
    """The autopilot setpoint of an action. `autopilot.py` says what its numbers mean."""
    if actions.mode == CLIMB:
        return vec(action.x, target_xy, 0.0)
    speeds = minimum(actions.hover_speed * (1 + actions.speed_span * action), 1.0)
    if actions.mode == MOTORS:
        return speeds
    relative = speeds.w * (1 / actions.hover_speed)
    return vec(action.xyz * actions.turn_scale, relative * relative)


@inline
def motors_action(actions: ActionMap, thrust_per_weight: Real, angular_acceleration: Vec3) -> Vec4:
    """The `motors` action that gives this thrust and these rad/s^2 on the nominal vehicle."""
    speeds = mix_rotors(actions.mixer, thrust_per_weight, angular_acceleration)
    return clip((speeds * (1 / actions.hover_speed) - 1) * (1 / actions.speed_span), -1.0, 1.0)


@inline
def autopilot_action(actions: ActionMap, turn: Vec3, thrust_per_weight: Real) -> Vec4:
    """The `rates` or `attitude` action of a setpoint.

    `turn` is body rates, or a Rodrigues vector from the heading to hold. The autopilot divides
    the thrust by the cosine of the tilt, so it is the vertical part that is wanted here.
    """
    throttle = (sqrt(maximum(thrust_per_weight, 0.0)) - 1) * (1 / actions.speed_span)
    return clip(vec(turn * (1 / actions.turn_scale), throttle), -1.0, 1.0)
