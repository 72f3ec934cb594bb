"""Train Stable-Baselines3's own SAC on the altitude task: no wrapper or subclass is needed."""

import argparse

import gymnasium as gym
import numpy as np
from stable_baselines3 import SAC

import windward  # noqa: F401  (registers the environments)


def height_error_m(model: SAC) -> float:
    """Return the RMS error of five flights in PyBullet, through gusts that training never met."""
    errors_m = []
    with gym.make("windward/Altitude-v0", end_on_violation=False) as env:
        for seed in range(100, 105):
            observation, _ = env.reset(seed=seed)
            ended = False
            while not ended:
                action, _ = model.predict(observation, deterministic=True)
                observation, _, terminated, truncated, info = env.step(action)
                errors_m.append(info["position"][2] - 1.0)
                ended = terminated or truncated
    return float(np.sqrt(np.mean(np.square(errors_m))))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=5000)
steps = parser.parse_args().steps

env = gym.make("windward/Altitude-v0", engine="fast", reward_scale=0.01)
model = SAC(
    "MlpPolicy", env, learning_rate=1e-3, gamma=0.9, policy_kwargs={"net_arch": [64, 64]}, seed=0
)
print(f"before training: {height_error_m(model):.3f} m RMS")
model.learn(steps)
print(f"after {model.num_timesteps} steps: {height_error_m(model):.3f} m RMS")
