"""From a thrust and an angular acceleration to four rotor speeds."""

import numpy as np

from .simd import (
    Real,
    Struct,
    Vec3,
    Vec4,
    clip,
    inline,
    largest,
    maximum,
    minimum,
    smallest,
    sqrt,
    where,
)
from .vehicle import GRAVITY_MPS2, Vehicle


class Mixer(Struct):
    """Thrust of each rotor, as a fraction of its top, per weight lifted and per rad/s^2."""

    lift: Vec4
    roll: Vec4
    pitch: Vec4
    yaw: Vec4
    least_thrust: float
    most_thrust: float


def mixer_of(vehicle: Vehicle, slowest: float, fastest: float) -> Mixer:
    """A mixer that keeps the rotors between two fractions of their top speed."""
    x, y = np.transpose(vehicle.rotor_positions_m)
    yaw_arms = np.multiply(vehicle.rotor_yaw_signs, vehicle.torque_per_thrust_m)
    effect = vehicle.max_thrust_n * np.array([np.ones(4), y, -x, yaw_arms])
    needed = np.diag([vehicle.mass_kg * GRAVITY_MPS2, *vehicle.inertia_kg_m2])
    lift, roll, pitch, yaw = np.linalg.solve(effect, needed).T
    return Mixer(
        lift=lift, roll=roll, pitch=pitch, yaw=yaw, least_thrust=slowest**2, most_thrust=fastest**2
    )


@inline
def mix_rotors(mixer: Mixer, thrust_per_weight: Real, angular_acceleration: Vec3) -> Vec4:
    """Rotor speed fractions. When rotors run out, yaw gives way first, then thrust, then tilt."""
    low, high = mixer.least_thrust, mixer.most_thrust
    tilting = mixer.roll * angular_acceleration.x + mixer.pitch * angular_acceleration.y
    spread = largest(tilting) - smallest(tilting)
    thrusts = mixer.lift * thrust_per_weight + tilting * (
        (high - low) / maximum(spread, high - low)
    )
    thrusts += maximum(low - smallest(thrusts), 0.0) - maximum(largest(thrusts) - high, 0.0)
    room = where(mixer.yaw * angular_acceleration.z > 0, high - thrusts, thrusts - low)
    reach = maximum(smallest(room * (1 / abs(mixer.yaw))), 0.0)
    thrusts += mixer.yaw * clip(angular_acceleration.z, -reach, reach)
    return sqrt(minimum(maximum(thrusts, low), high))


@inline
def lift_rotors(mixer: Mixer, thrust_per_weight: Real) -> Vec4:
    """`mix_rotors` with nothing to turn."""
    return sqrt(clip(mixer.lift * thrust_per_weight, mixer.least_thrust, mixer.most_thrust))
