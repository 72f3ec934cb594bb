"""From entrants to the sweep's tables: the flights of each one, then the rows of them all."""

import json
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd

from ...agents import recipes
from ...agents.validation import validate
from ...sim.files import write_atomically
from ...sim.fleet import Engine
from ...sim.flight_log import FlightLog
from ...sim.tasks.settings import AttitudeTask, Task
from ...sim.wind.settings import Wind
from ..comparison import Comparison, Entrant, filter_toggled, gather
from ..report import write_csv
from ..runs import Experiment, Job, Progress
from .claims import STEP, TURBULENT
from .evaluation import evaluate, per_seed

LEVELS = range(6)
CHECKED_LEVELS = (3, 5)
"""Where each policy is flown again: with its filter toggled, and on the fast engine."""
CONDITIONS = {
    STEP: Wind(steady_mps=(8, 0, 0)),
    TURBULENT: Wind(steady_mps=(8, 0, 0), turbulence=True),
}
_MATCHES = {"match_pid": "validation_rmse_m", "beat_pid_level5": "validation_level5_rmse_m"}


def fly_entrant(folder: Path, progress: Progress, entrant: Entrant, flights: int) -> None:
    """Fly every level and condition, and keep the first seed's first flights for the figures."""
    levels = {str(level): Wind.at_beaufort(level) for level in LEVELS}
    checked = {str(level): Wind.at_beaufort(level) for level in CHECKED_LEVELS}
    variants: dict[str, tuple[Task, dict[str, Wind], Engine]]
    variants = {"final": (entrant.task, levels | CONDITIONS, "pybullet")}
    if entrant.training is not None:
        variants["toggled"] = filter_toggled(entrant.task), checked, "pybullet"
        variants["fast"] = entrant.task, checked, "fast"
    tables = []
    for variant, (task, winds, engine) in variants.items():
        assert isinstance(task, AttitudeTask)
        table, logs = evaluate(
            task, entrant.controller, winds, entrant.flight_seed, flights, engine
        )
        tables.append(table.assign(variant=variant, filter=task.safety, engine=engine))
        if variant == "final" and entrant.seed == 0:
            for level in levels:
                logs[level].meta["controller"] = entrant.name
                logs[level].save(folder / f"beaufort{level}.csv")
    write_csv(pd.concat(tables), folder / "metrics.csv")


def validate_pid(
    experiment: Experiment, comparison: Comparison, entrants: list[Entrant]
) -> dict[str, float]:
    """The tuned PID's scores on the flights that validate the policies as they train."""
    pid = next(entrant for entrant in entrants if entrant.name == "PID")
    _, recipe = recipes.method("PPO", comparison.task, None, comparison.quick)
    [folder] = experiment.run([Job("validate-PID", _validate, (pid, recipe))], title="Validating")
    return dict(json.loads((folder / "scores.json").read_bytes()))


def _validate(folder: Path, progress: Progress, entrant: Entrant, recipe: recipes.Recipe) -> None:
    scores = validate(entrant.task, entrant.controller, recipe)
    write_atomically(folder / "scores.json", json.dumps(scores, indent=1))


def load_logs(flown: dict[Entrant, Path]) -> dict[int, dict[str, FlightLog]]:
    """For each level, one flight of each controller."""
    first = {entrant.name: folder for entrant, folder in flown.items() if entrant.seed == 0}
    return {
        level: {
            name: FlightLog.load(folder / f"beaufort{level}.csv") for name, folder in first.items()
        }
        for level in LEVELS
    }


@dataclass(frozen=True, eq=False)
class Tables:
    """Each field is written as a CSV file of its name."""

    results: pd.DataFrame
    conditions: pd.DataFrame
    filter: pd.DataFrame
    engines: pd.DataFrame
    training: pd.DataFrame
    flights: pd.DataFrame

    @classmethod
    def gather(cls, flown: dict[Entrant, Path], pid_validation: dict[str, float]) -> "Tables":
        """`pid_validation` is the tuned PID's score on the validation flights of training."""
        flights = gather(flown, "metrics.csv", "controller")
        seeds = per_seed(flights, ("controller", "wind", "seed", "variant", "filter"))
        special = seeds["wind"].isin(CONDITIONS)
        conditions = seeds[special].drop(columns="variant").rename(columns={"wind": "condition"})
        levels = seeds[~special].astype({"wind": int}).rename(columns={"wind": "beaufort"})
        variant = levels.pop("variant")
        results = levels[variant == "final"]
        training = pd.DataFrame(_training_row(e, pid_validation) for e in flown if e.training)
        checked = levels["beaufort"].isin(CHECKED_LEVELS) & levels["controller"].isin(
            training["controller"]
        )
        keys = ["controller", "beaufort", "seed"]
        engines = results[[*keys, "pos_rmse_m"]].merge(
            levels.loc[variant == "fast", [*keys, "pos_rmse_m"]].rename(
                columns={"pos_rmse_m": "fast_pos_rmse_m"}
            )
        )
        engines["gap_pct"] = 100 * (engines["fast_pos_rmse_m"] / engines["pos_rmse_m"] - 1)
        return cls(
            results, conditions, levels[checked & (variant != "fast")], engines, training, flights
        )

    def write(self, folder: Path) -> None:
        for field in fields(self):
            write_csv(getattr(self, field.name), folder / f"{field.name}.csv")


def _training_row(entrant: Entrant, pid_validation: dict[str, float]) -> dict[str, object]:
    assert entrant.training is not None
    curves = entrant.training.curves
    row = {"controller": entrant.name, "seed": entrant.seed, "filter": entrant.task.safety}
    row |= entrant.training.figures()
    for name, column in _MATCHES.items():
        # A crash makes a score infinite, and matches nothing.
        matched = curves[np.isfinite(curves[column]) & (curves[column] <= pid_validation[column])]
        for unit in ("steps", "wall_s"):
            row[f"{name}_{unit}"] = matched[unit].iloc[0] if len(matched) else np.nan
    return row
