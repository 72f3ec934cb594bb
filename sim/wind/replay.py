"""A wind record, made ready to replay."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .record import read_wind_record
from .settings import BEAUFORT_MPS, Wind

_LONGEST_GAP_S = 10.0


def replayed_record(wind: Wind, most_rows: int) -> tuple[Any, float]:
    """The record's velocities at an even rate, scaled as `wind` asks, and that rate in Hz."""
    path = Path(str(wind.record))
    changed_ns = path.stat().st_mtime_ns if path.exists() else 0
    return _resample(path.absolute(), changed_ns, wind, most_rows)


@functools.lru_cache(maxsize=2)  # a run builds many fleets in the same wind
def _resample(path: Path, changed_ns: int, wind: Wind, most_rows: int) -> tuple[Any, float]:
    record = read_wind_record(path, wind.record_format)
    # Bridging a long gap would replay a wind with no gusts, so it is cut short.
    steps_s = np.minimum(np.diff(record.t_s), max(5 * record.step_s, _LONGEST_GAP_S))
    t_s = np.append(0.0, np.cumsum(steps_s))
    span_s = t_s[-1]
    rows = min(round(span_s / record.step_s) + 1, most_rows)
    times_s = np.linspace(0.0, span_s, rows)
    velocity = np.column_stack([np.interp(times_s, t_s, v) for v in record.velocity_world.T])
    if wind.record_beaufort is not None:
        mean_mps = np.hypot(velocity[:, 0], velocity[:, 1]).mean()
        if mean_mps == 0:
            raise InputError(f"{path} has no horizontal wind to scale to a Beaufort level")
        velocity *= np.mean(BEAUFORT_MPS[wind.record_beaufort]) / mean_mps
    return velocity.astype(np.float32), float((rows - 1) / span_s)
