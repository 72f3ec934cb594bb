"""Height, climb rate and acceleration from a range sensor's readings."""

import math
from collections import deque

import numpy as np

from ...sim.signals import Measurement
from ...sim.vehicle import GRAVITY_MPS2
from .limits import is_height

# With 5 mm of noise at 20 Hz these windows give about 3 cm/s and 0.2 m/s^2: the "range" profile.
_VELOCITY_WINDOW_S = 0.22
_ACCELERATION_WINDOW_S = 0.47
_JUMP_M = 0.12
_HARDEST_ACCELERATION_MPS2 = 10.0
_STEP_READINGS = 3


class HeightTracker:
    """Fits the last few readings. Error codes and lone spikes never enter a fit."""

    def __init__(self) -> None:
        self._readings: deque[tuple[float, float]] = deque(maxlen=32)
        self._rejected = 0
        self.time_s = -math.inf
        """When the newest accepted reading arrived."""
        self.height_m = self.climb_mps = self.acceleration_mps2 = 0.0
        self.step_m: float | None = None
        """A jump that lasted: the sensor now sees something other than the floor that it saw."""

    def add(self, time_s: float, range_mm: int) -> bool:
        """Say whether the reading was accepted."""
        if not is_height(range_mm):
            return False
        height_m, gap_s = range_mm / 1000, time_s - self.time_s
        if gap_s < _ACCELERATION_WINDOW_S and len(self._readings) >= 3:
            surprise_m = height_m - self.height_m - self.climb_mps * gap_s
            # The allowance does not grow while readings are being rejected, or it would let in
            # any step in the end.
            coasted_s = gap_s / (self._rejected + 1)
            if abs(surprise_m) > _JUMP_M + _HARDEST_ACCELERATION_MPS2 * coasted_s**2 / 2:
                self._rejected += 1
                if self._rejected < _STEP_READINGS:
                    return False
                self.step_m = surprise_m
                self._readings.clear()
        self._rejected = 0
        self._readings.append((time_s, height_m))
        self.time_s, self.height_m = time_s, height_m
        self.climb_mps = self._derivative(1, _VELOCITY_WINDOW_S)
        self.acceleration_mps2 = self._derivative(2, _ACCELERATION_WINDOW_S)
        return True

    def _derivative(self, order: int, window_s: float) -> float:
        ages_s, heights_m = (np.array(self._readings) - (self.time_s, 0.0)).T
        recent = ages_s >= -window_s
        # Replies that a stall has bunched together say nothing about a slope.
        if recent.sum() <= order + 1 or -ages_s[recent][0] < window_s / 3:
            return 0.0
        powers = np.vander(ages_s[recent], order + 1)
        return float(np.linalg.lstsq(powers, heights_m[recent])[0][0]) * math.factorial(order)

    def measurement(self) -> Measurement:
        """The drone holds its own spot and stays level, as far as the altitude task knows."""
        return Measurement(
            position_world=(0.0, 0.0, self.height_m),
            velocity_world=(0.0, 0.0, self.climb_mps),
            specific_force_body=(0.0, 0.0, GRAVITY_MPS2 + self.acceleration_mps2),
        )
