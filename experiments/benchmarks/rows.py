"""What a benchmark is given, what it yields, and the table that its rows make."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from .peers import Peer

Value = TypeVar("Value")

NOT_MEASURED = "not measured"
_HEADINGS = ("Interface", "Unit", "Windward", "Against", "That", "Ratio", "Target", "Met")
_ALIGNMENTS = ("---", "---", "--:", "---", "--:", "--:", "--:", "---")


class Bench(NamedTuple):
    quick: bool
    crazyflow: Peer
    aviary: Peer
    scratch: Path

    def pick(self, full: Value, quick: Value) -> Value:
        return quick if self.quick else full

    @property
    def seconds(self) -> float:
        """The CPU time to spend on one rate."""
        return self.pick(0.6, 0.03)


@dataclass(frozen=True)
class Row:
    """Our figure over another, which is None where it could not be measured."""

    interface: str
    unit: str
    ours: float | None
    against: str = ""
    theirs: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def ratio(self) -> float | None:
        return None if self.ours is None or not self.theirs else self.ours / self.theirs

    @property
    def met(self) -> bool | None:
        if self.ratio is None:
            return None
        if self.at_least is not None:
            return self.ratio >= self.at_least
        return None if self.at_most is None else self.ratio <= self.at_most


def markdown(rows: Iterable[Row]) -> str:
    lines: list[Sequence[str]] = [_HEADINGS, _ALIGNMENTS, *map(_cells, rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _cells(row: Row) -> Sequence[str]:
    bounds = ((">=", row.at_least), ("<=", row.at_most))
    return (
        row.interface,
        row.unit,
        _number(row.ours),
        row.against,
        _number(row.theirs) if row.against else "",
        "" if row.ratio is None else f"{_number(row.ratio)}x",
        "".join(f"{sign} {bound:g}x" for sign, bound in bounds if bound is not None),
        {True: "yes", False: "**no**", None: ""}[row.met],
    )


def _number(value: float | None) -> str:
    """Three significant digits, since timings repeat no better."""
    if value is None:
        return NOT_MEASURED
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"
