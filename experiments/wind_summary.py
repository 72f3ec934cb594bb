"""A wind record in words and as a picture, to check that it was read as meant."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..sim.files import atomic_path
from ..sim.wind.record import WindRecord
from ..sim.wind.settings import BEAUFORT_MPS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 4000


def describe(record: WindRecord, name: str) -> str:
    """Return the record's statistics, and how its file was read."""
    figures = record.statistics()
    east, north, _ = figures["mean_mps"]
    level = sum(round(figures["mean_speed_mps"], 1) > top for _, top in BEAUFORT_MPS)
    lines = [
        f"{name}: {figures['samples']} samples over {figures['duration_s']:.6g} s, "
        f"usually {figures['rate_hz']:.3g} a second",
        f"Horizontal speed: mean {figures['mean_speed_mps']:.2f} m/s "
        f"(Beaufort {level}{' or more' * (level == len(BEAUFORT_MPS))}), "
        f"standard deviation {figures['sd_speed_mps']:.2f}, highest {figures['max_speed_mps']:.2f}",
        "Mean velocity: east {:.2f}, north {:.2f}, up {:.2f} m/s".format(*figures["mean_mps"])
        + f", which is from {round(math.degrees(math.atan2(-east, -north))) % 360} degrees",
    ]
    if figures["gaps"]:
        longest_s = np.diff(record.t_s).max()
        lines.append(f"Gaps: {figures['gaps']}, the longest of {longest_s:.6g} s")
    return "\n".join([*lines, "Read as:", *(f"  {note}" for note in record.notes)])


def plot(record: WindRecord, name: str, path: Path) -> None:
    """Save the speed, the direction and the three components against time."""
    from .report import legend, new_figure, plain

    figure, ((speed,), (direction,), (parts,)) = new_figure(3, 1, row_height_in=2.1, sharex=True)
    figure.suptitle(plain(name))
    _trace(speed, record, record.speed_mps, color="#444444")
    speed.set(ylabel="horizontal speed, m/s", ylim=(0, None))
    some = slice(None, None, max(1, len(record.t_s) // _MOST_POINTS))
    east, north, _ = record.velocity_world[some].T
    bearing_deg = np.degrees(np.arctan2(-east, -north)) % 360
    direction.plot(record.t_s[some], bearing_deg, ".", markersize=2, color="#444444")
    direction.set(ylabel="comes from", ylim=(0, 360))
    direction.set_yticks(range(0, 361, 90), list("NESWN"))
    for label, values in zip(("east", "north", "up"), record.velocity_world.T, strict=True):
        _trace(parts, record, values, label=label)
    parts.set(xlabel="time, s", ylabel="velocity, m/s")
    legend(figure)
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=130)


def _trace(axes: "Axes", record: WindRecord, values: NDArray[np.float64], **style: str) -> None:
    """A line that breaks at gaps. A long record is thinned to its peaks, which matter most."""
    size = math.ceil(len(values) / _MOST_POINTS)
    bins = values[: len(values) // size * size].reshape(-1, size)
    peaks = np.arange(len(bins)) * size + [bins.argmin(axis=1), bins.argmax(axis=1)]
    rows = np.unique(peaks)
    breaks = np.searchsorted(rows, record.gaps, side="right")
    t_s, shown = (np.insert(series[rows], breaks, np.nan) for series in (record.t_s, values))
    axes.plot(t_s, shown, linewidth=0.7, **style)  # type: ignore[arg-type]
