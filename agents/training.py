"""Training a policy on a task by a recipe, and keeping a record of how it went."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from ..sim.errors import InputError
from ..sim.fleet import Fleet
from ..sim.tasks.settings import Task
from .assembly import build_fleet
from .constraints import NoiseCeiling, ViolationPrice, reprice_effort
from .flying import TUNING_SEED
from .policy import Policy
from .ppo.callbacks import RolloutCallback
from .ppo.model import FastPPO
from .ppo.twins import TwinPPO, pair_up
from .ppo.vec_env import FleetVecEnv
from .recipes import Recipe
from .validation import effort_of, rank, validate
from .warm_start import load_weights, pass_advice_through

__all__ = ["Trained", "train", "validate"]

CONVERGED_STD = 0.05
"""The altitude paper calls a policy converged once its standard deviation is below this."""
_CURVE_POINTS = 250
_SB3_SETTINGS = {
    *("n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda"),
    *("clip_range", "target_kl", "ent_coef", "vf_coef", "max_grad_norm"),
}


@dataclass(frozen=True)
class Trained:
    policy: Policy
    model: FastPPO
    """Holds the same weights as `policy`, with the critic and Adam's state of that moment."""
    curves: dict[str, NDArray[np.float64]]
    """Columns of equal length, with NaN where one was not measured."""
    summary: dict[str, Any]
    converged_policy: Policy | None
    """The policy as it was when its standard deviation first fell below `CONVERGED_STD`."""


def train(
    task: Task,
    recipe: Recipe,
    seed: int,
    progress: Callable[[int], None] | None = None,
    start_from: Path | None = None,
    env: gymnasium.Env[Any, Any] | None = None,
    rescue: Callable[[Trained], None] | None = None,
) -> Trained:
    """Train on the fast engine, or in `env`, a single environment over a fleet of this task.

    `progress` is told the steps done so far. `start_from` is a `model.zip` to fine-tune.
    If an error or Ctrl-C ends the training, `rescue` is first given what has been learnt.
    """
    if not 0 <= seed < TUNING_SEED:
        raise InputError(f"a training seed must be 0 to {TUNING_SEED - 1:,}, got {seed}")
    started_s = time.perf_counter()
    fleet = build_fleet(task, recipe.n_envs) if env is None else env.get_wrapper_attr("fleet")
    model = (TwinPPO if recipe.twins else FastPPO)(
        "MlpPolicy",
        FleetVecEnv(fleet) if env is None else env,
        learning_rate=recipe.learning_rate_at,
        policy_kwargs={"net_arch": list(recipe.net_arch), "log_std_init": recipe.log_std_init},
        seed=seed,
        device="cpu",
        **recipe.model_dump(include=_SB3_SETTINGS),
    )
    model.set_logger(Logger(None, []))  # SB3's default makes a folder for each run
    if start_from is not None:
        load_weights(model, start_from)
    elif recipe.start_as_demonstrator and task.guidance.observe:
        pass_advice_through(model, fleet.definition)
    recorder = _Recorder(fleet, recipe, progress, started_s)
    rollout_steps = model.n_envs * model.n_steps
    steps = math.ceil(recipe.steps / rollout_steps) * rollout_steps
    callbacks: list[BaseCallback] = [recorder]
    if recipe.max_std:
        callbacks.insert(0, NoiseCeiling(recipe.max_std))
    if recipe.lagrangian:
        if not isinstance(model.env, FleetVecEnv):
            raise InputError("a lagrangian recipe trains only on Windward's own engines")
        callbacks.append(ViolationPrice(model.env, recipe.lagrangian))
    try:
        model.learn(steps, callbacks, log_interval=None)  # type: ignore[arg-type]
    except BaseException:
        if rescue and recorder.has_learnt:
            rescue(recorder.result())
        raise
    return recorder.result()


