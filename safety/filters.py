"""Puts a task's filter to work: on a fleet, on a pilot, or alone around any controller."""

from typing import Any

from ..sim.computer import OnboardComputer
from ..sim.onboard import Avionics
from ..sim.signals import FilterStatus, Measurement, Vector
from ..sim.tasks.settings import Task
from .altitude import altitude_filter
from .attitude import attitude_filter
from .envelope import envelope_of
from .monitor import monitor_hook

_STATUSES = tuple(FilterStatus)


def attach_safety(task: Task, avionics: Avionics) -> None:
    if task.safety != "none":
        avionics.filter = (
            altitude_filter(task) if task.kind == "altitude" else attitude_filter(task)
        )
    if task.fallback:
        avionics.monitor = monitor_hook(task)


class SafetyFilter:
    """The robust filter by itself. Call it once every `task.period_s`, and send what it returns.

    It estimates the wind from the measurements and from the actions that it has returned.
    """

    def __init__(self, task: Task) -> None:
        self.task = task.replace(safety="robust", fallback=False)
        self.envelope = envelope_of(self.task)
        self._computer = OnboardComputer(self.task)
        attach_safety(self.task, self._computer.avionics)

    def reset(self, heading_rad: float = 0.0) -> None:
        """Start a new flight. `attitude` actions are relative to the heading."""
        self._computer.reset(heading_rad=heading_rad)

    def __call__(self, measurement: Measurement, action: Vector) -> tuple[Any, FilterStatus]:
        safe, status = self._computer.act(action, measurement)
        return safe, _STATUSES[status]
