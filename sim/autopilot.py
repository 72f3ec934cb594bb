"""The autopilot's inner loops, from a setpoint to rotor speeds.

The attitude and rate loops model ArduPilot's, tuned for the vehicle. The vertical loop is
AirSim's, written in accelerations so that it suits any vehicle.
"""

import math

from .dynamics import Body
from .mixer import Mixer, lift_rotors, mix_rotors, mixer_of
from .rotations import cos_tilt, tilt_towards, turn_between, turned, unrotate
from .simd import (
    Mask,
    Quaternion,
    Real,
    Struct,
    Vec2,
    Vec3,
    Vec4,
    any_lane,
    clip,
    copysign,
    inline,
    maximum,
    norm,
    shortened,
    sqrt,
    total,
    vec,
    where,
)
from .vehicle import GRAVITY_MPS2, Vehicle

# What the four numbers of a setpoint mean:
MOTORS = 0  # rotor speeds, as fractions of the top speed
RATES = 1  # body rates in rad/s, and thrust per weight
ATTITUDE = 2  # a Rodrigues vector from `Autopilot.reference`, and thrust per weight
CLIMB = 3  # a climb rate in m/s, and the x and y to stay over
MODES = {"motors": MOTORS, "rates": RATES, "attitude": ATTITUDE, "climb": CLIMB}

INPUT_TIME_S = 0.15
TILT_ACCELERATION_RAD_S2 = math.radians(1100)
YAW_ACCELERATION_RAD_S2 = math.radians(270)
_GYRO_FILTER_HZ = 20.0
_IDLE_SPEED = 0.1
_LARGEST_TRACKING_ERROR_RAD = math.radians(30)

FULL_THROTTLE_MPS2 = 16.52
_CLIMB_GAIN = 2.0
_CLIMB_LEAK_S = 30.0
_LEAST_THROTTLE = 0.3
HOVER_CLIMB_INTEGRAL = 2 * GRAVITY_MPS2 / FULL_THROTTLE_MPS2 - 1
SINK_RATE_MPS = HOVER_CLIMB_INTEGRAL / (_CLIMB_GAIN * _CLIMB_LEAK_S)
"""The leak in the integrator makes a zero command sink this fast."""


class AutopilotGains(Struct):
    mixer: Mixer
    angle_per_s: float
    rate_per_s: Vec3
    rate_integral_per_s2: Vec3
    rate_derivative: Vec3
    gyro_smoothing: float
    climb_smoothing: float
    angle_boost: int


class Autopilot(Struct):
    reference: Quaternion
    target: Quaternion
    """The smoothed attitude that the loops follow."""
    target_rates: Vec3
    smoothed_rate_error: Vec3
    rate_integral: Vec3
    climb_rate_mps: Real
    climb_integral: Real
    hold_integral_mps2: Vec2


def autopilot_gains(vehicle: Vehicle, dt_s: float, command_lag_s: float = 0.0) -> AutopilotGains:
    """ArduPilot's default ratios between gains, at a bandwidth that the motors can follow."""
    rate = min(30.0, 1.2 / max(vehicle.motor_lag_s, 1e-3))
    derivative = rate * vehicle.motor_lag_s * 2 / 3
    return AutopilotGains(
        mixer=mixer_of(vehicle, _IDLE_SPEED, 1.0),
        angle_per_s=min(4.5, rate / 3),
        rate_per_s=(rate, rate, rate / 3),
        rate_integral_per_s2=(rate, rate, rate / 30),
        rate_derivative=(derivative, derivative, 0.0),
        gyro_smoothing=dt_s / (dt_s + 1 / (math.tau * _GYRO_FILTER_HZ)),
        climb_smoothing=-math.expm1(-dt_s / command_lag_s) if command_lag_s else 1.0,
        angle_boost=True,
    )


@inline
def _acceleration_limits() -> Vec3:
    return vec(TILT_ACCELERATION_RAD_S2, TILT_ACCELERATION_RAD_S2, YAW_ACCELERATION_RAD_S2)


@inline
def rates_to_arrive(error_rad: Vec3) -> Vec3:
    """ArduPilot's square-root law: proportional when near, and able to stop in time when far."""
    limit = _acceleration_limits()
    linear_rad = limit * INPUT_TIME_S**2
    far = sqrt(maximum(limit * (2 * abs(error_rad) - linear_rad), 0.0))
    return where(abs(error_rad) > linear_rad, copysign(far, error_rad), error_rad / INPUT_TIME_S)


