"""The flights on which a policy is judged while it trains. No reported result uses them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..sim.tasks.settings import Task
from .budget import BUDGET_BEAUFORT, Effort, budget_wind
from .flying import VALIDATION_SEED, Controller, score
from .recipes import Recipe

_ATTITUDE_FLIGHT_S = 15.0
_EXCESS_POWER = 6  # shaking never buys accuracy this fast, so a good policy within budget wins


def validate(task: Task, controller: Controller, recipe: Recipe) -> dict[str, float]:
    """Fly the validation flights, the same for any controller. A crash makes an error infinite."""
    if task.kind == "altitude":  # in the training winds: the paper's test gust stays unseen
        flights: Task = task.replace(scored_after_s=min(10.0, task.episode_s / 2), privileged=False)
        totals = score(flights, controller, VALIDATION_SEED, recipe.validation_flights)
        return {
            "validation_rmse_m": _mean_rmse_m(totals),
            "validation_crashes": float(totals["crashes"].sum()),
        }
    flights = task.for_evaluation().replace(episode_s=_ATTITUDE_FLIGHT_S)
    mixed, strongest = (
        score(flights.replace(wind=wind), controller, VALIDATION_SEED, recipe.validation_flights)
        for wind in (task.wind, budget_wind(task))
    )
    effort = Effort.of(strongest)
    at_level_5 = BUDGET_BEAUFORT in budget_wind(task).beaufort
    return {
        "validation_rmse_m": _mean_rmse_m(mixed),
        "validation_level5_rmse_m": _mean_rmse_m(strongest) if at_level_5 else math.nan,
        "validation_rate_rms_rad_s": effort.rate_rms_rad_s,
        "validation_chatter": effort.chatter,
        "validation_crashes": float(mixed["crashes"].sum() + strongest["crashes"].sum()),
    }


def effort_of(scores: Mapping[str, float]) -> Effort:
    return Effort(scores.get("validation_rate_rms_rad_s", 0), scores.get("validation_chatter", 0))


def rank(scores: Mapping[str, float]) -> tuple[float, float]:
    """Smaller is better: the fewest crashes, then the least error, with excess effort charged."""
    errors = [v for name, v in scores.items() if name.endswith("rmse_m") and not math.isnan(v)]
    excess = max(effort_of(scores).budget_used, 1.0)
    cost = math.prod(errors) ** (1 / len(errors)) * excess**_EXCESS_POWER
    return scores["validation_crashes"], cost


def _mean_rmse_m(totals: Mapping[str, Any]) -> float:
    if totals["crashes"].any():
        return math.inf
    return float(np.sqrt(totals["squared_error_m2"] / np.maximum(totals["scored_steps"], 1)).mean())
