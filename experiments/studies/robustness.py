"""Faults and winds that no controller was trained or tuned for, raised until each one fails."""

from importlib.util import find_spec

import pandas as pd

from ...agents.controllers import CLASSICAL
from ...sim.sensors import Sensors
from ...sim.wind.settings import Wind
from ..intervals import mean_interval, paired_ratio
from ..plans import make_plan
from ..report import Report, legend, log_axis, new_figure, plot_intervals, print_table
from ..scoring import labelled
from .findings import where
from .study import RAPTOR, Arm, Study, Test, failed

STEPS = 5_000_000
BEAUFORT = 3
"""The wind in which the faults are flown."""
NOMINAL, UNDELAYED = "none", "none, and no command delay"
LADDERS: dict[str, tuple[float, ...]] = {
    "Payload, % of mass": (25, 50, 100, 150, 200),
    "Centre of mass forward, mm": (10, 20, 30, 45, 70),
    "One motor's thrust lost, %": (20, 35, 50, 65, 80),
    "Battery sag, % of thrust": (20, 35, 50, 65, 80),
    "Command delay, ms": (20, 30, 45, 70, 140),
    "Sensor noise, times mocap's": (3, 10, 20, 40, 100),
    "Beaufort level": (6, 7, 8),
}


def rung(stress: str, level: float, sensors: Sensors) -> Test:
    noisy = {key: value * level for key, value in sensors if "noise" in key}
    changes: list[dict[str, object]] = [
        {"faults": {"payload_fraction": level / 100}},
        {"faults": {"centre_of_mass_m": (level / 1000, 0.0)}},
        {"faults": {"weak_motor_fraction": level / 100}},
        {"faults": {"battery_sag_fraction": level / 100}},
        {"delay_s": level / 1000},
        {"sensors": noisy},
        {},
    ]
    change = dict(zip(LADDERS, changes, strict=True))[stress]
    wind = Wind.at_beaufort(BEAUFORT if change else int(level))
    return Test(labelled(wind), change, {"stress": stress, "level": level}, ladder=stress)


def declare() -> Study:
    settings = {"steps": STEPS, "validation_flights": 16}
    plans = [make_plan("attitude", settings, own) for own in ({"method": "PPO"}, {})]
    breeze = labelled(Wind.at_beaufort(BEAUFORT))
    tests = [
        Test(breeze, {}, {"stress": NOMINAL, "level": 0}),
        Test(breeze, {"delay_s": 0.0}, {"stress": UNDELAYED, "level": 0}),  # as RAPTOR's examples
    ]
    for stress, levels in LADDERS.items():
        tests += [rung(stress, k, plans[0].task.sensors) for k in levels]
    outside = [RAPTOR] if find_spec("foundation_policy") else []
    arms = [Arm({"controller": name}, plans[0], tests, name) for name in (*CLASSICAL, *outside)]
    arms += [Arm({"controller": plan.method}, plan, tests) for plan in plans]
    question = (
        "How far can each fault be raised before a controller crashes or leaves the safe set? "
        f"Faults are flown at Beaufort {BEAUFORT}. Only {plans[1].method} has the filter."
    )
    return Study("robustness", question, arms[::-1], conclude, flights=1)


def conclude(report: Report, results: pd.DataFrame) -> list[str]:
    stressed = results[results["stress"].isin(LADDERS)]
    held = stressed["level"].where(~failed(stressed), 0)
    limits = held.groupby(
        [stressed[key] for key in ("stress", "controller", "seed")], sort=False
    ).max()
    table = limits.groupby(["stress", "controller"], sort=False).agg(_span).unstack(sort=False)
    caption = "The highest level held, from the worst seed to the best. 0: it failed the first."
    print(caption)
    print_table(table.reset_index())
    report.table(table.reset_index(), caption)
    _add_plot(report, results)

    findings = [
        f"With no fault, position RMSE in cm: {_errors_cm(results, NOMINAL)}.",
        f"Without the usual command delay too: {_errors_cm(results, UNDELAYED)}.",
    ]
    worst_seed = limits.groupby(["stress", "controller"], sort=False).min()
    for stress in stressed["stress"].unique():
        ranks = sorted(worst_seed[stress].groupby(worst_seed[stress]), key=lambda pair: -pair[0])
        held_by = (f"{level:g} by {', '.join(names.index)}" for level, names in ranks)
        findings.append(f"{stress}, held on every seed: {'; '.join(held_by)}.")
    if RAPTOR not in set(results["controller"]):
        findings.append("RAPTOR was not flown: pip install 'windward[raptor]'.")
    return findings


def _errors_cm(results: pd.DataFrame, stress: str) -> str:
    return ", ".join(
        f"{name} {mean_interval(100 * rows['pos_rmse_m']):.2f}"
        + (f" (failed on {failed(rows).sum()} seeds)" if failed(rows).any() else "")
        for name, rows in where(results, {"stress": stress}).groupby("controller", sort=False)
    )


def _span(levels: "pd.Series[float]") -> str:
    return " to ".join(dict.fromkeys(f"{level:g}" for level in (levels.min(), levels.max())))


def _add_plot(report: Report, results: pd.DataFrame) -> None:
    figure, grid = new_figure(2, 4, row_height_in=2.7, sharey=True)
    for axes, stress in zip(grid.flat, LADDERS, strict=False):
        levels = sorted(set(where(results, {"stress": stress})["level"]))
        rungs = (0, *levels)
        for name, flown in results.groupby("controller", sort=False):
            rows = pd.concat(where(flown, {"stress": key}) for key in (NOMINAL, stress))
            held = rows[~rows["level"].isin(rows["level"][failed(rows)])].groupby("level")
            x = [rungs.index(level) for level, _ in held]
            errors_cm = [paired_ratio(seeds["pos_rmse_m"], 0.01) for _, seeds in held]
            plot_intervals(axes, x, errors_cm, str(name))
        axes.set_xticks(range(len(rungs)), ["-", *(f"{level:g}" for level in levels)])
        axes.set_xlabel(stress, fontsize=9)
    grid[-1, -1].remove()
    grid[0, 0].set_ylim(0.2, 200)
    log_axis(grid[0, 0])
    for axes in grid[:, 0]:
        axes.set_ylabel("Position RMSE, cm")
    legend(figure)
    caption = (
        "Geometric means with 95 % intervals. A line ends before the level that any seed failed."
    )
    report.figure("robustness", figure, caption)
