"""A batch of vehicles flying one task, on either engine."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import stepping
from .building import simulation_of, start_box_m
from .errors import InputError
from .signals import Vector
from .simd import c_address
from .state import Totals
from .stepping import ADVANCE, BEGIN, FINISH, LOG, PULL, PUSH, RESET, TRUTH, operate
from .tasks.lookup import definition_of
from .tasks.settings import Task

Engine: TypeAlias = Literal["fast", "pybullet"]
WindFunction: TypeAlias = Callable[[Any, float], Any]
"""`wind(position, t)`: the air's velocity in m/s, at a position in m and a time in s."""

MOST_VEHICLES = 1_000_000


class Fleet:
    """`count` vehicles. Its arrays have a row for each, and every step rewrites them in place.

    `windward.agents.assembly.build_fleet` makes one with its filter and demonstrator attached.
    """

    def __init__(
        self, task: Task, count: int, engine: Engine = "fast", physics_dt_s: float | None = None
    ) -> None:
        if engine not in ("fast", "pybullet"):
            raise InputError(f"engine must be 'pybullet' or 'fast', got {engine!r}")
        if not 1 <= count <= MOST_VEHICLES:
            raise InputError(f"a fleet has 1 to {MOST_VEHICLES:,} vehicles, got {count}")
        self.task, self.count, self.engine = task, count, engine
        self.definition = definition_of(task)
        self.actor_size = self.definition.actor_size
        self.sim = simulation_of(task, self.definition, count, physics_dt_s)
        self.ticks_per_step: int = self.sim.ticks_per_step
        buffers = self.sim.buffers
        self.actions, self.advice = buffers.actions[:count], buffers.advice[:count]
        self.observations = buffers.observations[:count]
        self.final_observations = buffers.final_observations[:count]
        """In a step that ends an episode, its last observation."""
        self.rewards, self.costs = buffers.rewards[:count], buffers.costs[:count]
        self.terminated, self.truncated = buffers.terminated[:count], buffers.truncated[:count]
        self.truth = buffers.truth[:count]
        """The columns that `stepping` names, as of the last `reset`, `step` or `read_truth`."""
        self._log, self._given_wind = buffers.log[:count], buffers.given_wind[:count]
        self._wind: WindFunction | None = None
        self._restart = True
        self._sums: dict[str, NDArray[np.float64]] = {}
        self._bullet = None
        if engine == "pybullet":
            from .bullet import BulletEngine

            self._bullet = BulletEngine(task.vehicle, count, self.sim.dt_s, buffers.engine)

    @property
    def restart(self) -> bool:
        """Whether the step that ends an episode starts the next. If not, totals stop there."""
        return self._restart

    @restart.setter
    def restart(self, restart: bool) -> None:
        self._restart = self.sim.episodes.restart = restart

    @property
    def compiled_step(self) -> tuple[Any, int] | None:
        """`(function, address)`: `function(address)` steps from `actions`, with no Python."""
        if self._bullet or self._wind:
            return None
        return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(c_address(stepping.step)), self.sim._address

    def set_wind(self, wind: WindFunction | Vector | None) -> None:
        """Replace the task's wind by a function or a steady velocity; None brings it back."""
        self._wind = wind if callable(wind) else None
        self.sim.wind_is_given = wind is not None
        if wind is not None and not callable(wind):
            self._given_wind[:] = _three_numbers("the wind", wind)

    @property
    def mean_wind_world(self) -> NDArray[np.float32]:
        """Each vehicle's mean wind. Setting it keeps the turbulence and gusts, until a reset."""
        return np.array(self.sim.flights.air.mean_world)

    @mean_wind_world.setter
    def mean_wind_world(self, wind_world: Vector) -> None:
        self.sim.flights.air.mean_world = _three_numbers("the wind", wind_world)
        self.sim.flights.air.cap_mps = np.inf

    def set_target(self, target_world: Vector) -> None:
        """Move every vehicle's target. The next observation sees it."""
        x, y, z = _three_numbers("a target", target_world)
        self.task.safe_set.check_target((x, y, z))
        self.sim.flights.onboard.target_world = (x, y, z)

    def reset(
        self, seed: int | None, position: Vector | None = None, flights: Any = None
    ) -> NDArray[np.float32]:
        """Start new episodes, and return their observations.

        With a seed, vehicle k flies flight `flights[k]` (by default k) of that seed, whatever the
        engine or the fleet's size, and the totals start again. With None it flies its next one.
        """
        if seed is not None:
            flights = np.arange(self.count) if flights is None else np.asarray(flights)
            words = np.random.SeedSequence(seed).generate_state(flights.max() + 1)[flights]
            self.sim.flights.seed = np.column_stack([words >> 16, words & 0xFFFF])
            self.sim.flights.episode = 0
            self.sim.totals._blocks[:] = 0
            self._sums = {}
        if position is None:
            operate(self.sim, RESET | TRUTH, 0)
        else:
            self._reset_at(_three_numbers("a start position", position))
        if self._bullet:
            self._bullet.place(self.sim.flights, np.ones(self.count, bool))
        if self._wind:
            self._ask_wind(self._wind)
            operate(self.sim, stepping.OBSERVE | TRUTH, 0)
        observations: NDArray[np.float32] = self.observations
        return observations

    def _reset_at(self, position: list[float]) -> None:
        episodes = self.sim.episodes
        heading_rad, episodes.start_heading_rad = episodes.start_heading_rad, 0.0
        episodes.start_low_m = episodes.start_high_m = position
        operate(self.sim, RESET | TRUTH, 0)
        episodes.start_low_m, episodes.start_high_m = start_box_m(self.task)
        episodes.start_heading_rad = heading_rad

    def step(self, actions: Any = None) -> None:
        """Fly one control period, on `actions` or on what the array of that name holds."""
        if actions is not None:
            self.actions[:] = actions
        self.advance(self.ticks_per_step, BEGIN, FINISH | TRUTH)

    def step_and_log(self, actions: Any, rows: int) -> Iterator[NDArray[np.float32]]:
        """Like `step`, yielding flight-log rows at `rows` even moments of the period."""
        self.actions[:] = actions
        ticks = self.ticks_per_step // rows
        for row in range(rows):
            last = row == rows - 1
            remaining = self.ticks_per_step - row * ticks
            before = LOG if row else LOG | BEGIN
            self.advance(remaining if last else ticks, before, FINISH | TRUTH if last else 0)
            yield self._log

    def read_log_row(self) -> NDArray[np.float32]:
        operate(self.sim, LOG, 0)
        row: NDArray[np.float32] = self._log
        return row

    def read_truth(self) -> None:
        operate(self.sim, TRUTH, 0)

    def advance(self, ticks: int, before: int = 0, after: int = 0) -> None:
        """Take physics steps, with some of `stepping`'s stages before them and some after."""
        sim, bullet, wind = self.sim, self._bullet, self._wind
        if not bullet and not wind:
            operate(sim, before | ADVANCE | after, ticks)
            return
        for _ in range(ticks):
            operate(sim, before | (PUSH if bullet else ADVANCE | TRUTH), 1)
            before = 0
            if bullet:
                bullet.step()
                before = PULL
            if wind:
                operate(sim, before | TRUTH, 0)
                self._ask_wind(wind)
                before = 0
        operate(sim, before | after, 0)
        if after & FINISH and self._restart and (ended := self.terminated | self.truncated).any():
            if bullet:
                bullet.place(sim.flights, ended)
            if wind:
                self._ask_wind(wind)
                operate(sim, stepping.OBSERVE | TRUTH, 0)

    def _ask_wind(self, wind: WindFunction) -> None:
        for k, row in enumerate(self.truth.astype(float)):
            velocity = wind(row[stepping.POSITION], round(row[stepping.TIME], 5))
            self._given_wind[k] = _three_numbers("what wind(position, t) returns", velocity)

    def totals(self) -> dict[str, NDArray[np.float64]]:
        """Each field of `Totals`, and `reward_NAME` for each term, since the last seeded reset."""
        totals = self.sim.totals
        latest = {name: getattr(totals, name) for name in Totals._fields}
        terms = latest.pop("reward_terms").T
        latest |= {
            f"reward_{name}": terms[k] for k, name in enumerate(self.definition.reward_terms)
        }
        totals._blocks[:] = 0  # float32 sums would stop growing
        self._sums = {name: self._sums.get(name, 0) + v.astype(float) for name, v in latest.items()}
        return dict(self._sums)

    def close(self) -> None:
        if self._bullet:
            self._bullet.close()


def _three_numbers(what: str, value: Any) -> list[float]:
    try:
        x, y, z = (float(number) for number in value)
    except (TypeError, ValueError):
        x = y = z = float("nan")
    if not abs(x) + abs(y) + abs(z) < 1e6:
        raise InputError(f"{what} must be three finite numbers (x, y, z), got {value!r}")
    return [x, y, z]
