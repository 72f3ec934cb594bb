"""From rows at the control rate to the state at the moment that a frame shows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..flight_log import POSITION, QUATERNION, ROTORS, TARGET, WIND, Row
from .picture import Array

_FURTHEST = 1e4
"""Larger numbers are a diverged flight or a damaged log, and would overflow the drawing."""


@dataclass(frozen=True)
class Sample:
    """What the viewer shows of one row."""

    t_s: float
    position_world: Array
    quaternion: Array
    rotor_speeds: Array
    wind_world: Array | None
    target_world: Array | None
    filter_status: int
    note: str
    """The flight's phase, `fallback` or `crashed`; empty while the controller flies."""

    @classmethod
    def from_row(cls, row: Row) -> Self:
        """Read a row, in which any column but `t_s` may be absent or NaN."""
        quaternion = _vector(row, QUATERNION)
        if quaternion is None or np.linalg.norm(quaternion) < 1e-6:
            quaternion = np.array([0.0, 0.0, 0.0, 1.0])
        position, rotors = _vector(row, POSITION), _vector(row, ROTORS)
        phase = str(row.get("phase") or "control")
        note = "fallback" if _number(row, "fallback") > 0 else phase
        return cls(
            t_s=float(row["t_s"]),
            position_world=np.zeros(3) if position is None else position,
            quaternion=quaternion / np.linalg.norm(quaternion),
            rotor_speeds=np.full(4, 0.6) if rotors is None else rotors,
            wind_world=_vector(row, WIND),
            target_world=_vector(row, TARGET),
            filter_status=_filter_status(row),
            note="" if note == "control" else note[:30],
        )

    def towards(self, later: "Sample", t_s: float) -> "Sample":
        """Return the pose at a time between this sample and a later one."""
        share = min(max((t_s - self.t_s) / (later.t_s - self.t_s), 0.0), 1.0)
        same_side = math.copysign(1, self.quaternion @ later.quaternion)
        quaternion = (1 - share) * self.quaternion + share * same_side * later.quaternion
        position = (1 - share) * self.position_world + share * later.position_world
        quaternion /= np.linalg.norm(quaternion)
        return replace(self, position_world=position, quaternion=quaternion)

    @property
    def error_m(self) -> float | None:
        """The distance to the target."""
        target = self.target_world
        return None if target is None else math.dist(self.position_world, target)

    @property
    def body_to_world(self) -> Array:
        x, y, z, w = self.quaternion
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


class Track:
    """Reads a flight's rows only as they are needed, so they may come from a live flight."""

    def __init__(self, rows: Iterable[Row], crashes_at_end: bool = False) -> None:
        self._rows = iter(rows)
        self._row = next(self._rows)
        self._next = next(self._rows, None)
        self._crashes_at_end = crashes_at_end
        self._unseen_statuses = [_filter_status(self._row)]

    @property
    def ended(self) -> bool:
        return self._next is None

    def at(self, t_s: float) -> Sample:
        """Move on to a time. The filter's status is the worst since the last call."""
        statuses, self._unseen_statuses = self._unseen_statuses, []
        while self._next is not None and self._next["t_s"] <= t_s:
            self._row, self._next = self._next, next(self._rows, None)
            statuses.append(_filter_status(self._row))
        sample = Sample.from_row(self._row)
        if self._next is not None and t_s > sample.t_s:
            sample = sample.towards(Sample.from_row(self._next), t_s)
        elif self.ended and self._crashes_at_end:
            sample = replace(sample, note="crashed", rotor_speeds=np.zeros(4))
        return replace(sample, t_s=t_s, filter_status=max(statuses, default=sample.filter_status))


def _number(row: Row, name: str) -> float:
    value = row.get(name)
    return float(value) if value is not None and abs(value) < _FURTHEST else math.nan


def _filter_status(row: Row) -> int:
    status = _number(row, "filter_status")
    return int(status) if status > 0 else 0


def _vector(row: Row, names: Sequence[str]) -> Array | None:
    """Return None if no part is known. Unknown parts are 0, as in a log of heights alone."""
    values = np.array([_number(row, name) for name in names])
    unknown = np.isnan(values)
    return None if unknown.all() else np.where(unknown, 0.0, values)
