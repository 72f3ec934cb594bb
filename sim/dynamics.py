"""The forces on a quadrotor, and its rigid-body motion. docs/physics.md has the equations."""

import numpy as np

from .rotations import cos_tilt, cross, rotate, turned, unrotate
from .simd import (
    Mask,
    Quaternion,
    Real,
    Struct,
    Vec2,
    Vec3,
    Vec4,
    any_lane,
    dot,
    exp,
    inline,
    maximum,
    norm,
    sqrt,
    total,
    vec,
    where,
)
from .vehicle import AIR_DENSITY_KG_M3, GRAVITY_MPS2, Vehicle

_CONTACT_GAP_M = 0.003


class Airframe(Struct):
    mass_kg: Real
    inertia_kg_m2: Vec3
    max_thrust_n: Vec4
    rotor_x_m: Vec4
    rotor_y_m: Vec4
    yaw_torque_per_thrust_m: Vec4
    motor_lag_s: Real
    rotor_drag_ns_m: Vec2
    """In the rotor plane and across it, per unit of summed speed fractions."""
    body_drag_kg_m: Vec3
    drag_height_m: Real
    ground_effect_m: Real
    """Thrust gains (this / height)^2."""
    leg_height_m: Real
    arm_m: Real


class Body(Struct):
    position_world: Vec3
    velocity_world: Vec3
    quaternion: Quaternion
    rates_body: Vec3
    rotor_speeds: Vec4
    """Fractions of the top speed."""


def airframe_of(vehicle: Vehicle) -> Airframe:
    rotor_x_m, rotor_y_m = np.transpose(vehicle.rotor_positions_m)
    summed_hover_speed = 4 * vehicle.hover_speed_fraction
    return Airframe(
        mass_kg=vehicle.mass_kg,
        inertia_kg_m2=vehicle.inertia_kg_m2,
        max_thrust_n=vehicle.max_thrust_n,
        rotor_x_m=rotor_x_m,
        rotor_y_m=rotor_y_m,
        yaw_torque_per_thrust_m=np.multiply(vehicle.rotor_yaw_signs, vehicle.torque_per_thrust_m),
        motor_lag_s=vehicle.motor_lag_s,
        rotor_drag_ns_m=np.multiply(vehicle.rotor_drag_per_s, vehicle.mass_kg / summed_hover_speed),
        body_drag_kg_m=np.multiply(vehicle.drag_area_m2, AIR_DENSITY_KG_M3 / 2),
        drag_height_m=vehicle.drag_height_m,
        ground_effect_m=vehicle.ground_effect**0.5 * vehicle.propeller_radius_m / 4,
        leg_height_m=vehicle.leg_height_m,
        arm_m=vehicle.arm_m,
    )


@inline
def lag_factors(lag_s: Real, dt_s: float) -> Vec2:
    """What is left of a rotor's speed error at the end of a step, and on average over it."""
    steps = dt_s / maximum(lag_s, 1e-9)
    left = exp(-steps)
    return vec(left, (1 - left) / steps)


@inline
def spin_rotors(body: Body, commanded: Vec4, factors: Vec2) -> Vec4:
    """Advance the rotor speeds by a step, and return their mean over it."""
    error = body.rotor_speeds - commanded
    body.rotor_speeds = commanded + error * factors.x
    return commanded + error * factors.y


@inline
def drag_body(frame: Airframe, body: Body, rotor_speeds: Vec4, wind_world: Vec3) -> Vec3:
    airspeed_body = unrotate(body.quaternion, body.velocity_world - wind_world)
    rotors = frame.rotor_drag_ns_m.xxy * total(rotor_speeds)
    return -airspeed_body * (rotors + frame.body_drag_kg_m * norm(airspeed_body))


@inline
def _moment(thrusts_n: Vec4, arms_m: Vec4) -> Real:
    """Their dot product, arranged so that a balanced frame gets exactly zero despite rounding."""
    return dot(thrusts_n.yzw - thrusts_n.x, arms_m.yzw) + thrusts_n.x * total(arms_m)


@inline
def wrench_body(
    frame: Airframe, body: Body, rotor_speeds: Vec4, wind_world: Vec3
) -> tuple[Vec3, Vec3]:
    """The force (N) and torque (N m) of the rotors and the air. Gravity is not included."""
    nearness = frame.ground_effect_m / maximum(
        body.position_world.z, 2 * frame.ground_effect_m + 1e-6
    )
    thrusts_n = frame.max_thrust_n * rotor_speeds * rotor_speeds * (1 + nearness * nearness)
    drag = drag_body(frame, body, rotor_speeds, wind_world)
    torque = vec(
        _moment(thrusts_n, frame.rotor_y_m) - frame.drag_height_m * drag.y,
        frame.drag_height_m * drag.x - _moment(thrusts_n, frame.rotor_x_m),
        _moment(thrusts_n, frame.yaw_torque_per_thrust_m),
    )
    return vec(drag.xy, drag.z + total(thrusts_n)), torque


@inline
def angular_acceleration(frame: Airframe, rates_body: Vec3, torque_body: Vec3) -> Vec3:
    gyroscopic = cross(rates_body, frame.inertia_kg_m2 * rates_body)
    return (torque_body - gyroscopic) * (1 / frame.inertia_kg_m2)


@inline
def integrate(frame: Airframe, body: Body, force: Vec3, torque: Vec3, dt_s: float) -> None:
    """One semi-implicit Euler step in free air, as PyBullet takes it, from a body-frame wrench."""
    pushed = rotate(body.quaternion, force) * (1 / frame.mass_kg)
    body.velocity_world += vec(pushed.xy, pushed.z - GRAVITY_MPS2) * dt_s
    body.position_world += body.velocity_world * dt_s
    if any_lane(total(abs(vec(body.quaternion.xyz, body.rates_body, torque))) > 0):
        body.rates_body += angular_acceleration(frame, body.rates_body, torque) * dt_s
        body.quaternion = turned(body.quaternion, body.rates_body * (dt_s / 2))


@inline
def touches_floor(frame: Airframe, body: Body) -> Mask:
    """The vehicle is a cylinder out to its rotors and down to its feet."""
    upright = cos_tilt(body.quaternion)
    reach = frame.leg_height_m * abs(upright) + frame.arm_m * sqrt(
        maximum(1 - upright * upright, 0.0)
    )
    return body.position_world.z < reach + _CONTACT_GAP_M


@inline
def rest_on_floor(frame: Airframe, body: Body) -> None:
    """The fast engine's contact: a vehicle that sinks to its feet stops there, level."""
    landed = body.position_world.z < frame.leg_height_m
    if any_lane(landed):
        heading = vec(0.0, 0.0, body.quaternion.z, body.quaternion.w + 1e-9)
        standing = vec(body.position_world.xy, frame.leg_height_m)
        body.position_world = where(landed, standing, body.position_world)
        body.velocity_world = where(landed, 0.0, body.velocity_world)
        body.quaternion = where(landed, heading / norm(heading), body.quaternion)
        body.rates_body = where(landed, 0.0, body.rates_body)
