"""Reasons to refuse a policy that several kinds of drone share."""

from ..sim.errors import InputError
from ..sim.sensors import PROFILES
from ..sim.tasks.settings import Task
from .link import LONGEST_TICK_S

_TIME_CONSTANTS = ("drift_time_s", "estimator_time_s")


def refuse_better_sensors(task: Task, profile: str, advice: str) -> None:
    """The filter's margins come from the task's sensors, so these must not flatter the drone's."""
    better = [
        name
        for name, error in PROFILES[profile]
        if name not in _TIME_CONSTANTS and getattr(task.sensors, name) < error
    ]
    if better:
        raise InputError(
            f"the policy was trained with better sensors than `{profile}` (less "
            f"{', '.join(better[:3])}), so its filter would leave too little room. {advice}"
        )


def refuse_fast_climb_commands(task: Task) -> None:
    """An altitude adapter reads a height and sends a command no more often than this."""
    if task.period_s < LONGEST_TICK_S:
        raise InputError(
            f"the policy runs at {1 / task.period_s:g} Hz, and this link carries "
            f"{1 / LONGEST_TICK_S:g} Hz at most. Train one with a longer period"
        )
