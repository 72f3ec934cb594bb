"""The meshes of a drone and of the wind arrow, all turned from profiles as on a lathe."""

import math
from collections.abc import Sequence

import numpy as np

from ..vehicle import Vehicle
from .picture import Array, Colour, Mesh

_FRAME: Colour = (150, 160, 176)
_METAL: Colour = (235, 239, 245)
_Z_TO_X = np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]])


def heading_matrix(angle_rad: float) -> Array:
    """Return the rotation by an angle about z."""
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def pointing_matrix(direction: Array) -> Array:
    """Return a rotation that turns x to a direction."""
    x, y, z = direction
    climb_rad = math.atan2(z, math.hypot(x, y))
    cos, sin = math.cos(climb_rad), math.sin(climb_rad)
    climb = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
    return np.asarray(heading_matrix(math.atan2(y, x)) @ climb)


def circle(points: int) -> Array:
    """Return a closed unit circle in the x-y plane."""
    angles = np.linspace(0, 2 * math.pi, points + 1)
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(points + 1)])


def lathe(profile: Sequence[tuple[float, float]], sides: int) -> Array:
    """Turn (radius, height) points, listed from the bottom up, about z."""
    rings = np.array([radius * circle(sides) + (0, 0, height) for radius, height in profile])
    corners = (rings[:-1, :-1], rings[:-1, 1:], rings[1:, 1:], rings[1:, :-1])
    return np.stack(corners, axis=2).reshape(-1, 4, 3)


def _rod(start: Array, end: Array, radius_m: float) -> Array:
    rod = lathe([(radius_m, 0), (radius_m, math.dist(start, end))], 5)
    return np.asarray(rod @ (pointing_matrix(end - start) @ _Z_TO_X).T + start)


def arrow(length_m: float, colour: Colour) -> Mesh:
    """Return an arrow along x, centred on the origin."""
    profile = [(0, -0.5), (0.045, -0.5), (0.045, 0.15), (0.14, 0.15), (0, 0.5)]
    return Mesh(length_m * lathe(profile, 10) @ _Z_TO_X.T, colour)


class DroneShape:
    """A quadrotor with a vehicle's rotor layout. The canopy and the front guards are coloured."""

    def __init__(self, vehicle: Vehicle, colour: Colour) -> None:
        arm, radius = vehicle.arm_m, vehicle.propeller_radius_m
        motors = np.array([(x, y, 0.0) for x, y in vehicle.rotor_positions_m])
        self.hubs_body = motors + np.array([0, 0, 0.15 * arm])
        hull = (0.5 * arm, 0.29 * arm, 0.24 * arm)
        canopy = lathe([(1, 0), (0.9, 0.5), (0.55, 0.9), (0, 1)], 10) * hull
        belly = lathe([(0, -0.6), (0.75, -0.55), (1, 0)], 10) * hull
        can = arm * lathe([(0, -0.05), (0.09, -0.05), (0.09, 0.1), (0, 0.17)], 6)
        guard = radius * lathe([(1.03, -0.05), (1.14, 0), (1.03, 0.05), (1.03, -0.05)], 14)
        disc = radius * lathe([(1, 0), (0, 0.01)], 14)
        feet = 0.8 * motors - (0, 0, min(vehicle.leg_height_m, arm))
        arms = [_rod(0.25 * motor, motor, 0.055 * arm) for motor in motors]
        legs = [_rod(0.6 * top, foot, 0.025 * arm) for top, foot in zip(motors, feet, strict=True)]
        front, rear = self.hubs_body[[0, 3]], self.hubs_body[[1, 2]]
        self.parts = [
            Mesh(np.concatenate([canopy, *(guard + hub for hub in front)]), colour),
            Mesh(np.concatenate([belly, *arms, *legs, *(guard + hub for hub in rear)]), _FRAME),
            Mesh(np.concatenate([can + motor for motor in motors]), _METAL),
            Mesh(np.concatenate([disc + hub for hub in self.hubs_body]), _METAL, opacity=0.13),
        ]
        blade = lathe([(0, 0), (1, 0.35), (0.6, 0.9), (0, 1)], 4) @ _Z_TO_X.T
        blade = blade * radius * (0.97, 0.13, 0.03)
        blades = np.concatenate([blade, blade @ heading_matrix(math.pi).T])
        self.propellers = [Mesh(blades, _METAL) for _ in motors]
