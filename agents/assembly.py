"""Joins the simulator, the filter and the demonstrator into what a task describes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

from ..safety.filters import attach_safety
from ..sim.fleet import Engine, Fleet, WindFunction
from ..sim.onboard import Avionics
from ..sim.tasks.settings import Gains, Guidance, Task


class FleetController(ABC):
    """A controller that reads a simulated fleet's measurements in place of its observations."""

    @abstractmethod
    def start(self, fleet: Fleet) -> Callable[[], Any]:
        """Begin new flights, and return a function that gives the whole fleet's next actions."""


Controller: TypeAlias = Gains | FleetController | Callable[[Any], Any]
"""A classical controller, or anything that maps an observation to an action, such as a `Policy`."""


def with_controller(task: Task, controller: Controller) -> Task:
    """The task with the demonstrator that this controller needs.

    A classical controller flies as the demonstrator, and a policy keeps the one it learnt with.
    """
    if isinstance(controller, Gains):
        return task.replace(guidance=Guidance(demonstrator=controller), fallback=False)
    trained_on = getattr(controller, "task", None)
    if getattr(trained_on, "kind", None) == task.kind and task.guidance == Guidance():
        return task.replace(guidance=trained_on.guidance)  # type: ignore[union-attr]
    return task


def equip(task: Task, avionics: Avionics, count: int) -> None:
    """Set the filter, fallback and demonstrator hooks. The default demonstrator is the PID."""
    attach_safety(task, avionics)
    guidance = task.guidance
    if guidance.demonstrator or guidance.observe or guidance.imitation_weight or task.fallback:
        from .classical import default_gains, demonstrator_hook  # it flies fleets to tune itself

        gains = guidance.demonstrator or default_gains(task)
        avionics.demonstrate = demonstrator_hook(task, gains, count)


def build_fleet(
    task: Task, count: int, engine: Engine = "fast", wind: WindFunction | None = None
) -> Fleet:
    fleet = Fleet(task, count, engine)
    equip(task, fleet.sim.avionics, count)
    fleet.set_wind(wind)
    return fleet
