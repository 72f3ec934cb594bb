"""The attitude paper's claims and our own targets, judged on the sweep's results."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...agents.budget import CHATTER_BUDGET, RATE_BUDGET_RAD_S
from ..intervals import paired_ratio
from ..report import Verdict, at_most, lower_than

STEP, TURBULENT = "Step to a steady 8 m/s", "Turbulent 8 m/s"
BUDGET = {"rate_rms_rad_s": RATE_BUDGET_RAD_S, "chatter": CHATTER_BUDGET}
"""The effort allowed at level 5, so that no controller wins by shaking the vehicle."""
OUTSIDE_BUDGET = "PPO-paper"
"""It has its own sensors, period and motor range."""
OURS = ("PPO", "Hybrid-DGRL")

_ENGINE_GAP_PCT = 15


def paper_claims(results: pd.DataFrame, conditions: pd.DataFrame, name: str) -> list[Verdict]:
    """The paper's claims for its PPO, with the controller `name` in that place."""
    verdicts = []
    for condition in (STEP, TURBULENT):
        ours, pid = (_rows(conditions, c, "condition", condition) for c in (name, "PID"))
        excursion = ours["tilt_excursion_deg"]
        within = at_most(f"{condition}: attitude stays within 5°", excursion, 5, "°")
        steadier = lower_than(
            f"{condition}: attitude is steadier than PID's (the paper: 5° against 15°)",
            excursion,
            pid["tilt_excursion_deg"],
            "°",
        )
        verdicts += [_unless_crashed(within, ours), _unless_crashed(steadier, ours)]
    level_3 = results[results["beaufort"] == 3]
    horizontal = np.sqrt((level_3["pos_sd_x_m"] ** 2 + level_3["pos_sd_y_m"] ** 2) / 2)
    ours, pid = (_rows(level_3.assign(sd_m=horizontal), c, "beaufort", 3) for c in (name, "PID"))
    for column, claim in {
        "pos_mean_m": "mean position error is lower than PID's (the paper: 80 against 150 cm)",
        "sd_m": "horizontal SD is lower than PID's (the paper, in real flight: 15 against 30 cm)",
        "pos_sd_z_m": "height SD is lower than PID's (the paper, in real flight: 7 against 10 cm)",
    }.items():
        lower = lower_than(f"Level 3: {claim}", 100 * ours[column], 100 * pid[column], "cm")
        verdicts.append(_unless_crashed(lower, ours))
    return verdicts


def best_of_ours(results: pd.DataFrame) -> str:
    """Of PPO and Hybrid-DGRL, the one with fewer crashes, then lower RMSE, at levels 3 to 5."""
    windy = results[results["controller"].isin(OURS) & (results["beaufort"] >= 3)]
    means = windy.groupby("controller")[["crashes", "pos_rmse_m"]].mean()
    return str(means.sort_values(["crashes", "pos_rmse_m"]).index[0])


def accuracy_targets(results: pd.DataFrame) -> list[Verdict]:
    """The better of our two methods against the classical controllers, and their own strength."""
    best = best_of_ours(results)
    verdicts = []
    for rival, limit in (("PID", 0.5), ("PID-observer", 0.8)):
        for level in (3, 4, 5):
            ours, theirs = (_rows(results, name, "beaufort", level) for name in (best, rival))
            ratio = paired_ratio(ours["pos_rmse_m"], theirs["pos_rmse_m"])
            claim = f"Level {level}: {best}'s RMSE is at most {limit} times {rival}'s"
            verdict = Verdict(claim, f"{ratio:.2f} times", ratio.mean <= limit)
            verdicts.append(_unless_crashed(verdict, ours))
    for name, limit_cm in ((best, 3), ("PID", 6), ("PID-observer", 3.5)):
        rows = _rows(results, name, "beaufort", 5)
        claim = f"Level 5: {name}'s RMSE is at most {limit_cm} cm"
        verdicts.append(
            _unless_crashed(at_most(claim, 100 * rows["pos_rmse_m"], limit_cm, "cm"), rows)
        )
    for name in OURS:
        crashes, flights = results.loc[results["controller"] == name, ["crashes", "flights"]].sum()
        claim = f"{name} never crashes at levels 0 to 5"
        verdicts.append(Verdict(claim, f"{crashes} of {flights} flights", crashes == 0))
    return verdicts


def budget_targets(results: pd.DataFrame) -> list[Verdict]:
    """Whether each controller keeps to the budget, as a mean over seeds."""
    verdicts = []
    rate_limit, chatter_limit = BUDGET["rate_rms_rad_s"], BUDGET["chatter"]
    for name in results["controller"].unique():
        if name != OUTSIDE_BUDGET:
            rows = _rows(results, name, "beaufort", 5)
            rate = at_most("", rows["rate_rms_rad_s"], rate_limit, "rad/s")
            chatter = at_most("", rows["chatter"], chatter_limit)
            claim = (
                f"Level 5: {name} keeps within {rate_limit} rad/s and {chatter_limit} of chatter"
            )
            measured = f"{rate.measured}; chatter {chatter.measured}"
            verdicts.append(Verdict(claim, measured, rate.holds and chatter.holds))
    return verdicts


def safety_targets(results: pd.DataFrame, training: pd.DataFrame) -> list[Verdict]:
    """The methods that train behind the filter never leave the safe set, nor lean on the filter."""
    verdicts = []
    for name, runs in training[training["filter"] == "robust"].groupby("controller", sort=False):
        violations, steps = runs[["violations", "train_steps"]].sum()
        claim = f"{name} never leaves the safe set in training"
        verdicts.append(Verdict(claim, f"{violations:,.0f} in {steps:,.0f} steps", violations == 0))
        levels = (
            results[results["controller"] == name].groupby("beaufort")["intervention_pct"].mean()
        )
        claim = f"The filter changes under 1 % of {name}'s steps at every level"
        measured = f"at most {levels.max():.2f} %, at level {levels.idxmax()}"
        verdicts.append(Verdict(claim, measured, levels.max() < 1))
    return verdicts


def engine_targets(engines: pd.DataFrame) -> list[Verdict]:
    """A policy that is trained on the fast engine flies the same in PyBullet."""
    verdicts = []
    for name in OURS:
        gap_pct = engines.loc[engines["controller"] == name, "gap_pct"].abs().max(skipna=False)
        claim = f"{name}'s RMSE in the two engines agrees within {_ENGINE_GAP_PCT} %"
        measured = f"at most {gap_pct:.2g} % apart, over seeds and levels"
        verdicts.append(Verdict(claim, measured, gap_pct <= _ENGINE_GAP_PCT))
    return verdicts


def _rows(table: pd.DataFrame, controller: str, column: str, value: object) -> pd.DataFrame:
    return table[(table["controller"] == controller) & (table[column] == value)].sort_values("seed")


def _unless_crashed(verdict: Verdict, rows: pd.DataFrame) -> Verdict:
    """No claim in a controller's favour survives its crashing."""
    if not (crashes := rows["crashes"].sum()):
        return verdict
    measured = f"{verdict.measured}; {crashes} of {rows['flights'].sum()} flights crashed"
    return replace(verdict, measured=measured, holds=False)
