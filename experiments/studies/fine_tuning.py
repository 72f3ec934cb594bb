"""Fine-tuning against training from scratch, after the mass and the motor lag grow by 30 %."""

import pandas as pd

from ...sim.wind.settings import Wind
from ..plans import FINE_TUNING_SHARE, continued, make_plan
from ..report import Report
from ..scoring import labelled
from .findings import add_arms, effect, where
from .study import Arm, Study, Test

CHANGE = 1.3
OLD, TUNED, SCRATCH, BRIEF = "old policy", "fine-tuned", "from scratch", "from scratch, briefly"


def declare() -> Study:
    old = make_plan("attitude")
    before = old.task.vehicle
    vehicle = before.replace(
        mass_kg=CHANGE * before.mass_kg, motor_lag_s=CHANGE * before.motor_lag_s
    )
    changed = {"vehicle": vehicle}
    tests = [Test(labelled(Wind.at_beaufort(3, 5)), changed)]
    tuned = continued(old, changed)
    arms = [
        Arm({"arm": OLD}, old, tests),
        Arm({"arm": SCRATCH}, make_plan("attitude", changed), tests),
        Arm({"arm": BRIEF}, make_plan("attitude", changed, {"steps": tuned.recipe.steps}), tests),
        Arm({"arm": TUNED}, tuned, tests, parent=0),
    ]
    question = (
        f"Does `windward train --from` match training from scratch in {FINE_TUNING_SHARE:.0%} of "
        "the steps? Every policy, the old one too, flies with the changed vehicle's file."
    )
    return Study("fine-tuning", question, arms, conclude, flights=8)


def conclude(report: Report, results: pd.DataFrame) -> list[str]:
    add_arms(report, results, ["wind", "arm"], ["pos_rmse_m", "rate_rms_rad_s", "chatter"])
    rivals = {
        SCRATCH: "a whole training from scratch",
        BRIEF: "as few steps from scratch",
        OLD: "the old policy",
    }
    tuned = where(results, {"arm": TUNED})
    effects = {words: effect(tuned, where(results, {"arm": k})) for k, words in rivals.items()}
    return [f"Against {words}, fine-tuning gives an RMSE of {e}." for words, e in effects.items()]
