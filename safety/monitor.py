"""Hands control to the classical controller, for the rest of the flight, when a policy fails."""

from ..sim.autopilot import CLIMB
from ..sim.onboard import Avionics, Onboard
from ..sim.simd import Hook, Struct, dot, kernel, maximum, norm, vec, where
from ..sim.tasks.settings import Task

_FOUGHT_CORRECTION = 0.1
_FIGHTING_SHARE = 0.5
_LOST_M = 0.5
_LEAST_CLOSING_MPS = 0.05


class Monitor(Struct):
    patience_steps: float


@kernel
def watch(monitor: Monitor, avionics: Avionics, onboard: Onboard, block: int) -> None:
    """A policy fails by an invalid action, by fighting the filter, or by staying far away."""
    error = onboard.target_world - onboard.body.position_world
    if avionics.actions.mode == CLIMB:
        error = vec(0.0, 0.0, error.z)
    distance_m = norm(error)
    closing = dot(error, onboard.body.velocity_world) > _LEAST_CLOSING_MPS * distance_m
    memory = onboard.monitor_memory
    fought = onboard.correction > _FOUGHT_CORRECTION
    fighting = memory.x + (fought - memory.x) / monitor.patience_steps
    lost_steps = where(distance_m > _LOST_M, maximum(memory.y + where(closing, -0.5, 1), 0.0), 0.0)
    onboard.monitor_memory = vec(fighting, lost_steps)
    invalid = onboard.status > 0
    onboard.fallback |= (
        invalid | (fighting > _FIGHTING_SHARE) | (lost_steps > monitor.patience_steps)
    )
    onboard.action = where(onboard.fallback, onboard.advice, onboard.action)


def monitor_hook(task: Task) -> Hook:
    return Hook.of(watch, Monitor(patience_steps=max(3.0 / task.period_s, 10.0)))
