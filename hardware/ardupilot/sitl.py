"""The physics behind ArduCopter's own simulator (SITL), over its JSON interface.

SITL sends motor outputs and waits for the state that follows, so it runs in lockstep with us.
"""

import json
import math
import socket
import struct
import time

from ...sim.errors import InputError
from ...sim.plant import Plant
from ...sim.tasks.settings import AttitudeTask, Randomisation
from ...sim.vehicle import Vehicle
from ...sim.wind.settings import Wind
from .emulator import ned

_HEADER = struct.Struct("<HHI4H")
_PACKET_BYTES = {18458: 40, 29569: 72}
"""By magic number: 16 outputs, or 32."""
_PHYSICS_HZ = 2400
_OUTPUT_OF_ROTOR = (0, 3, 1, 2)
"""ArduCopter's quad X numbers its motors front right, rear left, front left, rear right."""
_QUAD_X_YAW_SIGNS = (-1, 1, -1, 1)
_SPIN_MIN, _SPIN_MAX, _THRUST_EXPO = 0.15, 0.95, 0.65


def rotor_speed(pwm_us: int) -> float:
    """The motor that ArduCopter's default thrust curve assumes, so that its thrust is linear."""
    throttle = min(max(((pwm_us - 1000) / 1000 - _SPIN_MIN) / (_SPIN_MAX - _SPIN_MIN), 0.0), 1.0)
    return math.sqrt((1 - _THRUST_EXPO) * throttle + _THRUST_EXPO * throttle**2)


class SitlPhysics:
    """Turns each servo packet into a reply."""

    def __init__(self, vehicle: Vehicle, wind: Wind, seed: int) -> None:
        if vehicle.rotor_yaw_signs != _QUAD_X_YAW_SIGNS:
            raise InputError(f"{vehicle.name}'s rotors do not turn as those of ArduCopter's quad X")
        self._task = AttitudeTask(vehicle=vehicle, wind=wind, randomisation=Randomisation())
        self._seed = seed
        self.frames = self.lost_frames = 0
        self._restart()

    def _restart(self) -> None:
        self.plant = Plant(self._task, self._seed, physics_dt_s=1 / _PHYSICS_HZ)
        self._steps = 0
        self._count: int | None = None
        self._reply = b""

    def answer(self, packet: bytes) -> bytes | None:
        """None for anything but a servo packet."""
        if len(packet) != _PACKET_BYTES.get(int.from_bytes(packet[:2], "little")):
            return None
        _, frame_rate_hz, count, *pwm_us = _HEADER.unpack_from(packet)
        if frame_rate_hz <= 10:  # SITL takes no step of 0.1 s or more
            return None
        if count == self._count:  # it missed our reply
            return self._reply
        if self._count is not None and count < self._count:
            self._restart()
        if self._count is not None:
            self.lost_frames += count - self._count - 1
        steps = max(1, round(_PHYSICS_HZ / frame_rate_hz))
        self.plant.command_rotors([rotor_speed(pwm_us[output]) for output in _OUTPUT_OF_ROTOR])
        self.plant.advance(steps * self.plant.dt_s)
        self._steps += steps
        self.frames += 1
        self._count, self._reply = count, self._state()
        return self._reply

    def _state(self) -> bytes:
        truth = self.plant.truth()
        position = truth.position_world - (0, 0, self._task.vehicle.leg_height_m)
        roll, pitch, yaw = ned.firmware_euler(truth.quaternion)
        # SITL finds keys by searching the text, so `velocity` must precede `velocity_wind`.
        state = {
            "timestamp": self._steps / _PHYSICS_HZ,
            "imu": {
                "gyro": (ned.BODY @ truth.rates_body).tolist(),
                "accel_body": (ned.BODY @ truth.specific_force_body).tolist(),
            },
            "position": (ned.WORLD @ position).tolist(),
            "attitude": (roll, pitch, yaw),
            "quaternion": ned.wxyz_of(roll, pitch, yaw),
            "velocity": (ned.WORLD @ truth.velocity_world).tolist(),
            "rng_1": truth.position_world[2] / max(math.cos(roll) * math.cos(pitch), 0.01),
            "velocity_wind": (ned.WORLD @ self.plant.wind_world).tolist(),
        }
        return f"\n{json.dumps(state, separators=(',', ':'), allow_nan=False)}\n".encode()


def listen(port: int) -> socket.socket:
    """A UDP socket on loopback alone."""
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        server.bind(("127.0.0.1", port))
    except OSError as error:
        server.close()
        raise InputError(f"cannot listen on UDP port {port}: {error.strerror}") from None
    return server


def serve(server: socket.socket, physics: SitlPhysics, duration_s: float = math.inf) -> None:
    server.settimeout(0.2)
    end_s = time.monotonic() + duration_s
    while time.monotonic() < end_s:
        try:
            packet, sender = server.recvfrom(256)
        except TimeoutError:
            continue
        if reply := physics.answer(packet):
            server.sendto(reply, sender)
