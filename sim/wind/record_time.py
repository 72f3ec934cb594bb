"""A wind record's clock: from numbers or timestamps to seconds that only increase."""

import datetime
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError

Array = NDArray[np.float64]

_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")
_DAY_S = 86400.0
_STAMP = (
    r"(?i)^(?P<date>.*?)[\sT,_]*(?<!\d)(?P<first>\d{1,2}):(?P<second>\d\d)(?::(?P<third>\d\d))?"
    r"(?P<fraction>[.,]\d+)?\s*(?:(?P<half>[AP])\.? ?M?\.?)?\s*(?:Z|UTC|GMT)?\s*"
    r"(?:(?P<offset_h>[+-]\d\d):?(?P<offset_min>\d\d)?)?$"
)
# Where the year, the month and the day stand in a date.
_ORDERS = _DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = (2, 1, 0), (2, 0, 1), (0, 1, 2)
_OR_RATE = "or give --rate if the rows are evenly spaced"


def is_timestamp(cell: str) -> bool:
    """Whether a cell of the time column holds a date or a time of day rather than a number."""
    return bool(re.search(r"\d:\d|\d[-/.]\w+[-/.]\d|\dT\d|[A-Za-z]{3}.* \d{4}$", cell))


def parse_stamps(text: pd.Series, time_format: str | None) -> Array:
    """Return seconds, NaN where unreadable, in one column for each order of day, month and year."""
    text = text.str.strip()
    try:
        stamps = pd.to_datetime(text, format=time_format or "ISO8601", utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format: {error}") from None
    seconds = np.repeat((stamps - _EPOCH).dt.total_seconds().to_numpy()[:, None], 3, axis=1)
    rest = (stamps.isna() & text.notna()).to_numpy()
    if time_format is None and rest.any():
        seconds[rest] = _parse_loosely(text[rest])
    return seconds


def _parse_loosely(text: pd.Series) -> Array:
    parts = text.str.extract(_STAMP)
    parts["date"] = parts["date"].fillna(text.fillna(""))  # spreadsheets write midnight as a date
    first, second, third = (parts[key].astype(float) for key in ("first", "second", "third"))
    fraction = parts["fraction"].str.replace(",", ".").astype(float)
    half = parts["half"].str.upper()
    short = third.isna() & second.notna()
    if (unclear := short & fraction.isna() & half.isna() & (parts["date"] == "")).any():
        raise InputError(
            f"line {unclear.idxmax()}: {text[unclear].iloc[0]!r} may be hours or minutes: "
            "give --time-format %H:%M or %M:%S"
        )
    hours = first.where(half.isna(), first % 12 + 12 * (half == "P"))
    clock = (hours * 3600 + second * 60 + third.fillna(0)).fillna(0)
    clock = clock.mask(short & fraction.notna(), first * 60 + second) + fraction.fillna(0)
    sign = np.where(parts["offset_h"].str.startswith("-", na=False), -1, 1)
    offset_h, offset_min = (
        parts[key].astype(float).fillna(0) for key in ("offset_h", "offset_min")
    )
    clock -= offset_h * 3600 + sign * offset_min * 60
    clock = clock.mask((parts["date"] == "") & first.isna())
    codes, dates = pd.factorize(parts["date"])
    days = np.array([_day_numbers(date) for date in dates])
    return np.asarray(days[codes] * _DAY_S + clock.to_numpy()[:, None])


def _day_numbers(date: str) -> list[float]:
    if not date:
        return [0.0] * 3
    numbers = re.fullmatch(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})\.?", date)
    if numbers is None:
        named = re.search(r"[A-Za-z]{3}.*\d\d", date)
        stamp = pd.to_datetime(date, utc=True, errors="coerce") if named else pd.NaT
        return [(stamp - _EPOCH) / pd.Timedelta(days=1)] * 3
    days = []
    for order in _ORDERS:
        if "." in date and order == _MONTH_FIRST:  # nobody writes that with points
            order = _DAY_FIRST
        year, month, day = (int(numbers[place + 1]) for place in order)
        try:
            parsed = datetime.date(year + 2000 * (year < 100), month, day)
            days.append(float((parsed - _EPOCH.date()).days))
        except ValueError:
            days.append(np.nan)
    return days


