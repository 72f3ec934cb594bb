"""The calibration flight: a pattern of stick values, and the fit to how the height followed."""

import itertools
from typing import Any

import numpy as np

from ...sim.errors import WindwardError
from ...sim.flight_log import FlightLog
from .calibration import Calibration
from .limits import FULL_STICK

PERIOD_S = 0.1
TARGET_M = (0.0, 0.0, 0.85)  # the middle of the safe set
_STICKS = (0.35, 0.14, 0.22)
_SWING_M = 0.18
_LONGEST_LEG_STEPS, _REST_STEPS = 25, 8
_LARGEST_RESIDUAL_M = 0.025
_GRID_S = 0.02
_DEAD_BANDS, _RESPONSES_S, _DELAY_SHARES = (
    range(17),
    np.arange(0.08, 1.01, 0.03),
    (0.2, 0.4, 0.6, 0.8),
)


class StickPattern:
    """Climbs and descends at each stick value in turn, with a rest between.

    A leg ends on the measured height, so the pattern keeps its place whatever the gain is.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._legs = itertools.cycle([sign * stick for stick in _STICKS for sign in (-1, 1)])
        self._stick, self._steps = 0.0, 0

    def __call__(self, observation: Any) -> list[float]:
        above_target_m = -float(observation[0])
        self._steps += 1
        if not self._stick:
            if self._steps >= _REST_STEPS:
                self._stick, self._steps = next(self._legs), 0
        elif np.sign(self._stick) * above_target_m > _SWING_M or self._steps >= _LONGEST_LEG_STEPS:
            self._stick, self._steps = 0.0, 0
        return [self._stick]


def fit_calibration(log: FlightLog, flown_with: Calibration) -> tuple[Calibration, float]:
    """Return `flown_with` with the measured figures, and the RMS of what they leave unexplained."""
    flown = log.select(log["phase"] == "control")
    grid_s = np.arange(flown["t_s"][0], flown["t_s"][-1], _GRID_S)
    sticks = np.array([flown_with.stick(rate) for rate in flown["climb_rate_mps"]])
    sticks = sticks[np.searchsorted(flown["t_s"], grid_s, side="right") - 1]
    ages_s = flown["state_age_s"]
    seen_s = flown["t_s"] - ages_s + ages_s.mean()

    fits = []
    for dead_band, response_s, share in itertools.product(_DEAD_BANDS, _RESPONSES_S, _DELAY_SHARES):
        beyond = np.maximum(np.abs(sticks) - dead_band, 0) / (FULL_STICK - dead_band)
        up, down = (
            np.interp(seen_s, grid_s, _travel(beyond * (sign * sticks > 0), response_s, share))
            for sign in (1, -1)
        )
        terms = np.column_stack([up, -down, np.ones_like(up)])
        gains = np.linalg.lstsq(terms, flown["z_m"])[0]
        residual_m = float(np.std(terms @ gains - flown["z_m"]))
        fits.append((residual_m, dead_band, response_s, gains[0], gains[1]))
    residual_m, dead_band, response_s, climb_mps, descent_mps = min(fits)
    if residual_m > _LARGEST_RESIDUAL_M or min(climb_mps, descent_mps) < 0.1:
        raise WindwardError(
            f"no calibration: the height did not follow the stick ({residual_m * 100:.1f} cm is "
            "unexplained). Fly it in still air, over a flat floor"
        )
    measured = flown_with.replace(
        climb_mps=round(float(climb_mps), 3),
        descent_mps=round(float(descent_mps), 3),
        dead_band=dead_band,
        response_s=round(float(response_s), 2),
    )
    return measured, residual_m


def _travel(drive: Any, response_s: float, delay_share: float) -> Any:
    """The integral of `drive` after a delay and a lag, which share the response time."""
    since_s = np.arange(0, 6 * response_s, _GRID_S) - response_s * delay_share
    impulse = np.exp(-since_s / (response_s * (1 - delay_share))) * (since_s >= 0)
    return np.cumsum(np.convolve(drive, impulse / impulse.sum())[: len(drive)]) * _GRID_S
