"""A task's command delay and lag, which AirSim lacks, applied before a command is sent."""

import math

from ...sim.tasks.settings import AltitudeTask


class CommandLag:
    """Makes AirSim the plant that a policy was trained on: `paper` is `airsim` with these added."""

    def __init__(self, task: AltitudeTask) -> None:
        self._delay_s, self._lag_s = sum(task.delay_s) / 2, task.command_lag_s
        self._settled_mps = self._wanted_mps = 0.0
        self._steps: list[tuple[float, float]] = []  # when each change starts to act, and its size

    def command(self, climb_rate_mps: float, time_s: float) -> None:
        if climb_rate_mps != self._wanted_mps:
            self._steps.append((time_s + self._delay_s, climb_rate_mps - self._wanted_mps))
            self._wanted_mps = climb_rate_mps

    def mean_mps(self, from_s: float, span_s: float) -> float:
        """The steady rate that climbs as far over this span as the lagging command would."""
        while self._steps and from_s - self._steps[0][0] >= 15 * self._lag_s:
            self._settled_mps += self._steps.pop(0)[1]
        climb_m = sum(
            size * (self._ramp(from_s + span_s - start_s) - self._ramp(from_s - start_s))
            for start_s, size in self._steps
        )
        return self._settled_mps + climb_m / span_s

    def _ramp(self, since_s: float) -> float:
        """The climb that a unit step has caused."""
        since_s = max(since_s, 0.0)
        return since_s + (self._lag_s * math.expm1(-since_s / self._lag_s) if self._lag_s else 0.0)
