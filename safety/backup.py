"""The backup controller: it stops the vehicle and brings it back inside the margins."""

import math

from ..sim.actions import autopilot_action, motors_action
from ..sim.autopilot import ATTITUDE, MOTORS, Autopilot, rates_to_arrive
from ..sim.dynamics import Airframe, Body, drag_body, wrench_body
from ..sim.onboard import Avionics
from ..sim.region import from_keep_out
from ..sim.rotations import cos_tilt, rotate, tilt_towards, unrotate
from ..sim.simd import (
    Real,
    Struct,
    Vec3,
    Vec4,
    clip,
    inline,
    maximum,
    minimum,
    norm,
    shortened,
    vec,
)
from ..sim.tasks.settings import AttitudeTask
from ..sim.vehicle import GRAVITY_MPS2
from .envelope import AttitudeEnvelope

_SETTLE_INSIDE_M = 0.15
_FASTEST_TURN_RAD_S = 5.0
_BRAKING_MPS2 = 6.0
_RATES_LEAD_S = 0.04  # the autopilot's rate loop lags by about this
_LEAST_LIFT_MPS2 = 0.35 * GRAVITY_MPS2
_MOST_LIFT_MPS2 = 1.8 * GRAVITY_MPS2


class BackupGains(Struct):
    position_per_s2: Vec3
    velocity_per_s: Vec3
    tilt_per_s: float
    rate_per_s: Vec3
    lead: float
    tan_tilt: float
    tan_storm_tilt: float


class Forecast(Struct):
    """A vehicle as the filter imagines it, from measurements and estimates alone."""

    airframe: Airframe
    body: Body
    autopilot: Autopilot
    wind_world: Vec3
    torque_bias_body: Vec3
    thrust_scale: Real
    margin_m: Vec3


def backup_gains(task: AttitudeTask, envelope: AttitudeEnvelope) -> BackupGains:
    turning = 1 / envelope.turn_time_s
    sideways = 0.5 * turning
    vertical = min(7.0, 0.6 / (task.vehicle.motor_lag_s + task.delay_s[1]))
    return BackupGains(
        position_per_s2=(sideways**2 / 2, sideways**2 / 2, vertical**2 / 4),
        velocity_per_s=(sideways, sideways, vertical),
        tilt_per_s=turning,
        lead=min(task.vehicle.motor_lag_s / 0.04, 1.0) ** 2,
        tan_storm_tilt=math.tan(math.radians(envelope.storm_tilt_deg)),
        rate_per_s=(3 * turning, 3 * turning, turning),
        tan_tilt=math.tan(math.radians(envelope.backup_tilt_deg)),
    )


@inline
def _retreat_m(avionics: Avionics, forecast: Forecast) -> Vec3:
    """From the vehicle to the nearest place that is comfortably inside the margins."""
    region, position = avionics.region, forecast.body.position_world
    inset, middle = forecast.margin_m + _SETTLE_INSIDE_M, (region.low_m + region.high_m) * 0.5
    low, high = minimum(region.low_m + inset, middle), maximum(region.high_m - inset, middle)
    retreat = clip(position, low, high) - position
    for k in range(len(region.keep_outs)):
        offset, radius_m = from_keep_out(region, k, position)
        direction = offset * (1 / (norm(offset) + 1e-6))
        retreat += direction * maximum(radius_m + norm(direction * inset) - norm(offset), 0.0)
    return clip(retreat, -1.0, 1.0)


@inline
def wanted_thrust_world(gains: BackupGains, avionics: Avionics, forecast: Forecast) -> Vec3:
    """In m/s^2, within the tilt that the backup may use. Height comes first."""
    frame, body = forecast.airframe, forecast.body
    drag = rotate(body.quaternion, drag_body(frame, body, body.rotor_speeds, forecast.wind_world))
    steering = (
        gains.position_per_s2 * _retreat_m(avionics, forecast)
        - gains.velocity_per_s * body.velocity_world
    )
    wanted = vec(shortened(steering.xy, _BRAKING_MPS2), steering.z) - drag * (1 / frame.mass_kg)
    lift = clip(wanted.z + GRAVITY_MPS2, _LEAST_LIFT_MPS2, _MOST_LIFT_MPS2)
    # The steepest tilt is kept for the winds that need it, where the vehicle turns slowly.
    needed = 1.5 * norm(drag.xy) * (1 / frame.mass_kg) * (1 / GRAVITY_MPS2)
    return vec(
        shortened(wanted.xy, lift * clip(needed, gains.tan_tilt, gains.tan_storm_tilt)), lift
    )


@inline
def backup_action(
    gains: BackupGains, avionics: Avionics, forecast: Forecast, thrust_world: Vec3
) -> Vec4:
    actions, body = avionics.actions, forecast.body
    lift = thrust_world.z * (1 / GRAVITY_MPS2) * (1 / forecast.thrust_scale)
    if actions.mode == ATTITUDE:
        tilt = tilt_towards(unrotate(forecast.autopilot.reference, thrust_world))
        return autopilot_action(actions, tilt, lift)
    seen = unrotate(body.quaternion, thrust_world)
    # About the angle to turn through, and never zero when upside down.
    turn_rad = vec(-seen.y, seen.x, 0.0) * (
        1 / maximum((norm(seen) + maximum(seen.z, 0.0)) * 0.5, 1e-3)
    )
    if actions.mode != MOTORS:
        return autopilot_action(
            actions, rates_to_arrive(turn_rad - _RATES_LEAD_S * body.rates_body), lift
        )
    frame = forecast.airframe
    drag = drag_body(frame, body, body.rotor_speeds, forecast.wind_world)
    upset = forecast.torque_bias_body + frame.drag_height_m * vec(-drag.y, drag.x, 0.0)
    rates = shortened(gains.tilt_per_s * turn_rad, _FASTEST_TURN_RAD_S)
    wanted = gains.rate_per_s * (rates - body.rates_body)
    # Asking for the shortfall again shortens slow rotors' lag, which keeps the loop damped.
    _, torque = wrench_body(frame, body, body.rotor_speeds, forecast.wind_world)
    present = (torque + forecast.torque_bias_body) * (1 / frame.inertia_kg_m2)
    turning = wanted + gains.lead * (wanted - present)
    upright = cos_tilt(body.quaternion)
    thrust = lift * clip(upright * 4, 0.0, 1.0) / maximum(upright, 0.4)
    return motors_action(actions, thrust, turning - upset * (1 / frame.inertia_kg_m2))
