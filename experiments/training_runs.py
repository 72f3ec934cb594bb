"""The folder of one training run: writing it on a worker, and reading it back without torch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..agents.policy import POLICY_FILE, Policy
from ..agents.recipes import Recipe
from ..sim.files import write_atomically
from ..sim.tasks.settings import Task
from .report import write_csv
from .workers import Progress, versions

if TYPE_CHECKING:
    from ..agents.training import Trained

FORMAT_VERSION = 1
_CONVERGED_FILE = "converged.npz"


def train_into(
    folder: Path,
    progress: Progress,
    task: Task,
    recipe: Recipe,
    seed: int,
    method: str,
    start_from: Path | None = None,
) -> "Trained":
    """Train one policy and write its run folder. Has the signature of a `Job`'s function."""
    import torch

    from ..agents.training import train

    torch.set_num_threads(1)
    trained = train(task, recipe, seed, progress, start_from)
    origin = {"method": method, "seed": seed, "fine_tuned": start_from is not None}
    save_run(folder, trained, origin | {"recipe": recipe.model_dump(mode="json")})
    return trained


def save_run(folder: Path, trained: "Trained", origin: dict[str, Any]) -> None:
    """Write a run folder. `origin` goes into run.json, which is written last."""
    trained.policy.save(folder / POLICY_FILE)
    if trained.converged_policy is not None:
        trained.converged_policy.save(folder / _CONVERGED_FILE)
    trained.model.save(folder / "model.zip")
    write_csv(pd.DataFrame(trained.curves), folder / "curves.csv")
    states = list(trained.model.policy.optimizer.state.values())
    moments: dict[str, Any] = {
        key: np.concatenate([state[key].cpu().numpy().ravel() for state in states] or [[]])
        for key in ("exp_avg", "exp_avg_sq")
    }
    np.savez(folder / "adam.npz", **moments)
    record = {"format_version": FORMAT_VERSION} | origin
    record |= {"task": trained.policy.task.model_dump(mode="json"), "summary": trained.summary}
    text = json.dumps(record | {"versions": versions()}, indent=1, default=lambda v: v.tolist())
    write_atomically(folder / "run.json", text)


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """A finished run folder."""

    folder: Path
    policy: Policy
    converged_policy: Policy | None
    """The policy as it was when its standard deviation first fell below 0.05."""
    curves: pd.DataFrame
    summary: dict[str, Any]

    @classmethod
    def load(cls, folder: Path) -> "TrainingRun":
        converged = folder / _CONVERGED_FILE
        return cls(
            folder,
            Policy.load(folder),
            Policy.load(converged) if converged.exists() else None,
            pd.read_csv(folder / "curves.csv"),
            json.loads((folder / "run.json").read_bytes())["summary"],
        )

    def adam_moments(self) -> dict[str, np.ndarray]:
        """Adam's first (`exp_avg`) and second (`exp_avg_sq`) moments at the end of training."""
        with np.load(self.folder / "adam.npz") as stored:
            return dict(stored)

    def figures(self) -> dict[str, float]:
        """The columns that a table of results takes from training."""
        summary = {key: np.nan if value is None else value for key, value in self.summary.items()}
        return {
            "train_steps": summary["steps"],
            "chosen_steps": summary["chosen_steps"],
            "violations": summary["violations"],
            "cvr_pct": 100 * summary["violations"] / summary["steps"],
            "train_intervention_pct": summary["intervention_pct"],
            "convergence_steps": summary["convergence_steps"],
            "train_wall_s": summary["wall_s"],
        }
