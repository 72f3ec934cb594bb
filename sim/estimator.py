"""Estimates wind, thrust and torque errors from what a real vehicle measures.

The nominal model predicts the accelerometer. Rotors push only along body z, so a surprise in the
rotor plane is drag, and moves the wind estimate; one along z moves the thrust estimate.
"""

from .actions import setpoint_of
from .autopilot import MOTORS, angle_boost, move_target
from .dynamics import angular_acceleration, lag_factors, spin_rotors, wrench_body
from .onboard import Avionics, Onboard
from .rotations import rotate, turned
from .simd import Vec4, clip, dot, inline, maximum, minimum, norm, shortened, sqrt, total, vec
from .tracker import update_track
from .vehicle import GRAVITY_MPS2

_STRONGEST_WIND_MPS = 40.0
_LEAST_DRAG_SLOPE_PER_S = 0.15
_TARGET_LEAK_S = 1.0  # any quicker, and the target follows the vehicle's overshoot
_TARGET_STEPS = 4
_THRUST_TIME_FACTOR = 4.0  # thrust errors change slowly, and rotor lag errors disturb them


@inline
def action_in_force(avionics: Avionics, onboard: Onboard, periods_ago: float) -> Vec4:
    """The mean action over a period that starts this long before the newest one was sent."""
    whole = int(periods_ago)
    newer = onboard.sent[whole]
    return newer + (onboard.sent[whole + 1] - newer) * (periods_ago - whole)


@inline
def _follow_commands(avionics: Avionics, onboard: Onboard) -> None:
    """Model the rotors, and the autopilot's target, over the period that has just ended."""
    actions, body, dt_s = avionics.actions, onboard.body, avionics.period_s
    action = action_in_force(avionics, onboard, avionics.delay_periods)
    setpoint = setpoint_of(actions, action, onboard.target_world.xy)
    commanded = setpoint
    if actions.mode != MOTORS:
        shadow = onboard.estimate.autopilot
        # Its acceleration is limited, so errors of timing add up unless the steps are as fine as
        # the autopilot's own and the measured attitude pulls it back.
        for _ in range(_TARGET_STEPS):
            ahead_rad = move_target(actions.mode, shadow, body, setpoint.xyz, dt_s / _TARGET_STEPS)
        shadow.target = turned(shadow.target, ahead_rad * (-0.5 * dt_s / _TARGET_LEAK_S))
        speed = minimum(actions.hover_speed * sqrt(setpoint.w * angle_boost(body.quaternion)), 1.0)
        commanded = speed.xxxx
    spin_rotors(body, commanded, lag_factors(avionics.airframe.motor_lag_s, dt_s))


@inline
def update_estimate(avionics: Avionics, onboard: Onboard) -> None:
    frame, body, estimate = avionics.airframe, onboard.body, onboard.estimate
    dt_s = avionics.period_s
    gain = dt_s / (dt_s + avionics.estimator_time_s)
    _follow_commands(avionics, onboard)

    per_mass = 1 / frame.mass_kg
    speeds = body.rotor_speeds
    thrust_mps2 = dot(frame.max_thrust_n, speeds * speeds) * per_mass
    measured = onboard.specific_force_body
    estimate.push_world = rotate(body.quaternion, vec(measured.xy, measured.z - thrust_mps2))
    estimate.disturbance_world += (estimate.push_world - estimate.disturbance_world) * gain
    update_track(avionics.tracker, estimate.track, body, measured, thrust_mps2)

    force, torque = wrench_body(frame, body, speeds, estimate.wind_world)
    surprise = measured - force * per_mass
    airspeed_mps = norm(body.velocity_world - estimate.wind_world)
    slope = frame.rotor_drag_ns_m.x * total(speeds) + 1.5 * frame.body_drag_kg_m.x * airspeed_mps
    drag_surprise = rotate(body.quaternion, vec(surprise.xy, 0.0)).xy
    wind = estimate.wind_world.xy + drag_surprise * (
        gain / maximum(slope * per_mass, _LEAST_DRAG_SLOPE_PER_S)
    )
    estimate.wind_world = vec(shortened(wind, _STRONGEST_WIND_MPS), 0.0)

    lift_surprise = surprise.z - (estimate.thrust_scale - 1) * thrust_mps2
    step = lift_surprise * thrust_mps2 / maximum(thrust_mps2 * thrust_mps2, GRAVITY_MPS2**2)
    estimate.thrust_scale = clip(
        estimate.thrust_scale + step * (gain / _THRUST_TIME_FACTOR), 0.4, 1.6
    )

    if avionics.actions.mode == MOTORS:
        modelled = angular_acceleration(frame, body.rates_body, torque)
        expected = (modelled + estimate.modelled_angular_acceleration) * 0.5
        seen = (body.rates_body - estimate.previous_rates_body) * (1 / dt_s)
        estimate.angular_bias_body += (seen - expected - estimate.angular_bias_body) * (gain / 2)
        estimate.modelled_angular_acceleration = modelled
        estimate.previous_rates_body = body.rates_body
