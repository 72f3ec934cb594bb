"""Collecting a rollout from a compiled fleet, with no return to Python between steps."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...sim.simd import kernel
from .matmul import Floats, routine
from .network import CHUNK, Network, forward
from .update import LOG_ROOT_TWO_PI


class FleetBuffers(NamedTuple):
    """The arrays that a fleet's step reads and rewrites in place."""

    actions: Floats
    observations: Floats
    rewards: Floats
    costs: Floats
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    final_observations: Floats


class Rollout(NamedTuple):
    """The arrays of SB3's `RolloutBuffer`, indexed by step and then by environment."""

    observations: Floats
    actions: Floats
    rewards: Floats
    episode_starts: Floats
    values: Floats
    log_probs: Floats
    advantages: Floats
    returns: Floats


class Episodes(NamedTuple):
    """Each vehicle's episode so far: what SB3's `Monitor` keeps."""

    returns: NDArray[np.float64]
    lengths: NDArray[np.int64]


@kernel
def collect(
    networks: tuple[Network, Network],
    parameters: Floats,
    step: Callable[[int], None],
    address: int,
    fleet: FleetBuffers,
    episodes: Episodes,
    starts: NDArray[np.bool_],
    rollout: Rollout,
    noise: Floats,
    gamma: float,
    gae_lambda: float,
    cost_weight: float,
) -> NDArray[np.float64]:
    """Fill `rollout` and advance `starts`. Return each finished episode's return and length."""
    actor, critic = networks
    steps, count, _ = noise.shape
    finished, ended = np.empty((steps * count, 2)), 0
    for t in range(steps):
        _copy(rollout.observations[t], fleet.observations)
        _act(actor, parameters, fleet, noise[t], rollout.log_probs[t])
        _copy(rollout.actions[t], fleet.actions)
        step(address)
        for k in range(count):
            reward = fleet.rewards[k] - cost_weight * fleet.costs[k]
            episodes.returns[k] += reward
            episodes.lengths[k] += 1
            if fleet.truncated[k] and not fleet.terminated[k]:
                # The clock ended this episode, so the flight it cut short still has its value.
                forward(critic, parameters, fleet.final_observations[k : k + 1])
                reward += gamma * critic.activations[-1, 0, 0]
            rollout.rewards[t, k], rollout.episode_starts[t, k] = reward, starts[k]
            starts[k] = fleet.terminated[k] or fleet.truncated[k]
            if starts[k]:
                finished[ended, 0], finished[ended, 1] = episodes.returns[k], episodes.lengths[k]
                episodes.returns[k], episodes.lengths[k] = 0, 0
                ended += 1
    # Values do not steer the flight, so they wait to be computed in whole chunks.
    observations = rollout.observations.reshape(steps * count, -1)
    _evaluate(critic, parameters, observations, rollout.values.reshape(-1))
    last_values = np.empty(count, np.float32)
    _evaluate(critic, parameters, fleet.observations, last_values)
    _estimate_advantages(rollout, last_values, starts, gamma, gae_lambda)
    return finished[:ended]


@routine
def _copy(out: Floats, matrix: Floats) -> None:
    target, source = out.flat, matrix.flat
    for k in range(matrix.size):
        target[k] = source[k]


@routine
def _act(
    actor: Network, parameters: Floats, fleet: FleetBuffers, noise: Floats, log_probs: Floats
) -> None:
    """Sample each vehicle's action around the actor's mean. The fleet clips it."""
    count, actions = noise.shape
    means = actor.activations[-1]
    for first in range(0, count, CHUNK):
        last = min(first + CHUNK, count)
        forward(actor, parameters, fleet.observations[first:last])
        log_probs[first:last] = 0
        for a in range(actions):
            std, peak = math.exp(parameters[a]), -parameters[a] - LOG_ROOT_TWO_PI
            for k in range(first, last):
                fleet.actions[k, a] = means[k - first, a] + std * noise[k, a]
                log_probs[k] += peak - 0.5 * noise[k, a] ** 2


@routine
def _evaluate(critic: Network, parameters: Floats, observations: Floats, values: Floats) -> None:
    for first in range(0, len(values), CHUNK):
        forward(critic, parameters, observations[first : first + CHUNK])
        for k in range(first, min(first + CHUNK, len(values))):
            values[k] = critic.activations[-1, k - first, 0]


@routine
def _estimate_advantages(
    rollout: Rollout, last_values: Floats, ended: NDArray[np.bool_], gamma: float, gae_lambda: float
) -> None:
    """Generalised advantage estimation, backwards from the rollout's last step."""
    steps, count = rollout.values.shape
    for t in range(steps - 1, -1, -1):
        for k in range(count):
            if t == steps - 1:
                ahead = 0.0 if ended[k] else last_values[k]
            elif rollout.episode_starts[t + 1, k]:
                ahead = 0.0
            else:
                ahead = rollout.values[t + 1, k] + gae_lambda * rollout.advantages[t + 1, k]
            rollout.returns[t, k] = rollout.rewards[t, k] + gamma * ahead
            rollout.advantages[t, k] = rollout.returns[t, k] - rollout.values[t, k]
