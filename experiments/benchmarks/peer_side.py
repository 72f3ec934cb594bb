"""Time a peer. Its own Python runs this file, so nothing here imports Windward.

Usage: `python peer_side.py FUNCTION JSON_KEYWORDS`. The last line printed is the result, as JSON.
"""

import importlib
import itertools
import json
import sys
from functools import partial
from typing import Any

import numpy as np

stopwatch = importlib.import_module("stopwatch")  # beside this script, not in a package

_CRAZYFLOW_CONTROL_HZ = 50  # its default, 500, would charge it ten times the Python overhead


def crazyflow_batches(sizes: list[int], seconds: float) -> dict[str, Any]:
    """Simulated seconds per CPU second of `ReachPosEnv`, by batch size."""
    import jax
    from crazyflow.envs import ReachPosEnv

    def step(env: Any, actions: Any) -> None:
        jax.block_until_ready(env.step(next(actions)))

    rates = {}
    for size in sizes:
        env = ReachPosEnv(num_envs=size, freq=_CRAZYFLOW_CONTROL_HZ)
        env.reset(seed=0)
        env.action_space.seed(0)
        actions = itertools.cycle([jax.device_put(env.action_space.sample()) for _ in range(8)])
        calls = stopwatch.calls_per_cpu_s(partial(step, env, actions), seconds)
        rates[str(size)] = calls * size / _CRAZYFLOW_CONTROL_HZ
    return {**rates, "physics_hz": env.sim.freq}


def aviary_single(seconds: float) -> dict[str, Any]:
    """Steps and resets of `HoverAviary`. Its steps are timed without any reset."""
    from gym_pybullet_drones.envs.HoverAviary import HoverAviary

    env = HoverAviary()
    resets = stopwatch.calls_per_cpu_s(env.reset, seconds)
    hover = np.zeros(env.action_space.shape, np.float32)  # stays clear of the floor's contacts
    steps = stopwatch.calls_per_cpu_s(lambda: env.step(hover), seconds)
    return {"rate": steps / env.CTRL_FREQ, "resets": resets, "physics_hz": env.PYB_FREQ}


def aviary_training(steps: int) -> dict[str, Any]:
    """Steps per CPU second of SB3's default PPO on four-motor `HoverAviary`."""
    import torch
    from gym_pybullet_drones.envs.HoverAviary import HoverAviary
    from stable_baselines3 import PPO
    from stable_baselines3.common.logger import Logger

    torch.set_num_threads(1)
    env = HoverAviary()
    PPO("MlpPolicy", env, n_steps=64, device="cpu").learn(64)  # torch loads parts of itself late
    model = PPO("MlpPolicy", env, n_steps=min(steps, 2048), seed=0, device="cpu")
    model.set_logger(Logger(None, []))
    spent_s = stopwatch.cpu_s(lambda: model.learn(steps))
    return {"rate": model.num_timesteps / spent_s}


if __name__ == "__main__":
    print("\n" + json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
