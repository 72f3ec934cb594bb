"""What a wind record may not say about itself."""

from typing import Literal

from pydantic import PositiveFloat

from ..settings import Settings

SpeedUnit = Literal["m/s", "knots", "km/h", "mph", "dm/s", "cm/s", "mm/s", "ft/s", "ft/min"]
TimeUnit = Literal["s", "ms", "us", "ns", "min", "h", "d"]
AngleUnit = Literal["degrees", "radians"]


class RecordFormat(Settings):
    """How to read a wind record. Whatever is left out comes from the file, or is asked for."""

    columns: str | None = None
    """The role of each column in order, as in "time,-,u,v,w", or by name: "speed=WS2,direction=4".

    The roles are time, date, u, v, w, speed and direction.
    """
    speed_unit: SpeedUnit | None = None
    time_unit: TimeUnit | None = None
    """Of a time column that holds plain numbers."""
    rate_hz: PositiveFloat | None = None
    """Rows a second. It replaces any time column."""
    time_format: str | None = None
    """A `strptime` pattern, for dates whose order of day and month is not evident."""
    direction: Literal["from", "to"] | None = None
    """Whether a direction is where the wind comes from (the default) or where it goes."""
    direction_unit: AngleUnit | None = None
    missing: tuple[float, ...] = ()
    """Numbers that mark a missing value, beyond the usual ones such as -9999."""
