"""The unit of a wind record's column: as given, as stated, or the usual one if nothing objects."""

import re

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .record_columns import SPEED_UNITS, Column, find_unit, units_of
from .record_format import RecordFormat
from .record_table import Table
from .record_time import refuse_unless_seconds

_USUAL = {"speed": "m/s", "time": "s", "direction": "degrees"}
_OTHER_SPEEDS = {unit: entry for unit, entry in SPEED_UNITS.items() if unit != "m/s"}
_JOINED_SPEED = re.compile(r"(?i)(mph|kph|kmh|kn(o?t)?s?|kts?)(?![a-z])")  # "windspeedmph", "sknt"
# In full words only: "ms" may be metres a second, and "rad" radiation.
_OTHERS = {"time": r"(milli|micro|nano)seconds?", "direction": r"radians?\b"}


def choose_unit(
    table: Table, role: str, column: Column, values: NDArray[np.float64], form: RecordFormat
) -> tuple[float, str]:
    """Return the factor to m/s, seconds or degrees, and the unit with where it came from."""
    quantity = role if role in _USUAL else "speed"
    given, stated = getattr(form, f"{quantity}_unit"), column.unit(units_of(role))
    if not (given or stated):
        if doubt := _doubt(table, quantity, column, values):
            raise InputError(f"{column} {doubt}: give --{quantity}-unit")
        if quantity == "time":
            refuse_unless_seconds(values, str(column))
    unit = given or stated or _USUAL[quantity]
    if stated == unit:
        origin = ""
    elif given:
        origin = f" (as given; the file says {stated})" if stated else " (as given)"
    else:
        origin = " (assumed)"
    return units_of(role)[unit][0], unit + origin


def _doubt(table: Table, quantity: str, column: Column, values: NDArray[np.float64]) -> str | None:
    """Why a column with no known unit may not be in the usual one."""
    if column.remark:
        return f"is in {column.remark!r}, an unknown unit"
    if quantity == "speed" and (joined := _JOINED_SPEED.search(column.title)):
        return f"has no unit, but its title ends in {joined[1]!r}"
    for line in table.margins():
        if mentioned := _mentioned(line, quantity):
            return f"has no unit, but the file mentions {mentioned}"
    if quantity == "speed":  # NMEA and Gill sonics name it by a letter, of which M is m/s
        for other in table.columns:
            if re.fullmatch(r"(?i)(wind|speed|ws|[ _])*units?", other.title):
                cells = set(table.first_cells(other)) - {"", "M"}
                if odd := sorted(cell for cell in cells if find_unit(cell, SPEED_UNITS) != "m/s"):
                    return f"has no unit, but {other} holds {odd[0]!r:.40}"
    if quantity == "direction":
        angles = np.abs(values[np.abs(values) <= 360])
        if (angles < 6.3).all() and (angles % 1).any():
            return "has no unit, and never passes 6.3, as if in radians"
    return None


def _mentioned(line: str, quantity: str) -> str | None:
    if quantity == "speed":
        return find_unit(line, _OTHER_SPEEDS)
    found = re.search(_OTHERS[quantity], line.lower())
    return found[0] if found else None
