"""Hybrid-DGRL with a noisy demonstrator, and with a mistuned one, on the altitude task."""

import pandas as pd

from ...agents.classical import default_gains
from ...sim.tasks.settings import AltitudeTask
from ..plans import make_plan
from ..report import Report
from ..scoring import paper_gust
from .findings import add_arms, effect, where
from .study import Arm, Study, Test

STEPS = 150_000
NOISE_STDS = (0.1, 0.3, 1.0)
"""In m/s. The noise stays on in the test flights."""
GAIN_FACTORS = (0.25, 0.5, 2.0)
"""Of all three Ziegler-Nichols gains. At 2 the PID is past its ultimate gain."""
CLEAN, UNGUIDED = "clean demonstrator", "no demonstrator"


def declare() -> Study:
    task = AltitudeTask()
    pid, tests = default_gains(task), [Test(paper_gust(task))]

    def arm(name: str, noise: float = 0.0, factor: float = 1.0, alone: bool = False) -> Arm:
        gains = pid.replace(values={key: factor * value for key, value in pid.values.items()})
        guidance: dict[str, object] = {"demonstrator": gains, "noise_std": noise}
        if name == UNGUIDED:
            guidance = {"observe": False, "imitation_weight": 0.0}
        settings = {"method": "Hybrid-DGRL", "reward_scale": 0.001, "steps": STEPS}
        plan = make_plan("altitude", settings, {"guidance": guidance})
        labels = {"arm": name, "noise_std_mps": noise, "gain_factor": factor}
        return Arm(labels, plan, tests, untrained="PID" if alone else None)

    arms = [
        arm(UNGUIDED),
        arm(CLEAN),
        *(arm(f"noise {std:g} m/s", noise=std) for std in NOISE_STDS),
        *(arm(f"gains x{factor:g}", factor=factor) for factor in GAIN_FACTORS),
        *(
            arm(f"PID alone, gains x{k:g}", factor=k, alone=True)
            for k in sorted((1, *GAIN_FACTORS))
        ),
    ]
    question = (
        "How good must the demonstrator be? Hybrid-DGRL with scaled rewards, in the paper's gust."
    )
    return Study("demonstration-noise", question, arms, conclude, flights=2, seeds=4)


def conclude(report: Report, results: pd.DataFrame) -> list[str]:
    add_arms(report, results, ["arm"], ["pos_rmse_m", "learning_rmse_m", "violations"])
    clean, unguided = (where(results, {"arm": name}) for name in (CLEAN, UNGUIDED))
    findings = [
        f"A clean demonstrator gives a test RMSE of {effect(clean, unguided)} that with none."
    ]
    for name, rows in results[results["train_steps"].notna()].groupby("arm", sort=False):
        if name not in (CLEAN, UNGUIDED):
            findings.append(
                f"With {name} it is {effect(rows, clean)} that with a clean one, and "
                f"{effect(rows, unguided)} that with none."
            )
    return findings
