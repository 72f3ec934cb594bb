"""What `windward fly codrone` and `windward fly codrone-edu` need to know."""

from __future__ import annotations

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import platformdirs

from ...sim.errors import InputError
from ...sim.tasks.settings import AltitudeTask, Task
from ...sim.wind.settings import Wind
from ..link import Link, Target, import_extra
from ..refusals import refuse_better_sensors, refuse_fast_climb_commands
from .calibration import Calibration, Model
from .calibration_flight import PERIOD_S, TARGET_M, StickPattern, fit_calibration
from .emulators import EduEmulator, ProEmulator
from .limits import CEILING_M
from .link import CoDroneLink
from .radio import ProcessRadio

if TYPE_CHECKING:
    from ...sim.flight_log import FlightLog
    from ...sim.plant import Plant
    from ..clock import Clock
    from .firmware import Firmware

_RESPONSE_TOLERANCE_S = 0.2
_FAULTS = {
    "link-loss": "the radio goes dead both ways",
    "silence": "the drone hears us, but its replies stop",
    "bad-crc": "every reply is corrupt",
    "slow-link": "replies come later and later",
    "unknown-mode": "a flight mode that the library does not know kills its reader",
    "unplugged": "the USB cable is pulled",
    "range-glitch": "twice a second the range is an error code or a spike",
    "range-timeout": "the range reads 9999 mm",
    "range-error": "the range reads 0 or -100",
    "range-stuck": "the range stops changing",
    "obstacle": "something 40 cm high comes under the drone",
    "low-battery": "the battery falls to 8 %",
    "own-landing": "the drone starts to land, as from a button on its handset",
}


@dataclass(frozen=True)
class CoDroneTarget(Target):
    """A CoDrone. Real flights need a calibration, and never use one made on the emulator."""

    drone_id: str | None = None
    calibration_path: Path | None = None
    """The default is what the last calibration flight stored."""
    purpose: Literal["fly", "calibrate", "check"] = "fly"
    rehearsal: bool = False

    model: ClassVar[Model]
    module: ClassVar[str]
    firmware: ClassVar[type[Firmware]]

    def __post_init__(self) -> None:
        if self.drone_id is not None and not (len(self.drone_id) == 4 and self.drone_id.isdigit()):
            raise InputError(f"--drone takes the four digits on the drone, got {self.drone_id!r}")
        if self.purpose == "calibrate" and self.calibration_path:
            raise InputError("--calibrate makes a new calibration: leave out --calibration")

    @property
    def stored_path(self) -> Path:
        parts = (self.model, self.drone_id, "emulator" if self.rehearsal else None, "calibration")
        return platformdirs.user_config_path("windward") / f"{'-'.join(filter(None, parts))}.json"

    def calibration(self) -> Calibration:
        path = self.calibration_path or self.stored_path
        if self.purpose == "calibrate" or not (self.calibration_path or path.exists()):
            if self.purpose == "fly" and not self.rehearsal:
                chosen = f" --drone {self.drone_id}" if self.drone_id else ""
                raise InputError(
                    "how fast this drone's stick makes it climb is not known yet. Measure it "
                    f"first, with: windward fly {self.name}{chosen} --connect PORT --calibrate"
                )
            return Calibration.guess(self.model)
        calibration = Calibration.load(path)
        if calibration.model != self.model:
            raise InputError(f"{path} is the calibration of a {calibration.model}")
        if calibration.source != "drone" and not self.rehearsal:
            raise InputError(f"{path} was not measured on a real drone: fly --calibrate")
        return calibration

    def _nominal_task(self) -> AltitudeTask:
        return AltitudeTask(plant="codrone", vehicle=self.model)  # type: ignore[arg-type]

    def default_task(self) -> AltitudeTask:
        task = self._nominal_task()
        if self.purpose == "calibrate":
            return task.replace(period_s=PERIOD_S, target_m=TARGET_M, wind=Wind())
        lag_s = self.calibration().response_s - sum(task.delay_s) / 2
        return task.replace(command_lag_s=round(max(lag_s, 0.0), 2))

    def fit(self, task: Task) -> AltitudeTask:
        own, response_s = self.default_task(), self.calibration().response_s
        train = f"windward train altitude --plant codrone --vehicle {self.model}"
        if own.command_lag_s != self._nominal_task().command_lag_s:
            train += f" --command-lag {own.command_lag_s:g}"
        if task.kind != "altitude" or (task.plant, task.vehicle.name) != ("codrone", self.model):
            plant = f" with the {task.plant} plant" if task.kind == "altitude" else ""
            raise InputError(
                f"this is for the {task.kind} task on {task.vehicle.name}{plant}, and would "
                f"misjudge a {self.model}. Train one with: {train}"
            )
        refuse_fast_climb_commands(task)
        refuse_better_sensors(task, "range", f"Train one with: {train}")
        trained_s = task.command_lag_s + sum(task.delay_s) / 2
        if abs(trained_s - response_s) > _RESPONSE_TOLERANCE_S:
            raise InputError(
                f"this was trained for a drone that responds in {trained_s:.2f} s, and this one "
                f"takes {response_s:.2f} s. Train one with: {train}"
            )
        ceiling_m = min(task.safe_set.ceiling_m, CEILING_M)
        return task.replace(safe_set=task.safe_set.replace(ceiling_m=ceiling_m))

    def emulated(self, task: Task) -> Task:
        """The emulated drone responds as it does, whatever a calibration says."""
        nominal = self._nominal_task()
        return task.replace(command_lag_s=nominal.command_lag_s, sensors=nominal.sensors)

    def link(self, task: Task, address: str | None, clock: Clock) -> Link:
        if not importlib.util.find_spec(self.module):
            import_extra(self.module, self.model)  # only for its message: the relay loads it
        if not address or address == "None":  # either would make the library pick a port itself
            raise InputError("name the serial port with --connect, such as /dev/ttyACM0 or COM3")
        radio = ProcessRadio(self.model, address, self.drone_id)
        return CoDroneLink(radio, self.calibration(), clock)

    def emulator(self, task: Task, plant: Plant) -> Firmware:
        return self.firmware(plant)

    def own_controller(self, task: Task) -> StickPattern | None:
        return StickPattern() if self.purpose == "calibrate" else None

    def after_flight(self, log: FlightLog, folder: Path) -> dict[str, Any]:
        if self.purpose != "calibrate":
            return {}
        measured, residual_m = fit_calibration(log, self.calibration())
        measured = measured.replace(source="emulator" if self.rehearsal else "drone")
        measured.save(folder / "calibration.json")
        measured.save(self.stored_path)
        return {
            "calibration": measured.describe(),
            "calibration_residual_m": round(residual_m, 4),
            "stored_for_later_flights": str(self.stored_path),
        }


class ProTarget(CoDroneTarget):
    name = model = "codrone"
    module = "CoDrone"
    firmware = ProEmulator
    emulator_faults: ClassVar = _FAULTS | {"no-attitude": "a stick gets no attitude in reply"}


class EduTarget(CoDroneTarget):
    name = model = "codrone-edu"
    module = "codrone_edu"
    firmware = EduEmulator
    emulator_faults: ClassVar = _FAULTS | {"unstable": "the drone reports an unstable attitude"}
