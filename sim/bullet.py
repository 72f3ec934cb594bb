"""The PyBullet engine: it integrates the force and torque that it is given, and handles contact."""

import weakref
from typing import Any

import numpy as np
import pybullet

from .state import Flight
from .vehicle import GRAVITY_MPS2, Vehicle

_FLOOR_GROUP, _VEHICLE_GROUP = 1, 2


def _connect() -> int:
    """Leave client 0 to the viewer: PyBullet reports the camera of no other."""
    client: int = pybullet.connect(pybullet.DIRECT)
    if client == 0:
        client = pybullet.connect(pybullet.DIRECT)
        pybullet.disconnect(0)
    return client


class BulletEngine:
    """A world of vehicles that touch the floor and never each other. It is built once."""

    def __init__(self, vehicle: Vehicle, count: int, dt_s: float, rows: Any) -> None:
        self._rows = rows[:count]
        client = self._client = _connect()
        self.close = weakref.finalize(self, pybullet.disconnect, client)
        pybullet.setGravity(0, 0, -GRAVITY_MPS2, client)
        pybullet.setTimeStep(dt_s, client)
        plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, physicsClientId=client)
        self._add_body(plane, 0, _FLOOR_GROUP, _VEHICLE_GROUP)
        hull = pybullet.createCollisionShape(
            pybullet.GEOM_BOX,  # a cylinder would rock for ever on one contact point
            halfExtents=(vehicle.arm_m / 2**0.5, vehicle.arm_m / 2**0.5, vehicle.leg_height_m),
            physicsClientId=client,
        )
        self._bodies = [
            self._add_body(hull, vehicle.mass_kg, _VEHICLE_GROUP, _FLOOR_GROUP)
            for _ in range(count)
        ]

    def _add_body(self, shape: int, mass_kg: float, group: int, touches: int) -> int:
        client = self._client
        # Not maximal coordinates: those keep a stale world-frame inertia through a reset.
        body: int = pybullet.createMultiBody(mass_kg, shape, physicsClientId=client)
        pybullet.setCollisionFilterGroupMask(body, -1, group, touches, client)
        pybullet.changeDynamics(
            body, -1, linearDamping=0, angularDamping=0, lateralFriction=1, physicsClientId=client
        )
        return body

    def place(self, flights: Flight, chosen: Any) -> None:
        """Give the chosen bodies the mass and the pose of episodes that have just started."""
        frame, state, client = flights.airframe, flights.body, self._client
        masses, inertias = frame.mass_kg.tolist(), frame.inertia_kg_m2.tolist()
        positions, quaternions = state.position_world.tolist(), state.quaternion.tolist()
        for k in np.flatnonzero(chosen):
            body = self._bodies[k]
            pybullet.changeDynamics(
                body, -1, mass=masses[k], localInertiaDiagonal=inertias[k], physicsClientId=client
            )
            pybullet.resetBasePositionAndOrientation(body, positions[k], quaternions[k], client)
            pybullet.resetBaseVelocity(body, (0, 0, 0), (0, 0, 0), client)
            self._rows[k, :3] = positions[k]

    def step(self) -> None:
        """Apply each row's force and torque for one step, and write back the state."""
        client, world = self._client, pybullet.WORLD_FRAME
        for body, row in zip(self._bodies, self._rows.tolist(), strict=True):
            pybullet.applyExternalForce(body, -1, row[13:16], row[:3], world, client)
            pybullet.applyExternalTorque(body, -1, row[16:], world, client)
        pybullet.stepSimulation(client)
        for k, body in enumerate(self._bodies):
            position, quaternion = pybullet.getBasePositionAndOrientation(body, client)
            velocity, angular_velocity = pybullet.getBaseVelocity(body, client)
            self._rows[k, :13] = position + quaternion + velocity + angular_velocity
