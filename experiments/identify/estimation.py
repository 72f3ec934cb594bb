"""Least squares for a system that was flown under feedback, with honest intervals.

Gusts make a model's errors last, and the controller reacts to them, which would bias a plain fit.
So the errors are whitened by their own autoregression first: the prediction-error method.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import optimize, signal, stats

from .recording import Array

Values = dict[str, float]

_BLOCKS = 10
_ROUNDS = 3
_MOST_ORDER = 24
_LEAST_ERROR = 2e-3  # a noise-free log must not make rounding errors look like information


class Unknown(NamedTuple):
    start: float
    spread: float
    """Of a wide prior, which only keeps what the log cannot show from running away."""
    low: float = -np.inf
    high: float = np.inf


@dataclass(frozen=True)
class Estimate:
    values: Values
    covariances: tuple[Array, Array]
    """From the fit's curvature, and from leaving out each tenth of the flight in turn."""

    def half_width(self, *names: str) -> float:
        """Of the 95 % interval of the sum of these values: the wider of the two."""
        weights = np.array([name in names for name in self.values], float)
        curvature, jackknife = (np.sqrt(weights @ each @ weights) for each in self.covariances)
        return float(max(1.96 * curvature, stats.t.ppf(0.975, _BLOCKS - 1) * jackknife))


def estimate(errors_of: Callable[[Values], Array], unknowns: Mapping[str, Unknown]) -> Estimate:
    """Fit the unknowns. `errors_of` gives a row for each sample and a column for each signal."""
    start, spread, low, high = np.array(list(unknowns.values())).T
    lowest, highest = (low - start) / spread, (high - start) / spread

    def values_of(steps: Array) -> Values:
        return dict(zip(unknowns, (start + spread * steps).tolist(), strict=True))

    def whitened(steps: Array) -> Array:
        columns = zip(filters, errors_of(values_of(steps)).T, strict=True)
        white = [signal.convolve(errors, taps, "valid", "direct") for taps, errors in columns]
        return np.append(np.column_stack(white), steps)

    def slopes(steps: Array) -> Array:
        nudges = np.diag(np.where(steps + 1e-3 < highest, 1e-3, -1e-3))  # the model is float32
        here = whitened(steps)
        return np.column_stack([(whitened(steps + n) - here) / n.sum() for n in nudges])

    steps = np.clip(0.0, lowest + 1e-3, highest - 1e-3)
    for round_ in range(_ROUNDS + 1):
        errors = errors_of(values_of(steps))
        order = min(_MOST_ORDER, len(errors) // 40) if round_ else 0
        filters = [_whitener(column, order) for column in errors.T]
        fit = optimize.least_squares(
            whitened, steps, slopes, (lowest, highest), x_scale="jac", ftol=1e-5, max_nfev=25
        )
        steps = fit.x

    curvature = fit.jac.T @ fit.jac
    shifts = []
    for rows in np.array_split(np.arange(len(fit.fun) - len(steps)), _BLOCKS):
        part = fit.jac[rows]
        shifts.append(np.linalg.solve(curvature - part.T @ part, part.T @ fit.fun[rows]))
    jackknife = np.cov(np.transpose(shifts), bias=True) * (_BLOCKS - 1)
    scale = np.outer(spread, spread)
    return Estimate(values_of(steps), (np.linalg.inv(curvature) * scale, jackknife * scale))


def _whitener(errors: Array, order: int) -> Array:
    """The taps that turn the errors into noise of unit size that its own past does not predict."""
    windows = sliding_window_view(errors - errors.mean(), order + 1)[:, ::-1]
    past = windows[:, 1:]
    ridge = len(past) * _LEAST_ERROR**2 * np.eye(order)
    taps = np.append(1, -np.linalg.solve(past.T @ past + ridge, past.T @ windows[:, 0]))
    return np.asarray(taps / np.hypot((windows @ taps).std(), _LEAST_ERROR))
