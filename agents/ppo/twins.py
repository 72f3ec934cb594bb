"""Antithetic sampling: vehicles fly in pairs, through the same wind, with opposite exploration.

Most of a return is decided by the gusts that happen to come. Twins meet the same ones, so that
part cancels in their summed gradient, and what is left is the effect of the exploration. Each
vehicle alone is still an ordinary sample of the policy.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...sim.fleet import Fleet
from .matmul import Floats
from .model import FastPPO


class TwinPPO(FastPPO):
    """For a fleet whose vehicles 2k and 2k + 1 `pair_up` keeps on the same episode."""

    def _exploration_noise(self, steps: int, vehicles: int, actions: int) -> Floats:
        half = super()._exploration_noise(steps, vehicles // 2, actions)
        return np.concatenate([half, -half], axis=2).reshape(steps, vehicles, actions)

    def _sample_orders(self) -> NDArray[np.int64]:
        """Twins share a minibatch, so that the gusts cancel in every step of Adam."""
        pairs = self.rollout_buffer.rewards.size // 2
        firsts = 2 * np.array([np.random.permutation(pairs) for _ in range(self.n_epochs)])  # noqa: NPY002
        return np.stack([firsts, firsts + 1], axis=2).reshape(self.n_epochs, -1)


def pair_up(fleet: Fleet) -> None:
    """End the episodes of twins that differ, as after one's crash, so that the next agree."""
    flights: Any = fleet.sim.flights
    seed, episode, steps = flights.seed, flights.episode, flights.onboard.steps
    twin = np.arange(fleet.count) ^ 1
    apart = (episode != episode[twin]) | (steps != steps[twin]) | (seed != seed[twin]).any(axis=1)
    if apart.any():
        flights.seed = seed[twin & ~1]
        flights.episode = np.maximum(episode, episode[twin])
        flights.onboard.steps = np.where(apart, fleet.task.episode_steps, steps)
