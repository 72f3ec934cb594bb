"""Compiled rollouts against SB3's own loop, and what SB3 offers around them."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback, EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from windward.agents import FastPPO
from windward.agents.assembly import build_fleet
from windward.agents.ppo.vec_env import FleetVecEnv
from windward.sim.errors import InputError
from windward.sim.tasks.settings import AltitudeTask, AttitudeTask


def altitude(**settings):
    task = AltitudeTask(episode_s=7, reward_scale=0.01)
    return gym.make("windward/Altitude-v0", task=task, **{"engine": "fast"} | settings)


def small(env, kind=FastPPO, **settings):
    return kind("MlpPolicy", env, **{"n_steps": 64, "n_epochs": 2, "seed": 0} | settings)


def collect(model, noise, monkeypatch):
    """One rollout, with this exploration noise whichever loop draws it."""
    rows = iter(torch.from_numpy(noise))
    monkeypatch.setattr(FastPPO, "_exploration_noise", lambda *_: noise)
    monkeypatch.setattr(
        torch.distributions.Normal, "rsample", lambda self: self.loc + self.scale * next(rows)
    )
    _, callback = model._setup_learn(1)
    model.collect_rollouts(model.env, callback, model.rollout_buffer, model.n_steps)
    return model.rollout_buffer


def penalised_fleet():
    task = AttitudeTask(episode_s=0.45, privileged=True, reward_scale=0.02, start_spread_m=0.65)
    env = FleetVecEnv(build_fleet(task, 70))
    env.cost_weight = 0.3
    return env


@pytest.mark.parametrize("make_env", [altitude, penalised_fleet])
def test_a_rollout_is_the_one_sb3_collects_through_crashes_and_time_limits(make_env, monkeypatch):
    fast = small(make_env(), stats_window_size=1000)
    stock = PPO(
        fast.policy_class, make_env(), n_steps=64, seed=0, policy_kwargs=fast.policy_kwargs,
        stats_window_size=1000,
    )  # fmt: skip
    noise = np.random.default_rng(0).normal(size=fast.rollout_buffer.actions.shape).astype("f")

    ours, theirs = collect(fast, noise, monkeypatch), collect(stock, noise, monkeypatch)

    assert not fast.slow_paths
    lengths = [episode["l"] for episode in stock.ep_info_buffer]
    limit = fast.env.fleet.task.episode_steps
    assert limit in lengths and min(lengths) < limit
    assert [episode["l"] for episode in fast.ep_info_buffer] == lengths
    assert [episode["r"] for episode in fast.ep_info_buffer] == pytest.approx(
        [episode["r"] for episode in stock.ep_info_buffer], abs=1e-3
    )
    for name in [
        "observations",
        "actions",
        "rewards",
        "episode_starts",
        "values",
        "log_probs",
        "returns",
    ]:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-3, 3e-3, name)
    np.testing.assert_allclose(ours.advantages, theirs.advantages, atol=3e-3)


def test_a_seed_fixes_the_weights_and_another_changes_them():
    first, again, other = (
        small(altitude(), seed=seed).learn(256).policy.parameters_to_vector() for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).any()


def test_the_actor_never_sees_the_truth_and_stock_ppo_loads_the_model(tmp_path):
    envs = gym.make_vec("windward/Attitude-v0", num_envs=4, task=AttitudeTask(privileged=True))
    model = small(envs).learn(256)
    model.save(tmp_path / "model.zip")
    loaded = PPO.load(tmp_path / "model.zip")
    seen = envs.reset(seed=0)[0]
    altered = seen.copy()
    altered[:, envs.unwrapped.fleet.actor_size :] += 1

    assert not model.slow_paths
    assert (
        loaded.predict(altered, deterministic=True)[0] == model.predict(seen, None, None, True)[0]
    ).all()
    values = [loaded.policy.predict_values(torch.from_numpy(each)) for each in (seen, altered)]
    assert (values[0] != values[1]).all()


def test_training_goes_on_from_a_saved_model_as_if_it_had_not_been_saved(tmp_path):
    model = small(altitude()).learn(128)
    model.save(tmp_path / "model.zip")
    loaded = FastPPO.load(tmp_path / "model.zip")

    for each in (model, loaded):
        each.set_env(altitude())
        each.set_random_seed(5)
        each.learn(128, reset_num_timesteps=False)

    assert loaded.num_timesteps == 256 and not loaded.slow_paths
    assert (loaded.policy.parameters_to_vector() == model.policy.parameters_to_vector()).all()


@pytest.mark.filterwarnings("ignore:Training and eval env")
def test_checkpoints_evaluations_and_tensorboard_come_with_compiled_rollouts(tmp_path):
    evaluation = EvalCallback(Monitor(altitude()), eval_freq=100, log_path=tmp_path, verbose=0)
    model = small(altitude(), tensorboard_log=str(tmp_path), learning_rate=lambda left: left / 1e3)

    model.learn(256, [CheckpointCallback(90, str(tmp_path), "at"), evaluation])

    assert not model.slow_paths
    assert evaluation.evaluations_timesteps == [100, 200]
    assert PPO.load(tmp_path / "at_180_steps.zip").num_timesteps == 180
    events = EventAccumulator(str(tmp_path / "PPO_1")).Reload()
    rates = [event.value for event in events.Scalars("train/learning_rate")]
    assert rates == pytest.approx([7.5e-4, 5e-4, 2.5e-4])
    assert 1 <= events.Scalars("rollout/ep_len_mean")[-1].value <= 7


def test_a_users_callback_sees_every_step_and_can_stop_at_any():
    class Watcher(BaseCallback):
        def _on_step(self):
            rewards.append(self.locals["rewards"][0])
            return self.num_timesteps < 100

    rewards = []
    model = small(altitude()).learn(1000, Watcher())

    assert model.num_timesteps == len(rewards) == 100 and len(set(rewards)) > 50
    assert list(model.slow_paths) == ["rollout"] and "Watcher" in model.slow_paths["rollout"]


def test_wrappers_and_wind_functions_are_run_not_skipped():
    times = []
    rewritten = small(gym.wrappers.TransformReward(altitude(), lambda _: -7.0)).learn(64)
    limited = small(altitude(max_episode_steps=2)).learn(64)
    normalised = small(VecNormalize(FleetVecEnv(build_fleet(AltitudeTask(), 1)))).learn(64)
    blown = altitude(wind=lambda _, t: times.append(t) or (0, 0, 0))
    small(blown, n_steps=2, batch_size=2).learn(2)

    assert np.median(rewritten.rollout_buffer.rewards) == -7
    assert max(episode["l"] for episode in limited.ep_info_buffer) == 2
    assert normalised.env.obs_rms.count > 64
    assert max(times) >= 1


def test_the_environment_still_ends_its_episodes_after_training():
    env = altitude()
    small(env).learn(64)
    env.reset(seed=0, options={"position": (0, 0, 1)})

    for _ in range(7):
        *_, terminated, _, info = env.step([1.0])
        if terminated:
            break

    assert info["position"][2] > 2


def test_other_algorithms_train_on_the_vec_env_and_a_bad_action_is_refused():
    env = FleetVecEnv(build_fleet(AltitudeTask(episode_s=3), 4))
    model = SAC("MlpPolicy", env, learning_starts=16, buffer_size=64, batch_size=8).learn(32)

    assert model.replay_buffer.timeouts.any()
    with pytest.raises(InputError, match="finite"):
        env.step(np.full((4, 1), np.nan))
