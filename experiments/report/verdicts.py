"""Claims, judged by computation from the results."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..intervals import mean_interval, paired_difference


@dataclass(frozen=True)
class Verdict:
    """A claim and its evidence. `holds` is None where the data cannot tell."""

    claim: str
    measured: str
    holds: bool | None

    def __post_init__(self) -> None:
        if self.holds is not None:  # comparisons of NumPy values give np.bool_
            object.__setattr__(self, "holds", bool(self.holds))

    @property
    def outcome(self) -> str:
        """The verdict in words."""
        return {True: "holds", False: "does not hold", None: "inconclusive"}[self.holds]


def at_most(claim: str, samples: ArrayLike, limit: float, unit: str = "") -> Verdict:
    """Judge a mean against a limit. A missing sample is a run that failed, so the claim fails."""
    interval = mean_interval(samples)
    missing = _missing(samples, interval.samples)
    measured = f"{interval} {unit}".strip()
    if missing:
        measured = f"{measured}; no value in {missing} of {missing + interval.samples} seeds"
    return Verdict(claim, measured, not missing and interval.mean <= limit)


def lower_than(claim: str, first: ArrayLike, second: ArrayLike, unit: str = "") -> Verdict:
    """Judge `first < second` on paired samples: it takes an interval that excludes zero."""
    difference = paired_difference(first, second)
    ours, theirs = mean_interval(first).mean, mean_interval(second).mean
    means = [
        ("no value" if math.isnan(m) else f"{m:{_spec(m)}} {unit}".strip()) for m in (ours, theirs)
    ]
    measured = " against ".join(means)
    if difference.samples:
        measured += f"; difference {difference:+{_spec(difference.mean)}}"
    if missing := _missing(first, difference.samples):
        measured += f"; no pair in {missing} of {missing + difference.samples} seeds"
        return Verdict(claim, measured, None)  # the pairs that are left are a biased sample
    if difference.high < 0:
        return Verdict(claim, measured, True)
    return Verdict(claim, measured, False if difference.low >= 0 else None)


def _missing(samples: ArrayLike, present: int) -> int:
    return int(np.size(samples)) - present


def _spec(value: float) -> str:
    return ",.0f" if abs(value) >= 100 else ".3g"
