"""An emulator and its physics, stepped together and logged."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...sim.flight_log import FlightLogWriter
from ...sim.plant import Plant
from ..rows import state_columns, vector_columns

if TYPE_CHECKING:
    from ...sim.tasks.settings import Task
    from ..link import Target

_TRUTH_PERIOD_S = 0.02
_UNATTENDED_S = 15.0


@dataclass(frozen=True)
class Scene:
    """What to emulate. `task` gives the vehicle, its sensors and the wind."""

    target: Target
    task: Task
    seed: int = 0
    truth_path: Path | None = None
    controller: str = ""
    """Its name, for the log."""


@dataclass(frozen=True)
class Verdict:
    """How the emulated drone ended up, and what it had against the commands that it got."""

    mode: str
    on_floor: bool
    complaints: tuple[str, ...]


class World:
    """Time starts at zero and moves in the emulator's ticks."""

    def __init__(self, scene: Scene) -> None:
        warm_up = Plant(scene.task, scene.seed)  # compile now, not while a drone is waiting
        warm_up.advance(0.01)
        warm_up.measure()
        plant = Plant(scene.task, scene.seed)
        if any(scene.task.target_m[:2]):  # the take-off spot is the origin, wherever the target is
            plant.place((0, 0, scene.task.vehicle.leg_height_m))
        self.emulator = scene.target.emulator(scene.task, plant)
        self._ticks = 0
        self._ticks_per_row = max(1, round(_TRUTH_PERIOD_S / self.emulator.tick_s))
        self._scene = scene
        self._first_row_s = 0.0
        self._truth: FlightLogWriter | None = None
        self.phase = "ground"
        """The supervisor's phase, which marks the rows on which a rehearsal is judged."""

    @property
    def now_s(self) -> float:
        return self._ticks * self.emulator.tick_s

    def run_until(self, time_s: float) -> None:
        emulator = self.emulator
        while self.now_s + emulator.tick_s <= time_s + 1e-9:
            if not emulator.paused:
                emulator.plant.advance(emulator.tick_s)
            self._ticks += 1
            emulator.serve(self.now_s)
            if self.phase != "ground" and self._ticks % self._ticks_per_row == 0:
                self._log_truth()

    def _log_truth(self) -> None:
        scene, plant = self._scene, self.emulator.plant
        if scene.truth_path is None:
            return
        if self._truth is None:
            meta = {
                "task": scene.task.model_dump(mode="json"),
                "controller": scene.controller,
                "seed": scene.seed,
                "source": f"{scene.target.name} emulator, true state",
            }
            self._truth, self._first_row_s = FlightLogWriter(scene.truth_path, meta), self.now_s
        self._truth.append(
            {"t_s": round(self.now_s - self._first_row_s, 6)}
            | state_columns(plant.truth())
            | vector_columns("wind_{}_mps", plant.wind_world)
            | vector_columns("target_{}_m", scene.task.target_m)
            | {"phase": self.phase, "mode": self.emulator.mode()}
        )

    def close(self) -> Verdict:
        """Play out a flight that the supervisor left in the air, and stop."""
        emulator = self.emulator
        if self.phase not in ("ground", "landed"):
            self.phase, end_s = "unattended", self.now_s + _UNATTENDED_S
            while self.now_s < end_s and not emulator.plant.on_floor:
                self.run_until(self.now_s + 0.5)
        verdict = Verdict(emulator.mode(), emulator.plant.on_floor, tuple(emulator.complaints))
        emulator.close()
        if self._truth:
            self._truth.close()
        return verdict
