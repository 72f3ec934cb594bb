"""Position-hold test flights in a set of winds, for any controller."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import pandas as pd

from ...agents.flying import Controller, fly
from ...sim.fleet import Engine
from ...sim.flight_log import FlightLog
from ...sim.tasks.settings import AttitudeTask
from ...sim.wind.settings import Wind
from ..metrics import hold_metrics, safety_metrics, scored_from_s

Label = TypeVar("Label")

_POOLED = (
    *("pos_rmse_m", "pos_sd_x_m", "pos_sd_y_m", "pos_sd_z_m"),
    *("tilt_excursion_rms_deg", "heading_rms_deg", "rate_rms_rad_s", "chatter"),
)
_RULES = {"pos_peak_m": "max", "flights": "sum", "crashes": "sum", "flight_violations": "sum"}


def evaluate(
    task: AttitudeTask,
    controller: Controller,
    winds: Mapping[Label, Wind],
    seed: int,
    flights: int,
    engine: Engine = "pybullet",
) -> tuple[pd.DataFrame, dict[Label, FlightLog]]:
    """Return one row for each flight, with its label in `wind`, and the first log of each wind."""
    rows, first_logs = [], {}
    for label, wind in winds.items():
        logs = fly(task.for_evaluation(wind), controller, seed, flights, engine)
        first_logs[label] = logs[0]
        for number, log in enumerate(logs):
            figures = hold_metrics(log, scored_from_s(log)) | safety_metrics(log)
            rows.append({"wind": label, "flight": number} | figures)
    return pd.DataFrame(rows), first_logs


def per_seed(
    flights: pd.DataFrame, by: tuple[str, ...] = ("controller", "wind", "seed")
) -> pd.DataFrame:
    """Combine the flights of each group: RMS figures are pooled, counts summed, others averaged."""
    keys = [name for name in by if name in flights]
    flights = flights.drop(columns="flight").assign(flights=1)
    figures = flights.select_dtypes("number").columns.drop(keys, errors="ignore")
    pooled = list(_POOLED)
    flights[pooled] **= 2
    rules = {name: _RULES.get(name, "mean") for name in figures}
    seeds = flights.groupby(keys, sort=False).agg(rules).reset_index()
    seeds[pooled] = np.sqrt(seeds[pooled])
    return seeds
