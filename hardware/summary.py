"""A flight's main figures, with NumPy alone, so that a light install has them too."""

import numpy as np

from ..sim.flight_log import POSITION, FlightLog
from ..sim.tasks.settings import Task
from .watch import tick_s

_FLYING = ("control", "hold")


def since_hand_over(log: FlightLog) -> FlightLog:
    """The rows between hand-over and landing, timed from the first. A simulation has no others."""
    if "phase" in log:
        log = log.select(np.isin(log["phase"], _FLYING))
    return FlightLog(log.columns | {"t_s": log["t_s"] - log["t_s"][:1]}, log.meta)


def holding_figures(log: FlightLog, task: Task) -> dict[str, float]:
    """The error from the target, and the room left, between hand-over and landing.

    As in an evaluation, the error leaves out the first seconds, but never over half the flight.
    """
    flown = since_hand_over(log)
    if not len(flown):
        return {}
    elapsed_s, positions = flown["t_s"], flown.stack(POSITION)
    scored = elapsed_s >= min(task.for_evaluation().scored_after_s, elapsed_s[-1] / 2)
    errors = (positions - task.target_m)[scored, 2 if task.kind == "altitude" else 0 :]
    return {
        "flown_s": float(elapsed_s[-1]),
        "rmse_m": float(np.sqrt(np.square(errors).sum(axis=1).mean())),
        "least_clearance_m": min(map(task.safe_set.clearance_m, positions.tolist())),
    }


def loop_figures(log: FlightLog, task: Task) -> dict[str, float]:
    """How hard the filter and the computer worked."""
    control = log.select(log["phase"] == "control")
    if len(control) < 2:
        return {}
    p99_s = np.percentile(control["last_cycle_s"][1:], 99)
    return {
        "intervention_pct": float(100 * np.mean(control["filter_status"] != 0)),
        "cycle_median_ms": float(1e3 * np.median(control["last_cycle_s"][1:])),
        "cycle_p99_ms": float(1e3 * p99_s),
        "cycle_p99_pct": float(100 * p99_s / tick_s(task)),
        "longest_tick_ms": float(1e3 * np.diff(control["t_s"]).max()),
        "state_age_median_ms": float(1e3 * np.median(control["state_age_s"])),
    }
