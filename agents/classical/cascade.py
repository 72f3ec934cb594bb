"""The control law of all three attitude controllers: position, then tilt, then body rates.

They differ in which gains are zero and in how the others are chosen.
"""

from ...sim.actions import autopilot_action, motors_action
from ...sim.autopilot import ATTITUDE, INPUT_TIME_S, MOTORS
from ...sim.onboard import Avionics, Onboard
from ...sim.rotations import tilt_towards, turn_between, turned, unrotate, up_axis
from ...sim.simd import (
    Quaternion,
    Real,
    Struct,
    Vec2,
    Vec3,
    clip,
    dot,
    inline,
    kernel,
    maximum,
    minimum,
    norm,
    shortened,
    sqrt,
    vec,
    where,
)
from ...sim.vehicle import GRAVITY_MPS2

# The rows of `Onboard.controller_memory`.
_POSITION, _SLOW_VELOCITY, _DISTURBANCE = range(3)
_INTEGRAL, _SLOW_RATES, _RATE_INTEGRAL, _COMMAND = range(3, 7)

_MOST_PULL_MPS2 = 6.0  # towards a far target; it sets the speed of the approach
_MOST_INTEGRAL_MPS2 = 14.0
_LEAST_LIFT_MPS2 = 3.0
_MOST_TILT_RATE_RAD_S = 6.0
_MOST_YAW_RATE_RAD_S = 1.5
_MOST_RATE_INTEGRAL_RAD_S = 2.0


class CascadeGains(Struct):
    """A `Vec2` is (horizontal, vertical): roll and pitch, then yaw, where it acts on a turn."""

    position_per_s: Vec2
    velocity_per_s: Vec2
    integral_per_s: Vec2
    """The integral gain over the proportional one."""
    velocity_derivative: Vec2
    observer_weight: Vec2
    """The share of the estimated disturbance that is cancelled."""
    observer_per_s: Vec2
    angle_per_s: Vec2
    rate_gain: Vec2
    """In 1/s for `motors`. Otherwise it is what the rate error adds to the rate setpoint."""
    rate_integral_per_s: Vec2
    response: Vec2
    """The share of the way from its last value to the law's that a command moves in a step."""
    rate_derivative: Real
    torque_feedback: Real
    torque_observer_weight: Real
    thrust_lead: Real
    thrust_sharing: Real
    """At 0 thrust holds the height alone; at 1 it serves every axis that it points along."""
    position_filter_per_s: Real
    uses_tracker: Real
    """1 takes the state from the Kalman filter that a policy observes; 0 takes it as measured."""
    velocity_derivative_per_s: Real
    rate_derivative_per_s: Real
    most_tan_tilt: float
    """This and the next are the vehicle's `Limits`, not gains."""
    tilt_acceleration_rad_s2: float


@inline
def _share(bandwidth_per_s: Real, dt_s: float) -> Real:
    """How far a first-order filter moves towards its input in a step."""
    return 1 - 1 / (1 + bandwidth_per_s * dt_s)


@inline
def _blend(onboard: Onboard, row: int, change: Vec3, measured: Vec3, share: Real) -> Vec3:
    """Move a remembered vector by its expected change, then towards its measurement."""
    expected = onboard.controller_memory[row].xyz + change
    blended = where(onboard.steps == 0, measured, expected + (measured - expected) * share)
    onboard.controller_memory[row] = vec(blended, 0.0)
    return blended


@inline
def _slope(onboard: Onboard, row: int, measured: Vec3, bandwidth_per_s: Real, dt_s: float) -> Vec3:
    """The low-passed rate of change of a measurement."""
    slow = _blend(onboard, row, vec(0.0, 0.0, 0.0), measured, _share(bandwidth_per_s, dt_s))
    return (measured - slow) * bandwidth_per_s


@inline
def _attitude(gains: CascadeGains, onboard: Onboard) -> Quaternion:
    return where(gains.uses_tracker, onboard.estimate.track.quaternion, onboard.body.quaternion)


@inline
def _wanted_force(gains: CascadeGains, onboard: Onboard, dt_s: float) -> Vec3:
    """The thrust per mass, in the world frame, that the position loop asks for."""
    body, track, memory = onboard.body, onboard.estimate.track, onboard.controller_memory
    velocity = where(gains.uses_tracker, track.velocity_world, body.velocity_world)
    position = where(gains.uses_tracker, track.position_world, body.position_world)
    trust = _share(gains.position_filter_per_s, dt_s)
    position = _blend(onboard, _POSITION, velocity * dt_s, position, trust)
    acceleration = _slope(onboard, _SLOW_VELOCITY, velocity, gains.velocity_derivative_per_s, dt_s)
    trust = _share(gains.observer_per_s, dt_s).xxy
    push = _blend(onboard, _DISTURBANCE, vec(0.0, 0.0, 0.0), track.push_world, trust)

    pull = (onboard.target_world - position) * (gains.position_per_s * gains.velocity_per_s).xxy
    pull_mps2, pull = norm(pull), shortened(pull, _MOST_PULL_MPS2)
    braking = velocity * gains.velocity_per_s.xxy
    # On the way to a far target the two balance, so the integral does not wind up.
    unmet = where(pull_mps2 > _MOST_PULL_MPS2, pull - braking, pull)
    integral = memory[_INTEGRAL].xyz + unmet * gains.integral_per_s.xxy * dt_s
    integral = shortened(integral, _MOST_INTEGRAL_MPS2)
    memory[_INTEGRAL] = vec(integral, 0.0)

    force = vec(0.0, 0.0, GRAVITY_MPS2) + pull - braking + integral
    force -= gains.velocity_derivative.xxy * acceleration + gains.observer_weight.xxy * push
    lift = maximum(force.z, _LEAST_LIFT_MPS2)
    return vec(shortened(force.xy, lift * gains.most_tan_tilt), lift)


