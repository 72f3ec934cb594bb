"""PPO's update, compiled: the arithmetic of Stable-Baselines3's `PPO.train`, step for step."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...sim.simd import kernel
from .matmul import Floats, routine
from .network import CHUNK, Network, backward, forward, prepare_backward

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)

STATISTICS = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")
"""Columns of the table that `update` fills, one row for each minibatch."""
_POLICY_LOSS, _VALUE_LOSS, _ENTROPY_LOSS, _KL, _CLIPPED = range(len(STATISTICS))


class Samples(NamedTuple):
    """A rollout, one row for each step of each environment."""

    observations: Floats
    actions: Floats
    values: Floats
    log_probs: Floats
    advantages: Floats
    returns: Floats


class Objective(NamedTuple):
    """SB3's settings of the same names. Infinity stands for None."""

    clip_range: float
    clip_range_vf: float
    ent_coef: float
    vf_coef: float
    target_kl: float
    normalize_advantage: bool


class Adam(NamedTuple):
    rate: float
    beta1: float
    beta2: float
    epsilon: float
    max_grad_norm: float
    steps_taken: int


@kernel
def update(
    networks: tuple[Network, Network],
    state: Floats,
    gradient: Floats,
    samples: Samples,
    orders: NDArray[np.int64],
    batch_size: int,
    objective: Objective,
    adam: Adam,
    statistics: NDArray[np.float64],
) -> tuple[int, int]:
    """Run one epoch for each row of `orders`. Return minibatches seen and Adam steps taken."""
    actor, critic = networks
    parameters = state[0]
    actions = samples.actions.shape[1]
    inputs = np.empty((CHUNK, samples.observations.shape[1]), np.float32)
    gathered = np.empty((batch_size, actions + 4), np.float32)
    inverse_std = np.empty(actions, np.float32)
    done = 0
    for order in orders:
        for start in range(0, len(order), batch_size):
            batch, row = order[start : start + batch_size], statistics[done]
            _gather(samples, batch, objective.normalize_advantage, gathered)
            prepare_backward(actor, parameters)
            prepare_backward(critic, parameters)
            for a in range(actions):
                inverse_std[a] = math.exp(-parameters[a])
                gradient[a] = -objective.ent_coef
                row[_ENTROPY_LOSS] -= 0.5 + LOG_ROOT_TWO_PI + parameters[a]
            for first in range(0, len(batch), CHUNK):
                count = min(CHUNK, len(batch) - first)
                chunk, targets = inputs[:count], gathered[first : first + count]
                _gather_rows(samples.observations, batch[first : first + count], chunk)
                forward(actor, parameters, chunk)
                _policy_loss(actor, targets, inverse_std, objective, len(batch), gradient, row)
                backward(actor, parameters, gradient, chunk)
                forward(critic, parameters, chunk)
                _value_loss(critic, targets, objective, len(batch), row)
                backward(critic, parameters, gradient, chunk)
            if row[_KL] > 1.5 * objective.target_kl:
                return done + 1, done
            done += 1
            _adam_step(parameters, state[1], state[2], gradient, adam, adam.steps_taken + done)
    return done, done


# Columns of a gathered minibatch. The actions follow.
_OLD_VALUE, _OLD_LOG_PROB, _ADVANTAGE, _RETURN, _ACTION = range(5)


@routine
def _gather(samples: Samples, batch: NDArray[np.int64], normalise: bool, out: Floats) -> None:
    total = 0.0
    for i, k in enumerate(batch):
        out[i, _OLD_VALUE], out[i, _OLD_LOG_PROB] = samples.values[k], samples.log_probs[k]
        out[i, _ADVANTAGE], out[i, _RETURN] = samples.advantages[k], samples.returns[k]
        for a in range(samples.actions.shape[1]):
            out[i, _ACTION + a] = samples.actions[k, a]
        total += samples.advantages[k]
    if normalise and len(batch) > 1:
        mean, squares = total / len(batch), 0.0
        for i in range(len(batch)):
            squares += (out[i, _ADVANTAGE] - mean) ** 2
        scale = 1 / (math.sqrt(squares / (len(batch) - 1)) + 1e-8)
        for i in range(len(batch)):
            out[i, _ADVANTAGE] = (out[i, _ADVANTAGE] - mean) * scale


