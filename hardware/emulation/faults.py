"""Injecting faults into a rehearsal: into the emulator, or into the companion computer."""

from __future__ import annotations

import dataclasses
import math
import random
import signal
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...sim.errors import InputError

if TYPE_CHECKING:
    from ...agents.pilot import Decision
    from ...sim.signals import Measurement
    from ..deciders import Decider
    from ..link import Target
    from ..rows import Row
    from .hosts import Host

COMPANION_FAULTS = {
    "nan": "the onboard software puts out NaN",
    "exception": "the onboard software raises an exception",
    "overrun": "a control step takes a second",
    "interrupt": "the operator presses Ctrl-C",
    "terminate": "the program gets SIGTERM",
}
SIGNAL_FAULTS = {"interrupt": signal.SIGINT, "terminate": signal.SIGTERM}
Schedule = list[tuple[float, str]]


def all_faults(target: Target) -> dict[str, str]:
    return COMPANION_FAULTS | target.emulator_faults


def schedule_faults(specs: Sequence[str], target: Target, duration_s: float, seed: int) -> Schedule:
    """Read NAME@SECONDS after the hand-over. A bare NAME gets a seeded random moment."""
    schedule = []
    for spec in specs:
        name, at, moment = spec.partition("@")
        if name == "each":
            raise InputError("--fault each needs --trials N, and takes no time or other fault")
        if name not in all_faults(target):
            raise InputError(f"unknown fault {name!r}: use {', '.join(all_faults(target))}")
        drawn_s = random.Random(f"{name} {seed}").uniform(0, 0.6 * duration_s)
        try:
            time_s = float(moment) if at else drawn_s
        except ValueError:
            time_s = math.nan
        if not 0 <= time_s < duration_s:
            raise InputError(f"{spec!r}: the time after @ must be from 0 to under {duration_s:g} s")
        schedule.append((time_s, name))
    return sorted(schedule)


class Saboteur:
    """Follows the log to time the faults, and stands between the supervisor and its pilot."""

    def __init__(self, schedule: Schedule, host: Host, pilot: Decider) -> None:
        self._pending, self._host, self._pilot = list(schedule), host, pilot
        self._active: set[str] = set()
        self._phase = ""
        self._hand_over_s = math.inf

    def follow(self, row: Row) -> None:
        if row["phase"] != self._phase:
            self._phase = row["phase"]
            self._host.mark(self._phase)
            if self._phase == "control":
                self._hand_over_s = min(self._hand_over_s, row["t_s"])
        while self._pending and row["t_s"] - self._hand_over_s >= self._pending[0][0]:
            _, name = self._pending.pop(0)
            if name in SIGNAL_FAULTS:
                signal.raise_signal(SIGNAL_FAULTS[name])
            elif name in COMPANION_FAULTS:
                self._active.add(name)
            else:
                self._host.inject(name)

    def reset(self, measurement: Measurement) -> None:
        self._pilot.reset(measurement)

    def step(self, measurement: Measurement) -> Decision:
        decision = self._pilot.step(measurement)
        if "exception" in self._active:
            raise RuntimeError("an injected fault")
        if "overrun" in self._active:
            self._host.clock.sleep(1.0)
        if "nan" in self._active:
            field = "thrust_per_weight" if decision.setpoint.thrust_per_weight else "climb_rate_mps"
            setpoint = dataclasses.replace(decision.setpoint, **{field: math.nan})
            return dataclasses.replace(decision, setpoint=setpoint)
        return decision
