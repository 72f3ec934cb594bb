"""What the altitude paper reports and claims, and our own targets, judged on the results."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...sim.tasks.settings import Gains
from ..report import Verdict, at_most, lower_than

_COLUMNS = ("rmse_cm", "jitter_cm", "ttr_s", "violations", "cvr_pct", "convergence_steps")
PAPER_TABLE_3 = {
    method: dict(zip(_COLUMNS, values, strict=False))
    for method, values in {
        "PID": (3.28, 3.27, 6.28),
        "PPO": (5.37, 4.37, 4.17, 5051, 0.505, 382_980),
        "PPO-Safety": (5.79, 5.56, 4.09, 935, 0.0935, 404_990),
        "Hybrid-DGRL": (4.77, 4.37, 6.00, 675, 0.0675, 196_610),
    }.items()
}
"""The paper's means. They are printed beside ours, and nothing is tuned toward them."""

_MATERIAL_LOSS = 1.25


def paper_claims(results: pd.DataFrame) -> list[Verdict]:
    """Each claim that the paper draws from its simulations."""
    of = _selector(results)

    def less(claim: str, column: str, first: str, second: str, unit: str = "") -> Verdict:
        return lower_than(claim, of(first, column), of(second, column), unit)

    def sooner(rival: str) -> Verdict:
        # A run that never converged counts as its whole budget; two such runs say nothing.
        steps = [of(name, "convergence_steps") for name in ("Hybrid-DGRL", rival)]
        neither = np.isnan(steps).all(axis=0)
        budget = np.where(neither, np.nan, of(rival, "train_steps"))
        ours, theirs = (np.where(np.isnan(values), budget, values) for values in steps)
        return lower_than(
            f"Hybrid-DGRL converges in fewer steps than {rival}", ours, theirs, "steps"
        )

    error, hybrid = "rmse_10_60_cm", "Hybrid-DGRL"
    return [
        less("PID holds height more accurately than Hybrid-DGRL", error, "PID", hybrid, "cm"),
        *(
            less(
                f"Hybrid-DGRL holds height more accurately than {rival}", error, hybrid, rival, "cm"
            )
            for rival in ("PPO", "PPO-Safety")
        ),
        lower_than(
            f"The filter costs little accuracy (RMSE against {_MATERIAL_LOSS} times PPO's)",
            of("PPO-Safety", error),
            _MATERIAL_LOSS * of("PPO", error),
            "cm",
        ),
        less("Hybrid-DGRL overshoots less than PID", "overshoot_cm", hybrid, "PID", "cm"),
        *(
            less(f"The gust displaces {name} less than PID", "peak_cm", name, "PID", "cm")
            for name in ("PPO", "PPO-Safety", hybrid)
        ),
        *(
            less(f"{name} recovers sooner than PID", "ttr_at_least_s", name, "PID", "s")
            for name in ("PPO", "PPO-Safety", hybrid)
        ),
        less("The filter cuts violations in training", "violations", "PPO-Safety", "PPO"),
        less("Demonstrations cut them further", "violations", hybrid, "PPO-Safety"),
        at_most(
            "The filter guarantees safety (no violation by PPO-Safety)",
            of("PPO-Safety", "violations"),
            0,
        ),
        sooner("PPO"),
        sooner("PPO-Safety"),
    ]


def targets(results: pd.DataFrame) -> list[Verdict]:
    """What Hybrid-DGRL-tuned is meant to reach, as means over seeds."""
    of = _selector(results)
    limits = [
        ("Hybrid-DGRL-tuned's RMSE from 10 to 60 s is at most 2.4 cm", "rmse_10_60_cm", 2.4, "cm"),
        ("It converges within 98,000 steps", "convergence_steps", 98_000, "steps"),
        ("Its RMSE at that point is under 4.8 cm", "converged_rmse_10_60_cm", 4.8, "cm"),
        ("It recovers within 6.0 s", "ttr_at_least_s", 6.0, "s"),
        ("It never leaves the safe set in training", "violations", 0, "violations"),
    ]
    return [
        at_most(claim, of("Hybrid-DGRL-tuned", column), limit, unit)
        for claim, column, limit, unit in limits
    ]


def plant_fit(pid: Gains) -> Verdict:
    """Whether the oscillation behind these Ziegler-Nichols gains is the paper's."""
    proportional, integral = pid.values["proportional_per_s"], pid.values["integral_per_s2"]
    gain_per_cm, period_s = proportional / 0.6 / 100, 2 * proportional / integral
    return Verdict(
        "Ziegler-Nichols finds the paper's ultimate gain and period, 0.0164 and 5.1 s, within 10 %",
        f"{gain_per_cm:.4f} and {period_s:.2f} s (the plant was fitted to them)",
        np.allclose([gain_per_cm, period_s], [0.0164, 5.1], rtol=0.1, atol=0),
    )


def _selector(results: pd.DataFrame) -> Callable[[str, str], np.ndarray]:
    ordered = results.sort_values("seed")
    return lambda method, column: ordered.loc[ordered["method"] == method, column].to_numpy(float)
