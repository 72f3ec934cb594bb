"""Tunes a classical controller on a task's training winds, within the shared effort budget."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...sim.tasks.settings import AltitudeTask, AttitudeTask, Gains, Task
from ..budget import Effort, budget_wind
from .defaults import default_gains
from .designs import Design, design_of
from .search import Point, minimise
from .trial import Trial

Cost = Callable[[Gains, int], float]

_GENERATIONS, _QUICK_GENERATIONS = 120, 6
_FLIGHTS = 16
_AIMED_BUDGET = 0.95  # other flights than these must stay within the budget too
_CRASH_ERROR_M = 5.0
_DRIFT_COST = 0.001  # keeps a number that does not matter near its start


def tune(task: Task, name: str = "PID", quick: bool = False) -> Gains:
    """Optimise the default gains on the tuning seeds. The same task gives the same gains."""
    from ..flying import TUNING_SEED  # that module flies this package's controllers

    if task.kind == "altitude":
        start = default_gains(task, name)
        design = Design(start.values, lambda numbers: start.replace(values=numbers))
        cost = _altitude_cost(task)
    else:
        design, cost = design_of(task, name), _attitude_cost(task)

    def gains_at(point: Point) -> Gains:
        scaled = np.exp(point) * list(design.start.values())
        return design.gains(dict(zip(design.start, scaled.tolist(), strict=True)))

    def cost_at(point: Point, generation: int) -> float:
        """New flights in each generation, so that no gust is learnt by heart."""
        return cost(gains_at(point), TUNING_SEED + generation) + _DRIFT_COST * float(point @ point)

    generations = _QUICK_GENERATIONS if quick else _GENERATIONS
    return gains_at(minimise(cost_at, len(design.start), generations))


def _log_error(totals: Mapping[str, Any]) -> float:
    """The logarithm of the mean RMSE, with a crash counted as a far miss."""
    rmse_m = np.sqrt(totals["squared_error_m2"] / np.maximum(totals["scored_steps"], 1))
    return math.log(np.where(totals["crashes"] == 0, rmse_m, _CRASH_ERROR_M).mean() + 1e-6)


def _altitude_cost(task: AltitudeTask) -> Cost:
    trial = Trial(task.replace(episode_s=60.0, scored_after_s=10.0), _FLIGHTS)
    return lambda gains, seed: _log_error(trial.totals(gains, seed))


def _attitude_cost(task: AttitudeTask) -> Cost:
    """Hold position in the strongest training wind, and arrive from afar in all of them."""
    strongest = budget_wind(task)
    flights = task.for_evaluation()
    arriving = Trial(flights.replace(episode_s=8.0), _FLIGHTS)
    holding = Trial(flights.replace(wind=strongest, episode_s=14.0, scored_after_s=4.0), _FLIGHTS)
    x, y, z = task.target_m

    def cost(gains: Gains, seed: int) -> float:
        held = holding.totals(gains, seed)
        arrived = arriving.totals(gains, seed, (x + 1.0, y + 0.5, z + 0.5))
        excess = max(Effort.of(held).budget_used / _AIMED_BUDGET, 1.0)
        return _log_error(held) + 0.3 * _log_error(arrived) + 3 * math.log(excess)

    return cost
