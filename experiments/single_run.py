"""Training one plan in this process, for a user who is watching."""

import math
import sys
from pathlib import Path

from tqdm import tqdm

from ..agents.assembly import build_fleet
from ..sim.files import fresh_folder, write_atomically
from .plans import Plan
from .training_runs import TrainingRun, train_into

CONFIG_FILE = "config.toml"
_LOGGED_EVERY_S = 15.0


def train_alone(plan: Plan, out: Path | None, quick: bool, parent: Path | None = None) -> Path:
    """Tune the demonstrator, train, and write the run folder, which is returned."""
    task, steps = plan.task, plan.recipe.steps
    build_fleet(task, 1)  # what the filter refuses is refused before there is a folder
    folder = fresh_folder(out, task.kind)
    print(
        f"Training {plan.method} for {task.vehicle.name}: action {task.action}, "
        f"filter {task.safety}, {steps:,} steps",
        flush=True,
    )
    task = plan.with_gains(quick).task
    start_from = None if parent is None else parent / "model.zip"
    interval_s = 0.2 if sys.stderr.isatty() else _LOGGED_EVERY_S
    with tqdm(
        total=steps, unit=" steps", unit_scale=True, leave=False, mininterval=interval_s
    ) as bar:

        def progress(done: int) -> None:
            bar.update(done - bar.n)

        train_into(folder, progress, task, plan.recipe, plan.seed, plan.method, start_from)
    # Without the tuned gains, which would be wrong once the file is edited for another vehicle.
    write_atomically(folder / CONFIG_FILE, plan.to_toml())
    print(_outcome(TrainingRun.load(folder)))
    if quick:
        print("This was a --quick run: do not fly its policy on a real vehicle.")
    return folder


def _outcome(run: TrainingRun) -> str:
    summary, curves = run.summary, run.curves
    text = (
        f"Wrote {run.folder} after {summary['wall_s']:.0f} s. Exits from the safe set while "
        f"training: {summary['violations']}."
    )
    chosen = curves.loc[curves["steps"] == summary["chosen_steps"], "validation_rmse_m"].max()
    if math.isinf(chosen):
        return f"{text}\nThe policy CRASHED on its validation flights: train for more --steps."
    return text if math.isnan(chosen) else f"{text} Validation RMSE: {100 * chosen:.2f} cm."
