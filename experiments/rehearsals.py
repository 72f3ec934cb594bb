"""Many rehearsals of one controller: against PyBullet in the same wind, or under faults."""

import dataclasses
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..agents.controllers import CLASSICAL
from ..agents.flying import EVALUATION_SEED, fly
from ..hardware.emulation.faults import SIGNAL_FAULTS, all_faults
from ..hardware.link import LinkError, Target
from ..hardware.session import Request, prepare, rehearsal_task, run_flight, validate
from ..hardware.summary import holding_figures
from ..hardware.supervisor import SIGNAL_REASON
from ..sim.files import fresh_folder
from ..sim.flight_log import FlightLog
from .intervals import paired_ratio
from .report import summarise, write_csv

_RAN_ITS_TIME = "ran its time"
_ERROR_COLUMNS = {
    "true_rmse_cm": "True RMSE, cm",
    "pybullet_rmse_cm": "In PyBullet, cm",
    "measured_rmse_cm": "As measured, cm",
}


def run_trials(
    target: Target,
    request: Request,
    trials: int,
    progress: Callable[[str], None],
    against: str | None = None,
) -> tuple[pd.DataFrame, Path]:
    """Rehearse once per seed. The fault `each` stands for one flight with each fault.

    `against` names a second controller, which is tuned if it is a classical one.
    """
    each_fault = [(fault,) for fault in all_faults(target)]
    cases = each_fault if request.faults == ("each",) else [request.faults]
    entrants = [_Entrant(target, dataclasses.replace(request, faults=cases[0]))]
    if against:
        tuned = against.lower() in map(str.lower, CLASSICAL)
        # The same drone in the same wind, for as long, whatever the rival's own task says.
        first = entrants[0].scene
        rival = dataclasses.replace(
            request, policy=against, tuned=tuned, wind=first.wind, duration_s=first.episode_s
        )
        entrants.append(_Entrant(target.like(first), rival))
        if entrants[1].name == entrants[0].name:
            entrants[1].name += " (rival)"
    folder = fresh_folder(request.out, "trials")
    rows: list[dict[str, Any]] = []
    for entrant, faults, number in itertools.product(entrants, cases, range(trials)):
        out = folder / f"{len(rows) + 1:03}"
        row = entrant.fly(EVALUATION_SEED + request.seed + number, faults, out)
        rows.append(row)
        progress(f"{out.name}  fault: {row['Fault']}; {row['ending']}: {row['reason']}")
        write_csv(pd.DataFrame(rows), folder / "results.csv")
        injected = {fault.partition("@")[0] for fault in faults} & SIGNAL_FAULTS.keys()
        if row["reason"].startswith(SIGNAL_REASON) and not injected:
            raise KeyboardInterrupt  # the supervisor took it for a request to land
    return pd.DataFrame(rows), folder


class _Entrant:
    """A controller that is ready for its trials."""

    def __init__(self, target: Target, request: Request) -> None:
        self.name, self.task, self.controller = prepare(target, request.policy, request.tuned)
        if request.tuned:  # a policy is loaded again for its name, but tuned gains are kept
            self.name += " (tuned)"
            request = dataclasses.replace(request, policy=self.controller, tuned=False)
        validate(target, request)
        self.target, self.request = target, request
        scene = rehearsal_task(target, self.task, request.wind)
        scene = scene.for_evaluation(scene.wind)
        if scene.kind == "altitude":  # the hand-over is at the target, not at the paper's low start
            scene = scene.replace(start_height_m=scene.target_m[2])
        self.scene = scene.replace(episode_s=request.duration_s or scene.episode_s)

    def fly(self, seed: int, faults: tuple[str, ...], out: Path) -> dict[str, Any]:
        trial = dataclasses.replace(self.request, seed=seed, faults=faults, out=out)
        row = {"Controller": self.name, "seed": seed, "Fault": " ".join(faults) or "none"}
        row |= _rehearse(self.target, trial)
        if not faults:
            figures = holding_figures(fly(self.scene, self.controller, seed)[0], self.task)
            row["pybullet_rmse_cm"] = 100 * figures["rmse_m"]
        return row


def _rehearse(target: Target, request: Request) -> dict[str, Any]:
    result = run_flight(target, request)
    if result.outcome is None or result.verdict is None or result.folder is None:
        failed = "; ".join(f"{check.name} {check.detail}" for check in result.failed_checks)
        raise LinkError(f"a rehearsal did not fly: {failed or 'the emulator stopped'}")
    true, measured = (result.summary.get(source, {}) for source in ("true", "measured"))
    nan = float("nan")
    return {
        "ending": result.outcome.ending,
        "reason": result.outcome.reason or _RAN_ITS_TIME,
        "final_mode": result.verdict.mode,
        "on_floor": result.verdict.on_floor,
        "complaints": len(result.verdict.complaints),
        "true_rmse_cm": 100 * true.get("rmse_m", nan),
        "measured_rmse_cm": 100 * measured.get("rmse_m", nan),
        "least_clearance_cm": 100 * true.get("least_clearance_m", nan),
        "strayed_m": _strayed_m(result.folder),
        "cycle_p99_ms": measured.get("cycle_p99_ms", nan),
        "cycle_p99_pct": measured.get("cycle_p99_pct", nan),
    }


def _strayed_m(folder: Path) -> float:
    """The farthest sideways, also while landing or left to a failsafe."""
    truth = FlightLog.load(folder / "truth.csv")
    return float(np.hypot(truth["x_m"], truth["y_m"]).max())


def failures(results: pd.DataFrame) -> list[str]:
    """What no rehearsal may do: send a bad command or, with no fault, fail to fly its time."""
    sound = results[results["Fault"] == "none"]
    counts = {
        "sent a bad command": (results["complaints"] > 0).sum(),
        "were cut short with no fault injected": (sound["reason"] != _RAN_ITS_TIME).sum(),
        "left the safe set with no fault injected": (sound["least_clearance_cm"] <= 0).sum(),
    }
    return [f"{count} of {len(results)} flights {what}" for what, count in counts.items() if count]


def error_table(results: pd.DataFrame) -> pd.DataFrame:
    """One row per controller. Ratios are paired seed by seed."""
    table = summarise(results, "Controller", _ERROR_COLUMNS)
    groups = [group for _, group in results.groupby("Controller", sort=False)]
    table["Emulator / PyBullet"] = [
        paired_ratio(group["true_rmse_cm"], group["pybullet_rmse_cm"]) for group in groups
    ]
    if len(groups) == 2:
        for source in ("true", "measured"):
            ratio = paired_ratio(*(group[f"{source}_rmse_cm"] for group in groups))
            table[f"First / second, {source}"] = [ratio, ""]
    table["Worst cycle p99, ms"] = [group["cycle_p99_ms"].max() for group in groups]
    table["% of the cycle"] = [group["cycle_p99_pct"].max() for group in groups]
    return table


def ending_table(results: pd.DataFrame) -> pd.DataFrame:
    """How the supervisor and the emulated drone ended, fault by fault."""
    return (
        results.groupby(["Controller", "Fault", "ending", "final_mode", "on_floor"], sort=False)
        .agg(
            **{
                "Flights": ("seed", "size"),
                "Cut short": ("reason", lambda reasons: (reasons != _RAN_ITS_TIME).sum()),
                "Bad commands": ("complaints", "sum"),
                "Least room, cm": ("least_clearance_cm", "min"),
                "Strayed, m": ("strayed_m", "max"),
            }
        )
        .reset_index()
        .rename(columns={"ending": "Ending", "final_mode": "Drone", "on_floor": "On the floor"})
    )
