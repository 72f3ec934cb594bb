"""The limits that a policy is held to in training, most of them through prices."""

import math
from typing import Any

from ..sim.tasks.settings import RewardWeights
from .budget import CHATTER_BUDGET, RATE_BUDGET_RAD_S, Effort
from .ppo.callbacks import RolloutCallback
from .ppo.vec_env import FleetVecEnv
from .recipes import Lagrangian

_AIMED_BUDGET = 0.96  # other flights than the validation's must stay within it too
_LARGEST_STEP = 1.15
_PRICE_RANGE = (0.5, 8.0)  # beyond these a policy turns reckless, or gives up flying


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


class NoiseCeiling(RolloutCallback):
    """Once actions saturate, more noise costs no more, and an entropy bonus would run away."""

    def __init__(self, max_std: float) -> None:
        super().__init__()
        self._max_log_std = math.log(max_std)

    def _on_rollout_start(self) -> None:
        self.model.policy.get_parameter("log_std").data.clamp_(max=self._max_log_std)


def reprice_effort(terms: Any, start: RewardWeights, effort: Effort) -> None:
    """Charge more for body rate or chatter when over its budget, and less when under it."""
    for name, used in (
        ("rates", effort.rate_rms_rad_s / RATE_BUDGET_RAD_S),
        ("action", effort.chatter / CHATTER_BUDGET),
    ):
        factor = min(max((used / _AIMED_BUDGET) ** 2, 1 / _LARGEST_STEP), _LARGEST_STEP)
        lowest, highest = (getattr(start, name) * bound for bound in _PRICE_RANGE)
        setattr(terms, name, min(max(getattr(terms, name) * factor, lowest), highest))