@inline
def move_target(mode: int, autopilot: Autopilot, body: Body, turn: Vec3, dt_s: float) -> Vec3:
    """Move the smoothed attitude towards a command. Return how far the vehicle was behind it."""
    wanted_rates = turn
    if mode != RATES:
        wanted = turned(autopilot.reference, turn)
        wanted_rates = rates_to_arrive(turn_between(autopilot.target, wanted))
    step = _acceleration_limits() * dt_s
    autopilot.target_rates += clip(wanted_rates - autopilot.target_rates, -step, step)

    error_rad = turn_between(body.quaternion, autopilot.target)
    # A target that the vehicle cannot keep up with waits for it.
    waiting = where(
        norm(error_rad) > _LARGEST_TRACKING_ERROR_RAD,
        error_rad - shortened(error_rad, _LARGEST_TRACKING_ERROR_RAD),
        0.0,
    )
    autopilot.target = turned(autopilot.target, (autopilot.target_rates * dt_s - waiting) * 0.5)
    return error_rad


@inline
def _climb(
    gains: AutopilotGains, autopilot: Autopilot, body: Body, climb_rate_mps: Real, dt_s: float
) -> Real:
    """The thrust per weight that follows a climb rate."""
    autopilot.climb_rate_mps += (climb_rate_mps - autopilot.climb_rate_mps) * gains.climb_smoothing
    push = _CLIMB_GAIN * (autopilot.climb_rate_mps - body.velocity_world.z)
    kept = autopilot.climb_integral * (1 - dt_s / _CLIMB_LEAK_S)
    autopilot.climb_integral = clip(kept + push * dt_s, -1.0, 1.0)
    throttle = clip((1 + push + autopilot.climb_integral) * 0.5, _LEAST_THROTTLE, 1.0)
    return throttle * (FULL_THROTTLE_MPS2 / GRAVITY_MPS2)


@inline
def _hold(autopilot: Autopilot, body: Body, spot_xy: Vec2, dt_s: float) -> Vec3:
    """The tilt that keeps the vehicle over a spot."""
    offset_m = clip(spot_xy - body.position_world.xy, -1.0, 1.0)
    autopilot.hold_integral_mps2 = clip(autopilot.hold_integral_mps2 + offset_m * (2 * dt_s), -7, 7)
    sideways = 4 * offset_m - 3 * body.velocity_world.xy + autopilot.hold_integral_mps2
    direction = unrotate(autopilot.reference, vec(clip(sideways, -7.0, 7.0), GRAVITY_MPS2))
    return tilt_towards(direction)


@inline
def _is_disturbed(autopilot: Autopilot, body: Body, spot_xy: Vec2) -> Mask:
    """False only if the attitude loops would compute exact zeros, as in purely vertical wind."""
    attitudes = abs(body.quaternion.xyz) + abs(autopilot.target.xyz) + abs(autopilot.reference.xyz)
    rates = abs(body.rates_body) + abs(autopilot.target_rates) + abs(autopilot.smoothed_rate_error)
    sideways = abs(spot_xy - body.position_world.xy) + abs(body.velocity_world.xy)
    integrals = vec(autopilot.rate_integral, autopilot.hold_integral_mps2)
    return total(vec(attitudes + rates, sideways) + abs(integrals)) > 0


@inline
def angle_boost(quaternion: Quaternion) -> Real:
    """The factor that keeps the vertical thrust when tilted. It fades out near 90 degrees."""
    upright = cos_tilt(quaternion)
    return clip(10 * upright, 0.0, 1.0) / maximum(upright, 0.1)


@inline
def rotor_commands(
    gains: AutopilotGains, mode: int, autopilot: Autopilot, body: Body, setpoint: Vec4, dt_s: float
) -> Vec4:
    """Run the loops for one physics step, and return rotor speed fractions."""
    if mode == MOTORS:
        return setpoint
    if mode == CLIMB:
        thrust = _climb(gains, autopilot, body, setpoint.x, dt_s)
        if not any_lane(_is_disturbed(autopilot, body, setpoint.yz)):
            return lift_rotors(gains.mixer, thrust)
        setpoint = vec(_hold(autopilot, body, setpoint.yz, dt_s), thrust)
    error_rad = move_target(mode, autopilot, body, setpoint.xyz, dt_s)
    rate_error = gains.angle_per_s * error_rad + autopilot.target_rates - body.rates_body
    change = (rate_error - autopilot.smoothed_rate_error) * gains.gyro_smoothing
    autopilot.smoothed_rate_error += change
    grown = autopilot.rate_integral + gains.rate_integral_per_s2 * rate_error * dt_s
    autopilot.rate_integral = clip(grown, -2 * gains.rate_per_s, 2 * gains.rate_per_s)
    angular_acceleration = (
        gains.rate_per_s * autopilot.smoothed_rate_error
        + gains.rate_derivative * change * (1 / dt_s)
        + autopilot.rate_integral
    )
    thrust = setpoint.w * angle_boost(body.quaternion) if gains.angle_boost else setpoint.w
    return mix_rotors(gains.mixer, thrust, angular_acceleration)
