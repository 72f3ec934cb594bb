"""95 % confidence intervals. A missing value (NaN) is left out, and `samples` counts the rest."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

CONFIDENCE = 0.95


class Interval(NamedTuple):
    """An estimate with its bounds. One sample has no spread, so its bounds are NaN."""

    mean: float
    low: float
    high: float
    samples: int

    def scaled(self, factor: float) -> "Interval":
        """The same interval in another unit."""
        return Interval(self.mean * factor, self.low * factor, self.high * factor, self.samples)

    def __format__(self, spec: str) -> str:
        """`mean ± half-width`, or `mean [low, high]` where the bounds are not symmetric."""
        spec = spec or (",.0f" if abs(self.mean) >= 100 else ".3g")
        if not self.samples:
            return "-"
        if math.isnan(self.low):
            return f"{self.mean:{spec}}"
        if math.isclose(self.high - self.mean, self.mean - self.low, rel_tol=1e-6, abs_tol=1e-12):
            half = self.high - self.mean
            half_spec = ",.0f" if half >= 100 else spec.lstrip("+")
            return f"{self.mean:{spec}} ± {half:{half_spec}}"
        return f"{self.mean:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"

    def __str__(self) -> str:
        return format(self)


def mean_band(samples: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean over axis 0, and the half-width of its interval by Student's t."""
    values = np.asarray(samples, dtype=np.float64)
    present = np.isfinite(values)
    count = present.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(present, values, 0).sum(axis=0) / count
        variance = (np.where(present, values - mean, 0) ** 2).sum(axis=0) / (count - 1)
        return mean, special.stdtrit(count - 1, (1 + CONFIDENCE) / 2) * np.sqrt(variance / count)


def mean_interval(samples: ArrayLike) -> Interval:
    """The mean of independent samples, such as one per seed."""
    values = np.asarray(samples, dtype=np.float64)
    mean, half = (float(part) for part in mean_band(values))
    return Interval(mean, mean - half, mean + half, int(np.isfinite(values).sum()))


def paired_difference(first: ArrayLike, second: ArrayLike) -> Interval:
    """The mean of `first - second`, where equal positions met the same gusts."""
    return mean_interval(np.asarray(first, dtype=np.float64) - np.asarray(second, dtype=np.float64))


def paired_ratio(first: ArrayLike, second: ArrayLike) -> Interval:
    """The geometric mean of `first / second`, for paired positive values."""
    with np.errstate(invalid="ignore", divide="ignore"):
        logs = paired_difference(
            np.log(np.asarray(first, float)), np.log(np.asarray(second, float))
        )
    with np.errstate(over="ignore"):
        mean, low, high = (float(value) for value in np.exp(logs[:3]))
    return Interval(mean, low, high, logs.samples)


def rate_upper_bound(events: int, trials: int) -> float:
    """The exact one-sided (Clopper-Pearson) bound on a probability: 3 / trials for no event."""
    if events >= trials:
        return 1.0
    return float(special.betaincinv(events + 1, trials - events, CONFIDENCE))
