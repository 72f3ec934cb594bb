"""AirSim's Python client, in our frame and units, with its silent failures made loud."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ...sim.errors import InputError
from ...sim.settings import Triple
from ..link import LinkError, import_extra

DEFAULT_ADDRESS = "127.0.0.1:41451"
_PATIENCE_S = 3
_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class State:
    """In a world with x east, y north and z up, whose origin is where the vehicle spawns."""

    time_s: float
    """On the simulator's clock."""
    position_world: Triple
    velocity_world: Triple
    acceleration_world: Triple
    landed: bool


def _from_ned(vector: Any) -> Triple:
    return vector.y_val, vector.x_val, -vector.z_val


class Client:
    """Every failure is a `LinkError` that names the call.

    The library runs an event loop inside each call, so it gets a thread of its own: it then works
    in a notebook too, and Ctrl-C cannot leave it half way through a message.
    """

    def __init__(self, address: str | None = None) -> None:
        self.address = address or DEFAULT_ADDRESS
        try:
            parts = urlsplit(f"//{self.address}")
            host, port = parts.hostname, parts.port or 41451
        except ValueError:
            host = None
        if not host or parts.path:
            raise InputError(f"an AirSim address is HOST or HOST:PORT, got {self.address!r}")
        self._library = import_extra("cosysairsim", "airsim")
        self._thread = ThreadPoolExecutor(1, "airsim")
        self._moves: list[Any] = []
        self._lost: str | None = None
        self._api = self._thread.submit(self._open, host, port).result()
        try:
            self._call("ping", self._api.ping)
        except LinkError:
            self.close()
            raise LinkError(
                f"AirSim does not answer at {self.address}: start it with SimMode Multirotor, "
                "and give its address with --connect"
            ) from None

    def _open(self, host: str, port: int) -> Any:
        self._loop = asyncio.new_event_loop()
        # A broken connection is reported by the call that it breaks.
        self._loop.set_exception_handler(lambda _, context: logging.debug("%s", context))
        asyncio.set_event_loop(self._loop)
        return self._library.MultirotorClient(host, port, timeout_value=_PATIENCE_S)

    def _call(self, name: str, method: Callable[..., _T], *arguments: Any) -> _T:
        if self._lost:
            raise LinkError(self._lost)
        try:
            return self._thread.submit(method, *arguments).result()
        except Exception as error:
            if type(error).__name__ in ("TimeoutError", "TransportError"):
                self._lost = f"AirSim stopped answering, at {name}"
            raise LinkError(self._lost or f"AirSim refused {name}: {error}") from None

    def state(self) -> State:
        state = self._call("getMultirotorState", self._api.getMultirotorState)
        self._check_moves()
        motion = state.kinematics_estimated
        return State(
            time_s=state.timestamp / 1e9,
            position_world=_from_ned(motion.position),
            velocity_world=_from_ned(motion.linear_velocity),
            acceleration_world=_from_ned(motion.linear_acceleration),
            landed=state.landed_state == 0,
        )

    def move(self, velocity_world: Triple, duration_s: float) -> None:
        """Replace the running move. Never waits for it: a gap between moves costs height."""
        east, north, up = map(float, velocity_world)  # NumPy's float32 cannot be packed

        def send() -> None:
            self._moves.append(self._api.moveByVelocityAsync(north, east, -up, float(duration_s)))
            self._api.ping()  # the library sends only while it waits for some reply

        self._call("moveByVelocity", send)
        self._check_moves()

    def _check_moves(self) -> None:
        """A move replies when it ends, and the library's `join` would swallow its error."""
        errors = [move.error for move in self._moves if isinstance(move.error, str)]
        self._moves = [move for move in self._moves if move.error is None and move.result is None]
        if errors:
            raise LinkError(f"AirSim refused moveByVelocity: {errors[0]}")

    def take_control(self) -> None:
        """Without control, moves do nothing and still report success."""
        self._call("enableApiControl", self._api.enableApiControl, True)
        if not self._call("armDisarm", self._api.armDisarm, True) or not self.has_control():
            raise LinkError("AirSim did not give us control: check AllowAPIAlways in its settings")

    def has_control(self) -> bool:
        return bool(self._call("isApiControlEnabled", self._api.isApiControlEnabled))

    def release(self) -> None:
        self._call("armDisarm", self._api.armDisarm, False)
        self._call("enableApiControl", self._api.enableApiControl, False)

    def set_wind(self, wind_world: Triple) -> None:
        self._call("simSetWind", self._api.simSetWind, self._to_ned(wind_world))

    def place(self, position_world: Triple) -> None:
        """Level and at rest. Setting the pose alone would keep the velocity."""
        motion = self._library.KinematicsState()  # fields left unset would not be sent
        motion.position = self._to_ned(position_world)
        motion.orientation = self._library.Quaternionr(0.0, 0.0, 0.0, 1.0)
        motion.linear_velocity = motion.angular_velocity = self._to_ned((0, 0, 0))
        motion.linear_acceleration = motion.angular_acceleration = self._to_ned((0, 0, 0))
        self._call("simSetKinematics", self._api.simSetKinematics, motion, True)

    def reset(self) -> None:
        """AirSim's own reset drops control, and keeps the wind."""
        self._call("reset", self._api.reset)
        self.set_wind((0, 0, 0))

    def pause(self, paused: bool) -> None:
        self._call("simPause", self._api.simPause, paused)

    def _to_ned(self, vector_world: Triple) -> Any:
        east, north, up = map(float, vector_world)
        return self._library.Vector3r(north, east, -up)

    def close(self) -> None:
        if self._api is not None:
            self._thread.submit(self._shut).result()
            self._thread.shutdown()
            self._api, self._lost = None, "the connection to AirSim is closed"

    def _shut(self) -> None:
        self._api.client.close()
        tasks = asyncio.all_tasks(self._loop)
        for task in tasks:
            task.cancel()
        self._loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
        self._loop.close()
