"""`FastPPO`: SB3's `PPO`, handing its rollouts and updates to compiled loops where they apply."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecEnv

from ...sim.errors import WindwardError
from .callbacks import only_counts_steps, step_watchers
from .matmul import Floats
from .mirror import Mirror, why_not_mirrored
from .privileged import PrivilegedCriticPolicy
from .rollout import Rollout, collect
from .update import STATISTICS, Adam, Objective, Samples, update
from .vec_env import FleetVecEnv, adopt_fleet


class FastPPO(PPO):
    """Takes `PPO`'s arguments, and saves files that `PPO.load` opens.

    Whatever a compiled loop does not cover runs through SB3's own. `slow_paths` then maps
    "rollout" or "update" to the reason, which is also printed when `verbose` is set.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        **PPO.policy_aliases,
        "PrivilegedCriticPolicy": PrivilegedCriticPolicy,
    }

    def __init__(self, *arguments: Any, _init_setup_model: bool = True, **keywords: Any) -> None:
        super().__init__(*arguments, _init_setup_model=False, **keywords)  # type: ignore[misc]
        self.slow_paths: dict[str, str] = {}
        self._mirror: Mirror | None = None
        if _init_setup_model:
            self._hide_truth_from_actor()
            self._setup_model()

    def _hide_truth_from_actor(self) -> None:
        """An actor that learnt to read the simulator's truth could never be flown."""
        env = self.env and self.env.unwrapped
        if isinstance(env, FleetVecEnv) and env.fleet.actor_size < env.fleet.observations.shape[1]:
            if self.policy_class is ActorCriticPolicy:
                self.policy_class = PrivilegedCriticPolicy
            if self.policy_class is PrivilegedCriticPolicy:
                self.policy_kwargs = {"actor_size": env.fleet.actor_size, **self.policy_kwargs}

    @staticmethod
    def _wrap_env(env: Any, verbose: int = 0, monitor_wrapper: bool = True) -> VecEnv:
        return PPO._wrap_env(adopt_fleet(env), verbose, monitor_wrapper)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_mirror", "slow_paths"]

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: RolloutBuffer,
        n_rollout_steps: int,
    ) -> bool:
        reason = self._why_not_mirrored(rollout_buffer) or _why_not_collected(env, callback)
        if n_rollout_steps != rollout_buffer.buffer_size:
            reason = "the rollout's length is not the buffer's"
        if self._is_slow("rollout", reason):
            return super().collect_rollouts(env, callback, rollout_buffer, n_rollout_steps)
        assert isinstance(env, FleetVecEnv) and self.ep_info_buffer is not None
        step = env.fleet.compiled_step
        assert step is not None

        rollout_buffer.reset()
        callback.on_rollout_start()
        mirror = self._read_policy()
        dones = np.array(self._last_episode_starts, np.bool_)
        with env.restarting():
            finished = collect(
                (mirror.actor, mirror.critic),
                mirror.state[0],
                *step,
                env.buffers,
                env.episodes,
                dones,
                Rollout(*(getattr(rollout_buffer, name) for name in Rollout._fields)),
                self._exploration_noise(*rollout_buffer.actions.shape),
                float(rollout_buffer.gamma),
                float(rollout_buffer.gae_lambda),
                float(env.cost_weight),
            )
        rollout_buffer.pos, rollout_buffer.full = n_rollout_steps, True
        new_obs = env.buffers.observations.copy()
        self._last_obs, self._last_episode_starts = new_obs, dones
        recent = finished[-self._stats_window_size :].tolist()
        self.ep_info_buffer.extend(env.describe_episode(*episode) for episode in recent)

        callback.update_locals(locals())
        if step_watchers(callback):
            for _ in range(n_rollout_steps):
                self.num_timesteps += env.num_envs
                if not callback.on_step():
                    return False
        else:
            self.num_timesteps += env.num_envs * n_rollout_steps
            _count_steps(callback, n_rollout_steps)
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        reason = self._why_not_mirrored(self.rollout_buffer)
        if self._is_slow("update", reason or self._read_policy().why_not_trainable()):
            return super().train()
        mirror = self._mirror
        assert mirror is not None

        self._update_learning_rate(self.policy.optimizer)
        group = self.policy.optimizer.param_groups[0]
        beta1, beta2 = group["betas"]
        limits = (group["lr"], beta1, beta2, group["eps"], self.max_grad_norm)
        adam = Adam._make([*map(float, limits), mirror.read_adam()])
        objective = self._objective()
        samples, orders = self._samples(), self._sample_orders()
        batch_size = min(self.batch_size or orders.shape[1], orders.shape[1])
        batches = math.ceil(orders.shape[1] / batch_size)
        table = np.zeros((self.n_epochs * batches, len(STATISTICS)))
        mirror.gradient[:] = 0
        networks = (mirror.actor, mirror.critic)
        seen, taken = update(
            networks,
            mirror.state,
            mirror.gradient,
            samples,
            orders,
            batch_size,
            objective,
            adam,
            table,
        )
        if not np.isfinite(mirror.state[0]).all():
            raise WindwardError(
                f"training diverged at step {self.num_timesteps}: the update was not finite. "
                "Check the rewards and observations, or lower the learning rate"
            )
        mirror.write(adam.steps_taken + taken)
        epochs = math.ceil(seen / batches)
        if taken < seen and self.verbose:
            print(f"Stopped in epoch {epochs}: the policy moved further than target_kl allows")
        self._n_updates += epochs
        self._log_update(table[:seen], table[(epochs - 1) * batches : seen], objective)

    def _why_not_mirrored(self, buffer: RolloutBuffer) -> str | None:
        if type(buffer) is not RolloutBuffer:
            return f"the rollout buffer is a {type(buffer).__name__}"
        return why_not_mirrored(self.policy)

    def _is_slow(self, loop: str, reason: str | None) -> bool:
        if reason is None:
            self.slow_paths.pop(loop, None)
            return False
        if self.verbose and self.slow_paths.get(loop) != reason:
            print(f"Using Stable-Baselines3's own {loop} loop, because {reason}")
        self.slow_paths[loop] = reason
        return True

    def _read_policy(self) -> Mirror:
        if self._mirror is None or self._mirror.policy is not self.policy:
            self._mirror = Mirror(self.policy)
        self._mirror.read_weights()
        return self._mirror

    def _objective(self) -> Objective:
        clip, clip_vf = (
            float(schedule(self._current_progress_remaining)) if callable(schedule) else math.inf
            for schedule in (self.clip_range, self.clip_range_vf)
        )
        return Objective(
            clip_range=clip,
            clip_range_vf=clip_vf,
            ent_coef=float(self.ent_coef),
            vf_coef=float(self.vf_coef),
            target_kl=math.inf if self.target_kl is None else float(self.target_kl),
            normalize_advantage=bool(self.normalize_advantage),
        )

    def _exploration_noise(self, steps: int, vehicles: int, actions: int) -> Floats:
        return torch.randn(steps, vehicles, actions, dtype=torch.float32).numpy()

    def _samples(self) -> Samples:
        buffer = self.rollout_buffer
        size = buffer.buffer_size * buffer.n_envs
        arrays = [np.ascontiguousarray(getattr(buffer, name), "f") for name in Samples._fields]
        tables = [array.reshape(size, -1) for array in arrays[:2]]
        return Samples(*tables, *(array.reshape(size) for array in arrays[2:]))

    def _sample_orders(self) -> NDArray[np.int64]:
        """Each epoch's order, drawn exactly as SB3 draws it."""
        buffer = self.rollout_buffer
        size = buffer.buffer_size * buffer.n_envs
        orders = np.array([np.random.permutation(size) for _ in range(self.n_epochs)])  # noqa: NPY002
        if buffer.generator_ready or buffer.n_envs == 1:
            return orders
        by_vehicle = np.arange(size).reshape(-1, buffer.n_envs).T  # as SB3 lays its samples out
        return by_vehicle.take(orders)

    def _log_update(self, table: Any, last_epoch: Any, objective: Objective) -> None:
        buffer = self.rollout_buffer
        final = dict(zip(STATISTICS, table[-1].tolist(), strict=True))
        records = dict(zip(STATISTICS, table.mean(0).tolist(), strict=True)) | {
            "approx_kl": last_epoch[:, STATISTICS.index("approx_kl")].mean(),
            "loss": final["policy_gradient_loss"]
            + objective.ent_coef * final["entropy_loss"]
            + objective.vf_coef * final["value_loss"],
            "explained_variance": explained_variance(buffer.values.ravel(), buffer.returns.ravel()),
            "std": self.policy_std,
            "clip_range": objective.clip_range,
        }
        if self.clip_range_vf is not None:
            records["clip_range_vf"] = objective.clip_range_vf
        for name, value in records.items():
            self.logger.record(f"train/{name}", value)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    @property
    def policy_std(self) -> float:
        """The standard deviation of the exploration noise, averaged over the actions."""
        return float(np.exp(self.policy.log_std.numpy(force=True)).mean())


def _why_not_collected(env: VecEnv, callback: BaseCallback) -> str | None:
    if type(env) is not FleetVecEnv or env.fleet.compiled_step is None:
        return "the environment is not an unwrapped Windward task on the compiled engine"
    for watcher in step_watchers(callback):
        if not only_counts_steps(watcher):
            return f"{type(watcher).__name__} may read each step"
    return None


def _count_steps(callback: BaseCallback, steps: int) -> None:
    callback.n_calls += steps
    callback.num_timesteps = callback.model.num_timesteps
    for child in getattr(callback, "callbacks", ()):
        _count_steps(child, steps)
