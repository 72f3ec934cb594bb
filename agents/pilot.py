"""A controller with its observation, filter and fallback, ready to fly a real vehicle."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..sim.computer import OnboardComputer
from ..sim.errors import InputError
from ..sim.signals import FilterStatus, Measurement, Setpoint, Vector
from ..sim.tasks.settings import Gains, Task
from .assembly import Controller, FleetController, equip, with_controller

_STATUSES = tuple(FilterStatus)


@dataclass(frozen=True, slots=True)
class Decision:
    proposed: Any
    """The controller's action, as it gave it."""
    action: Any
    """After the fallback and the filter: always finite and within range."""
    status: FilterStatus
    fallback: bool
    wind_world: list[float]
    """The estimate, m/s."""
    setpoint: Setpoint


class Pilot:
    """Everything is compiled by the constructor. Call `step` once every `task.period_s`."""

    def __init__(self, task: Task, controller: Controller) -> None:
        if isinstance(controller, FleetController):
            raise InputError("this controller reads a simulated fleet, so it cannot fly a vehicle")
        if task.kind == "attitude" and task.preset == "paper":
            raise InputError("the paper preset observes the true wind, which no vehicle measures")
        self.task, self.controller = with_controller(task, controller), controller
        self.computer = OnboardComputer(self.task)
        equip(self.task, self.computer.avionics, 1)
        self.set_target = self.computer.set_target
        getattr(controller, "attach", lambda _: None)(self.computer)
        if hasattr(controller, "layers"):
            self.step(Measurement(task.target_m, (0, 0, 0)))  # loads the network's kernel
        self.computer.reset()

    def reset(
        self,
        measurement: Measurement | None = None,
        target_world: Vector | None = None,
        heading_rad: float | None = None,
    ) -> None:
        """Start a flight. The heading to hold is by default that of the measurement."""
        if heading_rad is None:
            x, y, z, w = measurement.quaternion if measurement else (0, 0, 0, 1)
            heading_rad = float(np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))
        self.computer.reset(target_world, heading_rad)
        getattr(self.controller, "reset", lambda: None)()

    def step(self, measurement: Measurement) -> Decision:
        computer, controller = self.computer, self.controller
        computer.perceive(measurement)
        if isinstance(controller, Gains):
            proposed = computer.advice.copy()
        else:
            proposed = np.asarray(controller(computer.observation.copy())).ravel()
        action, status = computer.act(proposed)
        return Decision(
            proposed,
            action,
            _STATUSES[status],
            computer.in_fallback,
            computer.wind_world,
            computer.setpoint,
        )
