"""A record of real wind, as read from an anemometer's log."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .record_format import RecordFormat

MAX_FILE_BYTES = 1_000_000_000


@dataclass(frozen=True, eq=False)
class WindRecord:
    """The valid samples of a log. Time starts at zero and increases, not always evenly."""

    t_s: NDArray[np.float64]
    velocity_world: NDArray[np.float64]
    """East, north and up in m/s, shape (n, 3): where the air goes."""
    notes: tuple[str, ...] = ()
    """How the file was read: what was assumed, and what was left out."""

    @property
    def speed_mps(self) -> NDArray[np.float64]:
        """Horizontal speed of each sample."""
        return np.hypot(self.velocity_world[:, 0], self.velocity_world[:, 1])

    @property
    def step_s(self) -> float:
        """The usual time between samples."""
        return float(np.median(np.diff(self.t_s)))

    @property
    def gaps(self) -> NDArray[np.intp]:
        """The samples after which over five usual steps pass with none."""
        return np.flatnonzero(np.diff(self.t_s) > 5 * self.step_s)

    def statistics(self) -> dict[str, Any]:
        """Return figures over the samples, each with the same weight. Speeds are horizontal."""
        speed_mps = self.speed_mps
        return {
            "samples": len(self.t_s),
            "duration_s": float(self.t_s[-1]),
            "rate_hz": 1 / self.step_s,
            "gaps": len(self.gaps),
            "mean_speed_mps": float(speed_mps.mean()),
            "sd_speed_mps": float(speed_mps.std()),
            "max_speed_mps": float(speed_mps.max()),
            "mean_mps": self.velocity_world.mean(axis=0).tolist(),
            "sd_mps": self.velocity_world.std(axis=0).tolist(),
        }


def read_wind_record(path: str | Path, record_format: RecordFormat | None = None) -> WindRecord:
    """Read a CSV or Campbell TOA5 file. An `InputError` says what is unclear, and the remedy."""
    from .record_reader import read_samples  # loads pandas

    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"there is no wind record at {path}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the {MAX_FILE_BYTES // 10**9} GB limit of a wind record")
    notes: list[str] = []
    try:
        t_s, velocity_world = read_samples(path, record_format or RecordFormat(), notes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return WindRecord(t_s, velocity_world, tuple(notes))
