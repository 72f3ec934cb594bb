"""How much sooner two worker processes finish the same training runs than one."""

import time
from collections.abc import Iterator
from pathlib import Path

import joblib

from ...agents.recipes import Recipe, method
from ...agents.training import train
from ...sim.tasks.settings import AttitudeTask, Task
from ..runs import Experiment, Job, Progress, RunOptions
from ..training_runs import train_into
from .rows import Bench, Row

_CLOCK_FILE = "clock.txt"


def _timed_run(folder: Path, progress: Progress, task: Task, recipe: Recipe, seed: int) -> None:
    train(task, recipe.replace(steps=1), seed)  # a worker's first run loads the kernels
    started = time.time()
    train_into(folder, progress, task, recipe, seed, "PPO")
    (folder / _CLOCK_FILE).write_text(f"{started} {time.time()}")


def workers(bench: Bench) -> Iterator[Row]:
    """Timed from the first run's start to the last one's end, so without the workers' imports."""
    task, recipe = method("PPO", AttitudeTask())
    recipe = recipe.replace(steps=bench.pick(1_500_000, 50_000), validations=0)
    jobs = [
        Job(f"seed{seed}", _timed_run, (task, recipe, seed)) for seed in range(bench.pick(4, 2))
    ]
    runs_per_min: dict[int, float] = {}
    for count in range(1, min(joblib.cpu_count(), 2) + 1):
        options = RunOptions(out=bench.scratch / f"workers-{count}", seeds=None, jobs=count)
        with Experiment("bench", {}, options) as experiment:
            folders = experiment.run(jobs, title=f"--jobs {count}")
        clocks = [
            float(t) for folder in folders for t in (folder / _CLOCK_FILE).read_text().split()
        ]
        runs_per_min[count] = 60 * len(jobs) / (max(clocks) - min(clocks))
    yield Row(
        "Two workers",
        "training runs a minute",
        runs_per_min.get(2),
        "one worker",
        runs_per_min[1],
        at_least=1.8,
    )
