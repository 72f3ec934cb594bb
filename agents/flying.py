"""Flying a controller in the simulator: logged, scored, or one step at a time."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..sim.errors import InputError
from ..sim.fleet import Engine, Fleet, WindFunction
from ..sim.flight_log import ACTION, COLUMNS, PROPOSED, FlightLog
from ..sim.stepping import LOG_COLUMNS
from ..sim.tasks.settings import Gains, Task
from .assembly import Controller, FleetController, build_fleet, with_controller
from .policy import Policy

__all__ = ["Controller", "LiveFlight", "fly", "score"]

# Add a small number to one of these. Training uses the small numbers themselves.
TUNING_SEED = 1_000_000
VALIDATION_SEED = 2_000_000
EVALUATION_SEED = 3_000_000

_LOGGED_AT_LEAST_HZ = 10
_TOTALS_EVERY_STEPS = 10_000


def _flying_fleet(
    task: Task, controller: Controller, count: int, engine: Engine, wind: WindFunction | None
) -> Fleet:
    fleet = build_fleet(with_controller(task, controller), count, engine, wind)
    fleet.restart = False
    return fleet


def _actor(fleet: Fleet, controller: Controller) -> Callable[[], Any]:
    """A function that gives the whole fleet's next actions."""
    if isinstance(controller, Gains):
        return lambda: fleet.advice
    if isinstance(controller, Policy):
        if controller.observation_size != fleet.actor_size:
            raise InputError(f"this policy was not trained for the {fleet.task.kind} task given")
        return lambda: controller(fleet.observations)
    if isinstance(controller, FleetController):
        return controller.start(fleet)
    getattr(controller, "attach", lambda _: None)(fleet)
    getattr(controller, "reset", lambda: None)()
    size, takes_any = fleet.actions.shape[1], fleet.task.safety == "robust" or fleet.task.fallback

    def act() -> Any:
        action = np.ravel(controller(fleet.observations[0, : fleet.actor_size].copy()))
        if len(action) != size or action.dtype.kind not in "fiub":
            raise InputError(f"the controller must return {size} numbers, got {action}")
        if not takes_any and not np.isfinite(action).all():
            raise InputError(f"the controller's action must be finite, got {action}")
        return action

    return act


def _batches(controller: Controller, flights: int) -> list[range]:
    """A user's controller may keep state, so it flies one flight at a time."""
    if isinstance(controller, Gains | Policy | FleetController):
        return [range(flights)]
    return [range(k, k + 1) for k in range(flights)]


def rows_per_step(task: Task) -> int:
    return max(1, round(task.period_s * _LOGGED_AT_LEAST_HZ))


def _logged_columns(task: Task) -> dict[str, int]:
    unused = (*PROPOSED[1:], *ACTION[1:]) if task.kind == "altitude" else ()
    return {name: k for k, name in enumerate(COLUMNS[:LOG_COLUMNS]) if name not in unused}


def fly(
    task: Task,
    controller: Controller,
    seed: int,
    flights: int = 1,
    engine: Engine = "pybullet",
    wind: WindFunction | None = None,
) -> list[FlightLog]:
    """Fly and log whole episodes. A crashed flight's log ends at the crash."""
    batches = _batches(controller, flights)
    with closing(_flying_fleet(task, controller, len(batches[0]), engine, wind)) as fleet:
        return log_flights(fleet, controller, seed, batches)


def log_flights(
    fleet: Fleet, controller: Controller, seed: int, batches: list[range]
) -> list[FlightLog]:
    """Fly batches of numbered flights on a fleet that does not restart its episodes."""
    logs, task = [], fleet.task
    name = getattr(controller, "name", "policy")
    meta = {"task": fleet.task.model_dump(mode="json"), "controller": name, "seed": seed}
    for batch in batches:
        fleet.reset(seed, flights=batch)
        table, lengths = _record(fleet, _actor(fleet, controller))
        totals = fleet.totals()
        for k, flight in enumerate(batch):
            rows = table[: lengths[k], k].T.astype(float, order="C")
            columns = {name: rows[index] for name, index in _logged_columns(task).items()}
            columns["t_s"] = np.arange(lengths[k]) * (task.period_s / rows_per_step(task))
            outcome = {
                "flight": flight,
                "source": fleet.engine,
                "crashed": bool(totals["crashes"][k]),
                "violations": int(totals["violations"][k]),
            }
            logs.append(FlightLog(columns, meta | outcome))
    return logs


def _record(fleet: Fleet, act: Callable[[], Any]) -> tuple[Any, Any]:
    """Log rows by time and vehicle, and the number of rows of each vehicle."""
    steps, rows = fleet.task.episode_steps, rows_per_step(fleet.task)
    table = np.empty((steps * rows + 1, fleet.count, LOG_COLUMNS), np.float32)
    flown = np.full(fleet.count, steps)
    crashed = 0
    for step in range(steps):
        for k, row in enumerate(fleet.step_and_log(act(), rows), step * rows):
            table[k] = row
        if np.count_nonzero(fleet.terminated) > crashed:
            flown[fleet.terminated & (flown == steps)] = step + 1
            if (crashed := int(np.count_nonzero(fleet.terminated))) == fleet.count:
                break
    table[(step + 1) * rows] = fleet.read_log_row()
    return table, flown * rows + 1


def score(
    task: Task, controller: Controller, seed: int, flights: int
) -> dict[str, NDArray[np.float64]]:
    """Fly whole episodes on the fast engine, and return each one's `Fleet.totals`."""
    batches, scores = _batches(controller, flights), []
    fleet = _flying_fleet(task, controller, len(batches[0]), "fast", None)
    for batch in batches:
        fleet.reset(seed, flights=batch)
        act = _actor(fleet, controller)
        for step in range(task.episode_steps):
            fleet.step(act())
            if step % _TOTALS_EVERY_STEPS == _TOTALS_EVERY_STEPS - 1:
                fleet.totals()
        scores.append(fleet.totals())
    return {name: np.concatenate([each[name] for each in scores]) for name in scores[0]}


class LiveFlight:
    """One flight that goes on for as long as it is stepped, and whose target and wind can move."""

    def __init__(
        self, task: Task, controller: Controller, seed: int, engine: Engine = "pybullet"
    ) -> None:
        self.fleet = _flying_fleet(task, controller, 1, engine, None)
        self.task = self.fleet.task
        self.row_period_s = task.period_s / rows_per_step(task)
        self.set_target, self.set_wind = self.fleet.set_target, self.fleet.set_wind
        self.close = self.fleet.close
        self.fleet.reset(seed)
        self._rows = self._fly(_actor(self.fleet, controller))

    @property
    def crashed(self) -> bool:
        return bool(self.fleet.terminated[0])

    def step(self) -> dict[str, float]:
        """Fly on by `row_period_s`, and return the log row of the moment before."""
        return next(self._rows)

    def _fly(self, act: Callable[[], Any]) -> Iterator[dict[str, float]]:
        columns = _logged_columns(self.task)
        while True:
            for rows in self.fleet.step_and_log(act(), rows_per_step(self.task)):
                values = rows[0].tolist()
                yield {name: values[index] for name, index in columns.items()}
