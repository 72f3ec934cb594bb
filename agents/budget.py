"""The effort that any attitude controller may spend, so that none wins by shaking the vehicle."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..sim.tasks.settings import Task
from ..sim.wind.settings import Wind

BUDGET_BEAUFORT = 5
"""The wind level at which the two limits are judged."""
RATE_BUDGET_RAD_S = 1.1
"""The RMS length of the body-rate vector."""
CHATTER_BUDGET = 0.05
"""The RMS change of an action component from one step to the next, where the range is [-1, 1].

For `motors` that is 3.5 % of the hover rotor speed every 10 ms.
"""


def budget_wind(task: Task) -> Wind:
    """The strongest of a task's training winds that the limits apply to."""
    levels = task.wind.beaufort
    return task.wind.replace(beaufort=min(max(levels), BUDGET_BEAUFORT)) if levels else task.wind


class Effort(NamedTuple):
    rate_rms_rad_s: float
    chatter: float

    @classmethod
    def of(cls, totals: Mapping[str, Any]) -> "Effort":
        """Over all the scored steps of a fleet's totals."""
        steps = max(totals["scored_steps"].sum(), 1)
        sums = (totals["squared_rate_rad2_s2"].sum(), totals["squared_action_change"].sum())
        return cls(*(float(squares / steps) ** 0.5 for squares in sums))

    @property
    def budget_used(self) -> float:
        """The larger of the two shares of the budget. Above 1 is over it."""
        return max(self.rate_rms_rad_s / RATE_BUDGET_RAD_S, self.chatter / CHATTER_BUDGET)
