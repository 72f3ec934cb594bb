"""Gains that need no optimiser."""

from ...sim.errors import InputError
from ...sim.tasks.settings import Gains, Task
from .designs import design_of
from .ziegler_nichols import ziegler_nichols_gains


def default_gains(task: Task, name: str = "PID") -> Gains:
    """From the vehicle's parameters, or for altitude by Ziegler and Nichols' method."""
    if task.kind == "altitude":
        if name != "PID":
            raise InputError(f"the altitude task's classical controller is PID, not {name!r}")
        return ziegler_nichols_gains(task)
    design = design_of(task, name)
    return design.gains(design.start)
