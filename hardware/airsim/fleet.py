"""AirSim as an engine: it moves the vehicle, and the simulator's own code does everything else.

Start heights, gusts, the observation, the demonstrator, the filter and the reward are therefore
those of `windward/Altitude-v0` with the same seed.
"""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...agents.assembly import equip
from ...sim import stepping
from ...sim.fleet import Fleet
from ...sim.signals import Vector
from ...sim.tasks.settings import AltitudeTask
from ..clock import Clock
from ..link import LinkError
from .client import Client, State
from .command_lag import CommandLag
from .target import is_overrun

_POLL_S = 0.05
_MOVE_S = 5.0
_TRIM_S = 4.0  # a reset empties the integrator that carries the vehicle's weight
_STALLED_S = 5.0


class AirSimFleet(Fleet):
    """One vehicle, timed on AirSim's clock at any ClockSpeed. AirSim is paused between steps."""

    def __init__(self, task: AltitudeTask, address: str | None, clock: Clock | None = None) -> None:
        super().__init__(task, 1)
        equip(task, self.sim.avionics, 1)
        self.restart = False
        self._task, self._clock = task, clock or Clock()
        self._lag = CommandLag(task)
        self._clock_speed = 1.0
        self._origin_world: Any = None
        self._wind_world: list[float] | None = None
        self._step_start_s = self._due_s = 0.0
        self.step_s = task.period_s
        """How long the last step took on AirSim's clock."""
        self.overruns = 0
        self._client = Client(address)
        self._state = self._client.state()

    @property
    def compiled_step(self) -> None:
        return None

    def reset(
        self, seed: int | None, position: Vector | None = None, flights: Any = None
    ) -> NDArray[np.float32]:
        observations = super().reset(seed, position, flights)
        client = self._client
        client.pause(False)
        client.reset()
        if self._origin_world is None:
            self._find_floor()
        client.take_control()
        start = tuple(self.truth[0, stepping.POSITION] + self._origin_world)
        client.place(start)
        trimmed_s = client.state().time_s + _TRIM_S
        while self._state.time_s < trimmed_s:
            client.move((0, 0, 0), _MOVE_S)
            self._wait(min(1.0, max(trimmed_s - self._state.time_s, _POLL_S)))
        client.place(start)
        client.pause(True)
        self._lag, self._wind_world = CommandLag(self._task), None
        return observations

    def _find_floor(self) -> None:
        """The vehicle drops from its spawn point, which is the origin of AirSim's frame."""
        self._state = self._client.state()
        for _ in range(20):
            self._wait(0.5)
            if math.hypot(*self._state.velocity_world) < 0.01:
                legs = (0, 0, self.task.vehicle.leg_height_m)
                self._origin_world = np.subtract(self._state.position_world, legs)
                return
        raise LinkError("AirSim's vehicle did not come to rest after a reset: is there a floor?")

    def advance(self, ticks: int, before: int = 0, after: int = 0) -> None:
        stepping.operate(self.sim, before | stepping.TRUTH, 0)
        if before & stepping.BEGIN:
            self._begin_step()
        start_s, span_s = self._due_s, ticks * self.sim.dt_s
        self._due_s += span_s
        done = 0
        while done < ticks:
            left_s = self._due_s - self._state.time_s
            poll_s = max(min(left_s, _POLL_S), self.sim.dt_s / 2)
            self._send(poll_s)
            earlier = self._state
            if left_s > self.sim.dt_s / 2:
                self._wait(poll_s)
            reached = round((self._state.time_s - start_s) / self.sim.dt_s)
            count = min(max(reached, done + 1), ticks) - done
            self._follow(earlier, count)
            done += count
        if after & stepping.FINISH:
            self._client.pause(True)
            self.step_s = self._state.time_s - self._step_start_s
            self.overruns += is_overrun(self.step_s, self.task.period_s)
        stepping.operate(self.sim, after, 0)

    def _begin_step(self) -> None:
        self._client.pause(False)
        if not self._client.has_control():
            raise LinkError("AirSim was reset, or API control was taken away")
        self._state = self._client.state()
        self._step_start_s = self._due_s = self._state.time_s
        self._lag.command(float(self.sim.flights.onboard.action[0, 0]), self._due_s)

    def _send(self, span_s: float) -> None:
        self._client.move((0, 0, self._lag.mean_mps(self._state.time_s, span_s)), _MOVE_S)
        east, north, up = wind = self.truth[0, stepping.WIND].tolist()
        if wind != self._wind_world:
            self._client.set_wind((east, north, up))
            self._wind_world = wind

    def _wait(self, seconds: float) -> None:
        """Sleep for about this long on AirSim's clock, and take a new state."""
        clock, before_s = self._clock, self._state.time_s
        start_s = clock.now()
        while self._state.time_s == before_s:
            if clock.now() - start_s > _STALLED_S:
                raise LinkError("AirSim's clock stands still: is it paused?")
            clock.sleep(seconds / self._clock_speed)
            self._state = self._client.state()
        speed = (self._state.time_s - before_s) / max(clock.now() - start_s, 1e-6)
        self._clock_speed += 0.2 * (min(max(speed, 0.1), 100.0) - self._clock_speed)

    def _follow(self, earlier: State, ticks: int) -> None:
        """Take the simulator's body along AirSim's path, tick by tick, as PyBullet does."""
        state, engine = self._state, self.sim.buffers.engine[0]
        start, end = (np.subtract(s.position_world, self._origin_world) for s in (earlier, state))
        velocity, acceleration = np.array([state.velocity_world, state.acceleration_world])
        if not np.isfinite([end, velocity, acceleration]).all():
            raise LinkError("AirSim's state is not finite")
        engine[3:7] = 0, 0, 0, 1
        engine[7:10] = velocity
        for tick in range(1, ticks + 1):
            engine[0:3] = start + (end - start) * (tick / ticks)
            # The simulator feels an acceleration as the change in velocity over a tick.
            self.sim.flights.body.velocity_world = velocity - acceleration * self.sim.dt_s
            stepping.operate(self.sim, stepping.PULL | stepping.TRUTH, 0)

    def close(self) -> None:
        with suppress(LinkError):
            self._client.pause(False)
            self._client.reset()
        self._client.close()
