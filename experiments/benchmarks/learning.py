"""The speed of training, against stock Stable-Baselines3."""

from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from ...agents import FastPPO
from ...agents.recipes import Recipe, method
from ...agents.training import train
from ...sim.tasks.settings import AltitudeTask, AttitudeTask, Task
from .rows import Bench, Row
from .simulation import TASK_ID
from .stopwatch import cpu_s

_ALTITUDE_ID = "windward/Altitude-v0"
_STEPS = "steps per CPU s"


def _model(kind: type[PPO], env: gymnasium.Env[Any, Any], n_steps: int) -> PPO:
    """A model with SB3's defaults, after a short run has loaded all that it needs."""
    for rollout_steps in (64, n_steps):
        model = kind("MlpPolicy", env, n_steps=rollout_steps, seed=0, device="cpu")
        model.set_logger(Logger(None, []))
        if rollout_steps != n_steps:
            model.learn(rollout_steps)
    return model


def _steps_per_cpu_s(model: PPO, rollouts: int) -> float:
    spent_s = cpu_s(lambda: model.learn(rollouts * model.n_steps))
    return model.num_timesteps / spent_s


def _update(model: PPO, times: int) -> None:
    for _ in range(times):
        model.train()


def _recipe_rate(task: Task, recipe: Recipe, steps: int) -> float:
    """Of the start of a run, with building the model and the fleet. Validation is left out."""
    rollout_steps = recipe.n_envs * recipe.n_steps
    rollouts = max(1, steps // rollout_steps)
    train(task, recipe.replace(steps=rollout_steps, validations=0), seed=0)
    timed = recipe.replace(steps=rollouts * rollout_steps, validations=0)
    return timed.steps / cpu_s(lambda: train(task, timed, seed=0))


def training(bench: Bench) -> Iterator[Row]:
    """Four motors: our recipe against what a user of SB3 would otherwise run."""
    steps, stock_steps = bench.pick((1_000_000, 2048), (1, 128))
    plain, filtered = (
        _recipe_rate(*method(name, AttitudeTask()), steps) for name in ("PPO", "PPO-Safety")
    )
    stock = _steps_per_cpu_s(_model(PPO, gymnasium.make(TASK_ID), stock_steps), 1)
    theirs = bench.aviary.measure("aviary_training", steps=stock_steps).get("rate")
    name = "Four-motor training, no filter"
    yield Row(name, _STEPS, plain, "gym-pybullet-drones with SB3", theirs, at_least=200)
    yield Row(name, _STEPS, plain, "SB3 on our PyBullet environment", stock, at_least=100)
    yield Row(
        "Four-motor training behind the filter",
        _STEPS,
        filtered,
        "ours without it",
        plain,
        at_least=0.5,
    )


def learner(bench: Bench) -> Iterator[Row]:
    """The altitude paper's settings, with both learners on the same compiled environment."""
    task, recipe = method("PPO", AltitudeTask())
    sides = bench.pick({FastPPO: 100, PPO: 3}, {FastPPO: 4, PPO: 1})
    models = {
        kind: _model(kind, gymnasium.make(_ALTITUDE_ID, task=task, engine="fast"), recipe.n_steps)
        for kind in sides
    }
    turns: dict[type[PPO], list[tuple[float, float]]] = {kind: [] for kind in sides}
    for _ in range(bench.pick(7, 1)):  # in turns, so that both meet the machine's slow spells
        for kind, rollouts in sides.items():
            rate = _steps_per_cpu_s(models[kind], rollouts)
            updating_s = cpu_s(partial(_update, models[kind], rollouts))
            turns[kind].append((rate, recipe.n_steps * rollouts / updating_s))
    whole, update = ({kind: median(t[k] for t in turns[kind]) for kind in sides} for k in (0, 1))
    name = "FastPPO, the altitude paper's settings"
    yield Row(name, _STEPS, whole[FastPPO], "stock SB3, same task", whole[PPO], at_least=40)
    yield Row("Its updates alone", _STEPS, update[FastPPO], "stock SB3's", update[PPO], at_least=60)
