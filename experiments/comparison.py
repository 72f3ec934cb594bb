"""What both papers' experiments do: tune the classical controllers, train, then fly them all."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..agents import recipes
from ..agents.classical import default_gains, tune
from ..agents.classical.trial import Trial
from ..agents.flying import EVALUATION_SEED, Controller, fly
from ..agents.policy import Policy
from ..sim.files import write_atomically
from ..sim.tasks.settings import Gains, Task
from .report import Report
from .runs import Experiment, Job, Progress
from .training_runs import TrainingRun, train_into

_GAINS_FILE = "gains.json"
DEMONSTRATORS: dict[str, Any] = {"altitude": "PID", "attitude": "PID-observer"}


@dataclass(frozen=True, eq=False)
class Entrant:
    """One controller on one seed. A classical controller is the same on every seed."""

    name: str
    seed: int
    task: Task
    controller: Controller
    training: TrainingRun | None = None

    @property
    def label(self) -> str:
        return f"{self.name}-seed{self.seed}"

    @property
    def flight_seed(self) -> int:
        """Shared by all entrants of a seed, so that they meet the same gusts."""
        return EVALUATION_SEED + self.seed


@dataclass(frozen=True)
class Comparison:
    """Classical controllers and learning methods, by name, on one task."""

    task: Task
    classical: Sequence[str]
    learned: Sequence[str]
    seeds: Sequence[int]
    quick: bool

    def settings(self) -> dict[str, Any]:
        """All that the results depend on. The gains are left out: they are a result."""
        methods = self._methods(Gains(name=DEMONSTRATORS[self.task.kind], values={}))
        return {
            "seeds": self.seeds,
            "evaluation_seed": EVALUATION_SEED,
            "task": self.task,
            "classical": self.classical,
            "learned": {name: {"task": t, "recipe": r} for name, (t, r) in methods.items()},
        }

    def prepare(self, experiment: Experiment) -> list[Entrant]:
        """Tune and train whatever is not finished, and return every controller on every seed."""
        tuning = [Job(f"tune-{n}", _tune, (self.task, n, self.quick)) for n in self.classical]
        folders = experiment.run(tuning, self._compile_flying, "Tuning")
        gains = {
            name: Gains(**json.loads((folder / _GAINS_FILE).read_bytes()))
            for name, folder in zip(self.classical, folders, strict=True)
        }
        methods = self._methods(gains[DEMONSTRATORS[self.task.kind]])
        training = {
            (name, seed): Job(
                f"{name}-seed{seed}", train_into, (task, recipe, seed, name), recipe.steps
            )
            for name, (task, recipe) in methods.items()
            for seed in self.seeds
        }
        longest_first = sorted(training, key=lambda key: -methods[key[0]][1].steps)
        folders = experiment.run(
            [training[key] for key in longest_first], lambda: _rehearse(methods), "Training"
        )
        runs = dict(zip(longest_first, map(TrainingRun.load, folders), strict=True))
        return [
            *(Entrant(name, s, self.task, gains[name]) for name in gains for s in self.seeds),
            *(
                Entrant(*key, runs[key].policy.task, runs[key].policy, runs[key])
                for key in training
            ),
        ]

    def new_report(self, experiment: Experiment, title: str, flights: int) -> Report:
        """A report that opens with how its figures were made."""
        summary = (
            f"Seeds: {len(self.seeds)}, each a separate training run. Test flights for each seed "
            f"and condition: {flights}, simulated in PyBullet. Within a seed, every controller "
            "meets the same wind."
        )
        report = Report(experiment.folder, title, summary)
        if self.quick:
            warning = "This is a --quick run: its policies are barely trained, so it is no result."
            report.text(warning, warning=True)
        return report

    def _methods(self, demonstrator: Gains) -> dict[str, tuple[Task, recipes.Recipe]]:
        return {n: recipes.method(n, self.task, demonstrator, self.quick) for n in self.learned}

    def _compile_flying(self) -> None:
        for name in self.classical:
            gains = default_gains(self.task, name)
            _fly_briefly(self.task, gains)
            Trial(self.task.replace(episode_s=self.task.period_s), 1).totals(gains, 0)


def fly_all(
    experiment: Experiment, entrants: Sequence[Entrant], function: Callable[..., None], *args: Any
) -> dict[Entrant, Path]:
    """Run `function(folder, progress, entrant, *args)` for each entrant."""
    jobs = [Job(f"fly-{entrant.label}", function, (entrant, *args)) for entrant in entrants]
    return dict(zip(entrants, experiment.run(jobs, title="Flying"), strict=True))


def gather(folders: dict[Entrant, Path], file: str, name_column: str) -> pd.DataFrame:
    """One table from the same CSV file of each entrant, led by its name and seed."""
    tables = {(e.name, e.seed): pd.read_csv(folder / file) for e, folder in folders.items()}
    return pd.concat(tables, names=[name_column, "seed"]).reset_index([0, 1]).reset_index(drop=True)


def training_curves(entrants: Sequence[Entrant]) -> dict[str, list[pd.DataFrame]]:
    """For each learning method, the curves of each seed."""
    curves: dict[str, list[pd.DataFrame]] = {}
    for entrant in entrants:
        if entrant.training is not None:
            curves.setdefault(entrant.name, []).append(entrant.training.curves)
    return curves


def add_provenance(report: Report, experiment: Experiment, entrants: Sequence[Entrant]) -> None:
    """The tuned gains, and what the runs cost."""
    report.section("Gains and cost", "experiment.json holds all settings, seeds and versions.")
    gains = {e.name: e.controller.values for e in entrants if isinstance(e.controller, Gains)}
    listed = [", ".join(f"{k} = {v:.3g}" for k, v in values.items()) for values in gains.values()]
    for name, values in zip(gains, listed, strict=True):
        report.text(f"{name}: {values}")
    costs = pd.DataFrame(experiment.costs())
    report.text(
        f"{len(costs)} runs took {costs['cpu_s'].sum() / 60:.1f} CPU-minutes in all. The peak "
        f"memory of a worker was {costs['worker_peak_memory_mb'].astype(float).max():.0f} MB."
    )


def filter_toggled(task: Task) -> Task:
    """The task without its filter if it has one, and otherwise behind the robust filter."""
    return task.replace(safety="robust" if task.safety == "none" else "none", fallback=False)


def _tune(folder: Path, progress: Progress, task: Task, name: str, quick: bool) -> None:
    # The altitude paper's PID is Ziegler and Nichols's, which is that task's default.
    gains = default_gains(task, name) if task.kind == "altitude" else tune(task, name, quick)
    write_atomically(folder / _GAINS_FILE, gains.model_dump_json(indent=1))


def _rehearse(methods: dict[str, tuple[Task, recipes.Recipe]]) -> None:
    """Take each method through one update and a flight: this compiles, and fails early."""
    from ..agents.training import train

    for task, recipe in methods.values():
        policy = train(task, recipe.replace(steps=1, validations=0), 0).policy
        _fly_briefly(task, policy)
        _fly_briefly(filter_toggled(task), policy)


def _fly_briefly(task: Task, controller: Gains | Policy) -> None:
    for engine in ("fast", "pybullet"):
        fly(task.for_evaluation().replace(episode_s=2 * task.period_s), controller, 0, 1, engine)
