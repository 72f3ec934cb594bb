"""The default training on quads that nobody tuned it for, against each one's tuned PID."""

import math

import numpy as np
import pandas as pd

from ...sim.vehicle import Vehicle
from ...sim.vehicles.datasheet import from_values
from ...sim.wind.settings import Wind
from ..plans import make_plan
from ..report import Report
from ..scoring import labelled
from .findings import add_arms, where
from .study import Arm, Study, Test

MASS_RANGE_KG = (0.025, 5.0)
COUNT = 5


def random_quads(seed: int = 0) -> list[Vehicle]:
    """A data sheet from each fifth of the range of log mass, scattered about usual proportions."""
    rng = np.random.default_rng(seed)
    lightest, heaviest = MASS_RANGE_KG
    quads = []
    for band in range(COUNT):
        mass_kg = lightest * (heaviest / lightest) ** ((band + rng.uniform()) / COUNT)
        diagonal_m = 0.37 * mass_kg**0.4 * math.exp(rng.uniform(-0.25, 0.25))
        sheet = {
            "name": f"{1000 * mass_kg:.0f} g",
            "mass_kg": round(mass_kg, 3),
            "diagonal_m": round(diagonal_m, 3),
            "propeller_diameter_m": round(diagonal_m * rng.uniform(0.45, 0.62), 3),
            "thrust_to_weight": round(rng.uniform(1.8, 4.0), 1),
        }
        quads.append(from_values(sheet).vehicle)
    return quads


def declare() -> Study:
    tests, arms = [Test(labelled(Wind.at_beaufort(3)))], []
    for quad in random_quads():
        plan = make_plan("attitude", {"vehicle": quad})
        arms.append(Arm({"vehicle": quad.name, "controller": "policy"}, plan, tests))
        arms.append(Arm({"vehicle": quad.name, "controller": "PID"}, plan, tests, "PID"))
    question = "Does the default `windward train` beat the tuned PID at Beaufort 3 on any quad?"
    return Study("vehicles", question, arms, conclude, flights=16, seeds=1)


def conclude(report: Report, results: pd.DataFrame) -> list[str]:
    add_arms(
        report, results, ["vehicle", "controller"], ["pos_rmse_m", "rate_rms_rad_s", "chatter"]
    )
    findings, wins = [], 0
    for name, rows in results.groupby("vehicle", sort=False):
        policy, pid = (where(rows, {"controller": key}) for key in ("policy", "PID"))
        ours_cm, theirs_cm = (100 * flown["pos_rmse_m"].mean() for flown in (policy, pid))
        crashes = policy["crashes"].sum()
        wins += bool(ours_cm < theirs_cm and not crashes)
        findings.append(
            f"{name}: {ours_cm:.2f} cm against the PID's {theirs_cm:.2f} cm, with {crashes} "
            f"crashes in {policy['flights'].sum()} flights."
        )
    return [
        f"The policy beat the PID without a crash on {wins} of {len(findings)} quads.",
        *findings,
    ]
