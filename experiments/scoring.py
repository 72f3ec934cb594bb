"""Test flights of either task, as rows with the wind sweep's columns."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ..agents.flying import Controller
from ..sim.flight_log import FlightLog
from ..sim.tasks.settings import Task
from ..sim.wind.settings import Wind
from .altitude import evaluation as altitude
from .attitude import evaluation as attitude

Winds = Mapping[str, Wind]
"""By the label that goes into the `wind` column."""


def labelled(*winds: Wind) -> dict[str, Wind]:
    """Each record by its file's name, and each Beaufort level by itself."""
    named: dict[str, Wind] = {}
    for wind in winds:
        if wind == Wind.at_beaufort(*wind.beaufort):
            named |= {f"Beaufort {level}": Wind.at_beaufort(level) for level in wind.beaufort}
            continue
        label = Path(wind.record).name if wind.record else "Given wind"
        if wind.record_beaufort is not None:
            label += f" at Beaufort {wind.record_beaufort}"
        named[label if label not in named else f"{label} ({len(named) + 1})"] = wind
    return named


def paper_gust(task: Task) -> dict[str, Wind]:
    return {"Downward gust": task.for_evaluation().wind} if task.kind == "altitude" else {}


def score_winds(
    task: Task, controller: Controller, winds: Winds, seed: int, flights: int
) -> tuple[pd.DataFrame, dict[str, FlightLog]]:
    """Fly in PyBullet, and return a row and the first flight's log for each wind."""
    if task.kind == "attitude":
        flown, logs = attitude.evaluate(task, controller, winds, seed, flights)
        rows = attitude.per_seed(flown, ("wind",))
    else:
        runs = {
            label: altitude.evaluate(task, controller, seed, flights, wind=wind)
            for label, wind in winds.items()
        }
        logs = {label: flown_logs[0] for label, (_, flown_logs) in runs.items()}
        flown = pd.concat(table.assign(wind=label) for label, (table, _) in runs.items())
        rows = altitude.per_seed(flown, ("wind",))
        rows.insert(1, "pos_rmse_m", rows["rmse_10_60_cm"] / 100)
        rows.insert(2, "pos_peak_m", rows["peak_cm"] / 100)
    rows.insert(1, "beaufort", [_level(winds[label]) for label in rows["wind"]])
    return rows, logs


def _level(wind: Wind) -> float:
    if wind.record_beaufort is not None:
        return wind.record_beaufort
    return wind.beaufort[0] if len(wind.beaufort) == 1 else np.nan
