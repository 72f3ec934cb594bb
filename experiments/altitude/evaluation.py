"""The altitude paper's test flight, for any controller."""

import pandas as pd

from ...agents.flying import Controller, fly
from ...sim.fleet import Engine
from ...sim.flight_log import FlightLog
from ...sim.tasks.settings import AltitudeTask
from ...sim.wind.settings import Wind
from ..metrics import altitude_metrics, safety_metrics

COUNTS = ("flights", "crashes", "unsettled_flights", "unrecovered_flights", "flight_violations")


def gust_s(task: AltitudeTask, wind: Wind | None = None) -> tuple[float, float] | None:
    """When the test gust starts and ends, unless `wind` replaces it with none."""
    gusts = task.for_evaluation(wind).wind.gusts
    return (gusts[0].start_s, gusts[0].start_s + gusts[0].duration_s) if gusts else None


def evaluate(
    task: AltitudeTask,
    controller: Controller,
    seed: int,
    flights: int,
    engine: Engine = "pybullet",
    wind: Wind | None = None,
) -> tuple[pd.DataFrame, list[FlightLog]]:
    """Fly the test, and return one row of figures and one log for each flight."""
    logs = fly(task.for_evaluation(wind), controller, seed, flights, engine)
    gust = gust_s(task, wind)
    table = pd.DataFrame(altitude_metrics(log, gust) | safety_metrics(log) for log in logs)
    table.insert(0, "flight", range(flights))
    table["unsettled_flights"] = table["settle_s"].isna().astype(int)
    table["unrecovered_flights"] = (table["ttr_s"].isna() & (gust is not None)).astype(int)
    return table, logs


def per_seed(flights: pd.DataFrame, by: tuple[str, ...] = ("method", "seed")) -> pd.DataFrame:
    """The mean over the flights that have each figure, beside counts of those that do not."""
    flights = flights.drop(columns="flight").assign(flights=1)
    figures = flights.select_dtypes("number").columns.drop(list(by), errors="ignore")
    rules = {name: "sum" if name in COUNTS else "mean" for name in figures}
    return flights.groupby(list(by), sort=False).agg(rules).reset_index()
