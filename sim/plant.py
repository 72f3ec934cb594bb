"""One simulated vehicle that takes an autopilot's commands: the physics behind each emulator."""

from typing import Any

import numpy as np

from . import stepping
from .autopilot import ATTITUDE, CLIMB, HOVER_CLIMB_INTEGRAL, MOTORS, RATES
from .fleet import Fleet
from .signals import Measurement, Vector
from .tasks.settings import Task

_ON_FLOOR_M = 0.005


class Plant:
    """It starts on the floor with its rotors stopped, in the task's wind. Commands act at once."""

    def __init__(self, task: Task, seed: int, physics_dt_s: float | None = None) -> None:
        self.task = task
        self._fleet = Fleet(task, 1, physics_dt_s=physics_dt_s)
        self._sim, self._flight = self._fleet.sim, self._fleet.sim.flights
        self._fleet.reset(seed, (*task.target_m[:2], task.vehicle.leg_height_m))
        self.dt_s: float = self._sim.dt_s
        self._owed_s = self._unmeasured_s = 0.0
        self._flight.body.rotor_speeds = 0.0
        self._mode = MOTORS
        self.command_rotors((0, 0, 0, 0))
        self.advance(task.period_s if task.kind == "attitude" else self.dt_s)

    @property
    def angle_boost(self) -> bool:
        return bool(self._sim.autopilot.angle_boost)

    @angle_boost.setter
    def angle_boost(self, boost: bool) -> None:
        self._sim.autopilot.angle_boost = boost

    def command_climb_rate(self, climb_rate_mps: float, over_xy: Vector | None = None) -> None:
        """Climb over a spot: by default, where the vehicle was when it entered this mode."""
        if self._mode != CLIMB:
            self._spot = self._flight.body.position_world[0, :2]
            _, _, z, w = self._flight.body.quaternion[0]
            self._flight.autopilot.reference = np.array([0, 0, z, w]) / np.hypot(z, w)
            self._flight.autopilot.climb_integral = HOVER_CLIMB_INTEGRAL
            self._flight.autopilot.climb_rate_mps = 0.0
        if over_xy is not None:
            self._spot = over_xy
        self._command(CLIMB, (climb_rate_mps, *self._spot, 0.0))

    def empty_climb_integrator(self) -> None:
        """Lose the trim that carries the weight, as AirSim does at each change of mode."""
        self._flight.autopilot.climb_integral = 0.0

    def command_attitude(self, quaternion: Vector, thrust_per_weight: float) -> None:
        """The thrust is before angle boost."""
        self._flight.autopilot.reference = quaternion
        self._command(ATTITUDE, (0.0, 0.0, 0.0, thrust_per_weight))

    def command_rates(self, rates_body: Vector, thrust_per_weight: float) -> None:
        self._command(RATES, (*rates_body, thrust_per_weight))

    def command_rotors(self, speed_fractions: Vector) -> None:
        self._command(MOTORS, np.clip(speed_fractions, 0, 1))

    def _command(self, mode: int, setpoint: Vector) -> None:
        if self._mode == MOTORS and mode != MOTORS:
            self._relax_autopilot()
        self._mode = self._sim.autopilot_mode = mode
        self._flight.setpoint_after = setpoint

    def _relax_autopilot(self) -> None:
        autopilot = self._flight.autopilot
        autopilot.target = self._flight.body.quaternion
        autopilot.target_rates = autopilot.rate_integral = autopilot.smoothed_rate_error = 0.0
        autopilot.hold_integral_mps2 = 0.0

    def advance(self, seconds: float) -> None:
        """Whole physics steps are taken; the remainder is carried to the next call."""
        self._owed_s += seconds
        ticks = int(self._owed_s / self.dt_s + 1e-3)
        self._owed_s -= ticks * self.dt_s
        self._unmeasured_s += ticks * self.dt_s
        self._fleet.advance(ticks, after=stepping.TRUTH)

    def truth(self) -> Measurement:
        return _measurement(self._flight)

    def measure(self) -> Measurement:
        """The sensors' reading. Drift and delay move on with time, however often this is called."""
        periods = int(self._unmeasured_s / self.task.period_s + 1e-3)
        self._unmeasured_s -= periods * self.task.period_s
        if not self.task.sensors.drift_mps and not self.task.sensors.delay_s:
            periods = 1
        now = self._flight.ticks.copy()
        for back in reversed(range(periods)):
            self._flight.ticks = now - back * self._sim.ticks_per_step  # the key of the noise
            self._fleet.advance(0, after=stepping.SENSE)
        return _measurement(self._flight.onboard)

    @property
    def wind_world(self) -> Any:
        return self._fleet.truth[0, stepping.WIND].astype(float)

    @property
    def rotor_speeds(self) -> Any:
        return self._flight.body.rotor_speeds[0].astype(float)

    @property
    def on_floor(self) -> bool:
        height_m = self._flight.body.position_world[0, 2]
        return bool(height_m < self.task.vehicle.leg_height_m + _ON_FLOOR_M)

    def set_wind(self, wind_world: Vector | None) -> None:
        """Replace the task's wind by a steady one; None brings it back."""
        self._fleet.set_wind(wind_world)

    def place(
        self,
        position_world: Vector,
        velocity_world: Vector = (0, 0, 0),
        quaternion: Vector = (0, 0, 0, 1),
    ) -> None:
        body = self._flight.body
        body.position_world, body.velocity_world = position_world, velocity_world
        body.quaternion, body.rates_body = quaternion, 0.0
        self._spot = body.position_world[0, :2]
        self._relax_autopilot()


def _measurement(holder: Any) -> Measurement:
    body = holder.body
    parts = (body.position_world, body.velocity_world, body.quaternion, body.rates_body)
    return Measurement(*(part[0].astype(float) for part in (*parts, holder.specific_force_body)))
