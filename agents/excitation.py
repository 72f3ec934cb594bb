"""A flight made for `windward identify`: the PID, stirred so that lag, delay and drag show."""

import math
from typing import Any, Protocol

import numpy as np

from ..sim.errors import InputError
from ..sim.signals import Vector
from ..sim.tasks.settings import Guidance, Task

_CIRCLE_HZ = 0.4
_MOST_RADIUS_M = 0.5
_BOB_HZ = 0.55
_RISE_S = 3.0
# Around the corner of a motor's lag and well above it, which tells lag from delay.
_SHAKE_HZ = (1.3, 3.1, 6.7)
_SHAKE = 0.1
_ROTOR_SHAKE_HZ = (3.7, 4.9, 5.9, 7.9)
_ROTOR_SHAKE = 0.03


class _Computer(Protocol):
    advice: Any

    def set_target(self, target_world: Vector) -> None: ...


class Excitation:
    """Circles and bobs around the target, and shakes the thrust. It stays behind the filter."""

    name = "excitation"

    def __init__(self, task: Task) -> None:
        if task.kind != "attitude" or task.preset == "paper":
            raise InputError("the excitation flight is for the attitude task's tuned preset")
        from .classical import default_gains

        self.task = task.replace(guidance=Guidance(demonstrator=default_gains(task)))
        self._radius_m = min(_MOST_RADIUS_M, 0.6 * task.safe_set.clearance_m(task.target_m))
        self._steps = 0

    def attach(self, computer: _Computer) -> None:
        """Whatever flies this hands over the `Fleet` or `OnboardComputer` that runs the PID."""
        self._computer = computer

    def reset(self) -> None:
        self._steps = 0

    def __call__(self, observation: Any) -> Any:
        t_s = self._steps * self.task.period_s
        self._steps += 1
        strength, turn = min(t_s / _RISE_S, 1.0), math.tau * t_s
        around = _CIRCLE_HZ * turn
        offset = np.array([math.cos(around), math.sin(around), 0.4 * math.sin(_BOB_HZ * turn)])
        self._computer.set_target(self.task.target_m + strength * self._radius_m * offset)
        shake = np.full(4, _SHAKE * np.sin(np.multiply(_SHAKE_HZ, turn)).sum())
        if self.task.action == "motors":
            shake += _ROTOR_SHAKE * np.sin(np.multiply(_ROTOR_SHAKE_HZ, turn))
        else:
            shake[:3] = 0
        return np.clip(np.ravel(self._computer.advice) + strength * shake, -1, 1)