def choose_date_order(readings: Array) -> Array:
    """Return the one reading of the dates that fits. Only elapsed time has to agree."""

    def faults(seconds: Array) -> tuple[int, int]:
        steps = np.diff(seconds)
        return int(np.isnan(seconds).sum()), int(min((steps < 0).sum(), (steps > 0).sum()))

    scores = [faults(seconds) for seconds in readings.T]
    best, *others = (s for s, score in zip(readings.T, scores, strict=True) if score == min(scores))
    for other in others:
        if not np.allclose(np.diff(other), np.diff(best), rtol=0, atol=1e-3, equal_nan=True):
            raise InputError(
                "the dates can be read day first or month first: "
                'say which, as in --time-format "%d/%m/%Y %H:%M:%S"'
            )
    return np.asarray(best)


def unwrap_clock(seconds: Array, first_cell: str) -> Array:
    """Carry a time of day past midnight, and a spreadsheet's mm:ss.0 past the hour."""
    if not re.fullmatch(r"(?i)[\d:.,]+ ?([AP][M. ]*)?", first_cell):
        return seconds
    period_s = 3600.0 if re.fullmatch(r"\d+:\d\d[.,]\d+", first_cell) else _DAY_S
    return np.unwrap(seconds, period=period_s)


def refuse_unless_seconds(times: Array, title: str) -> None:
    """Stop where numbers with no unit, which count as seconds, look like something else."""
    step = float(np.median(np.abs(np.diff(times))))
    whole = bool((times % 1 == 0).all())
    if abs(times[0]) > 1e11:
        suspicion = "milliseconds or a packed date"
    elif 30_000 < times[0] < 60_000 and 0 < step < 0.045:
        suspicion = "a spreadsheet's days"
    elif whole and step < 20 and (times % 100 < 60).all() and (np.diff(times) == 40 + step).any():
        suspicion = "packed hours, minutes and seconds"
    else:
        return
    raise InputError(
        f"{title} starts at {times[0]:.15g}, which looks like {suspicion}: "
        "give --time-unit or --time-format"
    )


def refuse_thousands(times: list[str], others: list[str], title: str) -> None:
    """Stop where "1,200" is a time although the other cells have decimal points, or the reverse."""
    for group, decimal in (",.", ".,"):
        grouped = all(re.fullmatch(rf"[1-9]\d?\d?([{group}]\d{{3}})+", cell) for cell in times)
        if times and grouped and any(decimal in cell for cell in others):
            raise InputError(
                f"{title} starts at {times[0]!r}, where {group!r} may mark thousands or decimals: "
                f"save it with no thousands separator, {_OR_RATE}"
            )


def in_order(seconds: Array, lines: NDArray[np.int64], notes: list[str]) -> NDArray[np.intp]:
    """Return the rows to keep, earliest first, so that time strictly increases."""
    rows = np.arange(len(seconds))
    if (np.diff(seconds) <= 0).all() and seconds[-1] < seconds[0]:
        rows = rows[::-1]
        notes.append("the newest row comes first, so the rows were reversed")
    steps = np.diff(seconds[rows])
    if (back := steps < 0).any():
        raise InputError(
            f"line {lines[rows[back.argmax() + 1]]}: the time goes back by "
            f"{-steps[back][0]:.6g} s: sort or split the file, {_OR_RATE}"
        )
    if (repeats := steps == 0).any():
        where = f"{repeats.sum()} rows, from line {lines[rows[repeats.argmax() + 1]]} on,"
        if repeats.mean() > 0.3:
            raise InputError(
                f"{where} repeat the time before them: save it with more digits, {_OR_RATE}"
            )
        notes.append(f"{where} repeat the time before them and were left out")
    return np.asarray(rows[np.append(True, ~repeats)])