def _stagger_episodes(fleet: Fleet) -> None:
    """Cut the first episodes short by even amounts, so that a rollout samples every phase."""
    if fleet.count > 1:
        onboard = fleet.sim.flights.onboard
        left = np.maximum(fleet.task.episode_steps - onboard.steps, 0)
        onboard.steps = onboard.steps + np.floor(
            left * (np.arange(fleet.count) // 2 * 2) / fleet.count
        )


class _Recorder(RolloutCallback):
    """Looks at the policy after each update: curves, convergence, and the best checkpoint."""

    model: FastPPO

    def __init__(
        self, fleet: Fleet, recipe: Recipe, progress: Callable[[int], None] | None, started_s: float
    ) -> None:
        super().__init__()
        self._fleet, self._recipe, self._progress = fleet, recipe, progress
        self._started_s = started_s
        self._rows: list[dict[str, float]] = []
        self._sums: dict[str, float] = {}
        self._seen_steps = 0
        self._converged: tuple[int, Policy] | None = None
        self._best: tuple[tuple[float, ...], int, dict[str, Any]] | None = None

    def _on_rollout_start(self) -> None:
        steps = self.model.num_timesteps
        if not steps:
            return
        if self._converged is None and self.model.policy_std < CONVERGED_STD:
            self._converged = steps, self._policy()
        validating = self._is_due(self._recipe.validations)
        if validating or self._is_due(_CURVE_POINTS):
            self._rows.append(self._row() | (self._validate() if validating else {}))
            if self._progress:
                self._progress(min(steps, self._recipe.steps))
        self._seen_steps = steps

    _on_training_end = _on_rollout_start

    @property
    def has_learnt(self) -> bool:
        return bool(self._rows)

    def _on_rollout_end(self) -> None:
        if self._recipe.twins:
            pair_up(self._fleet)
        if self.model.num_timesteps == 2 * self.model.n_envs * self.model.n_steps:
            _stagger_episodes(self._fleet)

    def _is_due(self, times: int) -> bool:
        """Whether the last update passed one of this many evenly spaced marks."""
        total = self.model._total_timesteps
        return self.model.num_timesteps * times // total > self._seen_steps * times // total

    def _policy(self) -> Policy:
        return Policy.from_model(self.model, self._fleet.task, self._fleet.actor_size)

    def _row(self) -> dict[str, float]:
        sums = {name: float(values.sum()) for name, values in self._fleet.totals().items()}
        new = {name: value - self._sums.get(name, 0.0) for name, value in sums.items()}
        self._sums = sums
        lengths = [episode["l"] for episode in self.model.ep_info_buffer or ()]
        return {
            "steps": self.model.num_timesteps,
            "wall_s": time.perf_counter() - self._started_s,
            "policy_std": self.model.policy_std,
            "episode_length": np.mean(lengths) if lengths else math.nan,
            **{name: new[name] / max(new["steps"], 1) for name in new if name.startswith("reward")},
            **{name: sums[name] for name in ("violations", "interventions", "crashes")},
            "validation_rmse_m": math.nan,
        }

    def _validate(self) -> dict[str, float]:
        scores = validate(self._fleet.task, self._policy(), self._recipe)
        if self._recipe.keep_best and (self._best is None or rank(scores) <= self._best[0]):
            parameters = copy.deepcopy(self.model.get_parameters())
            self._best = rank(scores), self.model.num_timesteps, parameters
        task, flew = self._fleet.task, not scores["validation_crashes"]
        if (
            self._recipe.keep_to_budget
            and task.kind == "attitude"
            and task.preset == "tuned"
            and flew
        ):
            reprice_effort(self._fleet.definition.terms, task.reward, effort_of(scores))
        return scores

    def result(self) -> Trained:
        steps = chosen_steps = self.model.num_timesteps
        if self._best is not None:
            _, chosen_steps, parameters = self._best
            self.model.set_parameters(parameters)
        convergence_steps, converged_policy = self._converged or (None, None)
        summary = {
            "steps": steps,
            "chosen_steps": chosen_steps,
            "violations": int(self._sums["violations"]),
            "crashes": int(self._sums["crashes"]),
            "intervention_pct": 100 * self._sums["interventions"] / steps,
            "convergence_steps": convergence_steps,
            "wall_s": time.perf_counter() - self._started_s,
        }
        columns = dict.fromkeys(name for row in self._rows for name in row)
        curves = {
            name: np.array([row.get(name, math.nan) for row in self._rows], float)
            for name in columns
        }
        return Trained(self._policy(), self.model, curves, summary, converged_policy)
