"""Prices that training adjusts until the policy keeps to a limit."""

from .ppo.callbacks import RolloutCallback
from .ppo.vec_env import FleetVecEnv
from .recipes import Lagrangian


class ViolationPrice(RolloutCallback):
    """PPO-Lagrangian: after each rollout, dual ascent on the share of steps spent outside."""

    def __init__(self, env: FleetVecEnv, settings: Lagrangian) -> None:
        super().__init__()
        self._env, self._settings = env, settings
        self._outside_steps = 0.0

    def _on_rollout_end(self) -> None:
        env, settings = self._env, self._settings
        outside_steps = float(env.fleet.totals()["outside_steps"].sum())
        share = (outside_steps - self._outside_steps) / self.model.rollout_buffer.rewards.size  # type: ignore[attr-defined]
        self._outside_steps = outside_steps
        rise = settings.learning_rate * (share - settings.allowed_fraction)
        env.cost_weight = max(0.0, env.cost_weight + rise * env.fleet.task.reward_scale)
