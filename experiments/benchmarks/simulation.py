"""The speed of the Gymnasium environments, with their default wind, sensors, reward and resets."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import gymnasium

from .rows import Bench, Row
from .stopwatch import calls_per_cpu_s

TASK_ID = "windward/Attitude-v0"
_SIMULATED = "simulated s per CPU s"
_LARGE_BATCH = 1000


def _random_actions(env: Any) -> Iterator[Any]:
    """Full-range actions, drawn beforehand. They crash a vehicle often, so resets count."""
    env.reset(seed=0)
    env.action_space.seed(0)
    return itertools.cycle([env.action_space.sample() for _ in range(8)])


def _physics_hz(env: Any) -> float:
    return float(1 / env.unwrapped.fleet.sim.dt_s)


def _with_rate(name: str, physics_hz: float | None) -> str:
    return name if physics_hz is None else f"{name} ({physics_hz:.0f} Hz)"


def _batch_rate(size: int, seconds: float) -> tuple[float, float]:
    env: Any = gymnasium.make_vec(TASK_ID, num_envs=size)
    actions = _random_actions(env)
    for _ in range(30):  # until the first crashes, so that the timed steps have their share
        env.step(next(actions))
    calls = calls_per_cpu_s(lambda: env.step(next(actions)), seconds)
    return calls * size * env.unwrapped.dt, _physics_hz(env)


def vector(bench: Bench) -> Iterator[Row]:
    sizes = bench.pick([1, 64, 1000, 1024, 4096, 65536], [1, 1024])
    ours, theirs = (
        {},
        bench.crazyflow.measure("crazyflow_batches", sizes=sizes, seconds=bench.seconds),
    )
    for size in sizes:
        ours[size], physics_hz = _batch_rate(size, bench.seconds)
    name = _with_rate("`gym.make_vec`", physics_hz)
    peer = _with_rate("crazyflow `ReachPosEnv`", theirs.pop("physics_hz", None))
    best = max(ours.values())
    yield Row(
        f"{name}, best batch",
        _SIMULATED,
        best,
        f"{peer}, best batch",
        max(theirs.values(), default=None),
        at_least=9,
    )
    for size, rate in ours.items():
        yield Row(
            f"`gym.make_vec` of {size:,}",
            _SIMULATED,
            rate,
            "crazyflow, same batch",
            theirs.get(str(size)),
            at_least=2,
        )
    slowest = min(rate for size, rate in ours.items() if size >= _LARGE_BATCH)
    yield Row(
        f"`gym.make_vec`, slowest from {_LARGE_BATCH:,} up",
        _SIMULATED,
        slowest,
        "our best batch",
        best,
        at_least=0.5,
    )


def single(bench: Bench) -> Iterator[Row]:
    theirs = bench.aviary.measure("aviary_single", seconds=bench.seconds)
    env: Any
    with closing(gymnasium.make(TASK_ID)) as env:
        actions = _random_actions(env)

        def step() -> None:
            _, _, terminated, truncated, _ = env.step(next(actions))
            if terminated or truncated:
                env.reset()

        rate = calls_per_cpu_s(step, bench.seconds) * env.unwrapped.dt
        resets = calls_per_cpu_s(env.reset, bench.seconds)
    name = _with_rate("One PyBullet environment", _physics_hz(env))
    peer = _with_rate("gym-pybullet-drones `HoverAviary`", theirs.get("physics_hz"))
    yield Row(name, _SIMULATED, rate, peer, theirs.get("rate"), at_least=2)
    yield Row(
        "Its resets", "resets per CPU s", resets, "`HoverAviary`", theirs.get("resets"), at_least=20
    )
