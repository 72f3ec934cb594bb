"""Many rehearsals of one controller: against PyBullet in the same wind, or under faults."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..agents.flying import EVALUATION_SEED, fly
from ..hardware.emulation.faults import SIGNAL_FAULTS, all_faults
from ..hardware.link import LinkError, Target
from ..hardware.session import Request, prepare, rehearsal_task, run_flight
from ..hardware.summary import holding_figures
from ..hardware.supervisor import SIGNAL_REASON
from ..sim.files import fresh_folder
from ..sim.flight_log import FlightLog
from .intervals import paired_ratio
from .report import summarise, write_csv

_ERROR_COLUMNS = {
    "true_rmse_cm": "True RMSE, cm",
    "pybullet_rmse_cm": "In PyBullet, cm",
    "measured_rmse_cm": "As measured, cm",
}


def run_trials(
    target: Target, request: Request, trials: int, progress: Callable[[str], None]
) -> tuple[pd.DataFrame, Path]:
    """Rehearse once per seed. The fault `each` stands for one flight with each fault."""
    name, task, controller = prepare(target, request.policy, request.tuned)
    each_fault = [(fault,) for fault in all_faults(target)]
    cases = each_fault if request.faults == ("each",) else [request.faults]
    folder = fresh_folder(request.out, "trials")
    rows: list[dict[str, Any]] = []
    for faults in cases:
        for number in range(trials):
            seed = EVALUATION_SEED + request.seed + number
            out = folder / f"{len(rows) + 1:03}"
            # A policy is loaded again for its name, but tuned gains are kept.
            policy = controller if request.tuned else request.policy
            trial = dataclasses.replace(
                request, policy=policy, tuned=False, seed=seed, faults=faults, out=out
            )
            row: dict[str, Any] = {
                "Controller": name,
                "seed": seed,
                "Fault": " ".join(faults) or "none",
            }
            row |= _rehearse(target, trial)
            if not faults:
                scene = rehearsal_task(target, task, request.wind)
                scene = scene.for_evaluation(scene.wind)
                scene = scene.replace(episode_s=request.duration_s or scene.episode_s)
                figures = holding_figures(fly(scene, controller, seed)[0], task)
                row["pybullet_rmse_cm"] = 100 * figures["rmse_m"]
            rows.append(row)
            progress(f"{out.name}  fault: {row['Fault']}; {row['ending']}: {row['reason']}")
            write_csv(pd.DataFrame(rows), folder / "results.csv")
            injected = {fault.partition("@")[0] for fault in faults} & SIGNAL_FAULTS.keys()
            if row["reason"].startswith(SIGNAL_REASON) and not injected:
                raise KeyboardInterrupt  # the supervisor took it for a request to land
    return pd.DataFrame(rows), folder


def _rehearse(target: Target, request: Request) -> dict[str, Any]:
    result = run_flight(target, request)
    if result.outcome is None or result.verdict is None or result.folder is None:
        failed = "; ".join(f"{check.name} {check.detail}" for check in result.failed_checks)
        raise LinkError(f"a rehearsal did not fly: {failed or 'the emulator stopped'}")
    true, measured = (result.summary.get(source, {}) for source in ("true", "measured"))
    nan = float("nan")
    return {
        "ending": result.outcome.ending,
        "reason": result.outcome.reason or "ran its time",
        "final_mode": result.verdict.mode,
        "on_floor": result.verdict.on_floor,
        "complaints": len(result.verdict.complaints),
        "true_rmse_cm": 100 * true.get("rmse_m", nan),
        "measured_rmse_cm": 100 * measured.get("rmse_m", nan),
        "least_clearance_cm": 100 * true.get("least_clearance_m", nan),
        "strayed_m": _strayed_m(result.folder),
        "cycle_p99_ms": measured.get("cycle_p99_ms", nan),
    }


def _strayed_m(folder: Path) -> float:
    """The farthest sideways, also while landing or left to a failsafe."""
    truth = FlightLog.load(folder / "truth.csv")
    return float(np.hypot(truth["x_m"], truth["y_m"]).max())


def error_table(results: pd.DataFrame) -> pd.DataFrame:
    table = summarise(results, "Controller", _ERROR_COLUMNS)
    ratio = paired_ratio(results["true_rmse_cm"], results["pybullet_rmse_cm"])
    table["Emulator / PyBullet"] = [ratio]
    table["Worst cycle p99, ms"] = results["cycle_p99_ms"].max()
    return table


def ending_table(results: pd.DataFrame) -> pd.DataFrame:
    """How the supervisor and the emulated drone ended, fault by fault."""
    return (
        results.groupby(["Fault", "ending", "final_mode", "on_floor"], sort=False)
        .agg(
            **{
                "Flights": ("seed", "size"),
                "Cut short": ("reason", lambda reasons: (reasons != "ran its time").sum()),
                "Bad commands": ("complaints", "sum"),
                "Least room, cm": ("least_clearance_cm", "min"),
                "Strayed, m": ("strayed_m", "max"),
            }
        )
        .reset_index()
        .rename(columns={"ending": "Ending", "final_mode": "Drone", "on_floor": "On the floor"})
    )
