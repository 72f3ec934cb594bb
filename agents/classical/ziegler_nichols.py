"""Ziegler and Nichols' oscillation method, run automatically on the simulated altitude plant."""

from typing import NamedTuple

import numpy as np

from ...sim.errors import WindwardError
from ...sim.sensors import Sensors
from ...sim.tasks.settings import AltitudeTask, Faults, Gains, Randomisation
from ...sim.wind.settings import Wind
from .trial import Trial

_CANDIDATES = 16
_NUDGE_M = 0.02  # small, so that no limit is reached and the loop stays linear
_TEST_STEP_M = 0.3
_SETTLED_M = 0.01


class Oscillation(NamedTuple):
    """The proportional gain at which the loop swings steadily, and the period of the swing."""

    gain_per_s: float
    """In (m/s)/m: a hundred times the paper's, whose error is in cm."""
    period_s: float


def _in_still_air(task: AltitudeTask) -> AltitudeTask:
    """The nominal plant at its longest delay, with noiseless sensors."""
    return task.replace(
        wind=Wind(),
        sensors=Sensors(delay_s=task.sensors.delay_s),
        delay_s=task.delay_s[1],
        randomisation=Randomisation(),
        faults=Faults(),
        episode_s=60 * max(task.period_s, 1.0),
    )


def _below_target(task: AltitudeTask, distance_m: float) -> tuple[float, float, float]:
    x, y, z = task.target_m
    return x, y, z - min(distance_m, z / 2)


def find_oscillation(task: AltitudeTask) -> Oscillation:
    """Raise a purely proportional gain until a small swing no longer dies away."""
    trial = Trial(_in_still_air(task), _CANDIDATES)
    low, high = 0.01, 200.0
    for _ in range(3):
        candidates = np.geomspace(low, high, _CANDIDATES)
        gains = [Gains(name="PID", values={"proportional_per_s": gain}) for gain in candidates]
        # Differences drop the steady offset that an autopilot's slow sinking leaves.
        swings = np.diff(trial.heights_m(gains, _below_target(task, _NUDGE_M)), axis=0)
        settling, early, *_, late = np.array_split(
            swings, [len(swings) // 12, len(swings) // 3, -len(swings) // 4]
        )
        sustained = (late.std(axis=0) >= early.std(axis=0)) & (late.std(axis=0) > 1e-5)
        sustained |= np.abs(late).max(axis=0) > np.abs(settling).max(axis=0) * 2
        if sustained[0] or not sustained.any():
            raise WindwardError("no proportional gain makes this altitude plant swing steadily")
        first = int(sustained.argmax())
        low, high = candidates[first - 1 : first + 1]

    swing = swings[len(settling) :, first]
    rises = np.flatnonzero((swing[:-1] < 0) & (swing[1:] >= 0))
    crossings = rises + swing[rises] / (swing[rises] - swing[rises + 1])
    return Oscillation(float(low + high) / 2, float(np.diff(crossings).mean()) * task.period_s)


def ziegler_nichols_gains(task: AltitudeTask) -> Gains:
    """The classic rule, halved as often as it takes for a step to settle.

    The rule assumes a swing much slower than the sampling. On AirSim's own plant it is not.
    """
    ultimate = find_oscillation(task)
    proportional = 0.6 * ultimate.gain_per_s
    rule = {
        "proportional_per_s": proportional,
        "integral_per_s2": proportional / (ultimate.period_s / 2),
        "derivative": proportional * ultimate.period_s / 8,
    }
    candidates = [
        Gains(name="PID", values={name: gain / 2**halvings for name, gain in rule.items()})
        for halvings in range(4)
    ]
    trial = Trial(_in_still_air(task), len(candidates))
    heights_m = trial.heights_m(candidates, _below_target(task, _TEST_STEP_M))
    errors_m = np.abs(heights_m[-len(heights_m) // 3 :] - task.target_m[2]).max(axis=0)
    for gains, error_m in zip(candidates, errors_m, strict=True):
        if error_m < _SETTLED_M:
            return gains
    raise WindwardError("Ziegler-Nichols gains do not settle on this altitude plant")
