"""From a wind record's cells to numbers, with missing values told apart from unreadable ones."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_POINTS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"
_COMPASS_DEG = {point: 22.5 * index for index, point in enumerate(_POINTS.split())}
_MISSING_TEXT = (
    r"[-_*/?.]*|[-+]?(nan|inf|infinity)|n/?a|null|none|missing|m|err(or)?|vrb|var|calm|#.*"
)
_NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999)
_MISSING_NUMBERS = (*_NINES, 6999, 7999, 32767, 32768, 65535)


def parse_numbers(cells: pd.Series, role: str) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return the values, NaN where there is none, and which cells are not even a missing mark."""
    unreadable = np.zeros(len(cells), bool)
    if cells.dtype.kind in "fiu":
        values = cells.to_numpy(np.float64, copy=True)
    else:
        text = cells.astype(str)
        values = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, copy=True)
        odd = np.isnan(values) & cells.notna().to_numpy()
        text = text[odd].str.normalize("NFKC").str.strip().str.lower()
        text = text.str.replace("\N{MINUS SIGN}", "-").str.replace(",", ".")
        numbers = pd.to_numeric(text.str.rstrip("°" * (role == "direction")), errors="coerce")
        if role == "direction":
            numbers = numbers.fillna(text.map(_COMPASS_DEG))
        elif role == "speed":
            numbers = numbers.mask(text == "calm", 0.0)
        values[odd] = numbers
        unreadable[odd] = numbers.isna() & ~is_missing_text(text)
    values[np.isinf(values)] = np.nan
    return values, unreadable


def is_missing_text(cells: pd.Series) -> NDArray[np.bool_]:
    """Find the cells that are empty or say that there is no value."""
    text = cells.astype(str).fillna("").str.strip().str.lower()
    return np.asarray(text.str.fullmatch(_MISSING_TEXT), bool)


def is_missing_mark(values: NDArray[np.float64], role: str, factor: float) -> NDArray[np.bool_]:
    """Find the numbers that loggers write for no value, where they cannot well be a reading."""
    marks = np.isin(np.abs(values), _MISSING_NUMBERS) | (np.abs(values) >= 1e20)
    if role != "direction":
        large = np.abs(values) >= min(25 / factor, 999)  # -9999 mm/s is no reading either
        return np.asarray(marks & (large | ((values < 0) & (role == "speed"))))
    signed = (values[~marks] < 0).any()
    return np.asarray(marks & ((np.abs(values) > 360) | ((values < 0) & ~signed)))
