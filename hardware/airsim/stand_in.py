"""A stand-in for AirSim 1.8.1: its RPC methods and SimpleFlight's habits, over our physics."""

from __future__ import annotations

import inspect
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...sim.vehicle import GRAVITY_MPS2
from ..emulation.emulator import Emulator
from . import stand_in_wire as wire
from .rpc_server import Reply, RpcServer

if TYPE_CHECKING:
    from ...sim.plant import Plant

SPAWN_WORLD = np.array([0.0, 0.0, 0.35])
"""The origin of AirSim's frame, which is seldom on the floor."""
_WATCHDOG_S = 0.06
_POSITION_GAIN_PER_S = 1.5
_EPOCH_NS = 1_700_000_000 * 10**9
_LATER = object()  # what a method returns when its reply comes later
_REMOVED_BY = {"no-wind": "simSetWind", "no-move": "moveByVelocity"}


@dataclass
class _Move:
    """It replies when it ends: true if it ran its time or arrived, false if it was replaced."""

    velocity_world: Any
    end_s: float
    reply: Reply
    arrived: Callable[[], bool] = lambda: False


class StandIn(Emulator):
    """Requests are answered at once on the server's threads, and reach the plant in `serve`."""

    tick_s = 0.01

    def __init__(self, plant: Plant) -> None:
        super().__init__(plant)
        plant.set_wind((0, 0, 0))  # calm until a client sets a wind
        self.has_api_control = self.armed = False
        self.watchdog_trips = 0
        """Each empties the throttle's integrator."""
        self._time_s = self._goal_s = 0.0
        self._pause_at_s = math.inf
        self._ticks = 0
        self._loop = "idle"
        self._move: _Move | None = None
        self._continued: Reply | None = None
        self._changes: list[Callable[[], None]] = []
        self._velocity_goal = self._spot = self._acceleration = np.zeros(3)
        self._look()
        self._lock = threading.Lock()
        self._methods = self._rpc_methods()
        self._server = RpcServer(self._handle)
        self.address = self._server.address

    def mode(self) -> str:
        return self._loop if self.armed else "idle"

    def close(self) -> None:
        self._server.close()

    def serve(self, now_s: float) -> None:
        if "crash" in self.faults:
            self.close()
        with self._lock:
            self._ticks += 1
            self._time_s += 0.0 if self.paused else self.tick_s
            if "reset" in self.faults:
                self.faults.remove("reset")
                self._reset()
            while self._changes:
                self._changes.pop(0)()
            self._look()
            if not self.paused:
                self._fly()
            lagging = "slow" in self.faults and self._ticks % 4 == 0
            self.paused = self._time_s >= self._pause_at_s or lagging or "paused" in self.faults
            if self._time_s >= self._pause_at_s and self._continued:
                self._continued(None, None)
                self._continued = None

    def _look(self) -> None:
        truth = self.plant.truth()
        self._position, self._velocity = truth.position_world, truth.velocity_world
        self._attitude, self._rates = truth.quaternion, truth.rates_body
        felt = wire.to_world(truth.quaternion, truth.specific_force_body)
        self._acceleration = felt - (0, 0, GRAVITY_MPS2)
        self._landed = self.plant.on_floor

    def _fly(self) -> None:
        move = self._move
        if move and (self._time_s >= move.end_s or move.arrived()):
            self._end_move(True)
        elif move and self.has_api_control and self.armed:
            self._velocity_goal, self._goal_s = move.velocity_world, self._time_s
            self._switch("velocity")
        if not self.armed:
            self._loop = "idle"
        elif self._loop == "velocity" and self._time_s - self._goal_s > _WATCHDOG_S + 1e-9:
            self.watchdog_trips += 1
            self._switch("hover")

        if self._loop == "idle":
            self.plant.command_rotors((0, 0, 0, 0))
        elif self._loop == "hover":
            climb_mps = _POSITION_GAIN_PER_S * (self._spot[2] - self._position[2])
            self.plant.command_climb_rate(climb_mps, self._spot[:2])
        else:
            self._spot = self._spot + self._velocity_goal * self.tick_s
            self.plant.command_climb_rate(self._velocity_goal[2], self._spot[:2])

    def _switch(self, loop: str) -> None:
        if loop != self._loop:
            self._loop, self._spot = loop, self._position
            self.plant.command_climb_rate(0.0)
            self.plant.empty_climb_integrator()

    def _handle(self, method: str, arguments: list[Any], reply: Reply) -> None:
        if "link-loss" in self.faults:
            return
        removed = any(_REMOVED_BY.get(fault) == method for fault in tuple(self.faults))
        function = None if removed else self._methods.get(method)
        count = len(arguments)
        if function is None or len(inspect.signature(function).parameters) != count:
            reply(f"server could not find function '{method}' with argument count {count}", None)
            return
        with self._lock:
            self._reply = reply
            try:
                result = function(*arguments)
            except (KeyError, TypeError, ValueError) as error:
                self.complaints.append(f"{method}: {error!r}")
                reply(f"function '{method}' threw an exception: {error!r}", None)
                return
            if result is not _LATER:
                reply(None, result)

    def _rpc_methods(self) -> dict[str, Any]:
        return {
            "ping": lambda: True,
            "getServerVersion": lambda: 1,
            "getMinRequiredClientVersion": lambda: 1,
            "enableApiControl": lambda on, name: setattr(self, "has_api_control", on),
            "isApiControlEnabled": lambda name: self.has_api_control,
            "armDisarm": self._arm,
            "takeoff": self._take_off,
            "land": lambda wait_s, name: self._start((0, 0, -0.2), wait_s, lambda: self._landed),
            "moveByVelocity": self._move_by_velocity,
            "cancelLastTask": lambda name: self._end_move(False),
            "getMultirotorState": self._state,
            "simGetGroundTruthKinematics": self._kinematics,
            "simSetVehiclePose": lambda pose, _, name: self._place(pose, self._velocity),
            "simSetKinematics": self._set_kinematics,
            "simSetWind": self._set_wind,
            "simPause": lambda on: setattr(self, "_pause_at_s", 0.0 if on else math.inf),
            "simIsPaused": lambda: self._time_s >= self._pause_at_s or "paused" in self.faults,
            "simContinueForTime": self._continue_for,
            "reset": self._reset,
        }

    def _arm(self, on: bool, name: str) -> bool:
        if self.has_api_control:
            self.armed = on
        return self.has_api_control

    def _take_off(self, wait_s: float, name: str) -> object:
        if np.linalg.norm(self._velocity) > 0.05:
            raise ValueError("cannot take off while moving")
        aim_m = self._position[2] + 2
        return self._start((0, 0, 0.5), wait_s, lambda: self._position[2] >= aim_m)

    def _move_by_velocity(
        self, north: float, east: float, down: float, duration_s: float, _: int, yaw: Any, name: str
    ) -> object:
        velocity = wire.vector_from({"x_val": north, "y_val": east, "z_val": down})
        if np.abs(velocity).max() > 1.001:
            self.complaints.append(f"a velocity of {velocity} m/s, beyond the task's 1 m/s")
        return self._start(velocity, duration_s, lambda: False)

    def _start(self, velocity: Any, duration_s: float, arrived: Callable[[], bool]) -> object:
        self._end_move(False)
        self._move = _Move(np.array(velocity), self._time_s + duration_s, self._reply, arrived)
        return _LATER

    def _end_move(self, completed: bool) -> None:
        if self._move:
            self._move.reply(None, completed)
        self._move = None

    def _kinematics(self, name: str) -> dict[str, Any]:
        offset = self._position - SPAWN_WORLD + (math.nan if "nan-state" in self.faults else 0)
        return wire.kinematics(
            offset, self._velocity, self._acceleration, self._attitude, self._rates
        )

    def _state(self, name: str) -> dict[str, Any]:
        timestamp_ns = _EPOCH_NS + round(self._time_s * 1e9)
        return wire.state(self._kinematics(name), timestamp_ns, self._landed)

    def _set_kinematics(self, motion: dict[str, Any], ignore_collision: bool, name: str) -> None:
        for field in ("angular_velocity", "linear_acceleration", "angular_acceleration"):
            wire.vector_from(motion[field])
        self._place(motion, wire.vector_from(motion["linear_velocity"]))

    def _place(self, pose: dict[str, Any], velocity: Any) -> None:
        position = wire.vector_from(pose["position"]) + SPAWN_WORLD
        self._teleport(position, velocity, wire.attitude_from(pose["orientation"]))

    def _teleport(self, position: Any, velocity: Any, attitude: Any) -> None:
        self._position = self._spot = position
        self._velocity, self._landed = velocity, False
        self._changes.append(lambda: self.plant.place(position, velocity, attitude))

    def _set_wind(self, wind: dict[str, float]) -> None:
        velocity = wire.vector_from(wind)
        self._changes.append(lambda: self.plant.set_wind(velocity))

    def _continue_for(self, seconds: float) -> object:
        self._pause_at_s, self._continued = self._time_s + seconds, self._reply
        return _LATER

    def _reset(self) -> None:
        """The wind stays as it was."""
        self._end_move(False)
        self.has_api_control = self.armed = False
        self._loop = "idle"
        self._teleport(SPAWN_WORLD, np.zeros(3), (0, 0, 0, 1))
