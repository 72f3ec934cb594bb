"""The optimiser behind tuning: covariance matrix adaptation (CMA-ES), with its usual rates."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Point = NDArray[np.float64]


def minimise(
    cost: Callable[[Point, int], float], size: int, generations: int, step: float = 0.3
) -> Point:
    """Search outwards from the origin of `size` dimensions. The result is deterministic.

    `cost(point, generation)` may be noisy from one generation to the next, since points are only
    ranked within one. The result is the mean of the search, never its luckiest sample.
    """
    rng = np.random.default_rng(0)
    pairs = 3 + int(2 * math.log(size))
    weights = math.log(pairs + 0.5) - np.log(np.arange(1, pairs + 1))
    weights /= weights.sum()
    parents = 1 / float(weights @ weights)
    step_rate = (parents + 2) / (size + parents + 5)
    path_rate = 4 / (size + 4)
    rank_one = 2 / ((size + 1.3) ** 2 + parents)
    rank_many = 2 * (parents - 2 + 1 / parents) / ((size + 2) ** 2 + parents)
    expected_length = math.sqrt(size) * (1 - 1 / (4 * size))

    mean, step_path, shape_path = np.zeros((3, size))
    covariance = np.eye(size)
    for generation in range(generations):
        variances, axes = np.linalg.eigh(covariance)
        draws = rng.normal(size=(2 * pairs, size))
        moves = draws @ (axes * np.sqrt(variances)) @ axes.T
        costs = [cost(mean + step * move, generation) for move in moves]
        best = np.argsort(costs, kind="stable")[:pairs]

        move = weights @ moves[best]
        mean = mean + step * move
        step_path = _fade(step_path, weights @ draws[best], step_rate, parents)
        shape_path = _fade(shape_path, move, path_rate, parents)
        covariance = (
            (1 - rank_one - rank_many) * covariance
            + rank_one * np.outer(shape_path, shape_path)
            + rank_many * (moves[best].T * weights) @ moves[best]
        )
        lengthening = float(np.linalg.norm(step_path)) / expected_length - 1
        step *= math.exp(step_rate / (1 + step_rate) * lengthening)
    return np.asarray(mean)


def _fade(path: Point, move: Point, rate: float, parents: float) -> Point:
    """Add a move to a fading sum, scaled so that random moves leave its spread unchanged."""
    return (1 - rate) * path + math.sqrt(rate * (2 - rate) * parents) * move
