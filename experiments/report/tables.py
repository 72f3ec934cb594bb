"""Tables for the page, the terminal and CSV files."""

import math
import numbers
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ...sim.files import write_atomically
from ..intervals import mean_interval

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_UNWRAPPED_WIDTH = 200


def summarise(
    results: pd.DataFrame, by: str | Sequence[str], columns: Mapping[str, str]
) -> pd.DataFrame:
    """One row per group, with an `Interval` over its rows for each `{column: heading}`."""
    keys = [by] if isinstance(by, str) else list(by)
    return pd.DataFrame(
        dict(zip(keys, values, strict=True))
        | {heading: mean_interval(group[column]) for column, heading in columns.items()}
        for values, group in results.groupby(keys, sort=False, dropna=False)
    )


def cells(table: pd.DataFrame) -> list[list[str]]:
    """The table's body as text."""
    return [[_text(value) for value in row] for row in table.itertuples(index=False)]


def print_table(table: pd.DataFrame, title: str = "") -> None:
    """Print a table on standard output."""
    shown = Table(title=Text(title), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for index, name in enumerate(table.columns):
        shown.add_column(Text(str(name)), justify="right" if index else "left", overflow="fold")
    for row in cells(table):
        shown.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = _UNWRAPPED_WIDTH
    console.print(shown)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a tidy table. Text that a spreadsheet would run as a formula gets a leading quote."""
    guarded = table.rename(columns=_as_text)
    for name in guarded.select_dtypes(exclude=["number", "bool"]):
        guarded[name] = guarded[name].map(_as_text)
    write_atomically(path, guarded.to_csv(index=False, float_format="%.8g", lineterminator="\n"))


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, numbers.Real):
        number = float(value)
        if math.isnan(number):
            return "-"
        return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
    return "-" if value is None else str(value)
