"""How one drone's throttle stick maps to a climb rate. Its maker does not say."""

import json
import math
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from ...sim.errors import InputError
from ...sim.files import write_atomically
from ...sim.settings import Settings
from .limits import FULL_STICK

Model = Literal["codrone", "codrone-edu"]
_Rate = Annotated[float, Field(ge=0.1, le=5)]
_LARGEST_FILE_BYTES = 10_000


class Calibration(Settings):
    """The climb rate grows in a straight line from the dead band's edge to full stick."""

    version: Literal[1] = 1
    model: Model
    source: Literal["guess", "emulator", "drone"]
    climb_mps: _Rate
    """At full stick up."""
    descent_mps: _Rate
    """At full stick down."""
    dead_band: Annotated[float, Field(ge=0, le=30)]
    """In stick units."""
    response_s: Annotated[float, Field(ge=0, le=2)]
    """By how long the height, as we see it, trails a stick: the link's delay plus the lag."""

    @classmethod
    def guess(cls, model: Model) -> Self:
        return cls(
            model=model, source="guess", climb_mps=1, descent_mps=1, dead_band=0, response_s=0.3
        )

    def stick(self, climb_rate_mps: float) -> int:
        """The whole number within the stick's range that comes closest to a climb rate."""
        if not math.isfinite(climb_rate_mps):
            return 0
        full_mps = self.climb_mps if climb_rate_mps > 0 else self.descent_mps
        travel = min(abs(climb_rate_mps) / full_mps, 1.0) * (FULL_STICK - self.dead_band)
        if travel < 0.5:
            return 0
        return int(math.copysign(round(self.dead_band + travel), climb_rate_mps))

    def describe(self) -> str:
        return (
            f"full stick climbs at {self.climb_mps:.2f} m/s and descends at "
            f"{self.descent_mps:.2f} m/s, dead band {self.dead_band:g}, "
            f"response {self.response_s:.2f} s"
        )

    def save(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json(indent=2) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > _LARGEST_FILE_BYTES:
                raise ValueError(f"it is larger than {_LARGEST_FILE_BYTES} bytes")
            values = json.loads(path.read_bytes())
            if not isinstance(values, dict):
                raise ValueError("it holds no JSON object")
            return cls(**values)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot use the calibration {path}: {error}") from None
