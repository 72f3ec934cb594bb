"""The attitude task's reward, with each of its terms left out in turn."""

import pandas as pd

from ...sim.tasks.lookup import definition_of
from ...sim.wind.settings import Wind
from ..plans import make_plan
from ..report import Report
from ..scoring import labelled
from .findings import add_arms, effect, where
from .study import Arm, Study, Test

STEPS = 3_000_000
WHOLE = "all terms"
_FIGURES = {
    "pos_rmse_m": "position RMSE",
    "heading_rms_deg": "heading error",
    "rate_rms_rad_s": "body rate",
    "chatter": "chatter",
}


def declare() -> Study:
    # Keeping to the effort budget would raise the other charges to make up for a missing one.
    settings = {"method": "PPO", "steps": STEPS, "validations": 4, "keep_to_budget": False}
    whole, tests = make_plan("attitude", settings), [Test(labelled(Wind.at_beaufort(5)))]
    assert whole.task.kind == "attitude"
    arms = [Arm({"arm": WHOLE}, whole, tests)]
    for term, weight in whole.task.reward:
        if weight and term in definition_of(whole.task).reward_terms:
            plan = make_plan("attitude", settings, {"reward": {term: 0.0}})
            arms.append(Arm({"arm": f"without {term}"}, plan, tests))
    question = "What does each term of the attitude reward buy? Plain PPO, tested at Beaufort 5."
    return Study("reward-terms", question, arms, conclude)


def conclude(report: Report, results: pd.DataFrame) -> list[str]:
    add_arms(report, results, ["arm"], list(_FIGURES))
    whole = where(results, {"arm": WHOLE})
    return [
        f"{str(name).capitalize()}: "
        + "; ".join(f"{words} {effect(rows, whole, column)}" for column, words in _FIGURES.items())
        + "."
        for name, rows in results.groupby("arm", sort=False)
        if name != WHOLE
    ]