@inline
def _wanted_thrust(gains: CascadeGains, avionics: Avionics, onboard: Onboard, force: Vec3) -> Real:
    """Thrust per weight along body z, by weighted least squares, ahead of the rotors' lag."""
    up, speeds, frame = (
        up_axis(_attitude(gains, onboard)),
        onboard.body.rotor_speeds,
        avionics.airframe,
    )
    weighted = vec(up.xy * gains.thrust_sharing, up.z)
    wanted = maximum(dot(force, weighted), 0.0) / maximum(dot(up, weighted), 0.25)
    present = dot(frame.max_thrust_n, speeds * speeds) / frame.mass_kg
    return (wanted + gains.thrust_lead * (wanted - present)) * (1 / GRAVITY_MPS2)


@inline
def _off_the_pole(direction: Vec3) -> Vec3:
    """No turn is the smallest one to a direction straight down, so choose a side."""
    return where(direction.z < -0.999 * norm(direction), vec(1.0, 0.0, -1.0), direction)


@inline
def _wanted_rates(gains: CascadeGains, onboard: Onboard, force: Vec3) -> Vec3:
    """Tilt and heading are corrected apart, so that a slow turn never delays the tilt."""
    attitude = _attitude(gains, onboard)
    tilt_rad = 2 * tilt_towards(_off_the_pole(unrotate(attitude, force))).xy
    yaw_rate = gains.angle_per_s.y * turn_between(attitude, onboard.heading).z
    # No faster than half the available torque can stop, or a large turn would overshoot.
    stoppable = minimum(
        sqrt(gains.tilt_acceleration_rad_s2 * norm(tilt_rad)), _MOST_TILT_RATE_RAD_S
    )
    return vec(
        shortened(gains.angle_per_s.x * tilt_rad, stoppable),
        clip(yaw_rate, -_MOST_YAW_RATE_RAD_S, _MOST_YAW_RATE_RAD_S),
    )


@inline
def _angular_acceleration(gains: CascadeGains, onboard: Onboard, wanted: Vec3, dt_s: float) -> Vec3:
    rates, estimate, memory = onboard.body.rates_body, onboard.estimate, onboard.controller_memory
    error = wanted - rates
    integral = memory[_RATE_INTEGRAL].xyz + gains.rate_integral_per_s.xxy * error * dt_s
    integral = clip(integral, -_MOST_RATE_INTEGRAL_RAD_S, _MOST_RATE_INTEGRAL_RAD_S)
    memory[_RATE_INTEGRAL] = vec(integral, 0.0)
    measured = _slope(onboard, _SLOW_RATES, rates, gains.rate_derivative_per_s, dt_s)
    damping = (
        gains.rate_derivative * measured
        + gains.torque_feedback * estimate.modelled_angular_acceleration
        + gains.torque_observer_weight * (1 + gains.torque_feedback) * estimate.angular_bias_body
    )
    return gains.rate_gain.xxy * (error + integral) - vec(damping.xy, 0.0)


@kernel
def advise_hold(fleet: CascadeGains, avionics: Avionics, onboard: Onboard, block: int) -> None:
    gains, actions, dt_s = fleet[block], avionics.actions, avionics.period_s
    attitude = _attitude(gains, onboard)
    force = _wanted_force(gains, onboard, dt_s)
    turn = _wanted_rates(gains, onboard, force)
    if actions.mode == MOTORS:
        turn = _angular_acceleration(gains, onboard, turn, dt_s)
    else:
        turn += gains.rate_gain.xxy * (turn - onboard.body.rates_body)

    law = vec(turn, _wanted_thrust(gains, avionics, onboard, force) - 1)  # zero is hover
    last, response = onboard.controller_memory[_COMMAND], clip(gains.response, 0.0, 1.9)
    command = last + (law - last) * vec(response.xx, 1.0, response.y)
    onboard.controller_memory[_COMMAND] = command
    turn, thrust = command.xyz, command.w + 1

    if actions.mode == MOTORS:
        onboard.advice = motors_action(actions, thrust, turn)
        return
    if actions.mode == ATTITUDE:
        # The autopilot closes a gap in its input time, so this is the attitude that gives the rate.
        ahead = turned(attitude, vec(turn.xy, 0.0) * (INPUT_TIME_S / 2))
        turn = tilt_towards(_off_the_pole(unrotate(onboard.heading, up_axis(ahead))))
    onboard.advice = autopilot_action(actions, turn, thrust * up_axis(attitude).z)
