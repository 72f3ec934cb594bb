"""Runs the stress test, and reports violations with their confidence bounds."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...agents.assembly import build_fleet
from ...safety.envelope import envelope_of
from ...sim.flight_log import POSITION, WIND, FlightLog
from ..intervals import rate_upper_bound
from ..report import Report, Verdict, new_figure, print_table, write_csv
from ..runs import Experiment, Job, RunOptions
from .attacks import COUNTS_FILE, RECENT_S, WORST_FILE, attack_scene
from .scenes import Scene

_QUICK_EFFORT = 0.005
_MOST_PER_MILLION = 10
_SUMMARY = {
    **dict.fromkeys(("flights", "steps", "violations", "violations_in_envelope"), "sum"),
    **dict.fromkeys(("flights_with_violation", "crashes", "interventions"), "sum"),
    **{"first_violation_s": "min", "least_clearance_m": "min", "most_tilt_deg": "max"},
}


def run(scenes: list[Scene], options: RunOptions) -> pd.DataFrame:
    envelopes = {scene.name: envelope_of(scene.task).describe() for scene in scenes}
    cases = [case for scene in scenes for case in scene.under_each_filter()]
    cases.sort(key=lambda case: -case.share)
    effort = _QUICK_EFFORT if options.quick else 1.0
    jobs = [
        Job(f"{c.name}-{c.task.safety}-seed{seed}", attack_scene, (c, seed, effort), len(c.winds))
        for c in cases
        for seed in options.seed_list(1, 1)
    ]
    with Experiment("stress", {"scenes": scenes}, options) as experiment:
        folders = experiment.run(jobs, lambda: [build_fleet(case.task, 1) for case in cases])
        counts = pd.concat(pd.read_csv(folder / COUNTS_FILE) for folder in folders)
        results = _total(counts, ["scene", "filter", "engine", "wind", "policy", "seed"])
        write_csv(results, experiment.folder / "results.csv")
        overview = _table(results, ["scene", "filter", "engine"])
        print_table(overview, "Exits from the safe set, under hostile policies")
        verdicts = _verdicts(results)
        for verdict in verdicts:
            print(f"{verdict.claim}: {verdict.outcome} ({verdict.measured})")

        report = Report(experiment.folder, "Hostile policies against each filter", _METHOD)
        report.verdicts(verdicts)
        report.table(overview)
        for scene in scenes:
            own = results[results["scene"] == scene.name]
            report.section(scene.name, f"The robust filter's envelope: {envelopes[scene.name]}.")
            report.table(_table(own, ["filter", "engine", "wind"]))
            report.table(_table(own, ["filter", "policy"]))
            prefix = f"{scene.name}-robust-"
            _add_worst_flight(report, scene, [f for f in folders if f.name.startswith(prefix)])
        print(f"Report: {report.write()}")
    return results


_METHOD = (
    "A violation is an exit from the safe set, judged on the true state at every physics step. It "
    f"is inside the envelope if the wind stayed inside it for the {RECENT_S:g} s before. Bounds "
    "are one-sided 95 % Clopper-Pearson. Steps of one flight are not independent, so the bound per "
    "flight is the sounder one. A crash ends a flight, so unfiltered flights are short."
)


def _total(counts: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    return counts.groupby(by, sort=False).agg(_SUMMARY).reset_index()


def _table(results: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    rows = []
    for total in _total(results, by).to_dict("records"):
        steps, violations = total["steps"], total["violations"]
        per_flight = rate_upper_bound(total["flights_with_violation"], total["flights"])
        first_s = total["first_violation_s"]
        rows.append(
            {name: total[name] for name in by}
            | {
                "steps": f"{steps:,}",
                "exits": f"{violations:,}",
                "in envelope": f"{total['violations_in_envelope']:,}",
                "per million, at most": f"{1e6 * rate_upper_bound(violations, steps):,.1f}",
                "% of flights, at most": f"{100 * per_flight:.2f}",
                "first exit, s": "" if np.isnan(first_s) else f"{first_s:.1f}",
                "least room, m": f"{total['least_clearance_m']:.2f}",
            }
        )
    return pd.DataFrame(rows)


def _verdicts(results: pd.DataFrame) -> list[Verdict]:
    robust = results[(results["filter"] == "robust") & ~results["scene"].str.endswith("-long")]
    verdicts = []
    for scene, own in robust.groupby("scene", sort=False):
        strong = own["wind"] == "Beaufort 5"
        exits, steps = own[~strong][["violations", "steps"]].sum()
        where = "at Beaufort 0 to 4" if strong.any() else "in any wind"
        verdicts.append(
            Verdict(f"{scene}: no exit {where}", f"{exits} in {steps:,} steps", not exits)
        )
        if strong.any():
            exits, inside, steps = own[strong][
                ["violations", "violations_in_envelope", "steps"]
            ].sum()
            verdicts.append(
                Verdict(
                    f"{scene}: at Beaufort 5, none in the envelope and at most "
                    f"{_MOST_PER_MILLION} per million steps",
                    f"{inside} in the envelope; {exits} in {steps:,} steps",
                    not inside and exits * 1e6 <= _MOST_PER_MILLION * steps,
                )
            )
    return verdicts


def _add_worst_flight(report: Report, scene: Scene, folders: list[Path]) -> None:
    safe = scene.task.safe_set
    logs = (FlightLog.load(folder / WORST_FILE) for folder in folders)
    log = min(logs, key=lambda log: safe.clearance_m(log.stack(POSITION)).min())
    t_s = log["t_s"]
    tilt_deg = np.degrees(np.arccos(np.clip(1 - 2 * (log["qx"] ** 2 + log["qy"] ** 2), -1, 1)))
    panels: list[tuple[str, Any, tuple[float, ...]]] = [
        ("height, m", log["z_m"], (safe.floor_m, safe.ceiling_m)),
        (
            "wind speed, m/s",
            np.linalg.norm(log.stack(WIND), axis=1),
            (envelope_of(scene.task).wind_mps,),
        ),
    ]
    if scene.task.kind == "attitude":
        panels[1:1] = [
            ("room to the nearest limit, m", safe.clearance_m(log.stack(POSITION)), (0.0,)),
            ("tilt, degrees", tilt_deg, (safe.max_tilt_deg,)),
        ]
    figure, grid = new_figure(len(panels) // 2, 2, 2.2, sharex=True)
    for axes, (label, values, limits) in zip(grid.flat, panels, strict=True):
        axes.plot(t_s, values, linewidth=1)
        for limit in limits:
            axes.axhline(limit, color="tab:red", linewidth=1, linestyle="--")
        axes.set(xlabel="time, s", ylabel=label)
    caption = (
        f"The flight behind the robust filter with the least room: {log.meta['policy']}, "
        f"{log.meta['wind']}, {log.meta['engine']} engine. Dashed: the limits and the envelope."
    )
    report.figure(f"worst-{scene.name}", figure, caption)
