"""What `windward fly airsim` needs to know."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ...sim.errors import InputError
from ...sim.plant import Plant
from ...sim.tasks.settings import AltitudeTask, Task
from ...sim.vehicles import load_vehicle
from ..link import Link, Target
from ..refusals import refuse_fast_climb_commands
from .link import AirSimLink
from .stand_in import StandIn

if TYPE_CHECKING:
    from pathlib import Path

    from ...sim.flight_log import FlightLog
    from ..clock import Clock
    from ..emulation.emulator import Emulator


def is_overrun(step_s: Any, period_s: float) -> Any:
    """Whether a step's length on AirSim's clock is off by more than a tenth."""
    return abs(step_s - period_s) > 0.1 * period_s + 1e-6


@dataclass(frozen=True)
class AirSimTarget(Target):
    """AirSim's default quadrotor under SimpleFlight. `seed` draws the wind."""

    seed: int = 0
    name = "airsim"
    runs_in_lockstep = True
    emulator_faults: ClassVar[dict[str, str]] = {
        "link-loss": "the server stops answering",
        "crash": "the server closes the connection",
        "reset": "someone resets the simulator",
        "paused": "someone pauses the simulator",
        "slow": "the simulator's clock runs at three quarters of real time",
        "nan-state": "the position becomes NaN",
        "no-wind": "the server no longer knows simSetWind",
        "no-move": "the server no longer knows moveByVelocity",
    }

    def default_task(self) -> AltitudeTask:
        return AltitudeTask(plant="airsim")

    def fit(self, task: Task) -> AltitudeTask:
        if task.kind != "altitude" or task.vehicle != load_vehicle("airsim"):
            raise InputError(
                f"this is for the {task.kind} task on {task.vehicle.name}, and AirSim flies the "
                "altitude task on its default quadrotor. Train one with: "
                "windward train altitude --plant airsim"
            )
        refuse_fast_climb_commands(task)
        return task

    def with_seed(self, seed: int) -> AirSimTarget:
        return AirSimTarget(seed)

    def link(self, task: Task, address: str | None, clock: Clock) -> Link:
        return AirSimLink(self.fit(task), address, clock, self.seed)

    def emulator(self, task: Task, plant: Plant) -> Emulator:
        # The real one has no command lag and no wind of its own, whatever the policy's task has.
        return StandIn(Plant(self.default_task(), 0))

    def after_flight(self, log: FlightLog, folder: Path) -> dict[str, Any]:
        """How long each control period lasted on AirSim's clock."""
        flown, period_s = log.select(log["phase"] == "control"), log.meta["task"]["period_s"]
        if not len(flown) or flown["t_s"][-1] - flown["t_s"][0] <= period_s:
            return {}
        marks_s = np.arange(flown["t_s"][0], flown["t_s"][-1], period_s)
        steps_s = np.diff(np.interp(marks_s, flown["t_s"], flown["simulator_t_s"]))
        return {
            "shortest_simulator_step_s": round(float(steps_s.min()), 3),
            "longest_simulator_step_s": round(float(steps_s.max()), 3),
            "simulator_overruns": int(is_overrun(steps_s, period_s).sum()),
        }