@routine
def _gather_rows(table: Floats, rows: NDArray[np.int64], out: Floats) -> None:
    for i, k in enumerate(rows):
        source, target = table[k], out[i]
        for column in range(len(source)):
            target[column] = source[column]


@routine
def _policy_loss(
    actor: Network,
    targets: Floats,
    inverse_std: Floats,
    objective: Objective,
    batch_size: int,
    gradient: Floats,
    statistics: NDArray[np.float64],
) -> None:
    """The clipped surrogate: set the actor's output slopes and add to the log std's gradient."""
    means, slopes = actor.activations[-1], actor.slopes[-1]
    share, peak = 1 / batch_size, 0.0
    for a in range(len(inverse_std)):
        peak += math.log(inverse_std[a]) - LOG_ROOT_TWO_PI
    loss, kl, clipped = 0.0, 0.0, 0
    for i in range(len(targets)):
        log_ratio = peak - targets[i, _OLD_LOG_PROB]
        for a in range(len(inverse_std)):
            log_ratio -= 0.5 * ((targets[i, _ACTION + a] - means[i, a]) * inverse_std[a]) ** 2
        ratio, advantage = math.exp(log_ratio), targets[i, _ADVANTAGE]
        bounded = min(max(ratio, 1 - objective.clip_range), 1 + objective.clip_range)
        free, held = advantage * ratio, advantage * bounded
        loss -= min(free, held)
        kl += ratio - 1 - log_ratio
        clipped += ratio != bounded
        by_log_prob = -free * share if free <= held else 0.0
        for a in range(len(inverse_std)):
            z = (targets[i, _ACTION + a] - means[i, a]) * inverse_std[a]
            slopes[i, a] = by_log_prob * z * inverse_std[a]
            gradient[a] += by_log_prob * (z * z - 1)
    statistics[_POLICY_LOSS] += loss * share
    statistics[_KL] += kl * share
    statistics[_CLIPPED] += clipped * share


@routine
def _value_loss(
    critic: Network,
    targets: Floats,
    objective: Objective,
    batch_size: int,
    statistics: NDArray[np.float64],
) -> None:
    values, slopes = critic.activations[-1], critic.slopes[-1]
    gain, loss = 2 * objective.vf_coef / batch_size, 0.0
    for i in range(len(targets)):
        change = np.float64(values[i, 0]) - targets[i, _OLD_VALUE]
        bounded = min(max(change, -objective.clip_range_vf), objective.clip_range_vf)
        error = targets[i, _OLD_VALUE] + bounded - targets[i, _RETURN]
        loss += error * error
        slopes[i, 0] = 0.0 if abs(change) > objective.clip_range_vf else gain * error
    statistics[_VALUE_LOSS] += loss / batch_size


@routine
def _adam_step(
    parameters: Floats, mean: Floats, square: Floats, gradient: Floats, adam: Adam, step: int
) -> None:
    """Clip the gradient's norm, take Adam's step, and leave the gradient zero."""
    squares = np.float32(0)
    for k in range(len(gradient)):
        squares += gradient[k] * gradient[k]
    clip = np.float32(min(1.0, adam.max_grad_norm / (math.sqrt(squares) + 1e-6)))
    root_bias = math.sqrt(1 - adam.beta2**step)
    rate = np.float32(adam.rate * root_bias / (1 - adam.beta1**step))
    epsilon = np.float32(adam.epsilon * root_bias)
    pull1, pull2 = np.float32(1 - adam.beta1), np.float32(1 - adam.beta2)
    for k in range(len(gradient)):
        g = gradient[k] * clip
        m, v = mean[k] + pull1 * (g - mean[k]), square[k] + pull2 * (g * g - square[k])
        parameters[k] -= rate * m / (np.sqrt(v) + epsilon)
        mean[k], square[k], gradient[k] = m, v, 0
