"""A flight as identification needs it, whatever logged it: what was asked, and what happened."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ...sim.errors import InputError
from ...sim.flight_log import QUATERNION, FlightLog

Array = NDArray[np.float64]

SHORTEST_S = 8.0
LONGEST_S = 600.0
_LONGEST_GAP_S = 2.5
_MOST_TILT_DEG = 60.0


@dataclass(frozen=True, kw_only=True)
class Recording:
    states: FlightLog
    """Finite, and in order of time."""
    airborne: NDArray[np.bool_]
    command_t_s: Array
    commands: Array
    """One row a time. Each holds until the next."""
    kind: Literal["rotors", "thrust", "climb"]
    """Four rotor speed fractions in the vehicle's order, one common to all, or a climb rate."""
    at_motors: bool = False
    """The commands were sampled at the autopilot's outputs, so they have passed every link."""
    accelerometer_delay_s: float = 0.0
    """By how much the specific force is older than the rest of its row."""
    notes: list[str] = field(default_factory=list)

    @property
    def t_s(self) -> Array:
        return self.states["t_s"]

    @property
    def step_s(self) -> float:
        """The time between the samples that limit what can be resolved."""
        clocks = (self.t_s, self.command_t_s) if self.at_motors else (self.t_s,)
        return max(float(np.median(np.diff(t_s))) for t_s in clocks)

    def longest_flight(self, start_s: float | None, end_s: float | None) -> "Recording":
        """Keep the longest unbroken stretch in the air and near level, within the times given."""
        t_s, usable = self.t_s, self.airborne.copy()
        if "qx" in self.states:
            x, y, _, _ = self.states.stack(QUATERNION).T
            usable &= 1 - 2 * (x * x + y * y) > np.cos(np.radians(_MOST_TILT_DEG))
        latest = np.searchsorted(self.command_t_s, t_s, side="right") - 1
        usable &= (latest >= 0) & (t_s - self.command_t_s[latest] < _LONGEST_GAP_S)
        usable &= t_s >= (-np.inf if start_s is None else start_s)
        usable &= t_s <= (np.inf if end_s is None else end_s)
        rows = np.flatnonzero(usable)
        breaks = (np.diff(rows) > 1) | (np.diff(t_s[rows]) > _LONGEST_GAP_S)
        rows = max(np.split(rows, np.flatnonzero(breaks) + 1), key=len)
        found_s = t_s[rows[-1]] - t_s[rows[0]] if len(rows) else 0.0
        if found_s < SHORTEST_S or len(rows) < 40:
            raise InputError(
                f"a fit needs {SHORTEST_S:g} s and 40 samples of unbroken flight, tilted less "
                f"than {_MOST_TILT_DEG:g} degrees, but the longest is {found_s:.1f} s with "
                f"{len(rows)} (the log runs from {t_s[0]:.1f} to {t_s[-1]:.1f} s)"
            )
        notes = list(self.notes)
        if found_s > LONGEST_S:
            rows = rows[t_s[rows] <= t_s[rows[0]] + LONGEST_S]
            notes.append(f"Only {LONGEST_S:g} s of the flight are used: choose them with --start.")
        sent = slice(max(latest[rows[0]] - 50, 0), latest[rows[-1]] + 2)
        return replace(
            self,
            states=self.states.select(rows),
            airborne=self.airborne[rows],
            command_t_s=self.command_t_s[sent],
            commands=self.commands[sent],
            notes=notes,
        )


def filter_delay_s(cutoff_hz: float) -> float:
    """The delay of ArduPilot's two-pole Butterworth filter, which a cutoff of zero turns off."""
    return 2**0.5 / (2 * np.pi * cutoff_hz) if cutoff_hz > 0 else 0.0
