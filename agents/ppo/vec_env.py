"""A fleet as a Stable-Baselines3 `VecEnv`, which any SB3 algorithm can train on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from ...sim.envs import FleetEnv, FleetVectorEnv, spaces_of
from ...sim.errors import InputError
from ...sim.fleet import Fleet
from .rollout import Episodes, FleetBuffers


class FleetVecEnv(VecEnv):
    """Reports episodes as `Monitor` does. Each step outside the safe set costs `cost_weight`."""

    render_mode = None

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.buffers = FleetBuffers(*(getattr(fleet, name) for name in FleetBuffers._fields))
        self.num_envs = len(fleet.rewards)
        self.episodes = Episodes(np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64))
        self.cost_weight = 0.0
        self.dt = fleet.task.period_s
        self._seeded = False
        self._created_s = time.time()
        super().__init__(self.num_envs, *spaces_of(fleet))

    def reset(self) -> Any:
        if any(self._options):
            raise InputError("a FleetVecEnv takes no reset options: set them in the task")
        seed = self._seeds[0]
        if seed is None and not self._seeded:
            seed = int(np.random.default_rng().integers(2**62))
        self.fleet.reset(seed)
        self._reset_seeds()
        self._seeded = True
        for running in self.episodes:
            running[:] = 0
        return self.buffers.observations.copy()

    @contextmanager
    def restarting(self) -> Iterator[None]:
        """Restart episodes as they end. A single environment over the same fleet must not."""
        before, self.fleet.restart = self.fleet.restart, True
        try:
            yield
        finally:
            self.fleet.restart = before

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        if self.fleet.task.safety != "robust" and not np.isfinite(self._actions).all():
            raise InputError(f"an action must be finite, got {self._actions}")
        with self.restarting():
            self.fleet.step(self._actions)
        fleet, (returns, lengths) = self.buffers, self.episodes
        rewards = fleet.rewards - np.float32(self.cost_weight) * fleet.costs
        returns += rewards
        lengths += 1
        dones = fleet.terminated | fleet.truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(len(dones))]
        for k in np.flatnonzero(dones):
            infos[k] = {
                "TimeLimit.truncated": not fleet.terminated[k],
                "terminal_observation": fleet.final_observations[k].copy(),
                "episode": self.describe_episode(returns[k], lengths[k]),
            }
            returns[k], lengths[k] = 0, 0
        return fleet.observations.copy(), rewards, dones, infos

    def describe_episode(self, total_reward: float, length: float) -> dict[str, float]:
        return {"r": float(total_reward), "l": int(length), "t": time.time() - self._created_s}

    def close(self) -> None:
        self.fleet.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(f"cannot set {attr_name}: a fleet's vehicles share one frozen task")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        raise InputError(f"cannot call {method_name}: a fleet has no separate environments")

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def adopt_fleet(env: Any) -> Any:
    """Return the `FleetVecEnv` that behaves as `env` does, or `env` itself if there is none."""
    if type(env) is FleetVectorEnv:
        return FleetVecEnv(env.fleet)
    inner = env
    while type(inner) in (OrderEnforcing, PassiveEnvChecker):  # `gym.make` adds these checks
        inner = inner.env
    if type(inner) is FleetEnv and inner.render_mode is None and inner.fleet.compiled_step:
        return FleetVecEnv(inner.fleet)
    return env
