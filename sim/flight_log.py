"""One flight as a table: a plain CSV file, with what is not a column in a JSON file beside it.

Row k holds the state at `t_s[k]` and the action applied from then on. Values are SI, in a z-up
world; body rates and the specific force are in the body frame.
"""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .errors import InputError
from .files import write_atomically

FORMAT_VERSION = 1
MAX_FILE_BYTES = 200_000_000

POSITION = ("x_m", "y_m", "z_m")
VELOCITY = ("vx_mps", "vy_mps", "vz_mps")
QUATERNION = ("qx", "qy", "qz", "qw")
RATES = ("p_rad_s", "q_rad_s", "r_rad_s")
SPECIFIC_FORCE = ("ax_mps2", "ay_mps2", "az_mps2")
WIND = ("wind_x_mps", "wind_y_mps", "wind_z_mps")
TARGET = ("target_x_m", "target_y_m", "target_z_m")
PROPOSED = tuple(f"proposed_{i}" for i in range(4))
ACTION = tuple(f"action_{i}" for i in range(4))
ROTORS = tuple(f"rotor_{i}" for i in range(4))
COLUMNS = (
    *("t_s", *POSITION, *VELOCITY, *QUATERNION, *RATES, *SPECIFIC_FORCE, *WIND, *TARGET),
    *(*PROPOSED, *ACTION, *ROTORS, "power_w", "filter_status", "fallback"),
    *("thrust_per_weight", "climb_rate_mps", "phase"),
)
_NUMERIC = frozenset(COLUMNS) - {"phase"}
_REQUIRED = ("t_s", "z_m")
_HEADER = re.compile(r"^.*?\bt_s\b.*$", re.MULTILINE | re.IGNORECASE)

Row = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class FlightLog:
    """Columns of equal length by name. Only `t_s` and `z_m` are certain to be there."""

    columns: dict[str, NDArray[Any]]
    meta: dict[str, Any] = field(default_factory=dict)
    """By convention `task` (its dump), `controller` (a name), `seed`, `crashed` and `source`."""

    def __post_init__(self) -> None:
        if missing := [name for name in _REQUIRED if name not in self.columns]:
            raise InputError(f"a flight log needs the column {' and '.join(missing)}")
        if uneven := [name for name, values in self.columns.items() if len(values) != len(self)]:
            raise InputError(f"column {uneven[0]} is not as long as t_s")

    def __len__(self) -> int:
        return len(self.columns["t_s"])

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def stack(self, names: Sequence[str]) -> NDArray[np.float64]:
        """Return some columns side by side, as in `log.stack(POSITION)`."""
        return np.column_stack([self.columns[name] for name in names]).astype(np.float64)

    def select(self, rows: slice | NDArray[Any]) -> "FlightLog":
        """Return the rows that a slice, mask or index array picks."""
        return FlightLog({name: values[rows] for name, values in self.columns.items()}, self.meta)

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield each row by column name."""
        for values in zip(*(column.tolist() for column in self.columns.values()), strict=True):
            yield dict(zip(self.columns, values, strict=True))

    @classmethod
    def from_rows(cls, rows: Sequence[Row], meta: Mapping[str, Any]) -> Self:
        """Gather rows that all have the same keys."""
        return cls({name: np.array([row[name] for row in rows]) for name in rows[0]}, dict(meta))

    def save(self, path: Path | str) -> None:
        """Write the CSV file, to seven significant digits, and its sidecar."""
        formats, cells = [], []
        for name, values in self.columns.items():
            is_text = values.dtype.kind in "OU"
            formats.append("%s" if is_text else _number_format(name))
            cells.append([_text_cell(str(v)) for v in values] if is_text else values.tolist())
        line = ",".join(formats) + "\n"
        body = "".join([line % row for row in zip(*cells, strict=True)])
        _write_sidecar(Path(path), self.meta, finished=True)
        write_atomically(Path(path), ",".join(self.columns) + "\n" + body)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Read a log, also one that a kill cut off or a spreadsheet saved again.

        Empty cells become NaN, and empty columns are left out. With no sidecar, `meta` is empty.
        """
        path = Path(path)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the {MAX_FILE_BYTES // 10**6} MB limit of a log")
        meta, finished = read_sidecar(path)
        text = path.read_text(encoding="utf-8-sig", errors="replace").rstrip("\0")
        if not finished:  # the last line may stop in the middle of a number
            text = text[: text.rfind("\n") + 1]
        try:
            return cls(parse_columns(text), meta)
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}: {error}") from None


