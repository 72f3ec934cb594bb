"""What `windward fly ardupilot` flies, and which policies it refuses."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from ...sim.errors import InputError
from ...sim.plant import Plant
from ...sim.settings import Triple
from ...sim.tasks.settings import AttitudeTask, Task
from ...sim.vehicle import Vehicle
from ...sim.vehicles import load_vehicle
from ..clock import Clock
from ..emulation.emulator import Emulator
from ..link import Link, Target, import_extra
from ..refusals import refuse_better_sensors


@dataclass(frozen=True, kw_only=True)
class ArduPilot(Target):
    vehicle: str | Vehicle | None = None
    """Or its name or file. None accepts the policy's own."""
    action: Literal["attitude", "rates"] | None = None
    baud: int = 921_600
    control_rate_hz: float = 50.0
    system_id: int = 245
    """Not a ground station's 255, whose heartbeats would hide our silence from the failsafe."""
    origin: Triple | None = None
    """Latitude, longitude and height for an estimator that has no GPS."""
    sensors: str = "flow"
    """The profile that describes the drone's."""
    transport: Literal["udp", "tcp", "serial"] = "udp"

    name = "ardupilot"
    runs_in_lockstep: ClassVar[bool] = True
    emulator_faults: ClassVar[dict[str, str]] = {
        "link-loss": "nothing gets through, either way",
        "pilot": "the pilot switches to LOITER",
        "failsafe": "the autopilot starts a failsafe landing",
        "flow-loss": "optical flow fails, and with it the position",
        "low-battery": "the battery reads 12 %",
        "rate-reset": "a ground station sets the telemetry to 4 Hz, once",
        "slow-telemetry": "it keeps doing so",
        "lag": "telemetry falls further and further behind",
        "position-jump": "the estimated position jumps by a metre",
        "nan-state": "the estimated velocity is NaN",
        "ignored-setpoints": "the autopilot holds its position and ignores setpoints",
    }

    def __post_init__(self) -> None:
        if not 20 <= self.control_rate_hz <= 100:
            raise InputError(
                f"--control-rate must be from 20 to 100 Hz, got {self.control_rate_hz:g}"
            )
        if not 1200 <= self.baud <= 12_000_000:
            raise InputError(f"--baud is in bits a second, such as 921600, got {self.baud}")
        if not 1 <= self.system_id <= 255:
            raise InputError(f"--system-id must be from 1 to 255, got {self.system_id}")
        limits = (90, 180, 9000)
        if self.origin and not all(
            abs(v) <= top for v, top in zip(self.origin, limits, strict=True)
        ):
            raise InputError(f"--origin is latitude, longitude and metres, got {self.origin}")
        import_extra("pymavlink", "ardupilot")
        import_extra("serial", "ardupilot")

    def _airframe(self) -> Vehicle:
        if isinstance(self.vehicle, Vehicle):
            return self.vehicle
        return load_vehicle(self.vehicle or "cq230")

    def default_task(self) -> Task:
        return AttitudeTask(
            vehicle=self._airframe(),
            action=self.action or "attitude",
            period_s=1 / self.control_rate_hz,
        )

    def fit(self, task: Task) -> Task:
        train = f"`windward train --action {self.action or 'attitude'}`"
        if task.kind == "altitude":
            raise InputError(f"this is an altitude policy, for a CoDrone or AirSim: use {train}")
        if task.action == "motors":
            raise InputError(
                "this policy commands four motors, which ArduCopter does not allow in flight. "
                f"Train one that can fly with {train}"
            )
        if self.action not in (None, task.action):
            raise InputError(
                f"the policy's action is {task.action}, not {self.action}: use {train}"
            )
        if not math.isclose(task.period_s * self.control_rate_hz, 1):
            raise InputError(
                f"the policy runs at {1 / task.period_s:g} Hz, "
                f"but --control-rate is {self.control_rate_hz:g}"
            )
        if self.vehicle is not None and (actual := self._airframe()) != task.vehicle:
            differing = [key for key, value in actual if value != getattr(task.vehicle, key)]
            raise InputError(
                f"the policy was trained for another vehicle ({task.vehicle.name}) than this one "
                f"({actual.name}); they differ in {', '.join(differing[:4])}. Name the drone "
                "with --vehicle, or train for it"
            )
        advice = f"Train one with {train}, or name the drone's own with --sensors"
        refuse_better_sensors(task, self.sensors, advice)
        return task

    def like(self, task: Task) -> Target:
        return replace(self, vehicle=task.vehicle)

    def emulated(self, task: Task) -> Task:
        return task.replace(sensors=self.sensors)

    def link(self, task: Task, address: str | None, clock: Clock) -> Link:
        from .adapter import ArduPilotLink
        from .wire import Wire

        if address is None:
            raise InputError("name the link, as in --connect /dev/serial0, or use --emulate")
        return ArduPilotLink(Wire(address, self.baud, self.system_id, clock), task, self.origin)

    def emulator(self, task: Task, plant: Plant) -> Emulator:
        from .emulator.copter import EmulatedCopter
        from .emulator.parameters import prepared_parameters
        from .emulator.ports import open_port

        parameters = prepared_parameters(task.vehicle, self.system_id)
        return EmulatedCopter(plant, task.vehicle, open_port(self.transport, self.baud), parameters)
