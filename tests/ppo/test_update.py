"""The compiled update against stock Stable-Baselines3, on the same rollouts in the same order."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from windward.agents import FastPPO
from windward.agents.ppo.privileged import PrivilegedCriticPolicy
from windward.sim.errors import WindwardError


class Noise(gym.Env):
    """Observations large enough to saturate tanh, and a reward that depends on the action."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (7,))
    action_space = gym.spaces.Box(-1, 1, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.normal(scale=[1, 1, 1, 1, 1, 3, 10]).astype("f"), {}

    def step(self, action):
        observation, _ = self.reset()
        return observation, -float(np.abs(action - 0.5).sum()), observation[0] > 1.5, False, {}


def twins(policy="MlpPolicy", **settings):
    settings = {"n_steps": 50, "batch_size": 50, "n_epochs": 3, "seed": 0} | settings
    return [kind(policy, make_vec_env(Noise, 3), **settings) for kind in (FastPPO, PPO)]


def update_both(fast, stock, rounds=2):
    fast._setup_learn(1000)
    _, callback = stock._setup_learn(1000)
    for number in range(rounds):
        stock.collect_rollouts(stock.env, callback, stock.rollout_buffer, stock.n_steps)
        fast.rollout_buffer = copy.deepcopy(stock.rollout_buffer)
        for model in (fast, stock):
            model._current_progress_remaining = 1 - number / 4
            model.set_random_seed(number)
            model.train()


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"learning_rate": 3e-3, "clip_range": 0.05, "ent_coef": 0.02, "clip_range_vf": 0.1},
        {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.1 * left},
        {"batch_size": 149, "max_grad_norm": 100.0, "vf_coef": 2.0},
        {"normalize_advantage": False, "policy_kwargs": {"net_arch": [2]}},
        {"learning_rate": 1e-2, "target_kl": 0.003, "n_epochs": 10},
        {"policy_kwargs": {"net_arch": {"pi": [70, 5, 33], "vf": [128]}, "log_std_init": -1.0}},
        {"policy": PrivilegedCriticPolicy, "policy_kwargs": {"actor_size": 4}},
    ],
)
def test_updates_leave_the_same_weights_moments_and_logs_as_stock_sb3(settings):
    fast, stock = twins(**settings)
    before = stock.policy.parameters_to_vector()

    update_both(fast, stock)

    assert "update" not in fast.slow_paths
    after = stock.policy.parameters_to_vector()
    assert np.abs(after - before).max() > 1e-3
    np.testing.assert_allclose(fast.policy.parameters_to_vector(), after, atol=1e-5)
    ours, theirs = (model.policy.optimizer.state_dict()["state"] for model in (fast, stock))
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-5)
    assert fast.logger.name_to_value == pytest.approx(stock.logger.name_to_value, 1e-3, 1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {"use_sde": True},
        {"policy_kwargs": {"net_arch": []}},
        {"policy_kwargs": {"activation_fn": torch.nn.ReLU}},
        {"policy_kwargs": {"optimizer_class": torch.optim.SGD}},
        {"policy_kwargs": {"optimizer_kwargs": {"weight_decay": 0.1}}},
    ],
)
def test_what_the_compiled_update_lacks_is_done_by_sb3_and_reported(settings, capsys):
    fast, stock = twins(verbose=1, **settings)

    update_both(fast, stock, rounds=1)

    assert fast.slow_paths["update"] in capsys.readouterr().out
    assert (fast.policy.parameters_to_vector() == stock.policy.parameters_to_vector()).all()


def test_a_frozen_parameter_stays_frozen():
    fast, _ = twins()
    fast.policy.log_std.requires_grad = False

    fast.learn(150)

    assert not fast.policy.log_std.any()


def test_a_reward_that_is_not_a_number_stops_training_and_spares_the_weights():
    env = gym.wrappers.TransformReward(Noise(), lambda _: np.nan)
    model = FastPPO("MlpPolicy", env, n_steps=64)

    with pytest.raises(WindwardError, match="diverged at step 64"):
        model.learn(64)
    assert np.isfinite(model.policy.parameters_to_vector()).all()