class FlightLogWriter:
    """Writes a log row by row, so that a killed process leaves every row it had appended.

    The file has all of `COLUMNS` and any other key of the first row. A row may leave any out.
    """

    def __init__(self, path: Path | str, meta: Mapping[str, Any]) -> None:
        self.path, self.meta = Path(path), dict(meta)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("x", encoding="utf-8", newline="")
        self._blank_row: dict[str, Any] = {}
        self._formats: list[str] = []
        _write_sidecar(self.path, self.meta, finished=False)

    def append(self, row: Row) -> None:
        """Hand one row to the operating system."""
        if not self._blank_row:
            self._blank_row = dict.fromkeys((*COLUMNS, *row))
            self._formats = [_number_format(name) for name in self._blank_row]
            self._file.write(",".join(self._blank_row) + "\n")
        cells = {**self._blank_row, **row}
        if len(cells) > len(self._blank_row):
            raise ValueError(f"not in the log's first row: {row.keys() - self._blank_row.keys()}")
        texts = [
            "" if value is None else _text_cell(value) if isinstance(value, str) else form % value
            for form, value in zip(self._formats, cells.values(), strict=True)
        ]
        self._file.write(",".join(texts) + "\n")
        self._file.flush()

    def close(self, **meta: Any) -> None:
        """Finish the log, adding to its `meta` what is known only at the end."""
        self._file.close()
        self.meta.update(meta)
        _write_sidecar(self.path, self.meta, finished=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def sidecar_path(path: Path) -> Path:
    """Return where the `meta` of a log is kept."""
    return path.with_suffix(".meta.json")


def read_sidecar(path: Path) -> tuple[dict[str, Any], bool]:
    """Return the `meta` of the log at `path`, and whether its writer finished."""
    sidecar = sidecar_path(path)
    if not sidecar.exists():
        return {}, True
    try:
        stored = json.loads(sidecar.read_bytes())
        version, meta, finished = stored["version"], dict(stored["meta"]), stored["finished"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{sidecar} is not the sidecar of a flight log: {error!r}") from None
    if version != FORMAT_VERSION:
        raise InputError(f"{sidecar} has format {version}; this Windward reads {FORMAT_VERSION}")
    return meta, bool(finished)


def parse_columns(text: str) -> dict[str, NDArray[Any]]:
    """Turn the text of a log into its columns."""
    header = _HEADER.search(text)
    if header is None:
        raise InputError("no header line with t_s and z_m: a flight log is a UTF-8 CSV file")
    delimiter = max(",;\t|", key=header[0].count)
    lines_above = text.count("\n", 0, header.start())
    table = io.StringIO(text[header.start() :])
    reader = csv.reader(table, delimiter=delimiter, skipinitialspace=True)
    titles = next(reader)
    names = [title.strip().lower() for title in titles]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"two columns are called {twice[0]}")
    width = max(index for index, name in enumerate(names) if name) + 1
    rows, lines = [], []
    for cells in reader:
        if not any(cell.strip() for cell in cells) or cells == titles or cells[0].startswith("# "):
            continue
        line = lines_above + reader.line_num
        if len(cells) < width and table.tell() == len(text) - header.start() and text[-1] != "\n":
            break  # cut off
        if len(cells) < width or any(cell.strip() for cell in cells[len(names) :]):
            raise InputError(f"line {line} has {len(cells)} cells, but the header has {width}")
        rows.append(cells[:width])
        lines.append(line)
    if not rows:
        raise InputError("the log has no rows")
    columns = {
        name: _parse_column(name, cells, lines, decimal_comma=delimiter != ",")
        for name, cells in zip(names, zip(*rows, strict=True), strict=False)
        if name and any(cells)
    }
    if "phase" in columns:  # its readers compare it with lower-case names
        columns["phase"] = np.char.lower(columns["phase"].astype(str))
    t_s = columns.get("t_s", np.zeros(1))
    if (wrong := ~np.isfinite(t_s) | (np.diff(t_s, prepend=t_s[0]) < 0)).any():
        raise InputError(f"line {lines[wrong.argmax()]}: t_s is missing or goes backwards")
    return columns


def _parse_column(
    name: str, cells: Sequence[str], lines: Sequence[int], decimal_comma: bool
) -> NDArray[Any]:
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError:
        values = []
    for cell, line in zip(cells, lines, strict=True):
        number = cell.strip().replace("\N{MINUS SIGN}", "-")
        try:
            values.append(float(number.replace(",", ".") if decimal_comma else number))
        except ValueError:
            if not number:
                values.append(math.nan)
            elif name in _NUMERIC:
                raise InputError(f"line {line}: {name} is {cell!r:.40}, not a number") from None
            else:
                return np.array([re.sub(r"^'(?=[=+@-])", "", cell.strip()) for cell in cells])
    return np.array(values)


def _number_format(name: str) -> str:
    return "%.14g" if name == "t_s" else "%.7g"


def _text_cell(text: str) -> str:
    text = " ".join(text.split())  # a row is a line, so that a reader can follow a growing log
    if text.startswith(("=", "+", "-", "@")):
        text = "'" + text  # a spreadsheet would run it as a formula
    return '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text


def _write_sidecar(path: Path, meta: Mapping[str, Any], finished: bool) -> None:
    stored = {"version": FORMAT_VERSION, "finished": finished, "meta": meta}
    text = json.dumps(stored, indent=1, default=lambda value: value.tolist())
    write_atomically(sidecar_path(path), text + "\n")
