"""The steps from a wind record's file to its samples. Each adds to the notes what it assumed."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from . import record_time as clock
from .record_cells import is_missing_mark, is_missing_text, parse_numbers
from .record_columns import ROLES, Column, assign_roles, listing
from .record_format import RecordFormat
from .record_table import Table, find_table
from .record_units import choose_unit

Array = NDArray[np.float64]

MAX_SPEED_MPS = 100.0
_DAMAGE_ALLOWED = 0.001  # of the rows: a serial line garbles a few, a wrong format most
_MEANINGS = {"u": "east", "v": "north", "w": "up", "speed": "horizontal speed"}


def read_samples(path: Path, form: RecordFormat, notes: list[str]) -> tuple[Array, Array]:
    """Return the times from zero and the world velocities of the rows that are whole."""
    table = find_table(path)
    wind, times = _choose_columns(table, form)
    first_stamp = _first_stamp(table, times, form)
    values, seconds, lines = _read_cells(table, wind, times, bool(first_stamp), form, notes)

    if not len(lines):
        raise InputError(f"no row has a readable time and wind in {listing(table.columns)}")
    if "w" in values and np.isnan(values["w"]).all():
        del values["w"]
    for role, column in values.items():
        factor, unit = choose_unit(table, role, wind[role], column, form)
        notes.append(f"{wind[role]} is {_meaning(role, wind[role], form)}, in {unit}")
        column[np.isin(column, form.missing) | is_missing_mark(column, role, factor)] = np.nan
        if np.isnan(column).all():
            raise InputError(f"{wind[role]} holds no values")
        _refuse_impossible(column, role, factor, lines)
        column *= factor
    if "w" not in values:
        notes.append("no column was read as the vertical wind (w), so it is taken as zero")
    velocity_world = _velocity(values, wind, form)
    whole = np.isfinite(velocity_world).all(axis=1) & np.isfinite(seconds)
    if whole.sum() < 2:
        raise InputError("fewer than two rows hold a whole sample")
    if not whole.all():
        notes.append(
            f"{(~whole).sum()} of {len(whole)} rows lack a value and were left out, "
            f"the first at line {lines[whole.argmin()]}"
        )
    seconds, lines = seconds[whole], lines[whole]
    if form.rate_hz is not None:
        notes.append(f"rows are {form.rate_hz:g} a second, as given")
    elif first_stamp:
        seconds = clock.unwrap_clock(seconds, first_stamp)
        notes.append(f"{' and '.join(map(str, times))}: timestamps, from {first_stamp!r}")
    else:
        others = [cell for column in wind.values() for cell in table.first_cells(column)]
        clock.refuse_thousands(table.first_cells(times[-1]), others, str(times[-1]))
        factor, unit = choose_unit(table, "time", times[-1], seconds, form)
        notes.append(f"{times[-1]} is time, in {unit}")
        seconds = (seconds - seconds[0]) * factor
    rows = clock.in_order(seconds, lines, notes)
    return np.round(seconds[rows] - seconds[rows[0]], 6), velocity_world[whole][rows]


def _choose_columns(table: Table, form: RecordFormat) -> tuple[dict[str, Column], list[Column]]:
    """The wind's columns by role, and the clock's. Says at once all that is missing."""
    roles = assign_roles(table.columns, form.columns)
    times = [roles[role] for role in ("date", "time") if role in roles and form.rate_hz is None]
    wind = {role: roles[role] for role in ROLES[2:] if role in roles}
    if len(times) == 2:  # a date helps only a time of day
        cell = _first_cell(table, times[1])
        is_time_of_day = ":" in cell[:3] or form.time_format is not None
        times = times if is_time_of_day else times[1:]
    lacking = []
    if not (wind.keys() >= {"u", "v"} or wind.keys() >= {"speed", "direction"}):
        if any(column.title for column in table.columns):
            absent = {"speed", "direction"} - wind.keys()
            lacking.append(
                f"no u and v, and no {' and '.join(sorted(absent, reverse=True))}, among "
                f"{listing(table.columns)}: name them, as in --columns speed=NAME,direction=NAME"
            )
        else:
            lacking.append(
                "there is no header that fits the rows, so the columns are unknown: give their "
                "roles in order, as in --columns time,u,v,w (with - for one to skip), "
                "and the --speed-unit unless it is m/s"
            )
    if not times and form.rate_hz is None:
        lacking.append("no time column is known: name it in --columns, or give the --rate in Hz")
    if lacking:
        raise InputError("; ".join(lacking))
    return wind, times


def _meaning(role: str, column: Column, form: RecordFormat) -> str:
    if role != "direction":
        return _MEANINGS[role]
    sense = "goes to" if _points_downwind(column, form) else "comes from"
    return f"where the wind {sense}, clockwise from north"


def _first_cell(table: Table, column: Column) -> str:
    return next((cell for cell in table.first_cells(column) if any(map(str.isdigit, cell))), "")


def _first_stamp(table: Table, times: list[Column], form: RecordFormat) -> str:
    """The first timestamp, or nothing if the clock is plain numbers."""
    cell = " ".join(_first_cell(table, column) for column in times)
    return cell if form.time_format is not None or clock.is_timestamp(cell) else ""


def _read_cells(
    table: Table,
    wind: dict[str, Column],
    times: list[Column],
    stamped: bool,
    form: RecordFormat,
    notes: list[str],
) -> tuple[dict[str, Array], Array, NDArray[np.int64]]:
    """Each wind column, the clock and the line numbers, without the rows that are damaged."""
    time_indices = [column.index for column in times]
    numeric = [column.index for column in wind.values()] + ([] if stamped else time_indices)
    blocks, readings, numbers, damage, dated = [], [], [], [], []
    complaints: dict[int, str] = {}
    for piece in table.pieces(numeric, time_indices if stamped else []):
        damaged, columns = piece[-1].to_numpy(copy=True), []
        if damaged.any():
            complaints[piece[-1].idxmax()] = f"it does not have {len(table.columns)} cells"
        for role, column in wind.items():
            values, unreadable = parse_numbers(piece[column.index], role)
            if unreadable.any():
                cell = piece[column.index][unreadable]
                complaints[cell.index[0]] = f"{column} is {cell.iloc[0]!r:.40}, not a number"
            columns.append(values)
            damaged |= unreadable
        blocks.append(np.array(columns))
        numbers.append(piece.index.to_numpy(np.int64))
        damage.append(damaged)
        if times:
            readings.append(_clock_readings(piece, time_indices, stamped, form))
            doubtful = np.isnan(readings[-1]).any(axis=1)
            dated.append(np.ones(len(piece), bool))
            dated[-1][doubtful] = ~is_missing_text(piece[time_indices[-1]][doubtful])
    block, lines, damaged = np.hstack(blocks), np.hstack(numbers), np.hstack(damage)
    if form.rate_hz is not None:
        seconds = np.arange(len(lines)) / form.rate_hz
    else:
        seconds = clock.choose_date_order(np.concatenate(readings))
        if (timeless := np.isnan(seconds) & np.hstack(dated)).any():
            complaints[lines[timeless.argmax()]] = f"{times[-1]} is not a time (see --time-format)"
            damaged |= timeless
    empty = np.isnan(block).all(axis=0) & np.isnan(seconds)
    if (damaged := damaged & ~empty).any():
        first = lines[damaged.argmax()]
        line = min(complaints, key=lambda number: abs(number - first))
        complaint = f"line {line}: {complaints[line]}"
        if damaged.mean() > _DAMAGE_ALLOWED:
            raise InputError(f"{complaint} ({damaged.sum()} of {len(lines)} rows are unreadable)")
        notes.append(f"{damaged.sum()} unreadable rows were left out, such as {complaint}")
    keep = ~(damaged | empty)
    return dict(zip(wind, block[:, keep], strict=True)), seconds[keep], lines[keep]


def _clock_readings(
    piece: pd.DataFrame, indices: list[int], stamped: bool, form: RecordFormat
) -> Array:
    if not stamped:
        return parse_numbers(piece[indices[-1]], "time")[0][:, None]
    text = piece[indices[0]]
    if len(indices) == 2:
        text = text.str.strip() + " " + piece[indices[1]]
    return clock.parse_stamps(text, form.time_format)


def _refuse_impossible(values: Array, role: str, factor: float, lines: NDArray[np.int64]) -> None:
    low, high = {"direction": (-360, 720), "speed": (0, MAX_SPEED_MPS)}.get(
        role, (-MAX_SPEED_MPS, MAX_SPEED_MPS)
    )
    if (wrong := (values < low / factor) | (values > high / factor)).any():
        value = values[wrong][0]
        raise InputError(
            f"line {lines[wrong.argmax()]}: {role} cannot be {value:g}: check its column and "
            f"unit, or give --missing {value:.15g} if that marks a missing value"
        )


def _points_downwind(column: Column, form: RecordFormat) -> bool:
    return form.direction == "to" if form.direction else column.points_downwind


def _velocity(values: dict[str, Array], wind: dict[str, Column], form: RecordFormat) -> Array:
    if "speed" in values:
        speed = values["speed"] * (1 if _points_downwind(wind["direction"], form) else -1)
        bearing_rad = np.radians(np.where(speed == 0, 0, values["direction"]))  # a calm has none
        east, north = speed * np.sin(bearing_rad), speed * np.cos(bearing_rad)
    else:
        east, north = values["u"], values["v"]
    return np.column_stack([east, north, values.get("w", np.zeros_like(east))])
