"""Finding the table in a logger's or spreadsheet's file, and reading its cells in pieces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from .record_columns import Column, role_of

_HEAD_CHARS = 200_000
_HEAD_LINES = 300
_FOOTER_BYTES = 2000
_PIECE_CHARS = 8_000_000
_DELIMITERS = (";", "\t", "|", ",", " ")  # a comma may also be a decimal mark
_REMARK = re.compile(r"[\s\0\x1a]*$|\s*(`|#(?!N/A|[A-Z/0]+[!?]|###))")  # but no spreadsheet error
_VALUE = re.compile(r"[-+\u2212]?[.,]?\d[\d.,:/ TZe+-]*( ?[AP]M)?|nan|.*\d:\d\d.*", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Where the table is in its file, and what the lines above the data say."""

    path: Path
    delimiter: str
    columns: list[Column]
    above: list[str]
    """The lines above the first row of data."""
    first_rows: list[list[str]]

    def first_cells(self, column: Column) -> list[str]:
        """Return a column's cells in the first rows of data."""
        return [row[column.index] for row in self.first_rows if column.index < len(row)]

    def margins(self) -> list[str]:
        """Return the text that may name a unit: above the data, in its first row, and below it."""
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - _FOOTER_BYTES))
            footer = file.read().decode(errors="replace").splitlines()[1:]
        return [*self.above, " ".join(self.first_rows[0]), *footer]

    def pieces(self, as_numbers: Sequence[int], as_text: Sequence[int]) -> Iterator[pd.DataFrame]:
        """Yield some columns, by index, for rows labelled with their line numbers.

        Column -1 is true where a row has more cells than the header, or too few to tell apart.
        """
        skipped = {line + "\n" for line in self.above}  # joined files repeat their header
        with _open(self.path) as file:
            for _ in self.above:
                file.readline()
            start = len(self.above) + 1
            while lines := file.readlines(_PIECE_CHARS):
                if not lines[-1].endswith("\n") and self._is_short(lines[-1]):
                    lines.pop()  # the logger stopped in the middle of this line
                rows = {
                    number: line
                    for number, line in enumerate(lines, start)
                    if line not in skipped and not _REMARK.match(line)
                }
                _close_quotes(rows)
                yield self._parse(rows, as_numbers, as_text)
                start += len(lines)

    def _parse(
        self, rows: dict[int, str], as_numbers: Sequence[int], as_text: Sequence[int]
    ) -> pd.DataFrame:
        width = len(self.columns)
        # A header of our own makes pandas accept rows of any length.
        text = self.delimiter.join(map(str, range(width + 1))) + "\n" + "".join(rows.values())
        commas = self.delimiter != "," and any("," in "".join(row) for row in self.first_rows)
        try:
            piece = pd.read_csv(
                io.BytesIO(text.replace("\0", "").encode()),
                sep=r"\s+" if self.delimiter == " " else self.delimiter,
                usecols=[*as_numbers, *as_text, width],
                dtype=dict.fromkeys(map(str, (*as_text, width)), str),
                decimal="," if commas else ".",
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            ).rename(columns=int)
            piece.index = pd.Index(list(rows), dtype=int)
        except ValueError:
            raise InputError(f"quotes do not pair up somewhere after line {min(rows)}") from None
        piece[-1] = piece.pop(width).notna()
        if self.delimiter == " ":  # an empty cell would shift those after it
            piece[-1] |= np.array([self._is_short(line) for line in rows.values()], bool)
        return piece

    def _is_short(self, line: str) -> bool:
        cells = line.split() if self.delimiter == " " else _split(line, self.delimiter)
        return len(cells) < len(self.first_rows[0])


def _close_quotes(rows: dict[int, str]) -> None:
    """Join the lines of a cell that runs over several, and drop any other lone quote."""
    odd = [number for number, line in rows.items() if line.count('"') % 2]
    while odd:
        first = odd.pop(0)
        opens = re.search(r'(^|[,;|\s])"[^"]*$', rows[first])
        if opens and odd and odd[0] - first < 20 and re.match(r'[^"]*"[,;|\s]', rows[odd[0]]):
            rest = (rows.pop(number, "") for number in range(first + 1, odd.pop(0) + 1))
            rows[first] += "".join(rest)
        else:
            rows[first] = rows[first].replace('"', "")


def find_table(path: Path) -> Table:
    """Work out the delimiter, the titles and units, and the first row of data."""
    with _open(path) as file:
        head = file.read(_HEAD_CHARS)
    if head.strip("\0")[:60].count("\0") > 5:
        raise InputError("not UTF-8 text: save it as CSV in UTF-8")
    lines = head.replace("\0", "").split("\n")[:_HEAD_LINES]
    splits = {mark: [_split(line, mark) for line in lines] for mark in _DELIMITERS}
    counts = {mark: sum(map(_is_data, rows)) for mark, rows in splits.items()}
    if not any(counts.values()):
        raise InputError(
            f"no data: none of its first {_HEAD_LINES} lines has two or more plain numbers, "
            "with no unit in their cells"
        )
    delimiter = next(mark for mark in _DELIMITERS if 2 * counts[mark] > max(counts.values()))
    rows = splits[delimiter]
    data = [index for index, row in enumerate(rows) if _is_data(row)]
    width = Counter(len(rows[index]) for index in data).most_common(1)[0][0]

    if rows[0][:1] == ["TOA5"] and len(rows) > 4:
        header: int | None = 1
        start = 4
    else:
        start = next(index for index in data if len(rows[index]) == width)
        header = _find_header(rows[: data[-1]], start, width)
        if header is not None:
            later = range(header + 1, len(rows))
            start = next((i for i in later if _holds_values(rows[i], lines[i])), len(rows))
    if delimiter == " " and header is not None and len(rows[header]) != width:
        header = None  # spaces within its titles hide which column each belongs to
    titles = [] if header is None else rows[header]
    below = [] if header is None else [row for row in rows[header + 1 : start] if any(row)]
    units = below[0] if below and len(below[0]) > 1 else []
    columns = [
        Column(
            index,
            *(row[index].lstrip("#% ") if index < len(row) else "" for row in (titles, units)),
        )
        for index in range(len(titles) or width)
    ]
    first_rows = [rows[index] for index in data if index >= start]
    if not first_rows:
        raise InputError("no rows of data below the header")
    return Table(path, delimiter, columns, lines[:start], first_rows)


def _find_header(rows: list[list[str]], start: int, width: int) -> int | None:
    """The row that names most roles, or else the top row of the text just above the data."""
    texts = [index for index, row in enumerate(rows) if any(row) and not _is_data(row)]
    known = {index: len(set(map(role_of, rows[index][:200])) - {None}) for index in texts}
    best = max(texts, key=known.__getitem__, default=None)
    if best is not None and known[best] >= 2:
        return best
    header = None
    for index in reversed(range(start)):
        if index in texts and len(rows[index]) == width and 2 * sum(map(bool, rows[index])) > width:
            header = index
        elif any(rows[index]) or header is not None:
            break
    return header


def _open(path: Path) -> io.TextIOWrapper:
    return path.open(encoding="utf-8-sig", errors="replace")


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = re.sub(r" (?=[(\[])", "", " ".join(line.lstrip("#%").split()))
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _holds_values(row: list[str], line: str) -> bool:
    return any(_VALUE.fullmatch(cell[:100]) for cell in row) and not _REMARK.match(line)


def _is_data(row: list[str]) -> bool:
    return sum(bool(_VALUE.fullmatch(cell[:100])) for cell in row[:200]) >= 2
