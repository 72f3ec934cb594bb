"""What `gymnasium.make` and `gymnasium.make_vec` call. Other keywords are the task's settings."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium

from ..sim.envs import RENDER_MODES, FleetEnv, FleetVectorEnv
from ..sim.fleet import Engine, Fleet
from ..sim.tasks.settings import LONGEST_EPISODE_S, AltitudeTask, AttitudeTask, Task
from .assembly import build_fleet


def _fleet(kind: Callable[..., Task], count: int, engine: Engine, settings: Any) -> Fleet:
    wind = settings.pop("wind") if callable(settings.get("wind")) else None
    steps = settings.pop("max_episode_steps", None)
    given = settings.pop("task", None)
    task = given.replace(**settings) if given else kind(**settings)
    if steps is not None:
        task = task.replace(
            episode_s=LONGEST_EPISODE_S
            if steps == -1
            else min(steps * task.period_s, LONGEST_EPISODE_S)
        )
    return build_fleet(task, count, engine, wind)


def _make_env(
    kind: Callable[..., Task],
    engine: Engine = "pybullet",
    render_mode: str | None = None,
    **settings: Any,
) -> FleetEnv:
    # `gymnasium.make` keeps this argument for a wrapper, which can only shorten an episode.
    caller = sys._getframe(1)
    if caller.f_code is gymnasium.make.__code__:
        settings["max_episode_steps"] = caller.f_locals["max_episode_steps"]
    return FleetEnv(_fleet(kind, 1, engine, settings), render_mode)


def _make_vector_env(
    kind: Callable[..., Task],
    num_envs: int = 1,
    engine: Engine = "fast",
    render_mode: str | None = None,
    **settings: Any,
) -> FleetVectorEnv:
    return FleetVectorEnv(_fleet(kind, num_envs, engine, settings), render_mode)


make_altitude_env: Any = partial(_make_env, AltitudeTask)
make_attitude_env: Any = partial(_make_env, AttitudeTask)
make_altitude_vector_env = partial(_make_vector_env, AltitudeTask)
make_attitude_vector_env = partial(_make_vector_env, AttitudeTask)
make_altitude_env.metadata = make_attitude_env.metadata = {"render_modes": RENDER_MODES}
