"""The adapter that `windward fly airsim` flies."""

import math
import statistics
from collections.abc import Iterator
from contextlib import suppress

from ...sim.plant import Plant
from ...sim.signals import Measurement, Setpoint
from ...sim.tasks.settings import AltitudeTask
from ...sim.vehicle import GRAVITY_MPS2
from ..clock import Clock
from ..link import Check, Link, LinkError, Reading
from .client import Client, State
from .command_lag import CommandLag

_TICK_S = 0.05
_MOVE_S = 1.0  # outlasts any stall that the supervisor tolerates
_CLIMB_MPS, _DESCENT_MPS = 0.5, 0.4
_CLOCK_SPEEDS = (0.8, 1.25)
_LONGEST_CALL_S = 0.1


class AirSimLink(Link):
    """Flies by velocity alone, and blows the task's wind through the simulator."""

    def __init__(self, task: AltitudeTask, address: str | None, clock: Clock, seed: int) -> None:
        self._task, self._address, self._clock = task, address, clock
        self._weather = Plant(task, seed)  # it stays on the floor: only its wind is used
        self._wind_world: tuple[float, ...] | None = None
        self._lag = CommandLag(task)
        self._client: Client
        self._state: State
        self._origin: State
        self._sampled_s = -math.inf
        self._connected = self._in_control = False
        self._problem: str | None = None

    def connect(self) -> None:
        self._client = Client(self._address)
        self._connected = True
        self._state = self._origin = self._client.state()

    def preflight(self) -> list[Check]:
        first, start_s, calls_s = self._client.state(), self._clock.now(), []
        while self._clock.now() - start_s < 1.0:
            self._clock.sleep(_TICK_S)
            asked_s = self._clock.now()
            self.read()
            calls_s.append(self._clock.now() - asked_s)
        state = self._origin = self._state  # the spawn point need not be on the floor
        speed = (state.time_s - first.time_s) / (self._clock.now() - start_s)
        in_time = _CLOCK_SPEEDS[0] <= speed <= _CLOCK_SPEEDS[1]
        resting = state.landed and math.hypot(*state.velocity_world) < 0.05
        call_s = statistics.median(calls_s)
        return [
            Check(
                "clock",
                in_time,
                f"{speed:.2f} times real time"
                + ("" if in_time else ": unpause the simulator, and set its ClockSpeed to 1"),
            ),
            Check(
                "latency",
                call_s <= _LONGEST_CALL_S,
                f"{call_s * 1000:.1f} ms for a state; the limit is {_LONGEST_CALL_S * 1000:.0f} ms",
            ),
            Check("vehicle", resting, "at rest" if resting else "in the air: reset the simulator"),
            self._check_methods(),
        ]

    def _check_methods(self) -> Check:
        try:
            self._client.set_wind((0, 0, 0))
            self._client.move((0, 0, 0), 0.0)
            self._clock.sleep(2 * _TICK_S)
            self._client.state()
        except LinkError as error:
            return Check("methods", False, f"{error}: is the server AirSim 1.8?")
        return Check("methods", True, "simSetWind and moveByVelocity answer")

    def read(self) -> Reading:
        state = self._client.state()
        if (elapsed_s := state.time_s - self._state.time_s) != 0:
            self._sampled_s = self._clock.now()
        self._state, taken_over = state, None
        if self._in_control and not self._client.has_control():
            self._in_control, taken_over = False, "AirSim was reset, or API control was taken away"
        elif self._in_control and not self._problem:
            self._blow(min(max(elapsed_s, 0.0), _MOVE_S))
        (x, y, _), (x0, y0, _) = state.position_world, self._origin.position_world
        measurement = Measurement(
            position_world=(x - x0, y - y0, self._height_m),
            velocity_world=state.velocity_world,
            # The altitude task needs no attitude, so this is the state of a level vehicle.
            specific_force_body=(0.0, 0.0, GRAVITY_MPS2 + state.acceleration_world[2]),
        )
        extras = {"simulator_t_s": state.time_s - self._origin.time_s}
        return Reading(measurement, self._sampled_s, None, self._problem, taken_over, extras)

    @property
    def _height_m(self) -> float:
        above_m = self._state.position_world[2] - self._origin.position_world[2]
        return above_m + self._task.vehicle.leg_height_m

    def _blow(self, elapsed_s: float) -> None:
        self._weather.advance(elapsed_s)
        east, north, up = self._weather.wind_world.tolist()
        if (east, north, up) != self._wind_world:
            try:
                self._client.set_wind((east, north, up))
            except LinkError as error:
                self._problem = str(error)  # the flight must not go on in calm air
            self._wind_world = east, north, up

    def take_off(self, height_m: float) -> Iterator[None]:
        """AirSim's own take-off aims 2 m up, at the ceiling."""
        self._client.take_control()
        self._in_control = True
        while abs(short_m := height_m - self._height_m) > 0.03:
            self._climb(min(_CLIMB_MPS, 2 * short_m))
            yield
        self._climb(0.0)

    def _climb(self, climb_rate_mps: float) -> None:
        self._client.move((0.0, 0.0, max(-1.0, min(1.0, climb_rate_mps))), _MOVE_S)

    def send(self, setpoint: Setpoint) -> None:
        self._lag.command(setpoint.climb_rate_mps or 0.0, self._state.time_s)
        self._climb(self._lag.mean_mps(self._state.time_s, _TICK_S))

    def hold(self) -> None:
        self._lag = CommandLag(self._task)
        self._climb(0.0)

    def land(self) -> Iterator[None]:
        """Down is at rest, at the floor's height or in `landed_state`, which can come late."""
        moving_s = self._state.time_s
        while self._in_control and self._state.time_s - moving_s < 0.5:
            self._climb(-_DESCENT_MPS)
            yield
            low = self._state.landed or self._height_m < self._task.vehicle.leg_height_m + 0.1
            if not low or abs(self._state.velocity_world[2]) > 0.05:
                moving_s = self._state.time_s
        self._in_control = False
        self._client.release()

    def close(self) -> None:
        if self._connected:
            if self._wind_world is not None:
                with suppress(LinkError):
                    self._client.set_wind((0, 0, 0))  # it would outlast even a reset
            self._client.close()
            self._connected = False
